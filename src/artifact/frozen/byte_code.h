#pragma once

#include "base/bytes.h"
#include "base/text.h"

namespace hostfit {

struct ImportStatement {
  std::string module;
  int64_t level = 0;  // the dots before it
  Strings names;      // after `from module import`
};

// The imports that a module makes before it runs any other code, and outside any `try`.
struct LeadingImports {
  std::vector<ImportStatement> imports;
  bool is_whole = false;  // the module does nothing else
};

// Of a marshalled code object of Python 3.`minor`. Throws Error, also for a version that is not known.
LeadingImports leading_imports(const Bytes& marshalled, int minor);

}  // namespace hostfit
