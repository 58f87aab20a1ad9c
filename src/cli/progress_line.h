#pragma once

#include <thread>

namespace hostfit {

// While it lives, and after its first second, one line of standard error tells what is being done.
// Where that is not a terminal, it does nothing.
class ProgressLine {
 public:
  ProgressLine();

 private:
  std::jthread painter_;
};

}  // namespace hostfit
