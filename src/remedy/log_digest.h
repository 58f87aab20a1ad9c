// The little that `why` needs of a log, which may be of any size.
#pragma once

#include <iosfwd>

#include "base/session.h"
#include "remedy/error_lines.h"

namespace hostfit {

struct LogDigest {
  // The last that tells the most, then the earlier ones of its rule: a loader may print several.
  std::vector<KnownError> errors;
  bool has_crash = false;  // the process died of a bad address, and nothing says why
  std::string endings;     // its last lines, and the last that end a traceback
  // Of the last traceback.
  std::string script;  // the file that was run
  Strings imports;     // the modules that were being imported, the outermost first
};

// A pipe may never end, so it is held to the limit of size. Throws Error.
LogDigest digest_log(std::istream& log, const Limits& limits);

}  // namespace hostfit
