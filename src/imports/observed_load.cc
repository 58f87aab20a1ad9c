#include "imports/observed_load.h"
#include "base/path.h"

namespace hostfit {

std::string name_of(PythonError error) {
  switch (error) {
    case PythonError::kNone: break;
    case PythonError::kImportError: return "ImportError";
    case PythonError::kModuleNotFoundError: return "ModuleNotFoundError";
    case PythonError::kOsError: return "OSError";
    case PythonError::kAttributeError: return "AttributeError";
    case PythonError::kPermissionError: return "PermissionError";
  }
  return "";
}

ObservedLoad later_load(std::string path, LoadResult result) {
  const Loss lost{Loss::Kind::kUsersOfLibrary, std::string(base_name(path))};
  return {.path = std::move(path), .reach = Reach::kUnused, .lost = lost, .result = std::move(result)};
}

}  // namespace hostfit
