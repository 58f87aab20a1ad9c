// CPython's versions, file name suffixes and C API.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "model/architecture.h"

namespace hostfit {

struct PythonVersion {
  int minor = 0;  // of Python 3
  bool free_threaded = false;

  std::string text() const { return "3." + std::to_string(minor) + (free_threaded ? "t" : ""); }
  // "cp311", "cp37m" or "cp313t".
  std::string abi_tag() const {
    return "cp3" + std::to_string(minor) + (free_threaded ? "t" : minor < 8 ? "m" : "");
  }
  auto operator<=>(const PythonVersion&) const = default;
};

// The version that follows `prefix` at the start of `text`: "python3." in "python3.13t", "cp3" in "cp311".
std::optional<PythonVersion> python_version_after(std::string_view prefix, std::string_view text);

// The 2 of "3.11.2" or "python3.11.2rc1".
std::optional<int> patch_in(std::string_view version);

// What an extension module's file name says: "_ssl.cpython-311-x86_64-linux-gnu.so".
struct ExtensionName {
  std::string module;  // "_ssl"
  std::string suffix;  // ".cpython-311-x86_64-linux-gnu.so"

  bool is_tagged() const { return suffix != ".so"; }
  std::optional<PythonVersion> version() const { return python_version_after(".cpython-3", suffix); }
  // "cp311", "abi3" or "untagged".
  std::string abi() const;
};
std::optional<ExtensionName> parse_extension_name(std::string_view file_name);

// In the order in which the importer tries them. `own_suffix` is the interpreter's; empty to derive it.
Strings extension_suffixes(PythonVersion version, const Architecture& architecture, Libc libc,
                           std::string own_suffix);
// The functions that the importer looks for in a module, in order.
Strings init_functions(std::string_view module, PythonVersion version);

inline bool is_python_symbol(std::string_view name) {
  return name.starts_with("Py") || name.starts_with("_Py") || name.starts_with("PY_");
}
// From data/python-api.tsv. Empty for a version that the table does not cover.
std::vector<std::string_view> python_api(PythonVersion version);
// The minor versions that export the symbol; "*" gives all that are covered.
std::vector<int> pythons_exporting(std::string_view symbol, bool free_threaded);

}  // namespace hostfit
