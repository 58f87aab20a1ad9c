#include "install/conda_solving.h"

#include <filesystem>

#include "base/error.h"
#include "base/path.h"
#include "fetch/cache.h"
#include "install/conda_folders.h"
#include "packaging/conda_locks.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

class EnvironmentSolver {
 public:
  EnvironmentSolver(const CondaEnvironment& environment, const CondaTarget& target, const Fetcher& fetcher)
      : target_(target),
        fetcher_(fetcher),
        request_{environment.specs, environment.channels, environment.has_default_channels, target.machine} {}

  SolvedEnvironment run() {
    const std::string saved = saved_solution_path();
    const ScratchFolder scratch;
    const std::string local = channel_of_folders(fetcher_, scratch);
    if (fetcher_.offline && !keep_local_channels(local)) {
      result_.packages = saved_solution(saved);
    } else {
      if (!local.empty()) request_.channels.insert(request_.channels.begin(), local);
      if (!solve()) return std::move(result_);
      // That channel is gone after this call.
      for (CondaPackage& package : result_.packages) {
        if (!package.file.path.empty()) package.file.path = local_real_path(package.file.path);
      }
      if (!fetcher_.offline) save_solution(saved, scratch);
    }
    result_.paths = fetch_conda_packages(result_.packages, &request_, fetcher_);
    if (!target_.knows_driver && !least_version("__cuda", result_.packages).empty())
      result_.assumptions.emplace_back(
          "the target has the NVIDIA driver that the environment asks for (--driver)");
    return std::move(result_);
  }

 private:
  // Gives whether anything is left to solve from.
  bool keep_local_channels(const std::string& of_folders) {
    const auto is_remote = [](const std::string& channel) { return !channel.starts_with('/'); };
    const auto names_channel = [](const std::string& spec) { return has_text(spec, "::"); };
    if (of_folders.empty() &&
        (request_.channels.empty() || std::ranges::any_of(request_.channels, is_remote) ||
         std::ranges::any_of(request_.specs, names_channel)))
      return false;
    std::erase_if(request_.channels, is_remote);
    request_.has_default_channels = false;
    for (std::string& spec : request_.specs) {
      if (names_channel(spec)) spec.erase(0, spec.rfind("::") + 2);
    }
    return true;
  }

  bool solve() {
    CondaSolution solution = solve_conda(request_, fetcher_);
    // A driver that is not known is no reason to fail.
    if (!solution.conflict.empty() && !target_.knows_driver && request_.machine.cuda.empty()) {
      request_.machine.cuda = newest_known_release().text();
      solution = solve_conda(request_, fetcher_);
    }
    result_.packages = std::move(solution.packages);
    if (!solution.conflict.empty()) result_.diagnostics.push_back(explain(solution.conflict));
    return solution.conflict.empty();
  }

  CondaSolution solve_on(const CondaMachine& machine) const {
    CondaRequest other = request_;
    other.machine = machine;
    return solve_conda(other, fetcher_);
  }

  // The target is at fault only if a better one has a solution, and a part of it is if it alone spoils that.
  Diagnostic explain(const std::string& conflict) const {
    const CondaMachine& own = request_.machine;
    Diagnostic finding{.rule = "environment-unsolvable",
                       .stage = Stage::kInstall,
                       .message = "conda cannot solve the environment for a machine with ",
                       .cause = conflict};
    std::vector<VirtualPackage> weaker = virtual_packages_of(own);
    std::erase_if(weaker, [&](const VirtualPackage& each) { return own.*each.field == each.ample; });
    CondaMachine ample = own;
    for (const VirtualPackage& each : weaker) ample.*each.field = each.ample;
    const CondaSolution best = solve_on(ample);
    if (!best.conflict.empty()) return explain_by_platform(ample, finding);

    std::vector<VirtualPackage> lacking;
    std::ranges::copy_if(weaker, std::back_inserter(lacking), [&](const VirtualPackage& each) {
      CondaMachine machine = ample;
      machine.*each.field = own.*each.field;
      return !solve_on(machine).conflict.empty();
    });
    if (lacking.empty()) lacking = weaker;
    for (const VirtualPackage& each : lacking) {
      if (&each != &lacking.front()) finding.message += " and ";
      describe_shortfall(each, least_version(each.name, best.packages), own, finding);
    }
    finding.fixes.emplace_back(fix::other_build("loosen the pins, so that older builds may be taken"));
    if (!target_.knows_cpu && lacking.size() == 1 && lacking[0].field == &CondaMachine::archspec) {
      finding.severity = Severity::kUnknown;
      finding.fixes = {fix::in_request("name the target's CPU with --cpu")};
    }
    return finding;
  }

  Diagnostic explain_by_platform(CondaMachine machine, Diagnostic finding) const {
    const std::string own = std::exchange(machine.subdir, "linux-64");
    machine.archspec = "x86_64_v4";
    if (own == machine.subdir || !solve_on(machine).conflict.empty())
      fail("the environment cannot be solved: {}", finding.cause);
    finding.message = fmt::format("conda cannot solve the environment for {}", own);
    finding.fixes = {fix::other_build("use packages that are built for " + own),
                     fix::on_target("deploy on x86_64, for which it can")};
    return finding;
  }

  static std::string least_version(std::string_view name, const std::vector<CondaPackage>& packages) {
    Strings needs;
    for (const CondaPackage& package : packages)
      needs.insert(needs.end(), package.virtual_needs.begin(), package.virtual_needs.end());
    return least_version_in(needs, name);
  }

  std::string saved_solution_path() const {
    const auto& [subdir, glibc, kernel, cuda, archspec] = request_.machine;
    const std::string asked = fmt::format("{}\n\n{}\n\n{} {} {} {} {} {}", join(request_.specs, "\n"),
                                          join(request_.channels, "\n"), request_.has_default_channels,
                                          subdir, glibc, kernel, cuda, archspec);
    return fmt::format("{}/conda/{}.txt", cache_folder(),
                       hash_of(without_secrets(asked, fetcher_.secrets)).digest);
  }

  // For --offline, which takes each file from the cache by its hash and name.
  void save_solution(const std::string& path, const ScratchFolder& scratch) const {
    std::vector<LockedFile> files;
    for (const CondaPackage& package : result_.packages) {
      LockedFile& file = files.emplace_back(package.file);
      if (!file.url.empty()) file.url = "https://cache.invalid/" + file.name;
    }
    std::error_code ignored;
    std::filesystem::create_directories(parent_path(path), ignored);
    std::filesystem::rename(scratch.write("solution", explicit_lock_of(files)), path, ignored);
  }

  static std::vector<CondaPackage> saved_solution(const std::string& path) {
    std::error_code absent;
    if (!std::filesystem::exists(path, absent)) {
      fail(
          "--offline: this environment has not been solved for this target before, and no --find-links "
          "folder "
          "holds conda packages");
    }
    return read_explicit_lock(words(Bytes::of_file(path).view(), "\n"), std::string(parent_path(path)))
        .parts.front()
        .packages;
  }

  const CondaTarget& target_;
  const Fetcher& fetcher_;
  CondaRequest request_;
  SolvedEnvironment result_;
};

}  // namespace

SolvedEnvironment solve_conda_environment(const CondaEnvironment& environment, const CondaTarget& target,
                                          const Fetcher& fetcher) {
  return EnvironmentSolver(environment, target, fetcher).run();
}

}  // namespace hostfit
