// GPU models as drivers and people write them.
#pragma once

#include <string>
#include <string_view>

namespace hostfit {

// In lower case, without spaces or punctuation.
std::string squashed_model(std::string_view name);
// Whole words only: an A10 is no A100, and an L4 no L40.
bool model_has_name(std::string_view model, std::string_view name);

}  // namespace hostfit
