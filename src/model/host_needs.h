#pragma once

#include <map>
#include <string>

#include "base/text.h"

namespace hostfit {

// What the mandatory files of a check take from the machine, and do not carry themselves.
struct HostNeeds {
  struct Version {
    std::string number;
    std::string file;

    void raise_to(std::string_view other, const std::string& by) {
      if (number.empty() || compare_versions(other, number) > 0) *this = {std::string(other), by};
    }
  };

  std::map<std::string, Version> versions;       // by family: GLIBC, GLIBCXX, and "musl" and "Linux" too
  std::map<std::string, std::string> libraries;  // each with a file that needs it
};

}  // namespace hostfit
