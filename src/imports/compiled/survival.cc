#include "imports/compiled/survival.h"

#include "base/error.h"
#include "base/search.h"
#include "imports/compiled/c_api_model.h"
#include "isa/scanning/census.h"

namespace hostfit {
namespace {

using isa::CodeImage;
using isa::CodeLoad;

bool is_shared_store(std::string_view function) { return function == "PyInterpreterState_GetDict"; }

bool uses_shared_store(const CodeImage* image) {
  return std::ranges::any_of(image->file().facts->references, is_shared_store, &Reference::name);
}

// The model of imports, less the guesses that could choose a path which the real process does not take.
class SuccessModel final : public isa::SystemModel {
 public:
  SuccessModel(isa::AddressSpace& memory, const ApiModel::Scenario& scenario, std::string_view module,
               bool is_first_binding)
      : api_(memory, scenario),
        name_(memory.allocate(isa::Value::of(module.size() + 1))),
        is_first_binding_(is_first_binding) {
    // A dict, as macros see one: it has a type, with that flag.
    constexpr uint64_t kFlagsInType = 152, kIsDict = uint64_t{1} << 29;
    const uint64_t header = scenario.build.header_size();
    const isa::Value type = memory.allocate(isa::Value::of(header + kFlagsInType + 8));
    store_ = memory.allocate(isa::Value::of(header));
    memory.store(store_, 8, ApiObjects::kImmortal, true);
    memory.store(isa::Value::of(store_.bits + header - 8), 8, type, true);
    memory.store(isa::Value::of(type.bits + header + kFlagsInType), 8, isa::Value::of(kIsDict), true);
    for (size_t index = 0; index <= module.size(); ++index)
      memory.store(isa::Value::of(name_.bits + index), 1,
                   isa::Value::of(index < module.size() ? module[index] : 0), true);
  }

  std::optional<isa::Value> call(const isa::SystemCall& call) override {
    if (call.behaviour == isa::Behaviour::kGetauxval) return std::nullopt;
    if (call.name == "PyModule_GetName") return name_;
    has_store_ |= is_shared_store(call.name);
    if (is_shared_store(call.name)) return store_;
    if (asks_for_new_name(call)) return isa::Value::of(0);
    if (call.name.starts_with("PyObject_SetAttr"))
      asked_.insert(api_.objects().text_of(call.arguments[1]).value_or(""));
    // Binding libraries look there for what an earlier module has left, and else make it.
    const bool is_in_store = call.name.starts_with("PyDict_GetItem") && call.arguments[0].is(store_.bits) &&
                             !call.name.ends_with("Ref");
    if (call.name == "PyDict_Contains" && call.arguments[0].is(store_.bits) && is_first_binding_)
      return isa::Value::of(0);
    // Under the limited API, this is how an object is checked to be of the type that it must be.
    constexpr uint64_t kSubclassFlags = 0xff000000;
    if (call.name == "PyType_GetFlags") return isa::Value{kSubclassFlags, kSubclassFlags};
    if (is_in_store) return is_first_binding_ ? isa::Value::of(0) : isa::Value();
    const auto result = api_.call(call);
    if (call.name == "PyUnicode_AsUTF8AndSize") return ApiObjects::kPointer;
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
  // Before they add a function, they look for an earlier one of that name to overload.
  bool asks_for_new_name(const isa::SystemCall& call) {
    if (!call.name.starts_with("PyObject_GetAttr") || !api_.is_own_module(call.arguments[0])) return false;
    const auto name = api_.objects().text_of(call.arguments[1]);
    return has_store_ && name && !name->starts_with("__") && asked_.insert(*name).second;
  }

  ApiModel api_;
  isa::Value store_;
  bool has_store_ = false;
  std::set<std::string> asked_;
  isa::Value name_;
  bool is_first_binding_;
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

  Ending load(const CodeLoad& load, bool is_first_binding) {
    ending_ = {.trial = rules_};
    walker_.set_model(
        model_.emplace(walker_.memory(), scenario_, isa::module_name_of(load.root()), is_first_binding));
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
    isa::forget_static_slots(module, walker_.memory());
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
    return TrialProcess(setting, std::move(rules)).load(load, false).fails;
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
    if (!TrialProcess(setting, {.page_size = 4096}).load(load, false).trial.complaint)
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
  if (!contains(wanted, true)) return all;
  TrialProcess process(setting, {.page_size = setting.page_size});
  bool has_bindings = false;
  for (size_t index = 0; index < all.size(); ++index) {
    throw_if_cancelled(session);
    const CodeLoad& load = code.loads()[index];
    if (wanted[index]) all[index] = judge_trial(load, process.load(load, !has_bindings), setting, session);
    has_bindings = has_bindings || std::ranges::any_of(load.scope, uses_shared_store);
  }
  return all;
}

}  // namespace hostfit
