// The features that 32-bit ARM, ppc64le and s390x code contains. Guards are not evaluated, as they are by the
// walk of x86-64 and AArch64 code.
#pragma once

#include <map>
#include <vector>

#include "base/session.h"
#include "isa/scanning/code_map.h"

namespace hostfit::isa {

struct Excerpt {
  CodeAddress at;
  Range around;  // with the instructions that are known to lie just before and after
};

struct Scan {
  struct Use {
    Excerpt first;
    size_t blocks = 0;  // that use it
  };
  std::map<size_t, Use> uses;  // by feature
  // What start-up code runs before it has made any decision, in that order.
  std::vector<std::pair<size_t, Excerpt>> executed;
  size_t blocks = 0;  // kilobytes that hold any code

  uint64_t code_bytes = 0;
  uint64_t decoded_bytes = 0;
  size_t undecodable = 0;

  // Code behind a CPU test keeps to a few kernels; what a compiler may use freely is everywhere.
  bool is_used_throughout(size_t feature) const;
};

// One for each map. The work is spread over the session's threads, and the result does not depend on them.
std::vector<Scan> scan_code(const std::vector<const CodeMap*>& maps, const Session& session);

}  // namespace hostfit::isa
