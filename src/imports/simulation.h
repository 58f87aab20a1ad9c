// What happens when the files of a deployment are imported, opened or started.
#pragma once

#include "imports/compiled/startup.h"
#include "imports/entry_points.h"
#include "imports/roles.h"

namespace hostfit {

// A load with its role.
struct Attempt : ObservedLoad {
  Role role = Role::kMandatory;

  bool is_mandatory() const { return role == Role::kMandatory; }
};

struct Simulation {
  Action action = Action::kImport;
  bool is_survey = false;            // of all that is there, and not of a named start
  std::vector<Attempt> attempts;     // in the order in which a user would meet them
  std::vector<LoadedFile> together;  // what shares one process once everything is imported
  Strings written;
  std::shared_ptr<const Startup> startup;  // may be null
  Strings assumptions;
};

Simulation simulate(const Deployment& deployment, const ImportOptions& options);

}  // namespace hostfit
