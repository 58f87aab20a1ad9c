#include "imports/roles.h"

#include "base/path.h"
#include "imports/survey/packages.h"
#include "imports/survey/source_index.h"

namespace hostfit {
namespace {

// Tells from the summaries of a package's sources whether a user meets one of its extension modules.
class ImporterSearch {
 public:
  explicit ImporterSearch(const Deployment& deployment)
      : deployment_(deployment), packages_(find_packages(deployment)) {}

  bool finds_one_for(const std::string& path) {
    for (const Package& package : packages_.importable) {
      const auto file = std::ranges::find(package.native_files, path, &InstalledFile::path);
      if (file == package.native_files.end()) continue;
      SourceIndex& sources = sources_.try_emplace(&package, deployment_, package).first->second;
      // If nothing refers to it, a user imports it; unless code would compute its name from the CPU's.
      if (sources.importers_of((*file)->module).empty())
        return std::ranges::none_of(words(cut(base_name(path), ".").first, "_"), isa::names_cpu);
      constexpr size_t kMostModules = 16;
      Strings modules = sources.dependents_of((*file)->module);
      for (size_t index = 0; index < std::min(modules.size(), kMostModules); ++index) {
        if (is_public_module(modules[index])) return true;
        for (const std::string& outer : sources.dependents_of(modules[index])) add_once(modules, outer);
      }
    }
    return false;
  }

 private:
  const Deployment& deployment_;
  Packages packages_;
  std::map<const Package*, SourceIndex> sources_;
};

class RoleDecider {
 public:
  RoleDecider(const Deployment& deployment, const std::vector<ObservedLoad>& loads, const Startup* startup)
      : deployment_(deployment), loads_(loads), startup_(startup) {}

  std::vector<Role> decide() {
    // The search for importers is slow, and changes nothing once the import is known to die.
    for (size_t index = 0; index < loads_.size() && !dies_; ++index) {
      const ObservedLoad& load = loads_[index];
      dies_ = is_stopped(index) && load.reach != Reach::kUnreached && load.swallowed.empty() &&
              is_mandatory(index);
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
    return load.reach == Reach::kCertain && !(may_die && load.is_guessed);
  }

  bool has_public_importer(const ObservedLoad& load) {
    if (dies_) return false;
    if (!importers_) importers_.emplace(deployment_);
    dies_ = importers_->finds_one_for(load.path);
    return dies_;
  }

  const Deployment& deployment_;
  const std::vector<ObservedLoad>& loads_;
  const Startup* startup_;
  bool dies_ = false;
  std::optional<ImporterSearch> importers_;
};

}  // namespace

std::vector<Role> decide_roles(const Deployment& deployment, const std::vector<ObservedLoad>& loads,
                               const Startup* startup) {
  return RoleDecider(deployment, loads, startup).decide();
}

}  // namespace hostfit
