#pragma once

#include "deploy/deployment.h"
#include "model/load_result.h"

namespace hostfit {

// A module that the installed NumPy refuses.
struct NumpyMismatch {
  std::string path;
  std::string least_release;  // that it needs; empty for one that was built for NumPy 1 and meets NumPy 2
  std::string exception;      // empty when its line is not known
  std::string line;
};

// For an extension module under test, or a library to which one leaves import_array().
std::optional<NumpyMismatch> find_numpy_mismatch(const Deployment& deployment, const LoadedFile& file);

}  // namespace hostfit
