#include "imports/compiled/survival.h"

#include "base/error.h"
#include "imports/compiled/callees.h"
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
    bool is_whole = false;  // nothing was passed over, and nothing unknown was called
    bool has_skipped = true;
    bool has_asked_the_cpu = false;
    isa::Outcome outcome;
    isa::Trial trial;
    std::optional<std::string> unfollowed_call;  // of Python's, that may lead to what the CPU lacks
    std::optional<isa::Sighting> call_death;     // on some path of that call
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
    walker_.set_model(model_.emplace(walker_.memory(), scenario_, ending_.trial.stored_code,
                                     isa::module_name_of(load.root()), is_first_binding));
    const isa::WalkCounts before = walker_.counts();
    try {
      for (isa::Module* module : driver_.map(load)) {
        if (!ending_.outcome.fails)
          ending_.outcome =
              initialise(*module, module->image == &load.root() ? load.kind : CodeLoad::Kind::kLibrary);
      }
      if (!ending_.outcome.fails) run_calls(load);
      ending_.has_skipped = walker_.counts().skipped_calls != before.skipped_calls ||
                            walker_.counts().cut_short != before.cut_short;
      ending_.is_whole = !ending_.has_skipped && !model_->has_run_unseen_code();
    } catch (const Error&) {
      ending_.outcome = {};
      ending_.trial.has_gap = true;
    }
    ending_.has_asked_the_cpu = walker_.has_asked_the_cpu();
    if (ending_.outcome.fails && ending_.outcome.kind == isa::Outcome::Kind::kReturns) {
      ending_.outcome.exception = model_->raised().type.empty() ? "SystemError" : model_->raised().type;
      ending_.outcome.message = model_->raised().message;
    }
    if (!ending_.outcome.fails && !ending_.trial.death) ending_.trial.death = ending_.trial.first_death;
    return ending_;
  }

  // Of the last load: whether a call that was not followed, wherever it went, could reach what the CPU lacks.
  bool may_call_into_harm(const CodeLoad& load) {
    try {
      for (const CodeImage* image : load.scope) {
        isa::Module& module = driver_.module_of(*image);
        const MethodTable methods(module, walker_.memory(), scenario_.build);
        walker_.note_indirect_gaps(module, [&](uint64_t place) { return methods.is_method_place(place); });
        if (ending_.trial.has_gap) break;
      }
    } catch (const Error&) {
      return true;
    }
    return ending_.trial.has_gap;
  }

 private:
  isa::Outcome initialise(isa::Module& module, CodeLoad::Kind kind) {
    // One constructor may well do all the work.
    constexpr uint64_t kOverdraft = 4096;
    isa::Outcome outcome = driver_.run_constructors(module, isa::kDeepWalk.of(*module.image), kOverdraft);
    module.is_stale &= !rules_.is_bold;
    return outcome.fails
               ? outcome
               : driver_.run_root(module, kind, isa::module_name_of(*module.image), 3 * isa::kDeepWalk.least);
  }

  // What Python code calls of the files during the import, and what a module may have had Python call.
  void run_calls(const CodeLoad& load) {
    const CalleeFinder finder(load, driver_, walker_.memory(), *model_, scenario_.build);
    std::set<uint64_t> done;
    std::optional<isa::Sighting> death;
    const isa::Allowance allowance(walker_, isa::kDeepWalk.least);
    const auto run = [&](const Callees& callees, const MethodCall& call) {
      constexpr uint64_t kBudget = 200'000;
      const bool is_certain = call.is_certain && callees.is_exact;
      for (const uint64_t function : callees.functions) {
        if (ending_.outcome.fails || (!done.insert(function).second && !is_certain)) continue;
        if (!is_certain && allowance.left() == 0) {
          walker_.note_gap(function);
          continue;
        }
        isa::Outcome outcome = walker_.enter(callees.kind, isa::Value::of(function), callees.self, kBudget);
        if (!death) death = ending_.trial.death;
        const bool is_caught = call.is_guarded && outcome.kind == isa::Outcome::Kind::kReturns;
        if (is_certain && outcome.fails && !is_caught) ending_.outcome = std::move(outcome);
      }
    };
    const auto run_own_calls = [&] {
      run(finder.find_own(model_->take_looked_up(), model_->take_called_objects()), {});
    };
    run_own_calls();
    for (const uint64_t dispatcher : model_->dispatchers()) walker_.note_gap(dispatcher);
    // What is only implied comes last, or a function would count as seen when it is really called.
    std::vector<CodeLoad::Call> calls = load.calls;
    const auto is_made = [](const CodeLoad::Call& call) {
      return !call.what.is_implied && call.what.kind != MethodCall::Kind::kOnAnything;
    };
    std::ranges::stable_partition(calls, is_made);
    for (const CodeLoad::Call& call : calls) {
      const Callees callees = finder.find(call);
      const bool had_gap = std::exchange(ending_.trial.has_gap, callees.may_lack_some);
      death.reset();
      model_->expect_arguments(callees.is_exact ? call.what.numbers : std::nullopt);
      run(callees, call.what);
      model_->expect_arguments(std::nullopt);
      const bool may_die = death && !death->trail.empty() && !callees.may_lack_some;
      if (is_made(call) && !ending_.call_death &&
          (may_die || (ending_.trial.has_gap && !ending_.unfollowed_call))) {
        ending_.unfollowed_call = call.what.name;
        if (may_die) ending_.call_death = death;
      }
      ending_.trial.has_gap |= had_gap;
      run_own_calls();
    }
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
  return (own.is_avx_throughout() && own.is_widespread(death.feature)) ||
         (feature == "atomics" && own.is_lse_throughout()) ||
         std::ranges::none_of(isa::take_census(load.scope, session), &isa::Census::tests_cpu);
}

// The files may hold a CPU test, but the walk would have met it.
bool has_passed_no_test(const TrialProcess::Ending& ending, const CodeLoad& load) {
  const auto imports_one = [](const CodeImage* image) { return isa::imports_cpu_test(*image->file().facts); };
  return !ending.has_skipped && !ending.has_asked_the_cpu && std::ranges::none_of(load.scope, imports_one);
}

// An instruction that would stop this CPU, in a file that cannot be choosing when to use it: neither it nor
// any file that it may be working for tests the CPU.
std::optional<isa::Sighting> untested_use(const CodeLoad& load, const isa::FeatureSet& has,
                                          Session& session) {
  for (const CodeImage* image : load.scope) {
    const isa::Census& census = *isa::take_census({image}, session).front();
    if (census.tests_cpu) break;
    for (const auto& [feature, address] : census.first_use) {
      if (!has[feature] && !isa::features()[feature].silent)
        return isa::Sighting{feature, false, {{image, address}}};
    }
  }
  return std::nullopt;
}

Survival judge_trial(const CodeLoad& load, TrialProcess& process, bool is_first_binding,
                     const SurvivalSetting& setting, Session& session) {
  using enum Survival::Kind;
  TrialProcess::Ending ending = process.load(load, is_first_binding);
  // A walk that fails on any machine has gone astray, and proves nothing.
  const auto fails_with = [&](isa::Trial rules) {
    return TrialProcess(setting, std::move(rules)).load(load, false).outcome.fails;
  };
  std::optional<isa::Sighting>& death = ending.trial.death;
  if (death && death->trail.empty()) return {kUndecided};
  if (ending.outcome.fails && death) {
    const bool is_proven = (!ending.trial.has_guessed || has_passed_no_test(ending, load) ||
                            is_untested(*death, load, session)) &&
                           (death->is_certain || !fails_with({.ends_paths = false}));
    return {.kind = is_proven ? kDies : kUndecided, .death = death, .is_death_open = !is_proven};
  }
  if (ending.outcome.fails && ending.has_asked_the_cpu) {
    const isa::FeatureSet demanded = features_demanded(setting.processor, [&](const isa::FeatureSet& has) {
      SurvivalSetting other = setting;
      other.processor.has = has;
      return TrialProcess(other, {.page_size = setting.page_size}).load(load, false).outcome.fails;
    });
    if (demanded.any()) return {kDies, {}, ending.outcome, demanded};
  }
  if (const auto& complaint = ending.trial.complaint; complaint && !complaint->trail.empty()) {
    const bool is_fatal = ending.outcome.fails || lives_on_its_allocator(*complaint->trail.back().image);
    // It may complain on a path that the page size does not decide.
    if (!TrialProcess(setting, {.page_size = 4096}).load(load, false).trial.complaint)
      return {is_fatal ? kDies : kUndecided, {}, complaint};
  }
  if (ending.outcome.fails && setting.page_size && !fails_with({.page_size = 4096}))
    return {kDies, {}, ending.outcome};
  // There, whatever function an unknown call leads to may die.
  const auto lacks_throughout = [&](const CodeImage* image) {
    const isa::Census& census = *isa::sample_census({image}, setting.processor.has, session).front();
    return census.is_avx_throughout() && std::ranges::any_of(census.first_use, [&](const auto& use) {
             return !setting.processor.has[use.first] && census.is_widespread(use.first);
           });
  };
  // An allocator's own start-up is often too much for the walk, which then trusts none of the file's
  // variables.
  if (death && ending.trial.has_gap && lacks_throughout(death->trail.back().image)) {
    const TrialProcess::Ending bold = TrialProcess(setting, {.is_bold = true}).load(load, false);
    const std::optional<isa::Sighting>& last = bold.trial.death;
    if (bold.outcome.fails && last && !last->trail.empty() && is_untested(*last, load, session) &&
        !fails_with({.ends_paths = false, .is_bold = true}))
      return {kDies, last};
  }
  // A compiler has put it there, unless the file is one of those that hold variants for several CPUs.
  if (const auto& miss = ending.trial.near_miss;
      !death && miss &&
      isa::sample_census({miss->trail.back().image}, setting.processor.has, session)
          .front()
          ->is_avx_throughout())
    return {.kind = kUndecided, .death = miss, .is_death_open = true};
  if (ending.unfollowed_call && !(death && ending.trial.has_open_death)) {
    if (const auto held =
            ending.call_death ? ending.call_death : untested_use(load, setting.processor.has, session))
      return {.kind = kUndecided, .death = held, .unfollowed_call = ending.unfollowed_call};
  }
  const bool is_shown = !ending.outcome.fails && !death && !ending.trial.has_gap &&
                        (ending.is_whole || std::ranges::none_of(load.scope, lacks_throughout) ||
                         !process.may_call_into_harm(load));
  return {.kind = is_shown ? kShown : kUndecided,
          .death = death,
          .is_death_open = death && ending.trial.has_open_death};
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
    if (wanted[index]) all[index] = judge_trial(load, process, !has_bindings, setting, session);
    has_bindings = has_bindings || std::ranges::any_of(load.scope, [](const CodeImage* image) {
                     return shares_binding_state(*image->file().facts);
                   });
  }
  return all;
}

}  // namespace hostfit
