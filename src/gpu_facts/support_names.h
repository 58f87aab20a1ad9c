#pragma once

#include <array>
#include <string_view>

namespace hostfit {

// Of GpuSupport, in its order, as reports and baselines spell them.
constexpr std::array<std::string_view, 4> kGpuSupportNames = {"native", "jit", "unknown", "none"};

}  // namespace hostfit
