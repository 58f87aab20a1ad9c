// Which CPU features the files under test need, and when.
#pragma once

#include "hostfit/cpu.h"
#include "imports/simulation.h"
#include "isa/features.h"

namespace hostfit {

struct CpuNeed {
  // By class: required at load, required in use, dispatched, not reached, present.
  enum class Reason {
    kExecuted,
    kRefusal,
    kIsaNote,
    kAttributes,
    kReached,
    kCompiled,
    kGuarded,
    kVariant,
    kUndecided,
    kNotReached,
    kPresent
  };
  Reason reason = Reason::kExecuted;
  size_t feature = 0;    // in isa::features()
  size_t attempt = 0;    // in the simulation, if there is one
  CpuEvidence evidence;  // only the first need of a feature for a reason has more than the file
  // How a load that needs it ends without it.
  std::string exception;
  std::string last_words;
  bool may_stop_load = false;                  // its start-up was not shown to do without
  std::optional<std::string> unfollowed_call;  // the name that is why, if it is one

  bool is_at_load() const { return reason <= Reason::kAttributes; }
  bool is_required() const { return reason <= Reason::kCompiled; }
};

struct CpuNeeds {
  isa::Family family = isa::Family::kX86;
  std::vector<CpuNeed> needs;  // those at load in the order in which they are met
  CpuCoverage coverage;
  isa::FeatureSet to_go_on;  // with those that lie behind the needs at load
};

// What the simulation's loads need and the target's CPU lacks; when it has none, all that they need.
CpuNeeds find_cpu_needs(const Simulation& simulation, Session& session);
// Every feature that an input's files of one architecture use. It decodes all of their code.
CpuNeeds survey_cpu_needs(const Input& input, isa::Family family, Session& session);

}  // namespace hostfit
