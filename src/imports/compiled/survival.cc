#include "imports/compiled/survival.h"

#include "base/error.h"
#include "imports/projects/allocators.h"
#include "imports/projects/pybind11.h"
#include "isa/scanning/census.h"

namespace hostfit {
namespace {

using isa::CodeImage;
using isa::CodeLoad;

// Loads in one process.
class TrialProcess {
 public:
  struct Ending {
    bool is_whole = false;  // nothing was passed over
    isa::Outcome outcome;
    isa::Trial trial;
  };

  TrialProcess(const SurvivalSetting& setting, isa::Trial rules)
      : scenario_{.build = setting.build},
        rules_(std::move(rules)),
        walker_(setting.processor, setting.is_set) {
    rules_.is_complaint = is_page_size_complaint;
    walker_.set_trial(ending_.trial);
    walker_.set_object_header(setting.build.header_size());
  }

  Ending load(const CodeLoad& load, bool is_first_binding) {
    ending_ = {.trial = rules_};
    walker_.set_model(
        model_.emplace(walker_.memory(), scenario_, isa::module_name_of(load.root()), is_first_binding));
    const isa::WalkCounts before = walker_.counts();
    try {
      for (isa::Module* module : driver_.map(load)) {
        if (!ending_.outcome.fails)
          ending_.outcome =
              initialise(*module, module->image == &load.root() ? load.kind : CodeLoad::Kind::kLibrary);
      }
      ending_.is_whole = walker_.counts().skipped_calls == before.skipped_calls &&
                         walker_.counts().cut_short == before.cut_short && !model_->has_run_unseen_code();
    } catch (const Error&) {
      ending_.outcome = {};
    }
    if (!ending_.outcome.fails && !ending_.trial.death) ending_.trial.death = ending_.trial.first_death;
    return ending_;
  }

 private:
  isa::Outcome initialise(isa::Module& module, CodeLoad::Kind kind) {
    // One constructor may well do all the work.
    constexpr uint64_t kOverdraft = 4096;
    isa::Outcome outcome = driver_.run_constructors(module, isa::kDeepWalk.of(*module.image), kOverdraft);
    return outcome.fails
               ? outcome
               : driver_.run_root(module, kind, isa::module_name_of(*module.image), 3 * isa::kDeepWalk.least);
  }

  ApiModel::Scenario scenario_;
  isa::Trial rules_;
  isa::Walker walker_;
  isa::StartupDriver driver_{walker_};
  std::optional<BindingModel> model_;
  Ending ending_;
};

// Then no branch on the way can have been a CPU test for it.
bool is_untested(const isa::Sighting& death, const CodeLoad& load, Session& session) {
  const isa::Census& own = *isa::take_census({death.trail.back().image}, session).front();
  const std::string_view feature = isa::features()[death.feature].name;
  return (feature == "avx" && own.is_avx_throughout()) || (feature == "atomics" && own.is_lse_throughout()) ||
         std::ranges::none_of(isa::take_census(load.scope, session), &isa::Census::tests_cpu);
}

Survival judge_trial(const CodeLoad& load, TrialProcess::Ending ending, const SurvivalSetting& setting,
                     Session& session) {
  using enum Survival::Kind;
  // A walk that fails on any machine has gone astray, and proves nothing.
  const auto fails_with = [&](isa::Trial rules) {
    return TrialProcess(setting, std::move(rules)).load(load, false).outcome.fails;
  };
  std::optional<isa::Sighting>& death = ending.trial.death;
  if (death && death->trail.empty()) return {kUndecided};
  if (ending.outcome.fails && death) {
    const bool is_proven = (!ending.trial.has_guessed || is_untested(*death, load, session)) &&
                           (death->is_certain || !fails_with({.ends_paths = false}));
    return {is_proven ? kDies : kUndecided, death};
  }
  if (const auto& complaint = ending.trial.complaint; complaint && !complaint->trail.empty()) {
    const bool is_fatal = ending.outcome.fails || lives_on_its_allocator(*complaint->trail.back().image);
    // It may complain on a path that the page size does not decide.
    if (!TrialProcess(setting, {.page_size = 4096}).load(load, false).trial.complaint)
      return {is_fatal ? kDies : kUndecided, {}, complaint};
  }
  if (ending.outcome.fails && setting.page_size && !fails_with({.page_size = 4096}))
    return {kDies, {}, ending.outcome};
  return {ending.is_whole && !ending.outcome.fails && !death ? kShown : kUndecided, death};
}

}  // namespace

std::vector<Survival> try_to_survive(const isa::CodeLoads& code, const std::vector<bool>& wanted,
                                     const SurvivalSetting& setting, Session& session) {
  std::vector<Survival> all(code.loads().size());
  if (!contains(wanted, true)) return all;
  TrialProcess process(setting, {.page_size = setting.page_size});
  bool has_bindings = false;
  for (size_t index = 0; index < all.size(); ++index) {
    throw_if_cancelled(session);
    const CodeLoad& load = code.loads()[index];
    if (wanted[index]) all[index] = judge_trial(load, process.load(load, !has_bindings), setting, session);
    has_bindings = has_bindings || std::ranges::any_of(load.scope, [](const CodeImage* image) {
                     return shares_binding_state(*image->file().facts);
                   });
  }
  return all;
}

}  // namespace hostfit
