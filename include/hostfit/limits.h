// Bounds on untrusted input. Each is well above the largest real wheel; see docs/limits.md. A Session holds
// them.
#pragma once

#include <cstdint>

namespace hostfit {

struct Limits {
  uint64_t size = uint64_t{8} << 30;  // bytes of one member of an archive
  uint64_t ratio = 100;               // how many times an archive may expand, beyond 256 MiB
  uint64_t entries = 2'000'000;       // members of an archive, and files of an image
  uint64_t nesting = 600;             // levels of Python syntax, at most 4000
  uint64_t work = 40'000'000;         // steps of the Python code of one process
};

}  // namespace hostfit
