#include "imports/roles.h"

#include "base/path.h"
#include "imports/survey/packages.h"
#include "imports/survey/source_index.h"

namespace hostfit {
namespace {

// Looks for a public module whose import loads a file.
class ImporterSearch {
 public:
  ImporterSearch(const Deployment& deployment, const ImportOptions& options)
      : deployment_(deployment), options_(options), packages_(find_packages(deployment)) {}

  bool finds_one_for(const std::string& path) {
    for (const Package& package : packages_.importable) {
      const auto file = std::ranges::find(package.native_files, path, &InstalledFile::path);
      if (file == package.native_files.end()) continue;
      SourceIndex& sources = sources_.try_emplace(&package, deployment_, package).first->second;
      Strings modules = sources.importers_of((*file)->module);
      // If nothing refers to it, a user imports it; unless code would compute its name from the CPU's.
      if (modules.empty())
        return std::ranges::none_of(words(cut(base_name(path), ".").first, "_"), isa::names_cpu);
      constexpr size_t kMostModules = 16;
      for (size_t index = 0; index < std::min(modules.size(), kMostModules); ++index) {
        if (is_public_module(modules[index])) {
          if (is_loaded_by(modules[index], **file)) return true;
          continue;
        }
        for (const std::string& outer : sources.importers_of(modules[index])) add_once(modules, outer);
      }
    }
    return false;
  }

 private:
  bool is_loaded_by(const std::string& module, const InstalledFile& file) {
    constexpr size_t kMostImports = 24;
    if (imports_++ >= kMostImports) return false;
    return std::ranges::any_of(
        load_entry_points(deployment_, {{module}, options_.notes}).loads, [&](const ObservedLoad& load) {
          return load.reach == Reach::kCertain && !load.is_guarded &&
                 std::ranges::count(load.result.added, file.facts, &LoadedFile::facts) != 0;
        });
  }

  const Deployment& deployment_;
  const ImportOptions& options_;
  Packages packages_;
  std::map<const Package*, SourceIndex> sources_;
  size_t imports_ = 0;
};

// Whether a module on the way to the load imports an extension module, whose own imports are only guessed.
bool may_follow_from_guess(const ObservedLoad& load, const std::vector<ObservedLoad>& all) {
  if (load.through.empty()) return false;
  return std::ranges::any_of(all, [&](const ObservedLoad& other) {
    if (other.exception != PythonError::kImportError || other.through.empty()) return false;
    return std::any_of(load.through.begin(), load.through.end() - 1,
                       [&](const ChainStep& step) { return step.name == other.through.back().name; });
  });
}

class RoleDecider {
 public:
  RoleDecider(const Deployment& deployment, const ImportOptions& options,
              const std::vector<ObservedLoad>& loads, const Startup* startup)
      : deployment_(deployment), options_(options), loads_(loads), startup_(startup) {}

  std::vector<Role> decide() {
    // The search for importers is slow, and changes nothing once the import is known to die.
    for (size_t index = 0; index < loads_.size() && !dies_; ++index) {
      const ObservedLoad& load = loads_[index];
      dies_ = is_stopped(index) && load.reach != Reach::kUnreached && !load.is_guarded && is_mandatory(index);
    }
    std::vector<Role> roles;
    roles.reserve(loads_.size());
    for (size_t index = 0; index < loads_.size(); ++index)
      roles.push_back(is_mandatory(index) ? Role::kMandatory : Role::kOptional);
    return roles;
  }

 private:
  bool is_stopped(size_t index) const { return startup_ != nullptr && startup_->stops(index); }

  bool is_mandatory(size_t index) {
    const ObservedLoad& load = loads_[index];
    if (load.reach == Reach::kUnreached) return !is_stopped(index) || has_public_importer(load);
    // Without a CPU, what is needed of one is only stated.
    const bool may_die = is_stopped(index) && (deployment_.target().cpu || startup_->page_size);
    if (may_die && may_follow_from_guess(load, loads_)) return is_certain_without_guesses(load);
    return load.reach == Reach::kCertain;
  }

  bool has_public_importer(const ObservedLoad& load) {
    if (dies_) return false;
    if (!importers_) importers_.emplace(deployment_, options_);
    dies_ = importers_->finds_one_for(load.path);
    return dies_;
  }

  bool is_certain_without_guesses(const ObservedLoad& load) {
    if (!unguessed_) unguessed_ = load_entry_points(deployment_, {options_.modules, options_.notes, false});
    return std::ranges::any_of(unguessed_->loads, [&](const ObservedLoad& other) {
      return other.reach == Reach::kCertain && other.path == load.path;
    });
  }

  const Deployment& deployment_;
  const ImportOptions& options_;
  const std::vector<ObservedLoad>& loads_;
  const Startup* startup_;
  bool dies_ = false;
  std::optional<ImporterSearch> importers_;
  std::optional<Observations> unguessed_;
};

}  // namespace

std::vector<Role> decide_roles(const Deployment& deployment, const ImportOptions& options,
                               const std::vector<ObservedLoad>& loads, const Startup* startup) {
  return RoleDecider(deployment, options, loads, startup).decide();
}

}  // namespace hostfit
