#include "api/subject.h"

#include <filesystem>

#include "artifact/read_inputs.h"
#include "base/error.h"
#include "base/path.h"
#include "checks/lock_checks.h"
#include "deploy/python_choice.h"
#include "target/loader_probe.h"
#include "tree/given_file.h"

namespace hostfit {
namespace {

const LockedWheel* preferred_wheel(const LockedPackage& package, const InstallPlatform& platform) {
  const auto preference = [&](const LockedWheel& wheel) { return platform.preference_for(wheel.name); };
  const auto best = std::ranges::max_element(package.wheels, {}, preference);
  return best != package.wheels.end() && preference(*best) ? &*best : nullptr;
}

template <typename Item>
void append_to(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

}  // namespace

Subject::Subject(const Strings& paths, WheelSources sources, Session& session,
                 std::vector<InputError>& errors)
    : sources_(std::move(sources)), session_(session), given_(paths) {
  for (const std::string& folder : sources_.find_links) {
    if (!std::filesystem::is_directory(folder)) fail("--find-links {}: no such folder", folder);
  }
  Strings others;
  for (const std::string& path : paths) {
    try {
      std::error_code unreadable;
      if (std::filesystem::is_directory(path, unreadable)) add_sources_without_wheels(path);
      const bool is_file = is_pipe(path) || std::filesystem::is_regular_file(path, unreadable);
      auto lock = is_file ? read_lock(path, read_given(path, session), is_pipe(path)) : std::nullopt;
      if (lock) {
        locks_.push_back(std::move(*lock));
      } else {
        others.push_back(path);
      }
    } catch (const Error& error) {
      errors.push_back({path, error.what()});
    }
  }
  inputs_ = read_inputs(others, session, errors);
}

// `pip download` leaves a source archive where it finds no wheel.
void Subject::add_sources_without_wheels(const std::string& folder) {
  std::set<std::string> built;
  std::map<std::string, std::string> sources;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    const std::string name = entry.path().filename();
    if (name.ends_with(".whl")) built.insert(normal_project_name(cut(name, "-").first));
    const std::string_view stem = cut(name, ".tar.gz").first;
    const size_t joint = stem.rfind('-');
    if (name.ends_with(".tar.gz") && joint != std::string_view::npos &&
        parse_project_version(stem.substr(joint + 1)))
      sources.emplace(normal_project_name(stem.substr(0, joint)), stem.substr(joint + 1));
  }
  Lock lock;
  for (const auto& [name, version] : sources) {
    if (!built.empty() && !built.contains(name))
      lock.packages.push_back({.name = name, .version = version, .has_source = true});
  }
  if (!lock.packages.empty()) locks_.push_back(std::move(lock));
}

// The Python is chosen before the wheels are, so with locks the target is held to that choice.
InstallPlatform Subject::settle_platform(Target& target, Strings& assumptions) const {
  const FileSystem files(target.files);
  const auto loader = probe_loader(target, files, main_loader_path(files, nullptr, std::nullopt));
  if (!loader) fail("{} has no dynamic loader, so no wheel can be chosen for it", target.name);
  auto wishes = std::make_shared<Input>();
  wishes->distributions.emplace_back();
  for (const Lock& lock : locks_) wishes->distributions.push_back({.requires_python = lock.requires_python});
  Artifact artifact{.inputs = inputs_};
  artifact.inputs.push_back(wishes);
  const Input* environment = artifact.environment();
  const bool is_own = target.python.empty() && environment != nullptr && environment->environment->python;
  const PythonChoice choice = is_own ? PythonChoice{{*environment->environment->python}}
                                     : choose_python(artifact, target, files, "", true);
  if (target.python.empty() && inputs_.empty()) {
    target.python = choice.interpreter.version.text();
    if (target.kind == Target::Kind::kBuiltIn) assumptions.push_back(choice.assumption);
  }
  return {loader->architecture, loader->libc, loader->version, choice.interpreter.version, target.kernel};
}

std::vector<LockedPackage> Subject::packages_on(const InstallPlatform& platform, const Pins& pins,
                                                Installation& installation) {
  std::vector<LockedPackage> packages;
  Lock loose;
  for (const Lock& lock : locks_) {
    if (auto refusal = check_locked_python(lock, platform))
      installation.diagnostics.push_back(std::move(*refusal));
    for (const LockedPackage* package : lock.packages_for(platform.marker_values())) {
      if (!pins.contains(package->name)) packages.push_back(*package);
    }
    append_to(loose.requirements, lock.requirements);
    append_to(loose.constraints, lock.constraints);
    append_to(loose.index_options, lock.index_options);
  }
  // A pin brings no dependencies of its own, unless all is being resolved anyway.
  const bool with_dependencies = !loose.requirements.empty();
  for (LooseRequirement& requirement : loose.requirements) {
    if (pins.contains(requirement.name))
      requirement = {{requirement.name, requirement.extras, "", requirement.marker}};
  }
  std::erase_if(loose.constraints, [&](const Requirement& each) { return pins.contains(each.name); });
  for (const auto& [name, specifier] : pins) {
    if (specifier) {
      loose.requirements.push_back({{.name = name, .specifier = *specifier}});
    } else {
      std::erase_if(loose.requirements,
                    [&gone = name](const LooseRequirement& each) { return each.name == gone; });
    }
  }
  if (loose.requirements.empty()) return packages;

  ResolvedRequirements resolved =
      resolve_requirements(loose, with_dependencies, platform, sources_, session_);
  if (!resolved.complaint.empty())
    installation.diagnostics.push_back(unresolved_requirements(resolved.complaint, platform));
  if (!resolved.assumption.empty()) installation.assumptions.push_back(resolved.assumption);
  append_to(packages, resolved.packages);
  return packages;
}

std::vector<InputPointer> Subject::read_wheels(const Strings& paths) {
  Strings unread = paths;
  std::erase_if(unread, [&](const std::string& path) { return wheels_.contains(path); });
  std::vector<InputError> errors;
  for (InputPointer& input : read_inputs(unread, session_, errors)) {
    if (input->wheel) wheels_.emplace(input->given, input);
  }
  if (!errors.empty()) fail("{}: {}", base_name(errors.front().path), errors.front().message);
  std::vector<InputPointer> inputs;
  for (const std::string& path : paths) {
    if (!wheels_.contains(path)) fail("{} is not a wheel", base_name(path));
    inputs.push_back(wheels_.at(path));
  }
  return inputs;
}

Subject::Installation Subject::install(const InstallPlatform& platform, const Pins& pins) {
  Installation installation;
  const std::vector<LockedPackage> packages = packages_on(platform, pins, installation);
  // A wheel that is given stands in for the locked release of its project.
  std::set<std::string> taken;
  for (const InputPointer& input : inputs_) {
    if (input->wheel && !pins.contains(input->distributions.front().key()))
      taken.insert(input->distributions.front().key());
  }
  std::vector<WantedWheel> wanted;
  for (const LockedPackage& package : packages) {
    if (!taken.insert(package.name).second) continue;
    if (const LockedWheel* wheel = preferred_wheel(package, platform)) {
      wanted.push_back({&package, wheel});
      continue;
    }
    const Diagnostic& lack = installation.diagnostics.emplace_back(lack_of_wheel(package, platform));
    installation.packages.push_back({package.name, package.version,
                                     lack.severity == Severity::kError ? Verdict::kFails : Verdict::kUnknown,
                                     lack.rule});
  }
  // What an installer refuses needs no download.
  if (std::ranges::count(installation.diagnostics, Severity::kError, &Diagnostic::severity) == 0)
    installation.wheels = read_wheels(fetch_wheels(wanted, platform, sources_, session_));
  return installation;
}

Assessments Subject::check_on(Target target, const TargetCheck& check, const Pins& pins) {
  Strings assumptions;
  const InstallPlatform platform = settle_platform(target, assumptions);
  const std::pair key(platform.text() + platform.kernel, pins);
  if (!installations_.contains(key)) installations_.emplace(key, install(platform, pins));
  const Installation& installation = installations_.at(key);

  std::vector<InputPointer> inputs = inputs_;
  std::erase_if(inputs, [&](const InputPointer& input) {
    return input->wheel && pins.contains(input->distributions.front().key());
  });
  append_to(inputs, installation.wheels);
  Assessments results;
  for (Artifact& artifact : group_inputs(inputs)) {
    for (const InputPointer& wheel : installation.wheels)
      artifact.locked.push_back(wheel->distributions.front().key());
    for (const auto& [name, specifier] : pins) {
      if (!specifier) artifact.uninstalled.push_back(name);
    }
    results.push_back(check(artifact, target));
  }
  if (results.empty()) results.push_back(bare_assessment(target, platform));
  for (Assessment& result : results) {
    if (results.size() == 1) {
      result.subject = list_in_words(given_, 3);
      result.inputs = given_;
    }
    result.diagnostics.insert(result.diagnostics.begin(), installation.diagnostics.begin(),
                              installation.diagnostics.end());
    append_to(result.packages, installation.packages);
    append_to(result.assumptions, assumptions);
    append_to(result.assumptions, installation.assumptions);
  }
  return results;
}

Assessments Subject::check(const std::vector<TargetSource>& targets, const TargetCheck& check,
                           const Pins& pins, std::vector<InputError>& errors) {
  if (locks_.empty() && pins.empty())
    return check_on_each_target(group_inputs(inputs_), targets, check, session_, errors);
  const Architecture* architecture = inputs_.empty() ? nullptr : architecture_of({.inputs = inputs_});
  Assessments results;
  for (const TargetSource& source : targets) {
    try {
      if (auto target = source.open(architecture))
        append_to(results, check_on(std::move(*target), check, pins));
    } catch (const Error& error) {
      if (std::ranges::count(errors, error.what(), &InputError::message) == 0)
        errors.push_back({given_.front(), error.what()});
    }
  }
  return results;
}

}  // namespace hostfit
