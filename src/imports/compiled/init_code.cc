#include "imports/compiled/init_code.h"

#include "base/error.h"
#include "elf/constant_strings.h"
#include "imports/projects/cython.h"
#include "isa/walking/startup_driver.h"
#include "python/importing/standard_tables.h"
#include "python/module_name.h"

namespace hostfit {
namespace {

constexpr size_t kMostFailedImports = 24;
constexpr size_t kDoubtedLookups = 8;

// In instructions, for one walk.
struct InitBudget {
  uint64_t constructors = 40'000;
  uint64_t init = 400'000;
  uint64_t patience = isa::kAllBits;  // with no import
};

// A large module spends most of its start-up on types and functions, and imports early. Cython's imports
// stand wherever its source has them, so it is followed to the last.
InitBudget init_budget(const WalkedInitCode::Images& images, const ApiModel::Scenario& scenario,
                       bool is_thorough) {
  constexpr uint64_t kSmallModule = 256 << 10;
  if (scenario.is_cython) return {.init = 2'500'000};
  if (is_thorough || !scenario.failures.empty()) return {};
  const ObjectFacts& own = *images.front()->file().facts;
  // Otherwise all that it can tell is that it fails at once.
  const bool may_tell = images.size() > 1 || own.size <= kSmallModule || may_tell_of_imports(own);
  return {.constructors = 3000, .patience = may_tell ? 16'000U : 1500U};
}

bool imports_through_plt(const ObjectFacts& facts) {
  return std::ranges::all_of(facts.references, [](const Reference& reference) {
    return reference.in_plt || !isa::c_function(reference.name).imports();
  });
}

python::InitError error_of(python::InitError raised, const std::string& module, bool is_from_slot) {
  if (!raised.type.empty()) return raised;
  return {"SystemError",
          is_from_slot ? fmt::format("execution of module {} failed without setting an exception", module)
                       : fmt::format("initialization of {} failed without raising an exception",
                                     python::last_component(module))};
}

}  // namespace

bool may_tell_of_imports(const ObjectFacts& facts) {
  return std::ranges::any_of(facts.references, [&](const Reference& reference) {
    const std::string_view name = reference.name;
    return !reference.defined_here &&
           (name.starts_with("PyImport_Import") || name == "PyCapsule_Import" ||
            (name == "dlopen" && !facts.python_modules.empty()) || name == "PyModule_AddStringConstant");
  });
}

WalkedInitCode::WalkedInitCode(Key key, Images images)
    : key_(std::move(key)), images_(std::move(images)), own_names_([this] {
        return names_within(images_.front()->bytes().view(), python::top_level(key_.module));
      }) {}

bool WalkedInitCode::is_cython() const { return cython::has_generated(*key_.files.front()); }

ApiModel::Scenario WalkedInitCode::scenario_for(const std::vector<python::FailedImport>& failures) const {
  return {.package = key_.package,
          .build = key_.build,
          .failures = failures,
          .neighbours = key_.neighbours,
          .is_cython = is_cython(),
          .tries_twice = tries_twice_};
}

WalkedInitCode::Run WalkedInitCode::run(const ApiModel::Scenario& scenario) const {
  // Any variable may be set, and the CPU is not this walk's concern.
  isa::Walker walker({images_.front()->family()}, [](const std::string&) { return true; });
  ApiModel model(walker.memory(), scenario);
  walker.set_model(model);
  walker.set_object_header(key_.build.header_size());
  isa::StartupDriver driver(walker);
  isa::CodeLoad load;
  for (const auto& image : images_) load.scope.push_back(image.get());
  load.init_order = load.scope;
  const std::vector<isa::Module*> modules = driver.map(load);
  isa::Module& own = *modules.front();
  // Their constructors are not followed.
  for (isa::Module* module : modules) module->is_stale = module != &own;

  const InitBudget budget = init_budget(images_, scenario, key_.is_thorough);
  isa::Outcome outcome;
  bool are_constructors_seen = false;
  bool is_followed = false;
  try {
    constexpr uint64_t kOverdraft = 4096;
    driver.run_constructors(own, budget.constructors, kOverdraft);
    // Constructors seldom set what the init function tests. Only the walk that proves a failure allows for
    // it.
    are_constructors_seen = !own.is_stale;
    own.is_stale &= scenario.first_doubted_lookup != SIZE_MAX;
    walker.set_patience(budget.patience);
    if (scenario.is_cython && scenario.failures.empty() && images_.size() == 1 &&
        imports_through_plt(*key_.files.front()))
      walker.end_after_imports();
    const isa::Allowance allowance(walker, budget.init);
    outcome =
        driver.run_root(own, isa::CodeLoad::Kind::kModule, python::last_component(key_.module), budget.init);
    is_followed = allowance.left() != 0 && !walker.has_given_up();
  } catch (const Error&) {
    outcome = {};
  }
  // What was not followed may have changed the module.
  const isa::Value module = is_followed && are_constructors_seen ? driver.module_object() : isa::Value();
  const bool returns_failure = outcome.fails && outcome.kind == isa::Outcome::Kind::kReturns;
  Run made{model.take_walk(module),
           returns_failure    ? Result::kFailure
           : outcome.succeeds ? Result::kSuccess
                              : Result::kUnknown,
           model.aftermath(), model.absent()};
  made.does_without_absent =
      outcome.succeeds || (!returns_failure && model.has_handled_earlier() && made.aftermath &&
                           made.aftermath->is_handled && !made.aftermath->has_loose_exception);
  made.may_return = !is_followed || (outcome.kind == isa::Outcome::Kind::kReturns && !outcome.fails);
  made.has_missed_second_try = model.has_missed_second_try();
  made.is_whole = outcome.succeeds && are_constructors_seen && !own.is_stale &&
                  !model.has_run_unseen_code() && !walker.has_ended_early();
  if (const auto raised = model.sure_error();
      raised && returns_failure && outcome.is_proved && are_constructors_seen && !made.aftermath)
    made.walk.error = error_of(*raised, key_.module, !module.is(0));

  using enum python::InitWalk::Naming;
  if (!module.is_known() || returns_failure || made.walk.names.contains("__getattr__")) return made;
  if (scenario.is_cython) {
    if (cython::lists_all_names(made.walk.names)) made.walk.naming = kMostlyListed;
  } else if (made.is_whole && !model.has_unknown_names() && images_.size() == 1) {
    made.walk.naming = kListedOrInFile;
  }
  return made;
}

// An import is certain if no way to a success is left when every path ends there.
void WalkedInitCode::prove_imports(Run& made) const {
  constexpr size_t kMostProofs = 8;
  if (!key_.proves_imports || !made.may_return) return;
  ApiModel::Scenario scenario = scenario_for(made.absent);
  std::set<python::InitImport> tried;
  for (python::InitWalk::Step& step : made.walk.steps) {
    if (step.is_certain || python::standard_module(python::top_level(step.import.module)) != nullptr ||
        tried.size() == kMostProofs || !tried.insert(step.import).second)
      continue;
    scenario.last_import = &step.import;
    step.is_certain = !run(scenario).may_return;
  }
}

WalkedInitCode::Run WalkedInitCode::first_run(const Strings* installed) const {
  ApiModel::Scenario scenario = scenario_for({});
  scenario.installed = installed;
  Run made = run(scenario);
  if (made.has_missed_second_try && (made.absent.empty() || made.does_without_absent)) {
    scenario.tries_twice = tries_twice_ = false;
    made = run(scenario);
  }
  prove_imports(made);
  return made;
}

// The last of the failures certainly ends the import only if a wary walk fails too. In that one, the last few
// lookups and calls before the import may also fail.
WalkedInitCode::Run WalkedInitCode::judge(const std::vector<python::FailedImport>& failures) const {
  using enum python::InitWalk::Ending;
  if (failures.empty()) return first_run(nullptr);
  if (failures.size() > kMostFailedImports) return {.walk = {.ending = kUndecided}};
  ApiModel::Scenario scenario = scenario_for(failures);
  Run usual = run(scenario);
  if (usual.result == Result::kSuccess) return usual;
  auto& ending = usual.walk.ending = kUndecided;
  if (!usual.aftermath || usual.aftermath->has_loose_exception) return usual;
  if (usual.result == Result::kUnknown && usual.aftermath->is_handled) {
    ending = kGoesOn;
    return usual;
  }
  // A walk that fails anyway has gone astray, and proves nothing.
  const bool is_astray = judged({failures.begin(), failures.end() - 1}).result == Result::kFailure;
  if (is_astray && usual.aftermath->is_handled) ending = kGoesOn;
  if (is_astray) return usual;
  if (usual.result == Result::kFailure) ending = kProbablyFails;

  // `if hasattr(os, "x"): import y` looks certain while every lookup succeeds.
  const size_t lookups = usual.aftermath->lookups_before;
  scenario.first_doubted_lookup = lookups - std::min(lookups, kDoubtedLookups);
  const Run wary = run(scenario);
  if (wary.result == Result::kFailure && wary.aftermath && !wary.aftermath->has_loose_exception)
    ending = usual.aftermath->may_have_been_prevented ? kProbablyFails : kFails;
  return usual;
}

const WalkedInitCode::Run& WalkedInitCode::judged(const std::vector<python::FailedImport>& failures) const {
  const auto known = runs_.find(failures);
  return known != runs_.end() ? known->second : runs_.emplace(failures, judge(failures)).first->second;
}

const WalkedInitCode::Run& WalkedInitCode::likely_run() const {
  const std::scoped_lock lock(lock_);
  if (likely_ != nullptr) return *likely_;
  Run first = first_run(key_.installed.get());
  const bool is_kept = first.absent.empty() || first.does_without_absent;
  const std::vector<python::FailedImport> failures = first.absent;
  likely_ = is_kept ? &runs_.emplace(failures, std::move(first)).first->second : &judged({});
  return *likely_;
}

const std::vector<python::FailedImport>& WalkedInitCode::likely_failures() const {
  return likely_run().absent;
}

const python::InitWalk& WalkedInitCode::walk(const std::vector<python::FailedImport>& failures) const {
  likely_run();
  const std::scoped_lock lock(lock_);
  return judged(failures).walk;
}

}  // namespace hostfit
