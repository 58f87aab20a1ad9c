#include "hostfit/hostfit.h"

namespace hostfit {

std::string_view version() { return HOSTFIT_VERSION; }

}  // namespace hostfit
