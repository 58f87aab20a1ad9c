#include "model/diagnostic.h"

#include <algorithm>

namespace hostfit {

Diagnostic::Identity Diagnostic::identity() const {
  if (!about.empty()) return {rule, about};
  Strings places = files;
  append_to(places, owners);
  return {rule, places};
}

void put_gravest_first(Diagnostics& diagnostics) {
  std::ranges::stable_sort(
      diagnostics, {}, [](const Diagnostic& each) { return std::pair(each.severity, !each.is_met_first); });
  for (Diagnostic& each : diagnostics) each.is_met_first = false;
}

}  // namespace hostfit
