// The search that each part of a floor takes: machines in order, of which the later ones do.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

namespace hostfit {

// The lowest of `size` rungs that does; nothing when the highest does not. No rung is tried twice, and a
// right guess takes two trials: itself, and the one below. The last trial that passes is that of the answer,
// and the last that fails is that of the rung below it.
std::optional<size_t> lowest_rung(size_t size, size_t guess, const std::function<bool(size_t)>& does);

}  // namespace hostfit
