#include "floor/search.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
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

struct Obstacle {
  std::string file;
  bool is_certain = false;
};

// What makes `result` worse than `newest`. What also goes wrong there is no matter of age. To fall
// back on one more library of the system is worse, or an old glibc would be bought with it.
std::optional<Obstacle> obstacle_in(const Assessment& result, const Assessment& newest, HostPart part) {
  const auto is_new = [&](const Diagnostic& finding) {
    return std::ranges::none_of(newest.diagnostics, [&](const Diagnostic& each) {
      return each.severity <= finding.severity && each.identity() == finding.identity();
    });
  };
  const auto obstacle = std::ranges::find_if(result.diagnostics, [&](const Diagnostic& each) {
    return each.severity <= Severity::kUnknown && !each.concerns.contains(HostPart::kCpu) &&
           !newest.needs.libraries.contains(unseen_library_of(each)) && is_new(each);
  });
  if (obstacle == result.diagnostics.end()) return std::nullopt;
  // Code may catch the loader's error, and stop later for want of the file.
  const Diagnostic* cause =
      obstacle->concerns.contains(part) ? nullptr : fault_in(result, part, Severity::kWarning);
  return Obstacle{culprit_of(result, cause && is_new(*cause) ? *cause : *obstacle),
                  obstacle->severity == Severity::kError};
}

// The drivers that support a GPU, oldest first.
Strings drivers_for(const Gpu& gpu, Strings drivers) {
  std::erase_if(drivers, [&](const std::string& driver) {
    return (gpu.first_cuda && Driver::of_version(driver).supports(*gpu.first_cuda) == false) ||
           (!gpu.last_driver.empty() && compare_common_parts(driver, gpu.last_driver) > 0);
  });
  return drivers;
}

// "trying machine 7 (rhel:8 x86-64-v2)". Any other target's name may be too long for a line.
std::string activity_of(int trial, const Target& target, const TargetOverrides& overrides) {
  Strings parts = {std::string(target.release != nullptr ? target.release->name : ""), overrides.cpu};
  append_to(parts, overrides.gpus);
  std::erase(parts, "");
  return fmt::format("trying machine {}{}", trial, parts.empty() ? "" : " (" + join(parts, " ") + ")");
}

struct GpuAnswer {
  const Gpu* gpu = nullptr;
  std::string driver;   // the oldest that does; empty when none does
  std::string culprit;  // on the driver before that, or on the last
};

class FloorSearch {
 public:
  FloorSearch(FloorQuestion question, Session& session)
      : session_(session), question_(std::move(question)), overrides_(question_.overrides) {}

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
    if (question_.parts == kAll && !overrides_.page_size) find_page_size();
    if (question_.parts == kAll && overrides_.gpus.empty()) find_gpus();
    // Last, since a check on the oldest CPUs takes the longest, and a GPU may bring more files into the
    // process.
    if (question_.parts != kSystem && overrides_.cpu.empty()) find_cpu();
    take_needs();
    return {std::move(floor_), std::move(result_), std::move(oldest_releases_), std::move(lesser_cpus_)};
  }

 private:
  Assessment check_on(Target target, const TargetOverrides& overrides) const {
    const std::string activity = activity_of(++trials_, target, overrides);
    const Progress progress(session_, activity.c_str(), 0);
    apply_overrides(overrides, target);
    Assessment result = question_.check(target);
    put_gravest_first(result.diagnostics);
    return result;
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
    Obstacle below;
    const auto least = lowest_rung(ladder.size(), guess - ladder.begin(), [&](size_t rung) {
      const Target system = runtime.system_with(*ladder[rung]);
      Assessment result = check_on(system, overrides_);
      if (auto obstacle = obstacle_in(result, newest, runtime.part)) {
        below = std::move(*obstacle);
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
    if (*least == 0) return;
    if (compare_versions(version.number, runtime.version_of(*ladder[*least - 1])) <= 0)
      version = {std::string(runtime.version_of(*ladder[*least])), below.file};
    if (below.is_certain) return;
    const auto doubted = lowest_rung(*least, *least - 1, [&](size_t rung) {
      const auto obstacle =
          obstacle_in(check_on(runtime.system_with(*ladder[rung]), overrides_), newest, runtime.part);
      return !obstacle || !obstacle->is_certain;
    });
    if (doubted) unknown_from_[runtime.family] = runtime.version_of(*ladder[*doubted]);
  }

  void find_system() {
    const Architecture& architecture = *question_.architecture;
    const Libc libc = system_.release->libc;
    const std::string family = libc == Libc::kMusl ? "musl" : "GLIBC";
    const Target newest = system_;
    const std::string needed_there = needs_.versions[family].number;
    lower({family, HostPart::kLibc, libc_ladder(architecture, libc),
           [](const Release& release) { return release.libc_version; },
           [](const Release& release) { return mixed_system(release, nullptr); }});
    if (result_.install && compare_versions(needed_there, system_.release->libc_version) > 0)
      with_newer_wheels_ = newest;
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
      return FloorPart{version.number, version.file, unknown_from_[family]};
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

  const Assessment& check_on_cpu(const std::string& name) {
    if (const auto known = by_cpu_.find(name); known != by_cpu_.end()) return known->second;
    TargetOverrides overrides = overrides_;
    overrides.cpu = name;
    Assessment result = check_on(system_, overrides);
    // The CPU has to do on newer systems too.
    if (with_newer_wheels_ && fault_in(result, HostPart::kCpu) == nullptr) {
      Assessment newer = check_on(*with_newer_wheels_, overrides);
      if (fault_in(newer, HostPart::kCpu, Severity::kUnknown) != nullptr) result = std::move(newer);
    }
    return by_cpu_[name] = std::move(result);
  }

  // The levels first; past those, the oldest chip that has what is lacking.
  void find_cpu() {
    Strings ladder;
    for (const Cpu& cpu : known_cpus()) {
      if (cpu.architecture == floor_.architecture && cpu.vendor == "generic") ladder.push_back(cpu.name);
    }
    const size_t levels = ladder.size();
    std::optional<FloorPart> lower_bound;
    // What needs more than an unnamed CPU is taken to have need not be followed on the first level.
    const bool skips_first =
        levels > 1 && std::ranges::count(result_.diagnostics, "cpu-unnamed", &Diagnostic::rule) != 0;
    for (size_t index = skips_first ? 1 : 0; index < ladder.size(); ++index) {
      floor_.cpu.value = ladder[index];
      result_ = check_on_cpu(ladder[index]);
      const Diagnostic* fault = fault_in(result_, HostPart::kCpu);
      if (fault != nullptr) {
        lower_bound.reset();
      } else {
        fault = fault_in(result_, HostPart::kCpu, Severity::kUnknown);
        if (fault == nullptr && lower_bound) floor_.cpu.unknown_from = lower_bound->value;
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
    result_ = check_on_cpu(floor_.cpu.value);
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

  TargetOverrides with_gpu(int sm, const std::string& driver) const {
    TargetOverrides overrides = overrides_;
    overrides.gpus = {fmt::format("sm_{}", sm)};
    overrides.driver = driver;
    return overrides;
  }

  void find_gpus() {
    std::map<int, const Gpu*> kinds;
    for (const Gpu& gpu : known_gpus()) {
      if (gpu.market != "jetson" && !is_integrated(gpu.sm)) kinds.try_emplace(gpu.sm, &gpu);
    }
    const Strings drivers = overrides_.driver.empty() ? known_drivers() : Strings{overrides_.driver};
    // Nothing that uses CUDA works with both of these.
    const auto is_at_fault = [&](int sm, const std::string& driver) {
      return fault_in(check_on(system_, with_gpu(sm, driver)), HostPart::kGpu, Severity::kUnknown) != nullptr;
    };
    if (!is_at_fault(kinds.begin()->first, known_drivers().front()) &&
        !is_at_fault(kinds.rbegin()->first, known_drivers().back()))
      return;
    // Old GPUs mostly fail whatever the driver, and those after the first that works mostly need the same.
    std::vector<GpuAnswer> answers;
    answers.reserve(kinds.size());
    for (const auto& [sm, gpu] : kinds) answers.push_back({gpu});
    size_t next = 0;
    while (next < answers.size() && (next == 0 || answers[next - 1].driver.empty()))
      try_gpu(answers[next++], drivers, drivers.back());
    constexpr unsigned kMostThreads = 4;  // each holds a whole simulated machine
    parallel_for(
        session_, answers.size() - next,
        [&](size_t index) { try_gpu(answers[next + index], drivers, answers[next - 1].driver); },
        kMostThreads);
    for (const auto& [gpu, driver, culprit] : answers) {
      if (!driver.empty()) {
        if (floor_.gpus.empty() || VersionLess()(driver, floor_.driver.value))
          floor_.driver = {driver, culprit};
        floor_.gpus.push_back({gpu->sm, driver});
      } else if (!culprit.empty() && (floor_.gpus_because.empty() || floor_.gpus.empty())) {
        floor_.gpus_because = culprit;
      }
    }
    // The rest is sought with the first that works; with none, the newest shows why.
    const FloorGpu kept =
        floor_.gpus.empty() ? FloorGpu{kinds.rbegin()->first, drivers.back()} : floor_.gpus[0];
    overrides_ = with_gpu(kept.sm, kept.driver);
    result_ = check();
  }

  void try_gpu(GpuAnswer& answer, const Strings& all_drivers, const std::string& likely) const {
    const Strings drivers = drivers_for(*answer.gpu, all_drivers);
    const auto guess = std::ranges::lower_bound(drivers, likely, VersionLess());
    const auto least = lowest_rung(drivers.size(), guess - drivers.begin(), [&](size_t rung) {
      const Assessment result = check_on(system_, with_gpu(answer.gpu->sm, drivers[rung]));
      const Diagnostic* fault = fault_in(result, HostPart::kGpu);
      if (fault != nullptr) answer.culprit = culprit_of(result, *fault);
      return fault == nullptr;
    });
    if (least) answer.driver = drivers[*least];
  }

  Session& session_;
  const FloorQuestion question_;
  mutable std::atomic<int> trials_ = 0;
  TargetOverrides overrides_;
  Target system_;      // the least so far
  Assessment result_;  // there
  HostNeeds needs_;
  std::optional<Target> with_newer_wheels_;          // a system on which an installer takes others
  std::map<std::string, std::string> unknown_from_;  // by family
  std::map<std::string, Assessment> by_cpu_;
  Floor floor_;
  Strings oldest_releases_;
  std::map<std::string, Diagnostic> lesser_cpus_;
};

}  // namespace

FoundFloor search_floor(FloorQuestion question, Session& session) {
  return FloorSearch(std::move(question), session).run();
}

}  // namespace hostfit
