#pragma once

#include <map>
#include <set>
#include <string>

#include "artifact/input.h"

namespace hostfit {

// What a wheel's files need from outside it. The same on any machine.
struct OutsideNeeds {
  struct Users {
    std::set<std::string> files;
    std::set<std::string> symbols;
  };
  std::map<std::string, Users> libraries;              // by name, without the loader and musl's libc
  std::map<std::string, Users, VersionLess> versions;  // by version name
  std::map<std::pair<std::string, std::string>, Users>
      imported;  // by outside library and a symbol that may be its
};

// Loads the files of that architecture into an empty machine: what is missing there comes from outside.
// Libraries that match a pattern in `excluded` are left out, with their versions.
OutsideNeeds find_outside_needs(const Input& wheel, const Architecture& architecture, Libc libc,
                                const Strings& excluded);

}  // namespace hostfit
