// A target as conda's virtual packages describe it, and what to say when those fall short.
#pragma once

#include "fetch/conda_program.h"
#include "model/diagnostic.h"
#include "packaging/install_platform.h"
#include "target/target.h"

namespace hostfit {

struct CondaTarget {
  CondaMachine machine;
  bool knows_driver = false;  // or that there is none
  bool knows_cpu = false;
};
CondaTarget conda_target_of(const Target& target, const InstallPlatform& platform);

// A virtual package that has a version, or a level.
struct VirtualPackage {
  std::string_view name;
  std::string CondaMachine::* field;
  std::string ample;  // a value that any package takes
};
std::vector<VirtualPackage> virtual_packages_of(const CondaMachine& machine);

// The highest version of it that one of the specs, such as "__glibc >=2.28,<3", asks for at least. "0" for
// any version, and empty when none names it.
std::string least_version_in(const Strings& specs, std::string_view name);

// What the target has too little of, in the diagnostic's message, fixes and concerns. `least` may be empty.
void describe_shortfall(const VirtualPackage& lacking, const std::string& least, const CondaMachine& machine,
                        Diagnostic& finding);

}  // namespace hostfit
