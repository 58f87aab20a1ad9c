#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "imports/python_process.h"

namespace hostfit {

// What is needed to start one Python process after another.
struct PythonStart {
  const Deployment& deployment;
  const Process& process;
  const ImportOptions& options;
};

// Imports modules in order in a new process, and says what hangs on each load.
//
// A real import stops at its first failure. To find the others, the imports are followed again with that
// cause taken as fixed, a few times over. A load whose result cannot be seen is first taken to fail, which
// shows whether it matters.
class ImportRun {
 public:
  // The names that one module tries for one library are a single need.
  using Need = std::pair<std::string, std::string>;

  ImportRun(const PythonStart& start, const Strings& modules);

  // The first is the failure that a user would meet, if there is one.
  std::vector<ObservedLoad>& attempts() { return attempts_; }
  // As the imports left it.
  PythonProcess& python_process() { return *python_process_; }
  // A failure was left that could not be passed over, so the process lacks the modules.
  bool is_stuck() const { return stuck_; }
  // Those of `cause_of` that end an import.
  const std::set<FailureCause>& fatal_causes() const { return assumed_.causes; }
  // The modules whose import raised an error that was caught.
  const std::set<std::string>& guarded_modules() const { return guarded_modules_; }
  const Strings& written() const { return written_; }

 private:
  bool prove(const PythonStart& start, const Strings& modules, AssumedFixed assumed,
             const python::Failure& failure);
  bool pass_over(const python::Failure& failure, const std::vector<python::Load>& loads);
  bool pass_over_search(const std::string& name, const python::Failure& failure);
  void add_loads(const std::vector<python::Load>& loads, const std::vector<python::CompiledCall>& calls);
  void add_doubt(const python::Doubt& doubt);
  bool doubt_loads_after_unknown_preload(const python::Doubt& doubt);
  bool name_could_matter(const python::Doubt& doubt);
  bool has_damaged_library(const std::string& site, const std::string& package) const;

  const Deployment& deployment_;
  std::unique_ptr<PythonProcess> python_process_;
  AssumedFixed assumed_;
  std::vector<ObservedLoad> attempts_;
  std::set<std::string> guarded_modules_;
  std::set<Need> unmet_needs_;
  Strings written_;
  std::optional<python::Failure> blamed_on_search_;  // in the last round
  bool has_reported_search_ = false;
  bool stuck_ = false;
};

// Whether all that a load lacks is among the files under test, which something else could load first.
bool is_supplied_by_preload(const Deployment& deployment, const LoadResult& result);

// A failure that ends an import in that process.
ObservedLoad attempt_of(const PythonProcess& python_process, const python::Failure& failure);

// `--import`: the attempts of one run, with a fix when another order of the imports would work.
void simulate_imports(const PythonStart& start, Observations& observed);

}  // namespace hostfit
