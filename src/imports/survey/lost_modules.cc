#include "imports/survey/lost_modules.h"

#include "base/path.h"
#include "imports/survey/package_importers.h"
#include "python/module_name.h"

namespace hostfit {
namespace {

constexpr size_t kMostLostModules = 16, kModulesAskedOfLost = 24;

// The public modules that may need it, nearest first. None if its package does without it.
Strings users_of_lost(const PythonStart& start, const Packages& packages, const std::string& lost,
                      const Distribution* owner) {
  Strings modules = {lost};
  for (const Package& package : packages.importable) {
    if (package.owner != owner && python::top_level(package.module) != python::top_level(lost)) continue;
    PackageImporters importers(start.deployment, start.process, package);
    if (!importers.sources().sure_importers_of(lost).empty() && !importers.sources().is_needed(lost))
      return {};
    for (size_t index = 0; index < std::min(modules.size(), kModulesAskedOfLost); ++index) {
      for (const std::string& outer : importers.of(modules[index])) add_once(modules, outer);
    }
  }
  std::erase_if(modules, std::not_fn(is_public_module));
  modules.resize(std::min(modules.size(), kModulesAskedOfLost));
  return modules;
}

}  // namespace

void add_lost_modules(const PythonStart& start, const Packages& packages, std::vector<ObservedLoad>& loads) {
  const Strings& lost_modules = start.process.platform().lost_modules;
  size_t count = 0;
  for (const std::string& path : start.deployment.lost_extensions()) {
    const std::string lost = dotted_name(path);
    const auto misses_it = [&](const ObservedLoad& load) {
      const Fault* failure = load.result.failure();
      return failure != nullptr && failure->name == lost && load.reach == Reach::kCertain && !load.doubt;
    };
    if (!contains(lost_modules, lost) || std::ranges::any_of(words(lost, "."), is_scaffolding) ||
        std::ranges::any_of(loads, misses_it) || ++count > kMostLostModules)
      continue;
    PythonProcess python(start.deployment, start.process, start.options);
    for (const std::string& module :
         users_of_lost(start, packages, lost, start.deployment.records().owner_of(path))) {
      const python::Outcome outcome = python.import(module);
      if (outcome.failure && outcome.failure->name == lost) {
        loads.push_back(attempt_of(python, *outcome.failure));
        break;
      }
      // Code that opens the file by itself raises an error of its own, and a stand-in leaves a doubt.
      const bool has_stand_in = std::ranges::count(outcome.doubts, lost, &python::Doubt::name) != 0;
      if (!has_stand_in && !(outcome.failure && contains(outcome.missed_libraries, base_name(path))))
        continue;
      std::ranges::move(ImportRun(start, {module}).attempts(), std::back_inserter(loads));
      break;
    }
  }
}

}  // namespace hostfit
