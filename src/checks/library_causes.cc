// Why a library is missing, unusable or the wrong copy.
#include <fmt/format.h>

#include <filesystem>

#include "base/path.h"
#include "checks/fault_group.h"
#include "deploy/machine.h"
#include "gpu/cuda/load_causes.h"
#include "gpu/findings.h"
#include "gpu/rocm/checks.h"
#include "target/library_packages.h"

namespace hostfit {
namespace {

// The rule by which a file first came into the process, and the load that brought it.
std::pair<const Resolution*, const Attempt*> first_arrival(const FaultGroup& group, const std::string& path) {
  std::vector<const Attempt*> attempts = {&group.attempt};
  for (const Attempt& attempt : group.evidence.simulation.attempts) attempts.push_back(&attempt);
  for (const Attempt* attempt : attempts) {
    for (const Resolution& edge : attempt->result.resolutions) {
      if (edge.path == path && edge.rule.kind != SearchRule::Kind::kAlreadyLoaded) return {&edge, attempt};
    }
  }
  return {};
}

// A target's Python may have been made by a conda that is not there.
bool is_conda_at_hand(const Deployment& deployment) {
  const Artifact& artifact = deployment.artifact();
  return artifact.environment() != nullptr ||
         std::ranges::any_of(artifact.inputs, &Input::needs_conda_prefix) ||
         std::ranges::any_of(words("bin/conda ../../bin/conda"), [&](std::string_view program) {
           return deployment.files().resolve(join_path(deployment.conda_prefix(), program)).is_file();
         });
}

fix::InstallLibrary installation_for(const FaultGroup& group) {
  const std::string_view soname = base_name(group.first().name);
  const auto by_conda = searches_conda_prefix(group) && is_conda_at_hand(group.deployment())
                            ? installation_by_conda(soname)
                            : std::nullopt;
  return by_conda ? *by_conda : installation_on(group.deployment().target(), soname);
}

}  // namespace

bool searches_conda_prefix(const FaultGroup& group) {
  const Deployment& deployment = group.deployment();
  if (deployment.conda_prefix().empty()) return false;
  const std::string folder = deployment.files().resolve(deployment.conda_prefix() + "/lib").path;
  const auto is_in_it = [&](std::string_view path) {
    return deployment.files().resolve(parent_path(path)).path == folder;
  };
  return is_in_it(group.first().provider.path) ||
         std::ranges::any_of(group.first().searched, is_in_it, &SearchStep::path) ||
         std::ranges::any_of(group.attempt.result.resolutions, is_in_it, &Resolution::path);
}

bool is_for_other_libc(const Fault& fault, const Deployment& deployment) {
  const FactsPointer& requester = fault.requester.facts;
  // A program that found its own loader runs on that one, whatever the rest of the target uses.
  const bool has_own_loader = !fault.chain.empty() && fault.kind != Fault::Kind::kInterpreterMissing &&
                              requester && requester->is_program();
  return requester && !has_own_loader && requester->libc() && deployment.has_loader() &&
         requester->libc() != deployment.loader().libc;
}

bool explain_other_libc(const FaultGroup& group, Diagnostic& finding) {
  if (!is_for_other_libc(group.first(), group.deployment())) return false;
  const auto built_for = group.first().requester.facts->libc();
  const Libc here = group.loader().libc;
  finding.cause =
      fmt::format("it was built for {}, and this target has {}", name_of(*built_for), name_of(here));
  const std::string_view build = !group.attempt.thrown.empty() ? name_of(here)
                                 : here == Libc::kMusl         ? "musllinux"
                                                               : "manylinux";
  finding.fixes = {fix::other_build(fmt::format("use a {} build", build)), fix::UseLibc{*built_for}};
  finding.concerns.insert(HostPart::kLibc);
  return true;
}

bool explain_hidden_copy(const FaultGroup& group, Diagnostic& finding) {
  const Fault& fault = group.first();
  if (fault.better_copy.empty()) return false;
  const Deployment& deployment = group.deployment();
  const std::string taken = normal_path(fault.provider.path);
  const std::string name(base_name(taken));
  const Fix preload = fix::Preload{fault.better_copy};
  const auto [arrival, bringer] = first_arrival(group, fault.provider.path);

  if (arrival && arrival->rule.kind == SearchRule::Kind::kLibraryPath) {
    finding.cause = fmt::format("LD_LIBRARY_PATH brings an older {} from {}, which hides {}", name,
                                parent_path(taken), fault.better_copy);
    finding.fixes = {fix::AvoidCopy{taken, arrival->rule},
                     fix::AddSearchFolder{std::string(parent_path(fault.better_copy)),
                                          fix::AddSearchFolder::Place::kAheadOfOldCopy}};
  } else if (!deployment.conda_prefix().empty() && parent_path(taken) == deployment.conda_prefix() + "/lib") {
    finding.cause = fmt::format("conda's {} hides the {} one, {}", name,
                                deployment.owner_of(fault.better_copy) ? "package's own" : "system's newer",
                                fault.better_copy);
    const auto package = installation_by_conda(name);
    finding.fixes = {fix::on_target(package ? "update it: conda update " + package->package
                                            : "update the conda package that holds " + name),
                     preload};
  } else if (bringer != &group.attempt) {
    const std::string by = !bringer                   ? "the program at start-up"
                           : bringer->through.empty() ? bringer->path
                                                      : bringer->through.front().text();
    finding.cause = fmt::format(
        "{} was loaded earlier, by {}, and the first copy of a soname serves everyone; {} would do", taken,
        by, fault.better_copy);
    finding.fixes = {preload,
                     fix::rebuild("give the bundled copy a name of its own, as auditwheel repair does")};
  } else {
    finding.cause = fmt::format("{} is found first ({}), and hides {}, which would do", taken,
                                arrival->rule.text(), fault.better_copy);
    finding.fixes = {fix::on_target(fmt::format("remove or update {}", taken)), preload};
  }
  return true;
}

void explain_missing_library(const FaultGroup& group, Diagnostic& finding) {
  const Fault& fault = group.first();
  finding.message =
      fault.effect == Fault::Effect::kUnknown && !group.attempt.thrown.empty()
          ? fmt::format("may open {} as it starts, which the loader does not find; it may do without",
                        fault.name)
          : fmt::format("needs {}, which the loader does not find", fault.name);
  if (explain_other_libc(group, finding) ||
      (fault.better_copy.empty() && explain_other_vendor(group.deployment().target().gpu, fault, finding)))
    return;

  if (!fault.better_copy.empty()) {
    const std::string folder(parent_path(fault.better_copy));
    if (base_name(fault.better_copy) != base_name(fault.name)) {
      finding.cause =
          fmt::format("{} is that library, but the loader searches by file name", fault.better_copy);
      finding.fixes = {fix::rebuild(fmt::format("ship it as {}", fault.name))};
      return;
    }
    finding.cause = fmt::format("{} exists, but its folder is on no search path", fault.better_copy);
    const auto& shipped = group.deployment().native_files();
    if (std::ranges::count(shipped, fault.better_copy, &InstalledFile::path) != 0) {
      const auto relative =
          std::filesystem::path(folder).lexically_relative(parent_path(normal_path(fault.requester.path)));
      finding.fixes.emplace_back(fix::rebuild(fmt::format(
          "add {} to the RUNPATH of {}", relative == "." ? "$ORIGIN" : "$ORIGIN/" + relative.string(),
          base_name(fault.requester.path))));
    } else if (group.loader().libc == Libc::kGlibc) {
      finding.fixes.emplace_back(fix::AddSearchFolder{folder, fix::AddSearchFolder::Place::kSystemCache});
    }
    finding.fixes.emplace_back(fix::AddSearchFolder{folder});
  } else if (fault.name.starts_with("libpython")) {
    finding.cause = "it is linked to libpython, which this interpreter does not load";
    finding.fixes = {
        fix::rebuild("link the module without -lpython: the interpreter supplies those symbols")};
  } else if (has_text(fault.name, "/") && !fault.chain.empty()) {
    finding.cause = "it names the library by a path, which was recorded on the build machine";
    finding.fixes = {fix::rebuild("give the library a soname and link again")};
  } else if (!explain_missing_cuda_library(group.faults, group.evidence.gpu, finding)) {
    const std::string soname(base_name(fault.name));
    const bool is_rocm = explain_missing_rocm_library(fault, finding);
    if (const auto packages = packages_with(soname); packages && packages->advice) {
      finding.fixes = {*packages->advice};
      return;
    }
    finding.fixes = {installation_for(group)};
    finding.installable = std::get<fix::InstallLibrary>(finding.fixes.front());
    // One of the interpreter's own modules is in no wheel.
    const bool is_standard =
        !fault.chain.empty() && base_name(parent_path(fault.chain.front())) == "lib-dynload";
    const Artifact& artifact = group.deployment().artifact();
    const bool is_all_conda = artifact.installation.is_conda_environment && artifact.wheels().empty();
    if (group.deployment().python() && !is_standard && !is_rocm && !is_all_conda)
      finding.fixes.emplace_back(
          fix::Advice{.text = "bundle it into the wheel with auditwheel repair", .is_repair = true});
  }
}

void explain_unseen_library(const FaultGroup& group, Diagnostic& finding) {
  const Fault& fault = group.first();
  finding.loader_message.clear();
  if (!fault.detail.empty()) {
    finding.message = fmt::format("{} could not be read: {}", fault.provider.path, fault.detail);
    finding.fixes = {fix::in_request("check as a user who may read it")};
    return;
  }
  finding.message = fmt::format("needs {}, and hostfit cannot see whether this target has it", fault.name);
  finding.installable = installation_for(group);
  finding.fixes = {
      fix::in_request("check against the machine itself, as a user who may read its library folders")};
}

void explain_invalid_library(const FaultGroup& group, Diagnostic& finding) {
  const Fault& fault = group.first();
  const FactsPointer& facts = fault.provider.facts;
  const std::string path = normal_path(fault.provider.path);
  finding.files.clear();
  for (const Fault* each : group.faults) add_once(finding.files, normal_path(each->provider.path));
  finding.message = fmt::format("{} cannot be loaded: {}", path, fault.detail);
  finding.fixes = {fix::other_build("build or download it again")};
  if (!facts || facts->is_elf()) return;

  finding.message = fmt::format("{} is not an ELF file", path);
  finding.cause = fmt::format("this is {}", describe(facts->format));
  switch (facts->format) {
    case FileFormat::kMachO:
    case FileFormat::kWindows:
      finding.fixes = {fix::rebuild("package on Linux, or with pip install --platform manylinux2014_" +
                                    group.loader().architecture->name)};
      if (!group.attempt.thrown.empty()) finding.fixes = {fix::other_build("install or build it on Linux")};
      break;
    case FileFormat::kLfsPointer: finding.fixes = {fix::rebuild("run git lfs pull before packaging")}; break;
    case FileFormat::kLinkAsText:
      finding.fixes = {fix::rebuild("ship the file itself: a wheel cannot hold a symbolic link")};
      break;
    case FileFormat::kLinkerScript:
      finding.fixes = {fix::rebuild("load the library by its soname, with the version number")};
      break;
    default: break;
  }
}

void explain_wrong_architecture(const FaultGroup& group, Diagnostic& finding) {
  const LoadedFile& file = group.first().provider;
  const std::string& here = machine_of(group.deployment());
  finding.message = fmt::format("{} is built for {}, and this target is {}", normal_path(file.path),
                                file.facts->architecture_name(), here);
  if (group.first().is_called_absent)
    finding.cause = "the file exists: the loader skips a foreign one, and reports it as missing";
  finding.fixes = {fix::other_build("use a build for " + here)};
  finding.symbols.clear();
}

}  // namespace hostfit
