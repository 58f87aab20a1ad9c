#include "imports/compiled/survival.h"

#include "base/error.h"
#include "imports/compiled/method_table.h"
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
    bool has_asked_the_cpu = false;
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
      if (!ending_.outcome.fails) run_calls(load);
      ending_.is_whole = walker_.counts().skipped_calls == before.skipped_calls &&
                         walker_.counts().cut_short == before.cut_short && !model_->has_run_unseen_code();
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

  std::vector<uint64_t> exports_named(std::string_view name, const CodeLoad& load) {
    for (const CodeImage* image : load.scope) {
      if (const auto found = image->find_export(name))
        return {(driver_.module_of(*image).base + found->address) |
                (found->is_indirect ? isa::AddressSpace::kIndirectTag : 0)};
    }
    return {};
  }

  // What Python code calls of the module during the import, and what the module may have had Python call.
  void run_calls(const CodeLoad& load) {
    const bool is_module = load.kind == CodeLoad::Kind::kModule;
    // A method fails as an init function does, by returning null.
    const isa::EntryKind kind = is_module ? isa::EntryKind::kInit : isa::EntryKind::kPlain;
    const isa::Value self = is_module ? driver_.module_object() : isa::Value();
    const MethodTable methods(driver_.module_of(load.root()), walker_.memory(), scenario_.build);
    std::set<uint64_t> done;
    const isa::Allowance allowance(walker_, isa::kDeepWalk.least);
    const auto run = [&](uint64_t function, bool is_certain, bool is_guarded = false) {
      if (ending_.outcome.fails || (!done.insert(function).second && !is_certain)) return;
      constexpr uint64_t kBudget = 200'000;
      if (!is_certain && allowance.left() == 0) return walker_.note_gap(function);
      isa::Outcome outcome = walker_.enter(kind, isa::Value::of(function), self, kBudget);
      const bool is_caught = is_guarded && outcome.kind == isa::Outcome::Kind::kReturns;
      if (is_certain && outcome.fails && !is_caught) ending_.outcome = std::move(outcome);
    };
    const auto run_own_calls = [&] {
      for (const std::string& name : model_->take_looked_up()) {
        for (const uint64_t function : methods.functions_named(name)) run(function, false);
      }
      for (const uint64_t type : model_->take_called_objects()) {
        for (const uint64_t function : methods.makers_of(type)) run(function, false);
      }
    };
    run_own_calls();
    for (const uint64_t dispatcher : model_->dispatchers()) walker_.note_gap(dispatcher);
    for (const isa::MethodCall& call : load.calls) {
      model_->expect_arguments(call.numbers);
      std::vector<uint64_t> functions =
          is_module ? methods.functions_named(call.name) : exports_named(call.name, load);
      if (functions.empty()) functions = model_->functions_made_as(call.name);
      const bool is_certain = call.is_certain && functions.size() == 1;
      if (functions.empty() && is_module) functions = methods.makers_named(call.name);
      ending_.trial.has_gap |= functions.empty();
      for (const uint64_t function : functions) run(function, is_certain, call.is_guarded);
      model_->expect_arguments(std::nullopt);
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
  const bool is_shown = !ending.outcome.fails && !death && !ending.trial.has_gap &&
                        (ending.is_whole || std::ranges::none_of(load.scope, lacks_throughout));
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
    if (wanted[index]) all[index] = judge_trial(load, process.load(load, !has_bindings), setting, session);
    has_bindings = has_bindings || std::ranges::any_of(load.scope, [](const CodeImage* image) {
                     return shares_binding_state(*image->file().facts);
                   });
  }
  return all;
}

}  // namespace hostfit
