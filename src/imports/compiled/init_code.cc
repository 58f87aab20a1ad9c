#include "imports/compiled/init_code.h"

#include "base/error.h"
#include "isa/walking/walker.h"
#include "python/module_name.h"

namespace hostfit {
namespace {

// In instructions, for one walk.
constexpr uint64_t kInitBudget = 400'000, kCythonInitBudget = 2'500'000, kConstructorsBudget = 40'000;
constexpr size_t kMostFailedImports = 24;
constexpr size_t kDoubtedLookups = 8;

// It shows by the tracebacks that it builds.
bool is_cython(const ObjectFacts& facts) {
  return facts.refers_to("PyTraceBack_Here") &&
         (facts.refers_to("PyImport_AddModule") || facts.refers_to("PyImport_AddModuleRef"));
}

// Cython unpacks its strings byte by byte.
uint64_t init_budget(const ObjectFacts& facts) { return is_cython(facts) ? kCythonInitBudget : kInitBudget; }

void run_constructors(isa::Walker& walker, isa::Module& module) {
  const isa::Range array = module.image->init_array();
  const uint64_t deadline = walker.counts().instructions + kConstructorsBudget;
  constexpr uint64_t kMostConstructors = 4096;
  for (uint64_t at = array.start; at < array.end; at += 8) {
    const uint64_t now = walker.counts().instructions;
    if (now >= deadline || at - array.start > 8 * kMostConstructors) {
      module.is_stale = true;
      return;
    }
    walker.enter(walker.memory().peek(module.base + at), {}, deadline - now);
  }
}

}  // namespace

WalkedInitCode::Run WalkedInitCode::run(const ApiModel::Scenario& scenario) const {
  const isa::CodeImage& own = *images_.front();
  // Any variable may be set, and the CPU is not this walk's concern.
  isa::Walker walker({own.family()}, [](const std::string&) { return true; });
  ApiModel model(walker.memory(), scenario);
  walker.set_model(model);
  walker.stop_when(is_unwanted_);
  std::vector<isa::Module*> modules;
  modules.reserve(images_.size());
  for (const auto& image : images_) modules.push_back(&walker.memory().map(*image));
  for (isa::Module* module : modules) {
    module->scope = std::make_shared<const std::vector<isa::Module*>>(modules);
    // Its constructors are not followed.
    module->is_stale = module != modules.front();
  }

  Result result = Result::kUnknown;
  isa::Value module;
  bool are_constructors_seen = false;
  try {
    const auto init = own.find_export("PyInit_" + std::string(python::last_component(key_.module)));
    if (!init) return {};
    run_constructors(walker, *modules.front());
    // Constructors seldom set what the init function tests. Only the walk that proves a failure allows for
    // it.
    are_constructors_seen = !modules.front()->is_stale;
    modules.front()->is_stale &= scenario.first_doubted_lookup != SIZE_MAX;
    const uint64_t deadline = walker.counts().instructions + init_budget(*own.file().facts);
    const auto enter = [&](ApiModel::Entry entry, const isa::Value& function) {
      model.set_entry(entry);
      const uint64_t left = deadline - std::min(deadline, walker.counts().instructions);
      const isa::Outcome outcome = walker.enter(function, {module}, left);
      const bool is_init = entry == ApiModel::Entry::kInit;
      const bool succeeds = is_init ? outcome.result.bits != 0 : isa::truncate(outcome.result, 4).is(0);
      result = outcome.kind != isa::Outcome::Kind::kReturns ? Result::kUnknown
               : model.is_failure(outcome.result)           ? Result::kFailure
               : succeeds                                   ? Result::kSuccess
                                                            : Result::kUnknown;
      return outcome.result;
    };
    module = enter(ApiModel::Entry::kInit, isa::Value::of(modules.front()->base + init->address));
    if (!model.executors().empty()) module = model.new_module();
    for (const isa::Value& executor : std::vector(model.executors())) {
      if (result != Result::kFailure) enter(ApiModel::Entry::kExecutor, executor);
    }
    // What was not followed may have changed the module.
    if (walker.counts().instructions >= deadline || walker.has_given_up() || !are_constructors_seen)
      module = {};
  } catch (const Error&) {
    result = Result::kUnknown;
    module = {};
  }
  Run made{model.take_walk(module), result, model.aftermath()};
  made.has_missed_second_try = model.has_missed_second_try();
  made.is_whole = result == Result::kSuccess && are_constructors_seen && !modules.front()->is_stale &&
                  !model.has_run_unseen_code();
  using enum python::InitWalk::Naming;
  const python::NameSet& names = made.walk.names;

  if (module.is_known() && result != Result::kFailure && !names.contains("__getattr__")) {
    if (is_cython(*own.file().facts)) {
      // These two are in every table that was read.
      if (!names.contains("*") && names.contains("__main__") && names.contains("__test__"))
        made.walk.naming = kMostlyListed;
    } else if (made.is_whole && !model.has_unknown_names() && images_.size() == 1) {
      made.walk.naming = kListedOrInFile;
    }
  }
  return made;
}

WalkedInitCode::Run WalkedInitCode::judge(const std::vector<python::FailedImport>& failures) const {
  using enum python::InitWalk::Ending;
  if (failures.size() > kMostFailedImports) return {.walk = {.ending = kUndecided}};
  ApiModel::Scenario scenario{key_.package, key_.build, failures};
  scenario.neighbours = key_.neighbours;
  scenario.tries_twice = tries_twice_;
  Run usual = run(scenario);
  if (usual.has_missed_second_try && failures.empty()) {
    tries_twice_ = false;
    return judge(failures);
  }
  if (failures.empty() || usual.result == Result::kSuccess) return usual;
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

bool WalkedInitCode::is_seen_whole() const {
  const std::scoped_lock lock(lock_);
  return judged({}).is_whole;
}

bool WalkedInitCode::is_walked_to_the_end() const {
  const std::scoped_lock lock(lock_);
  return judged({}).result == Result::kSuccess;
}

const python::InitWalk& WalkedInitCode::walk(const std::vector<python::FailedImport>& failures) const {
  const std::scoped_lock lock(lock_);
  return judged(failures).walk;
}

}  // namespace hostfit
