#include "floor/search.h"

#include <fmt/format.h>

#include "base/error.h"
#include "floor/ladder.h"
#include "floor/systems.h"
#include "gpu_facts/gpu.h"
#include "policy/needs.h"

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

// The one that a built-in table does not show, if that is what the finding says.
std::string unseen_library_of(const Diagnostic& finding) {
  return finding.rule == "library-unseen" && !finding.about.empty() ? finding.about.front() : "";
}

// The file to blame when `result` is worse than `newest`. What also goes wrong there is no matter of age.
std::optional<std::string> obstacle_in(const Assessment& result, const Assessment& newest, HostPart part) {
  const auto is_new = [&](const Diagnostic& finding) {
    return std::ranges::none_of(newest.diagnostics, [&](const Diagnostic& each) {
      return each.severity <= finding.severity && each.identity() == finding.identity();
    });
  };
  const auto obstacle = std::ranges::find_if(result.diagnostics, [&](const Diagnostic& each) {
    return each.severity <= Severity::kUnknown && !each.concerns.contains(HostPart::kCpu) &&
           unseen_library_of(each).empty() && is_new(each);
  });
  if (obstacle == result.diagnostics.end()) return std::nullopt;
  // Code may catch the loader's error, and stop later for want of the file.
  const Diagnostic* cause =
      obstacle->concerns.contains(part) ? nullptr : fault_in(result, part, Severity::kWarning);
  return culprit_of(result, cause && is_new(*cause) ? *cause : *obstacle);
}

// The drivers that support a GPU, oldest first.
Strings drivers_for(const Gpu& gpu, Strings drivers) {
  std::erase_if(drivers, [&](const std::string& driver) {
    return (gpu.first_cuda && Driver::of_version(driver).supports(*gpu.first_cuda) == false) ||
           (!gpu.last_driver.empty() && compare_common_parts(driver, gpu.last_driver) > 0);
  });
  return drivers;
}

class FloorSearch {
 public:
  explicit FloorSearch(FloorQuestion question)
      : question_(std::move(question)), overrides_(question_.overrides) {}

  FoundFloor run() {
    using enum FloorQuestion::Parts;
    if (question_.system) {
      system_ = *question_.system;
      result_ = check();
    } else {
      choose_newest();
    }
    floor_.subject = result_.subject;
    floor_.architecture = result_.platform ? result_.platform->architecture->name : "";
    floor_.python = result_.target.python;
    // Each distribution would otherwise bring another.
    if (result_.target.python_path.empty() && overrides_.python.empty()) overrides_.python = floor_.python;
    needs_ = result_.needs;
    if (!question_.system) find_system();
    if (question_.parts != kSystem && overrides_.cpu.empty()) find_cpu();
    if (question_.parts == kAll && !overrides_.page_size) find_page_size();
    if (question_.parts == kAll && overrides_.gpus.empty()) find_gpus();
    take_needs();
    return {std::move(floor_), std::move(result_), std::move(oldest_releases_), std::move(lesser_cpus_)};
  }

 private:
  Assessment check_on(Target target, const TargetOverrides& overrides) const {
    apply_overrides(overrides, target);
    return question_.check(target);
  }
  Assessment check() const { return check_on(system_, overrides_); }

  void move_to(const Release& release) {
    system_ = mixed_system(release, nullptr);
    result_ = check();
  }

  void choose_newest() {
    const Architecture& architecture = *question_.architecture;
    const Release* usual = find_release("debian:13", architecture);
    if (usual == nullptr)
      fail("there is no built-in table for {}; give a root, image or profile with --target",
           architecture.name);
    move_to(*usual);
    if (fault_in(result_, HostPart::kLibc) == nullptr) return;
    for (const Libc libc : {Libc::kMusl, Libc::kGlibc}) {
      const ReleaseLadder ladder = libc_ladder(architecture, libc);
      if (ladder.empty()) continue;
      const Target newest = mixed_system(*ladder.back(), nullptr);
      Assessment result = check_on(newest, overrides_);
      if (fault_in(result, HostPart::kLibc) != nullptr) continue;
      system_ = newest;
      result_ = std::move(result);
      return;
    }
  }

  // One runtime, and how to vary it.
  struct Runtime {
    std::string family;  // among the needs
    HostPart part;
    ReleaseLadder ladder;
    std::function<std::string_view(const Release&)> version_of;
    std::function<Target(const Release&)> system_with;
  };

  // Moves to the oldest that does. An older machine may get other wheels, so each is really tried.
  void lower(const Runtime& runtime) {
    const auto& ladder = runtime.ladder;
    const auto guess = std::ranges::find_if(ladder, [&](const Release* release) {
      return compare_versions(runtime.version_of(*release), needs_.versions[runtime.family].number) >= 0;
    });
    const Assessment newest = result_;
    std::string culprit;
    const auto least = lowest_rung(ladder.size(), guess - ladder.begin(), [&](size_t rung) {
      const Target system = runtime.system_with(*ladder[rung]);
      Assessment result = check_on(system, overrides_);
      if (auto obstacle = obstacle_in(result, newest, runtime.part)) {
        culprit = std::move(*obstacle);
        return false;
      }
      system_ = system;
      result_ = std::move(result);
      return true;
    });
    if (!least) return;
    if (runtime.part == HostPart::kLibc) needs_ = result_.needs;
    // Neither a tag nor a symbol's version tells of every need.
    HostNeeds::Version& version = needs_.versions[runtime.family];
    if (*least > 0 && compare_versions(version.number, runtime.version_of(*ladder[*least - 1])) <= 0)
      version = {std::string(runtime.version_of(*ladder[*least])), culprit};
  }

  void find_system() {
    const Architecture& architecture = *question_.architecture;
    const Libc libc = system_.release->libc;
    const std::string family = libc == Libc::kMusl ? "musl" : "GLIBC";
    lower({family, HostPart::kLibc, libc_ladder(architecture, libc),
           [](const Release& release) { return release.libc_version; },
           [](const Release& release) { return mixed_system(release, nullptr); }});
    const bool uses_cpp = std::ranges::any_of(
        result_.tree, [](const Assessment::TreeNode& node) { return node.edge.name == "libstdc++.so.6"; });
    if (libc == Libc::kGlibc && uses_cpp) {
      lower(
          {"GLIBCXX", HostPart::kCppRuntime, cpp_runtime_ladder(architecture), glibcxx_of,
           [of_libc = system_.release](const Release& release) { return mixed_system(*of_libc, &release); }});
    }

    RuntimeNeeds wanted{&architecture, libc, needs_.versions[family].number};
    if (wanted.least_libc.empty() && needs_.libraries.empty() && libc == Libc::kGlibc) wanted.libc.reset();
    for (const auto& [name, version] : needs_.versions) {
      // The C library goes by its release, which need not have a symbol of its own number.
      if (name != family && !version.number.empty()) wanted.versions.push_back(name + "_" + version.number);
    }
    for (const Release* release : oldest_releases(wanted)) {
      if (!release->has_role("runtime")) oldest_releases_.emplace_back(release->name);
    }
  }

  void take_needs() {
    // A library that the table does not show is listed as one to have.
    std::erase_if(result_.diagnostics, [&](const Diagnostic& each) {
      if (each.severity > Severity::kUnknown) return true;
      const std::string library = question_.system ? "" : unseen_library_of(each);
      if (!library.empty()) needs_.libraries.try_emplace(library, culprit_of(result_, each));
      return !library.empty();
    });
    const auto part = [&](const char* family) {
      const HostNeeds::Version& version = needs_.versions[family];
      return FloorPart{version.number, version.file};
    };
    floor_.kernel = part("Linux");
    if (question_.carries_system) return;
    floor_.glibc = part("GLIBC");
    floor_.musl = part("musl");
    floor_.glibcxx = part("GLIBCXX");
    // A system with musl need not have a C++ runtime.
    const bool has_musl = result_.platform && result_.platform->libc == Libc::kMusl;
    for (const auto& [name, file] : needs_.libraries) {
      if (!is_core_library(name) || (has_musl && is_cpp_runtime(name)))
        floor_.libraries.push_back({name, file});
    }
  }

  // The levels first; past those, the oldest chip that has what is lacking.
  void find_cpu() {
    Strings ladder;
    for (const Cpu& cpu : known_cpus()) {
      if (cpu.architecture == floor_.architecture && cpu.vendor == "generic") ladder.push_back(cpu.name);
    }
    const size_t levels = ladder.size();
    std::optional<FloorPart> lower_bound;
    for (size_t index = 0; index < ladder.size(); ++index) {
      overrides_.cpu = floor_.cpu.value = ladder[index];
      result_ = check();
      const Diagnostic* fault = fault_in(result_, HostPart::kCpu);
      if (fault != nullptr) {
        lower_bound.reset();
      } else {
        fault = fault_in(result_, HostPart::kCpu, Severity::kUnknown);
        if (fault == nullptr) return;
        if (!lower_bound) lower_bound = floor_.cpu;
      }
      floor_.cpu.because = culprit_of(result_, *fault);
      lesser_cpus_[ladder[index]] = *fault;
      for (const Fix& each : fault->fixes) {
        const auto* other = std::get_if<fix::UseCpu>(&each);
        if (other != nullptr && index + 1 >= levels) add_once(ladder, other->oldest.front()->name);
      }
    }
    // No CPU ends the doubt.
    if (!lower_bound) return;
    floor_.cpu = *lower_bound;
    overrides_.cpu = floor_.cpu.value;
    result_ = check();
  }

  // Here it is the larger that fails.
  void find_page_size() {
    TargetOverrides overrides = overrides_;
    const uint64_t largest = result_.platform ? result_.platform->architecture->largest_page() : 0;
    for (uint64_t size = largest; size > 4096; size /= 4) {
      overrides.page_size = size;
      const Assessment result = check_on(system_, overrides);
      const Diagnostic* fault = fault_in(result, HostPart::kPageSize);
      if (fault == nullptr) return;
      floor_.page_size = {std::to_string(size / 4), culprit_of(result, *fault)};
    }
  }

  Assessment check_with(int sm, const std::string& driver) const {
    TargetOverrides overrides = overrides_;
    overrides.gpus = {fmt::format("sm_{}", sm)};
    overrides.driver = driver;
    return check_on(system_, overrides);
  }

  void find_gpus() {
    std::map<int, const Gpu*> kinds;
    for (const Gpu& gpu : known_gpus()) {
      if (gpu.market != "jetson" && !is_integrated(gpu.sm)) kinds.try_emplace(gpu.sm, &gpu);
    }
    const Strings drivers = overrides_.driver.empty() ? known_drivers() : Strings{overrides_.driver};
    // Nothing that uses CUDA works with both of these.
    const auto is_at_fault = [&](int sm, const std::string& driver) {
      return fault_in(check_with(sm, driver), HostPart::kGpu, Severity::kUnknown) != nullptr;
    };
    if (!is_at_fault(kinds.begin()->first, known_drivers().front()) &&
        !is_at_fault(kinds.rbegin()->first, known_drivers().back()))
      return;
    Diagnostics left;
    for (const auto& [sm, gpu] : kinds) {
      Diagnostics there = try_gpu(sm, drivers_for(*gpu, drivers));
      if (floor_.gpus.size() == 1 && floor_.gpus[0].sm == sm) left = std::move(there);
    }
    if (floor_.gpus.empty()) left = check_with(kinds.rbegin()->first, drivers.back()).diagnostics;
    for (Diagnostic& each : left) {
      if (std::ranges::count(result_.diagnostics, each.identity(), &Diagnostic::identity) == 0)
        result_.diagnostics.push_back(std::move(each));
    }
  }

  // Adds it to the floor if it works, and gives what is found with its oldest driver.
  Diagnostics try_gpu(int sm, const Strings& drivers) {
    // GPUs that follow one another mostly need the same.
    const auto guess = std::ranges::lower_bound(
        drivers, floor_.gpus.empty() ? std::string() : floor_.gpus.back().driver, VersionLess());
    std::string culprit;
    Diagnostics found;
    const auto least = lowest_rung(drivers.size(), guess - drivers.begin(), [&](size_t rung) {
      Assessment result = check_with(sm, drivers[rung]);
      if (const Diagnostic* fault = fault_in(result, HostPart::kGpu)) {
        culprit = culprit_of(result, *fault);
        return false;
      }
      found = std::move(result.diagnostics);
      return true;
    });
    if (!least) {
      if (!culprit.empty() && (floor_.gpus_because.empty() || floor_.gpus.empty()))
        floor_.gpus_because = culprit;
      return {};
    }
    const std::string& driver = drivers[*least];
    if (floor_.driver.value.empty() || VersionLess()(driver, floor_.driver.value))
      floor_.driver = {driver, culprit};
    floor_.gpus.push_back({sm, driver});
    return found;
  }

  const FloorQuestion question_;
  TargetOverrides overrides_;
  Target system_;      // the least so far
  Assessment result_;  // there
  HostNeeds needs_;
  Floor floor_;
  Strings oldest_releases_;
  std::map<std::string, Diagnostic> lesser_cpus_;
};

}  // namespace

FoundFloor search_floor(FloorQuestion question) { return FloorSearch(std::move(question)).run(); }

}  // namespace hostfit
