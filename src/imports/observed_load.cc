#include "imports/observed_load.h"

namespace hostfit {

std::string name_of(PythonError error) {
  switch (error) {
    case PythonError::kNone: break;
    case PythonError::kImportError: return "ImportError";
    case PythonError::kModuleNotFoundError: return "ModuleNotFoundError";
    case PythonError::kOsError: return "OSError";
    case PythonError::kAttributeError: return "AttributeError";
  }
  return "";
}

}  // namespace hostfit
