#include "imports/survival.h"

#include "base/error.h"
#include "base/search.h"
#include "imports/c_api_model.h"
#include "isa/census.h"

namespace hostfit {
namespace {

using isa::CodeImage;
using isa::CodeLoad;

// The model of imports, less the guesses that could choose a path which the real process does not take.
class SuccessModel final : public isa::SystemModel {
 public:
  SuccessModel(isa::AddressSpace& memory, const ApiModel::Scenario& scenario) : api_(memory, scenario) {}

  std::optional<isa::Value> call(const isa::SystemCall& call) override {
    if (call.behaviour == isa::Behaviour::kGetauxval) return std::nullopt;
    const auto result = api_.call(call);
    // Binding libraries look for what an earlier module has left in the interpreter, and else make it.
    const bool may_be_absent = call.name.starts_with("PyDict_GetItem") && !call.name.ends_with("Ref") &&
                               result && result->bits == ApiObjects::kObject.bits;
    return may_be_absent ? isa::Value() : result;
  }
  Sign sign_of_call(std::string_view name, isa::Behaviour behaviour) override {
    return api_.sign_of_call(name, behaviour);
  }
  bool is_failure(const isa::Value& result) const override { return api_.is_failure(result); }
  size_t news() const override { return api_.news(); }
  bool allows_shortcuts() const override { return false; }
  isa::Value first_word(const isa::Value& pointer) const override { return api_.first_word(pointer); }

  ApiModel& api() { return api_; }

 private:
  ApiModel api_;
};

// Loads in one process.
class TrialProcess {
 public:
  struct Ending {
    bool fails = false;     // on every path that was left
    bool is_whole = false;  // nothing was passed over
    isa::Outcome outcome;
    isa::Trial trial;
  };

  TrialProcess(const SurvivalSetting& setting, isa::Trial rules)
      : scenario_{.build = setting.build},
        rules_(std::move(rules)),
        walker_(setting.processor, setting.is_set) {
    walker_.set_trial(ending_.trial);
  }

  Ending load(const CodeLoad& load) {
    ending_ = {.trial = rules_};
    walker_.set_model(model_.emplace(walker_.memory(), scenario_));
    const isa::WalkCounts before = walker_.counts();
    try {
      for (isa::Module* module : map(load)) {
        if (!ending_.fails)
          initialise(*module, module->image == &load.root() ? load.kind : CodeLoad::Kind::kLibrary);
      }
      ending_.is_whole =
          walker_.counts().skipped_calls == before.skipped_calls && !model_->api().has_run_unseen_code();
    } catch (const Error&) {
      ending_.fails = false;
    }
    if (!ending_.fails && !ending_.trial.death) ending_.trial.death = std::move(earlier_death_);
    earlier_death_.reset();
    return ending_;
  }

 private:
  std::vector<isa::Module*> map(const CodeLoad& load) {
    std::vector<isa::Module*> added;
    for (const CodeImage* image : load.init_order) {
      if (!modules_.contains(image)) added.push_back(modules_[image] = &walker_.memory().map(*image));
    }
    const auto scope = std::make_shared<std::vector<isa::Module*>>();
    for (const CodeImage* image : load.scope) scope->push_back(modules_[image]);
    for (isa::Module* module : added) module->scope = scope;
    return added;
  }

  void initialise(isa::Module& module, CodeLoad::Kind kind) {
    const CodeImage& image = *module.image;
    module.is_stale |= isa::is_static_program(image);
    deadline_ = walker_.counts().instructions + isa::kDeepWalk.of(image);
    for (const isa::Value& constructor : isa::constructors_of(module, walker_.memory())) {
      if (!enter(ApiModel::Entry::kConstructor, constructor, {})) return;
    }
    deadline_ = walker_.counts().instructions + 3 * isa::kDeepWalk.least;
    if (kind == CodeLoad::Kind::kProgram) {
      if (isa::is_static_program(image)) walker_.expect_main();
      enter(ApiModel::Entry::kConstructor, isa::Value::of(module.base + image.entry_point()), {});
    }
    const auto init = image.find_export("PyInit_" + std::string(isa::module_name_of(image)));
    if (kind != CodeLoad::Kind::kModule || !init ||
        !enter(ApiModel::Entry::kInit, isa::Value::of(module.base + init->address), {}))
      return;
    const isa::Value made = model_->api().new_module();
    for (const isa::Value& executor : std::vector(model_->api().executors())) {
      if (!enter(ApiModel::Entry::kExecutor, executor, made)) return;
    }
  }

  // Gives whether the load goes on.
  bool enter(ApiModel::Entry entry, const isa::Value& function, const isa::Value& argument) {
    isa::Trial& trial = ending_.trial;
    if (!earlier_death_) earlier_death_ = trial.death;
    trial.death.reset();
    trial.has_guessed = trial.has_fallback = false;
    model_->api().set_entry(entry);
    const uint64_t left = deadline_ - std::min(deadline_, walker_.counts().instructions);
    // One constructor must not use up what the others need.
    ending_.outcome =
        walker_.enter(function, {argument}, entry == ApiModel::Entry::kConstructor ? left / 2 : left);
    using enum isa::Outcome::Kind;
    const isa::Outcome& outcome = ending_.outcome;
    ending_.fails = outcome.kind == kReturns ? model_->is_failure(outcome.result)
                    : outcome.kind == kExits
                        ? outcome.result.bits != 0
                        : !trial.has_fallback && (trial.death || outcome.kind == kAborts);
    return !ending_.fails;
  }

  ApiModel::Scenario scenario_;
  isa::Trial rules_;
  isa::Walker walker_;
  std::optional<SuccessModel> model_;
  std::map<const CodeImage*, isa::Module*> modules_;
  uint64_t deadline_ = 0;
  std::optional<isa::Sighting> earlier_death_;
  Ending ending_;
};

// Then no branch on the way can have been a CPU test for it.
bool is_untested(const isa::Sighting& death, const CodeLoad& load, Session& session) {
  const isa::Census& own = *isa::take_census({death.trail.back().image}, session).front();
  const std::string_view feature = isa::features()[death.feature].name;
  return (feature == "avx" && own.is_avx_throughout()) || (feature == "atomics" && own.is_lse_throughout()) ||
         std::ranges::none_of(isa::take_census(load.scope, session), &isa::Census::tests_cpu);
}

// Rust has one allocator for all, and aborts when that gives nothing.
bool lives_on_its_allocator(const CodeImage& image) {
  return image.find_export("malloc") || has_bytes(image.bytes().view(), "memory allocation of ");
}

Survival judge_trial(const CodeLoad& load, TrialProcess::Ending ending, const SurvivalSetting& setting,
                     Session& session) {
  using enum Survival::Kind;
  // A walk that fails on any machine has gone astray, and proves nothing.
  const auto fails_with = [&](isa::Trial rules) {
    return TrialProcess(setting, std::move(rules)).load(load).fails;
  };
  std::optional<isa::Sighting>& death = ending.trial.death;
  if (death && death->trail.empty()) return {kUndecided};
  if (ending.fails && death) {
    const bool is_proven = (!ending.trial.has_guessed || is_untested(*death, load, session)) &&
                           (death->is_certain || !fails_with({.ends_paths = false}));
    return {is_proven ? kDies : kUndecided, death};
  }
  if (const auto& complaint = ending.trial.complaint; complaint && !complaint->trail.empty()) {
    const bool is_fatal = ending.fails || lives_on_its_allocator(*complaint->trail.back().image);
    // It may complain on a path that the page size does not decide.
    if (!TrialProcess(setting, {.page_size = 4096}).load(load).trial.complaint)
      return {is_fatal ? kDies : kUndecided, {}, complaint};
  }
  if (ending.fails && setting.page_size && !fails_with({.page_size = 4096}))
    return {kDies, {}, ending.outcome};
  return {ending.is_whole && !ending.fails && !death ? kShown : kUndecided, death};
}

}  // namespace

std::vector<Survival> try_to_survive(const isa::CodeLoads& code, const std::vector<bool>& wanted,
                                     const SurvivalSetting& setting, Session& session) {
  std::vector<Survival> all(code.loads().size());
  TrialProcess process(setting, {.page_size = setting.page_size});
  for (size_t index = 0; index < all.size(); ++index) {
    throw_if_cancelled(session);
    if (wanted[index])
      all[index] = judge_trial(code.loads()[index], process.load(code.loads()[index]), setting, session);
  }
  return all;
}

}  // namespace hostfit
