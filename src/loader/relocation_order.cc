#include "loader/relocation_order.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"

namespace hostfit {

bool move_ahead(std::vector<size_t>& list, size_t filtee, size_t filter) {
  const auto filter_at = std::ranges::find(list, filter);
  const auto filtee_at = std::ranges::find(list, filtee);
  if (filtee_at <= filter_at) return false;
  std::rotate(filter_at, filtee_at, filtee_at + 1);
  return true;
}

std::vector<size_t> depth_first_order(const std::vector<size_t>& graph,
                                      const DependenciesOf& dependencies_of) {
  std::vector<size_t> order;
  std::set<size_t> visited;
  // An explicit stack of objects and their next dependency, since the input sets the depth.
  std::vector<std::pair<size_t, size_t>> stack;
  for (const size_t start : std::views::reverse(graph)) {
    if (visited.insert(start).second) stack.emplace_back(start, 0);
    while (!stack.empty()) {
      const auto [object, next] = stack.back();
      if (next == dependencies_of(object).size()) {
        order.push_back(object);
        stack.pop_back();
        continue;
      }
      ++stack.back().second;
      const size_t dependency = dependencies_of(object)[next];
      if (visited.insert(dependency).second) stack.emplace_back(dependency, 0);
    }
  }
  std::erase(order, graph.front());
  order.push_back(graph.front());
  return order;
}

std::vector<size_t> shifting_order(std::vector<size_t> graph, const DependenciesOf& dependencies_of,
                                   bool keep_root) {
  // How often each position's object has been considered; too often means a cycle.
  std::vector<size_t> tries(graph.size());
  const auto shift = [](std::vector<size_t>& items, size_t from, size_t to) {
    std::rotate(&items[from], &items[from] + 1, &items[to] + 1);
  };
  for (size_t at = keep_root ? 1 : 0; at < graph.size();) {
    ++tries[at];
    size_t dependant = graph.size() - 1;
    while (dependant > at && !contains(dependencies_of(graph[dependant]), graph[at])) --dependant;
    if (dependant > at) {
      shift(graph, at, dependant);
      if (tries[at + 1] <= graph.size() - at) {
        shift(tries, at, dependant);
        continue;
      }
    }
    ++at;
    std::ranges::fill(tries, 0);
  }
  std::ranges::reverse(graph);
  return graph;
}

}  // namespace hostfit
