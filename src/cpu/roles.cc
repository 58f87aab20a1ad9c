#include "cpu/roles.h"

#include <set>

#include "base/path.h"
#include "imports/code_loads.h"
#include "imports/packages.h"

namespace hostfit {
namespace {

class CpuRoleFinder {
 public:
  CpuRoleFinder(const Deployment& deployment, const ImportOptions& options)
      : deployment_(deployment), options_(options), packages_(find_packages(deployment)) {}

  bool is_mandatory(const std::string& path) {
    for (const Package& package : packages_.importable) {
      const auto file = std::ranges::find(package.native_files, path, &InstalledFile::path);
      if (file == package.native_files.end()) continue;
      SourceIndex& sources =
          sources_.try_emplace(&package, deployment_, package, *options_.sources).first->second;
      Strings modules = importers_of(sources, (*file)->module);
      // When nothing refers to it, a user does; unless its name is one that code would compute from the
      // CPU's.
      if (modules.empty())
        return std::ranges::none_of(words(cut(base_name(path), ".").first, "_"), names_cpu);
      constexpr size_t kMostModules = 16;
      for (size_t index = 0; index < std::min(modules.size(), kMostModules); ++index) {
        if (is_public_module(modules[index])) {
          if (is_loaded_by(modules[index], **file)) return true;
          continue;
        }
        for (const std::string& outer : importers_of(sources, modules[index])) add_once(modules, outer);
      }
    }
    return false;
  }

 private:
  static Strings importers_of(SourceIndex& sources, const std::string& module) {
    return sources.importers_of(split(module, ".").back(), module);
  }

  bool is_loaded_by(const std::string& module, const InstalledFile& file) {
    constexpr size_t kMostImports = 24;
    if (imports_++ >= kMostImports) return false;
    options_.modules = {module};
    return std::ranges::any_of(simulate(deployment_, options_).attempts, [&](const Attempt& attempt) {
      return attempt.mandatory && !attempt.is_guarded && contains_facts(attempt.result.added, file.facts);
    });
  }

  static bool contains_facts(const std::vector<LoadedFile>& files, const FactsPointer& facts) {
    return std::ranges::find(files, facts, &LoadedFile::facts) != files.end();
  }

  const Deployment& deployment_;
  ImportOptions options_;
  Packages packages_;
  std::map<const Package*, SourceIndex> sources_;
  size_t imports_ = 0;
};

// Whether an extension module stands on the way to the load. What such a module imports is only guessed.
bool is_guessed(const Simulation& simulation, const Attempt& attempt) {
  const auto module_in = [](std::string_view step) {
    return step.starts_with("import ") ? step.substr(7) : step;
  };
  return std::ranges::any_of(simulation.attempts, [&](const Attempt& other) {
    if (other.exception != "ImportError" || other.through.empty()) return false;
    for (size_t index = 0; index + 1 < attempt.through.size(); ++index) {
      if (module_in(attempt.through[index]) == module_in(other.through.back())) return true;
    }
    return false;
  });
}

// A guessed load is mandatory if the Python sources make it too.
void settle_guesses(const Deployment& deployment, ImportOptions options, const CpuNeeds& cpu,
                    Simulation& simulation) {
  options.guesses_native_imports = false;
  std::optional<Simulation> unguessed;
  for (const CpuNeed& need : cpu.needs) {
    Attempt& attempt = simulation.attempts[need.attempt];
    if (!need.is_at_load() || !is_guessed(simulation, attempt)) continue;
    if (!unguessed) unguessed = simulate(deployment, options);
    attempt.mandatory = std::ranges::any_of(unguessed->attempts, [&](const Attempt& other) {
      return other.mandatory && !other.is_unreached && other.path == attempt.path;
    });
  }
}

}  // namespace

void settle_cpu_roles(const Deployment& deployment, const ImportOptions& options, const CpuNeeds& cpu,
                      Simulation& simulation) {
  settle_guesses(deployment, options, cpu, simulation);
  std::set<size_t> unsettled;
  bool fails_anyway = false;
  for (const CpuNeed& need : cpu.needs) {
    const Attempt& attempt = simulation.attempts[need.attempt];
    if (!need.is_at_load() || !attempt.mandatory) continue;
    if (attempt.is_unreached) unsettled.insert(need.attempt);
    fails_anyway |= !attempt.is_unreached && !attempt.is_guarded;
  }
  if (unsettled.empty()) return;
  CpuRoleFinder finder(deployment, options);
  for (const size_t index : unsettled) {
    Attempt& attempt = simulation.attempts[index];
    attempt.mandatory = !fails_anyway && finder.is_mandatory(attempt.path);
    fails_anyway |= attempt.mandatory;
  }
}

}  // namespace hostfit
