// Whether start-up code can come through on a CPU that lacks something it contains, or with larger pages.
//
// The ordinary walk takes both ways at every call that may fail, and after a few of them nothing is certain.
// This one takes calls to succeed, and ends each path at an instruction that the CPU lacks. If no path is
// left that loads the file, it dies, whichever it really takes.
//
// Code that is not followed is harmless if no direct call leads from it to such an instruction. In a file
// with AVX throughout, that must hold for every function whose address is taken, since an unknown call may go
// there.
#pragma once

#include "imports/compiled/c_api_objects.h"
#include "isa/walking/process_walk.h"

namespace hostfit {

struct Survival {
  enum class Kind {
    kNotTried,
    kShown,      // no way dies, and what was not followed cannot
    kUndecided,  // some path dies, or was not followed
    kDies,
  };

  Kind kind = Kind::kNotTried;
  std::optional<isa::Sighting> death;
  // It refuses the CPU, for want of `demanded`; or else the page size, of which with `kUndecided` it has only
  // complained.
  std::optional<isa::Outcome> refusal;
  isa::FeatureSet demanded;
  bool is_death_open = false;  // nothing like a CPU test stands in its way
  // A call of Python's could not be followed, and `death` is only something that the load's files hold.
  std::optional<std::string> unfollowed_call;

  isa::FeatureSet fatal_features() const {
    return kind != Kind::kDies ? isa::FeatureSet() : death ? isa::FeatureSet().set(death->feature) : demanded;
  }
};

struct SurvivalSetting {
  isa::Processor processor;
  std::optional<uint64_t> page_size;  // only one that is not the usual
  std::function<bool(const std::string&)> is_set;
  PythonBuild build;
};

// One for each load. Only those that are `wanted` are tried.
std::vector<Survival> try_to_survive(const isa::CodeLoads& code, const std::vector<bool>& wanted,
                                     const SurvivalSetting& setting, Session& session);

}  // namespace hostfit
