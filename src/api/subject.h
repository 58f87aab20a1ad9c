// All that one call was given to check. Locks and requirements become wheels only once a target is known.
#pragma once

#include <map>

#include "api/each_target.h"
#include "fetch/resolver.h"

namespace hostfit {

// Specifiers that replace those of the locks and inputs, by project. A project without one is taken out.
using Pins = std::map<std::string, std::optional<std::string>>;

class Subject {
 public:
  Subject(const Strings& paths, WheelSources sources, Session& session, std::vector<InputError>& errors);

  std::vector<InputPointer>& inputs() { return inputs_; }
  bool has_locks() const { return !locks_.empty(); }

  Assessments check(const std::vector<TargetSource>& targets, const TargetCheck& check, const Pins& pins,
                    std::vector<InputError>& errors);

 private:
  // What an installer would do on one platform.
  struct Installation {
    std::vector<InputPointer> wheels;
    Diagnostics diagnostics;
    std::vector<PackageVerdict> packages;  // that have no wheel among those
    Strings assumptions;
  };

  void add_sources_without_wheels(const std::string& folder);
  InstallPlatform settle_platform(Target& target, Strings& assumptions) const;
  std::vector<LockedPackage> packages_on(const InstallPlatform& platform, const Pins& pins,
                                         Installation& installation);
  Installation install(const InstallPlatform& platform, const Pins& pins);
  std::vector<InputPointer> read_wheels(const Strings& paths);
  Assessments check_on(Target target, const TargetCheck& check, const Pins& pins);

  WheelSources sources_;
  Session& session_;
  Strings given_;
  std::vector<InputPointer> inputs_;
  std::vector<Lock> locks_;
  std::map<std::string, InputPointer> wheels_;  // by path
  std::map<std::pair<std::string, Pins>, Installation> installations_;
};

}  // namespace hostfit
