// The order in which glibc relocates, which decides whose missing symbol is reported.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace hostfit {

using DependenciesOf = std::function<const std::vector<size_t>&(size_t)>;

// Moves a filtee to just before its filter, unless it is earlier already. Says whether it moved.
bool move_ahead(std::vector<size_t>& list, size_t filtee, size_t filter);

// `graph` is the breadth-first list, the opened object first. Both give dependencies before dependants.
std::vector<size_t> depth_first_order(const std::vector<size_t>& graph,
                                      const DependenciesOf& dependencies_of);
// The sort of glibc 2.34 and older. In a cycle the opened object is last only with `keep_root`.
std::vector<size_t> shifting_order(std::vector<size_t> graph, const DependenciesOf& dependencies_of,
                                   bool keep_root);

}  // namespace hostfit
