#include "gpu_facts/model_names.h"

#include "base/text.h"

namespace hostfit {
namespace {

constexpr std::string_view kBetweenWords = " \t-_()/";

}  // namespace

std::string squashed_model(std::string_view name) { return join(words(lower_case(name), kBetweenWords), ""); }

bool model_has_name(std::string_view model, std::string_view name) {
  const std::string lowered = lower_case(model.substr(0, 200));
  const std::string wanted = squashed_model(name);
  const auto parts = words(lowered, kBetweenWords);
  for (size_t first = 0; first < parts.size(); ++first) {
    std::string run;
    for (size_t last = first; last < parts.size() && run.size() < wanted.size(); ++last) run += parts[last];
    if (run == wanted) return true;
  }
  return false;
}

}  // namespace hostfit
