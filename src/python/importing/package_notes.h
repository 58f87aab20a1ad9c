// Notes on what a module loads, where that cannot be read from its source. docs/imports.md has the format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hostfit/limits.h"

namespace hostfit::python {

struct PackageNote {
  std::string file;
  std::string module;
  std::string distribution;
  std::string first_version;
  std::string last_version;  // and every version that starts so
  bool replaces = false;     // it is followed instead of the module's source, not after it
  std::string source;

  bool covers(std::string_view version) const;
};

using PackageNotes = std::vector<PackageNote>;

// Throws Error.
PackageNote parse_package_note(std::string_view file, std::string_view text, const Limits& limits);
// Those in the files, then the built-in ones. Throws Error.
PackageNotes read_package_notes(const std::vector<std::string>& files, const Limits& limits);

}  // namespace hostfit::python
