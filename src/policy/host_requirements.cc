// Whether a machine is fit for a long build, told from its files in seconds.
#include <fmt/format.h>

#include "gpu_facts/cuda/cuda_release.h"
#include "policy/judgement.h"
#include "profile/sections.h"
#include "target/releases.h"

namespace hostfit {
namespace {

class HostJudge {
 public:
  HostJudge(const HostRequirements& wanted, const Target& target, Session& session)
      : wanted_(wanted),
        target_(target),
        session_(session),
        system_(read_system_release(FileSystem(target.files))),
        result_{.subject = target.name,
                .inputs = {target.name},
                .target = {.name = target.name, .kind = name_of(target.kind), .system = system_.pretty_name},
                .action = Action::kHost} {}

  Assessment run() {
    judge_distribution();
    for (const HostTool& tool : host_tools()) {
      if (wanted_.minimum.contains(tool.key)) judge_version(tool, wanted_.minimum.at(tool.key));
    }
    judge_names("host-header", "headers", wanted_.headers,
                "install the -dev or -devel packages, or add their folder to CPATH");
    Strings for_loader;
    Strings for_linker;
    for (const std::string& name : wanted_.libraries)
      (name.ends_with(".so") || name.ends_with(".a") ? for_linker : for_loader).push_back(name);
    // Some libraries have no number in their soname.
    if (const Section* loadable = for_linker.empty() ? nullptr : section("libraries"))
      std::erase_if(for_linker, [&](const std::string& name) { return loadable->contains(name); });
    judge_names("host-library", "link names", for_linker,
                "install the -dev or -devel packages, or add their folder to LIBRARY_PATH");
    judge_names("host-library", "libraries", for_loader,
                "install them, or add their folder to LD_LIBRARY_PATH");
    judge_cpu_vendor();
    const std::string conda = value_in(target_.environment, "CONDA_PREFIX");
    if (!wanted_.allows_conda && !conda.empty()) {
      fails("host-conda", fmt::format("the conda environment {} is active", conda), "run conda deactivate");
    }
    return std::move(result_);
  }

 private:
  void fails(const char* rule, std::string message, std::string advice) {
    result_.diagnostics.push_back({.rule = rule,
                                   .stage = Stage::kInstall,
                                   .message = std::move(message),
                                   .fixes = {fix::on_target(std::move(advice))}});
  }

  void cannot_see(std::string_view what) {
    result_.diagnostics.push_back(
        {.rule = "host-unseen",
         .severity = Severity::kUnknown,
         .stage = Stage::kInstall,
         .message = fmt::format("{} does not show its {}", target_.name, what),
         .fixes = {fix::in_request("judge the machine itself, or a profile of it")}});
  }

  // Null, and reported once, when the target does not show it.
  const Section* section(const std::string& name) {
    const auto [known, is_new] = sections_.try_emplace(name);
    if (is_new) known->second = section_of(target_, name, session_);
    if (is_new && !known->second) cannot_see(name);
    return known->second ? &*known->second : nullptr;
  }

  // "rhel:9" covers 9.4, and "ubuntu" every release.
  bool is_distribution(const std::string& name) const {
    const std::string wanted = lower_case(name);
    const std::string own = system_.id + ":" + system_.version;
    if (wanted == system_.id || matches_pattern(wanted, own) || own.starts_with(wanted + ".")) return true;
    const Strings releases = release_names(name);
    return std::ranges::any_of(release_names(own),
                               [&](const std::string& each) { return contains(releases, each); });
  }

  void judge_distribution() {
    if (wanted_.distributions.empty()) return;
    if (system_.id.empty()) return cannot_see("distribution");
    if (std::ranges::any_of(wanted_.distributions,
                            [&](const std::string& name) { return is_distribution(name); }))
      return;
    const std::string choices = list_in_words(wanted_.distributions, 8, "or");
    fails("host-distribution",
          fmt::format("this is {}:{}, and the build needs {}", system_.id, system_.version, choices),
          "build on " + choices);
  }

  void judge_version(const HostTool& tool, const std::string& least) {
    const Section* entries = section(tool.section);
    if (entries == nullptr) return;
    const auto found = entries->find(tool.entry);
    if (found != entries->end() && found->second.empty())
      return cannot_see(fmt::format("{} version", tool.entry));
    if (found != entries->end() && compare_common_parts(found->second, least) >= 0) return;
    fails("host-version",
          fmt::format("the build needs {} {} or newer, and this host has {}", tool.entry, least,
                      found == entries->end() ? "none" : found->second),
          fmt::format("install {} {} or newer", tool.entry, least));
  }

  void judge_names(const char* rule, const std::string& kind, const Strings& patterns, const char* advice) {
    const Section* entries = patterns.empty() ? nullptr : section(kind);
    if (entries == nullptr) return;
    Strings missing = patterns;
    std::erase_if(missing, [&](const std::string& pattern) {
      return entries->contains(pattern) || std::ranges::any_of(*entries, [&](const auto& entry) {
               return matches_pattern(pattern, entry.first);
             });
    });
    if (missing.empty()) return;
    fails(rule,
          fmt::format("the build needs {}, which this host lacks", list_in_words(missing, missing.size())),
          advice);
    result_.diagnostics.back().files = missing;
  }

  void judge_cpu_vendor() {
    if (wanted_.cpu_vendor.empty()) return;
    if (!target_.cpu) return cannot_see("CPU");
    if (lower_case(target_.cpu->vendor) == lower_case(wanted_.cpu_vendor)) return;
    fails("host-cpu-vendor",
          fmt::format("the build needs a CPU from {}, and this one is from {}", wanted_.cpu_vendor,
                      target_.cpu->vendor),
          "choose another machine type");
  }

  const HostRequirements& wanted_;
  const Target& target_;
  Session& session_;
  SystemRelease system_;
  Assessment result_;
  std::map<std::string, std::optional<Section>> sections_;
};

}  // namespace

const std::vector<HostTool>& host_tools() {
  static const std::vector<HostTool> tools = {
      {"glibc", "libc", "glibc"},       {"gcc", "toolchain", "gcc"},
      {"clang", "toolchain", "clang"},  {"binutils", "toolchain", "binutils"},
      {"cmake", "toolchain", "cmake"},  {"cuda", "GPU stack", "CUDA toolkit"},
      {"cudnn", "GPU stack", "cuDNN"},  {"nccl", "GPU stack", "NCCL"},
      {"driver", "GPU stack", "driver"}};
  return tools;
}

Assessment judge_host(const HostRequirements& wanted, const Target& target, Session& session) {
  return HostJudge(wanted, target, session).run();
}

}  // namespace hostfit
