#pragma once

#include <thread>

#include "hostfit/session.h"

namespace hostfit {

// While it lives, and after its first second, one line of standard error tells what is being done.
// Where that is not a terminal, it does nothing.
class ProgressLine {
 public:
  explicit ProgressLine(const Session& session);

 private:
  std::jthread painter_;
};

}  // namespace hostfit
