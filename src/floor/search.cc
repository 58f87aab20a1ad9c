#include "floor/search.h"

#include <fmt/format.h>

#include "base/error.h"
#include "gpu_facts/gpu.h"
#include "policy/needs.h"
#include "target/releases.h"

namespace hostfit {
namespace {

// Null when nothing at least so grave hangs on that part.
const Diagnostic* fault_in(const Assessment& result, HostPart part, Severity least = Severity::kError) {
  const auto found = std::ranges::find_if(result.diagnostics, [&](const Diagnostic& each) {
    return each.severity <= least && each.concerns.contains(part);
  });
  return found == result.diagnostics.end() ? nullptr : &*found;
}

std::string culprit_of(const Assessment& result, const Diagnostic& fault) {
  return fault.files.empty() ? list_in_words(fault.owners) : result.show(fault.files.front());
}

// One for each version of the C library, oldest first; of those, the one with the newest C++ runtime.
std::vector<const Release*> ladder_of_releases(const Architecture* architecture, Libc libc) {
  std::map<std::string_view, const Release*, VersionLess> by_version;
  for (const Release& release : releases()) {
    if (release.architecture != architecture || release.libc != libc || release.has_role("runtime")) continue;
    const Release*& known = by_version[release.libc_version];
    if (known == nullptr || VersionLess()((*known->row)["GLIBCXX"], (*release.row)["GLIBCXX"]))
      known = &release;
  }
  std::vector<const Release*> ladder;
  ladder.reserve(by_version.size());
  for (const auto& [version, release] : by_version) ladder.push_back(release);
  return ladder;
}

class FloorSearch {
 public:
  FloorSearch(const FloorTrial& trial, TargetOverrides overrides)
      : trial_(trial), overrides_(std::move(overrides)) {}

  FoundFloor run(bool has_system, bool carries_system) {
    if (!has_system) choose_newest();
    result_ = check();
    floor_.subject = result_.subject;
    floor_.architecture = result_.platform ? result_.platform->architecture->name : "";
    floor_.python = result_.target.python;
    // Each distribution would otherwise bring another.
    if (result_.target.python_path.empty() && overrides_.python.empty()) overrides_.python = floor_.python;
    if (!has_system) find_release();
    take_needs(carries_system);
    if (overrides_.cpu.empty()) find_cpu();
    Diagnostics of_gpus = overrides_.gpus.empty() ? find_gpus() : Diagnostics();
    for (Diagnostic& each : of_gpus) {
      if (std::ranges::count(result_.diagnostics, each.identity(), &Diagnostic::identity) == 0)
        result_.diagnostics.push_back(std::move(each));
    }
    // A library that the table does not show is listed as one to have.
    std::erase_if(result_.diagnostics, [&](const Diagnostic& each) {
      return each.severity > Severity::kUnknown || (each.rule == "library-unseen" && !has_system);
    });
    return {std::move(floor_), std::move(result_)};
  }

 private:
  Assessment check() const { return trial_(release_, overrides_); }

  void choose_newest() {
    release_ = "debian:13";
    if (fault_in(check(), HostPart::kLibc) == nullptr) return;
    const std::string for_glibc = std::exchange(release_, release_names("alpine:*").back());
    try {
      if (fault_in(check(), HostPart::kLibc) != nullptr) release_ = for_glibc;
    } catch (const Error&) {  // it has no table for this architecture
      release_ = for_glibc;
    }
  }

  // An older machine may get other wheels, so each is really tried. What also goes wrong on the newest is no
  // matter of age.
  void find_release() {
    const Assessment newest = result_;
    const auto obstacle_in = [&](const Assessment& result) -> const Diagnostic* {
      for (const Diagnostic& each : result.diagnostics) {
        const bool is_by_age = each.concerns.contains(HostPart::kLibc) || each.stage == Stage::kInstall;
        if (each.severity <= Severity::kUnknown && is_by_age &&
            std::ranges::count(newest.diagnostics, each.identity(), &Diagnostic::identity) == 0)
          return &each;
      }
      return nullptr;
    };
    const auto ladder = ladder_of_releases(newest.platform->architecture, newest.platform->libc);
    std::optional<std::pair<const Release*, std::string>> below;
    const Release* least = nullptr;
    for (size_t low = 0, high = ladder.size(); low < high;) {
      const size_t middle = (low + high) / 2;
      Assessment result = trial_(std::string(ladder[middle]->name), overrides_);
      if (const Diagnostic* obstacle = obstacle_in(result)) {
        below = {ladder[middle], culprit_of(result, *obstacle)};
        low = middle + 1;
      } else {
        least = ladder[high = middle];
        result_ = std::move(result);
      }
    }
    if (least == nullptr) return;
    release_ = least->name;
    // Neither a tag nor a symbol's version tells of every need.
    HostNeeds::Version& version = result_.needs.versions[least->libc == Libc::kMusl ? "musl" : "GLIBC"];
    if (below &&
        (version.number.empty() || compare_versions(version.number, below->first->libc_version) <= 0))
      version = {std::string(least->libc_version), below->second};
    // The C++ runtime has a floor of its own, so it is not to hide what lies behind it.
    if (fault_in(result_, HostPart::kCppRuntime) == nullptr) return;
    const HostNeeds needs = result_.needs;
    for (auto next = std::ranges::find(ladder, least) + 1;
         next != ladder.end() && fault_in(result_, HostPart::kCppRuntime); ++next) {
      release_ = (*next)->name;
      result_ = check();
    }
    result_.needs = needs;
  }

  void take_needs(bool carries_system) {
    const auto part = [&](const char* family) {
      const HostNeeds::Version& version = result_.needs.versions[family];
      return FloorPart{version.number, version.file};
    };
    floor_.kernel = part("Linux");
    if (carries_system) return;
    floor_.glibc = part("GLIBC");
    floor_.musl = part("musl");
    floor_.glibcxx = part("GLIBCXX");
    for (const auto& [name, file] : result_.needs.libraries) {
      if (!is_core_library(name)) floor_.libraries.push_back({name, file});
    }
  }

  // The levels first; past those, the oldest chip that has what is lacking.
  void find_cpu() {
    Strings ladder;
    for (const Cpu& cpu : known_cpus()) {
      if (cpu.architecture == floor_.architecture && cpu.vendor == "generic") ladder.push_back(cpu.name);
    }
    const size_t levels = ladder.size();
    for (size_t index = 0; index < ladder.size(); ++index) {
      overrides_.cpu = floor_.cpu.value = ladder[index];
      result_ = check();
      const Diagnostic* fault = fault_in(result_, HostPart::kCpu);
      if (fault == nullptr) return;
      floor_.cpu.because = culprit_of(result_, *fault);
      for (const Fix& each : fault->fixes) {
        const auto* other = std::get_if<fix::UseCpu>(&each);
        if (other != nullptr && index + 1 >= levels) add_once(ladder, other->oldest.front()->name);
      }
    }
  }

  Assessment check_with(int sm, const std::string& driver) const {
    TargetOverrides overrides = overrides_;
    overrides.gpus = {fmt::format("sm_{}", sm)};
    overrides.driver = driver;
    return trial_(release_, overrides);
  }

  // Gives what stays unknown with the first GPU that works.
  Diagnostics find_gpus() {
    Strings drivers = overrides_.driver.empty() ? known_drivers() : Strings{overrides_.driver};
    std::map<int, std::string> last_drivers;
    for (const Gpu& gpu : known_gpus()) {
      if (gpu.market != "jetson" && !is_integrated(gpu.sm)) last_drivers.try_emplace(gpu.sm, gpu.last_driver);
    }
    // Nothing that uses CUDA works with both of these.
    if (fault_in(check_with(last_drivers.begin()->first, known_drivers().front()), HostPart::kGpu,
                 Severity::kUnknown) == nullptr &&
        fault_in(check_with(last_drivers.rbegin()->first, known_drivers().back()), HostPart::kGpu,
                 Severity::kUnknown) == nullptr)
      return {};
    Diagnostics left;
    for (const auto& [sm, last] : last_drivers) {
      const auto works = [&, gpu = sm, &last_driver = last](const std::string& driver) {
        const Assessment result = check_with(gpu, driver);
        const Diagnostic* fault = fault_in(result, HostPart::kGpu);
        if (fault != nullptr) culprit_ = culprit_of(result, *fault);
        if (fault == nullptr && floor_.gpus.empty()) left = result.diagnostics;
        return fault == nullptr && (last_driver.empty() || compare_common_parts(driver, last_driver) <= 0);
      };
      const auto end = std::ranges::find_if(drivers, [&, &last_driver = last](const std::string& driver) {
        return !last_driver.empty() && compare_common_parts(driver, last_driver) > 0;
      });
      if (end == drivers.begin() || !works(end[-1])) {
        if (floor_.gpus_because.empty() || floor_.gpus.empty()) floor_.gpus_because = culprit_;
        continue;
      }
      const std::string& least = *std::partition_point(drivers.begin(), end - 1, std::not_fn(works));
      if (floor_.driver.value.empty() || VersionLess()(least, floor_.driver.value))
        floor_.driver = {least, least == drivers.front() ? "" : culprit_};
      floor_.gpus.push_back({sm, least});
    }
    return floor_.gpus.empty() ? check_with(last_drivers.rbegin()->first, drivers.back()).diagnostics : left;
  }

  const FloorTrial& trial_;
  TargetOverrides overrides_;
  std::string release_;
  Assessment result_;
  Floor floor_;
  std::string culprit_;  // of the last GPU or driver that did not do
};

}  // namespace

FoundFloor search_floor(const FloorTrial& trial, const TargetOverrides& overrides, bool has_system,
                        bool carries_system) {
  return FloorSearch(trial, overrides).run(has_system, carries_system);
}

}  // namespace hostfit
