#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "imports/python_process.h"
#include "imports/simulation.h"

namespace hostfit {

// What is needed to start one Python process after another.
struct PythonStart {
  const Deployment& deployment;
  const Process& process;
  python::ImportMemo& memo;
  SourceMemo& sources;
  bool guesses_native_imports = true;
};

// Imports modules in order in a new process, and says what hangs on each load.
//
// A real import stops at its first failure. To find the others, the imports are followed again with that
// cause taken as mended, a few times over. A load whose result cannot be seen is first taken to fail, which
// shows whether it matters.
class ImportRun {
 public:
  ImportRun(const PythonStart& start, const Strings& modules);

  // The first is the failure that a user would meet, if there is one.
  std::vector<Attempt>& attempts() { return attempts_; }
  // As the imports left it.
  PythonProcess& session() { return *session_; }
  // A failure was left that could not be passed over, so the session lacks the modules.
  bool is_stuck() const { return stuck_; }
  // Those of `cause_of` that end an import.
  const std::set<std::string>& fatal_causes() const { return mended_.causes; }
  // The modules whose import raised an error that was caught.
  const std::set<std::string>& guarded_modules() const { return guarded_modules_; }

 private:
  bool mend(const python::Failure& failure, const std::vector<python::Load>& loads);
  void add_loads(const std::vector<python::Load>& loads);
  void add_doubt(const python::Doubt& doubt);
  bool excuse_by_unknown_preload(const python::Doubt& doubt);
  bool name_could_matter(const python::Doubt& doubt) const;

  const Deployment& deployment_;
  std::unique_ptr<PythonProcess> session_;
  Mended mended_;
  std::vector<Attempt> attempts_;
  std::set<std::string> guarded_modules_;
  bool stuck_ = false;
};

// Whether all that a load lacks is among the files under test, which something else could load first.
bool is_mended_by_preload(const Deployment& deployment, const LoadResult& result);

// A failure that ends an import of the session.
Attempt attempt_of(const PythonProcess& session, const python::Failure& failure);

// `--import`: the attempts of one run, with a fix when another order of the imports would work.
void simulate_imports(const PythonStart& start, const Strings& modules, Simulation& simulation);

}  // namespace hostfit
