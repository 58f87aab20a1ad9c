// The least machine on which a check passes. See docs/floor.md.
#pragma once

#include <string>
#include <vector>

#include "hostfit/hostfit.h"

namespace hostfit {

// Empty when nothing binds that part of the machine.
struct FloorPart {
  std::string value;
  std::string because;       // the file that sets it
  std::string unknown_from;  // a lesser value on which the check is only unknown; empty when it fails below
};

struct FloorGpu {
  int sm = 0;          // ten times the compute capability
  std::string driver;  // the oldest with which it works
};

struct Floor {
  std::string subject;
  std::string architecture;
  std::string python;  // for which it holds; empty when none is involved
  FloorPart glibc;
  FloorPart musl;
  FloorPart glibcxx;
  FloorPart cpu;
  FloorPart kernel;
  FloorPart page_size;  // in bytes: the largest that will do
  FloorPart driver;     // the oldest for any of the GPUs
  std::vector<FloorGpu> gpus;
  std::string gpus_because;
  std::vector<FloorPart> libraries;  // of the system, besides its C and C++ runtimes
  std::vector<Finding> unknowns;     // any of which makes it a lower bound
  std::vector<Finding> failures;     // that no machine of these ends
};

struct FloorReport {
  std::optional<Floor> floor;
  std::vector<InputError> errors;

  Verdict verdict() const;
};

// With a target, or for an image, the system is given and only the hardware is sought.
FloorReport find_floor(const CheckRequest& request);
// As text, json, kubernetes or conda.
std::string render(const FloorReport& report, const RenderOptions& options);

}  // namespace hostfit
