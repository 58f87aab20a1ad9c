// How far the imports of a PyInstaller program can be followed in its byte code.
#pragma once

#include <set>

#include "base/bytes.h"
#include "base/text.h"

namespace hostfit {

struct FrozenCode {
  int minor = 0;                                       // of its Python
  std::vector<std::pair<std::string, Bytes>> scripts;  // marshalled, in the order in which they run
  Bytes modules;                                       // the PYZ archive; may be empty
  std::set<std::string, std::less<>> files;            // the dotted names of all else that it brings
};

struct FrozenImports {
  std::string script;  // the program's own; empty when it has no code
  Strings imported;    // the files that it surely imports, by their dotted names
  // From a module that the script imports down to one that was left out. Empty when none was met.
  Strings missing;
  bool is_missing_sure = false;  // no unread code runs before, which could supply it
};

// Damaged byte code is only unread.
FrozenImports follow_frozen_imports(const FrozenCode& code);

}  // namespace hostfit
