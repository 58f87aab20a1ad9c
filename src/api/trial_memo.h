#pragma once

#include <functional>
#include <list>
#include <mutex>

#include "artifact/input.h"
#include "install/selection.h"
#include "install/system_packages.h"
#include "model/assessment.h"
#include "target/target.h"

namespace hostfit {

// Spares `fix` a check that it has made before. It tries each package's absence, and most are then brought by
// another, which leaves the target as it was. Threads may share it.
class TrialMemo {
 public:
  struct Asked {
    std::vector<InputPointer> inputs;
    Pins pins;
    Strings imports;

    bool operator==(const Asked&) const = default;
  };

  // Gives the target the outcome's files, or equal ones that it has had before. `words` become its last
  // assumption.
  void lay(Target& target, const Architecture* wanted, const PackageOutcome& outcome, std::string words);
  Assessments check(const Asked& asked, const Target& target, const std::function<Assessments()>& compute);

 private:
  struct Known {
    Asked asked;
    TreePointer files;
    TargetFacts facts;  // without `words`
    std::string words;
    Assessments results;
  };

  std::mutex lock_;
  std::map<std::tuple<std::string, const Architecture*, Strings>, TreePointer> trees_;
  std::list<Known> known_;
};

}  // namespace hostfit
