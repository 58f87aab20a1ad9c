#pragma once

#include "model/fix.h"

namespace hostfit {

std::string text_of(const Fix& fix);

}  // namespace hostfit
