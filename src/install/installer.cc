#include "install/installer.h"

#include <filesystem>

#include "artifact/read_inputs.h"
#include "artifact/readers.h"
#include "base/error.h"
#include "base/path.h"
#include "deploy/python_choice.h"
#include "install/other_release.h"
#include "install/project_files.h"
#include "install/untrusted_folders.h"
#include "packaging/url.h"
#include "target/loader_probe.h"

namespace hostfit {
namespace {

// Gives each of its wheels a rank: the higher the better, and nothing for one that does not fit.
auto ranking_for(const LockedPackage& package, const InstallPlatform& platform) {
  return [&](const LockedFile& wheel) { return platform.preference_for(wheel.name, package.order); };
}

const LockedFile* preferred_wheel(const LockedPackage& package, const InstallPlatform& platform) {
  const auto rank = ranking_for(package, platform);
  const auto best = std::ranges::max_element(package.wheels, {}, rank);
  return best != package.wheels.end() && rank(*best) ? &*best : nullptr;
}

bool is_for_conda(const Project& project) { return project.conda.has_value(); }

bool is_solved_by_conda(const Project& project) {
  return project.conda && project.conda->kind == CondaEnvironment::Kind::kSpecs;
}

// Its lock must serve every Python that it allows.
bool locks_for_all_pythons(const Project& project) {
  return project.metadata &&
         (project.lock || project.workspace || has_text(project.metadata->text, "[tool.poetry"));
}

InstallChoices choices_in(const InstallOptions& options) {
  InstallChoices choices;
  for (const std::string& extra : options.extras) add_once(choices.parts.extras, normal_project_name(extra));
  for (const std::string& group : options.groups) add_once(choices.parts.groups, normal_project_name(group));
  const std::string installer = lower_case(options.installer);
  if (installer == "pip" || installer == "uv")
    choices.installer = installer == "uv" ? InstallerKind::kUv : InstallerKind::kPip;
  if (!installer.empty() && !choices.installer) fail("--installer {}: give pip or uv", options.installer);
  return choices;
}

// Such a name is a typo, and must not pass as if it had been checked.
void refuse_unknown_parts(const char* flag, const Strings& wanted, Strings OptionalParts::* part,
                          const std::vector<Project>& projects) {
  Strings offered;
  for (const Project& project : projects) append_to(offered, project.offered.*part);
  for (const std::string& name : wanted) {
    if (contains(offered, name)) continue;
    fail("{} {}: {}", flag, name,
         offered.empty() ? "nothing that is checked has any" : "there is only " + list_in_words(offered, 20));
  }
}

InstallSummary summary_of(const std::vector<Project>& projects) {
  InstallSummary summary;
  for (const Project& project : projects) {
    append_to(summary.files, project.files);
    append_to(summary.left_out_files, project.left_out_files);
    append_to(summary.extras, project.taken.extras);
    append_to(summary.groups, project.taken.groups);
    for (const std::string& extra : project.offered.extras) {
      if (!contains(project.taken.extras, extra)) add_once(summary.left_out_extras, extra);
    }
    for (const std::string& group : project.conda ? Strings() : project.offered.groups) {
      if (!contains(project.taken.groups, group)) add_once(summary.left_out_groups, group);
    }
    if (project.files.empty()) continue;
    const bool is_pixi = project.conda && project.conda->kind == CondaEnvironment::Kind::kPixiLock;
    summary.installer = is_pixi                                    ? "pixi"
                        : project.conda                            ? "conda"
                        : project.lock && !project.lock->only_pins ? project.lock->tool
                        : project.installer == InstallerKind::kUv  ? "uv"
                                                                   : "pip";
  }
  return summary;
}

}  // namespace

// One question's answer, step by step.
class Installer::Run {
 public:
  Run(Installer& installer, const Question& question, const Target& target)
      : installer_(installer),
        question_(question),
        target_(target),
        platform_(question.target),
        pins_(question.pins) {
    for (const InputPointer& input : question.inputs) {
      const Distribution* own = input->to_install();
      if (own != nullptr && !question.pins.contains(own->key())) given_.push_back(own);
    }
  }

  Outcome run() {
    installation().summary = summary_of(installer_.projects_);
    for (const Project& project : installer_.projects_) {
      append_to(installation().assumptions, project.assumptions);
      if (project.conda) add_conda(project);
      note_left_out(project);
      if (project.files.empty() || project.conda || project.installer == InstallerKind::kUv ||
          (project.lock && project.lock->tool == "uv"))
        continue;
      installation().possible.emplace("pip", "a venv has it, unless uv made it");
      for (const char* name : {"setuptools", "pkg-resources"}) {
        if (platform_.python.minor < 12)
          installation().possible.emplace(name, "a venv of a Python before 3.12 has it, unless uv made it");
      }
    }
    select();
    append_to(installation().diagnostics, selection().diagnostics);
    for (const LockedPackage& package : selection().lacking) note_lack(package);
    for (const Project& project : installer_.projects_) {
      if (project.has_own_code && !folders_)
        add_own_code(project.shown_folder, project.metadata ? &*project.metadata : nullptr, &project);
    }
    const std::vector<WantedWheel> wanted = choose_wheels();
    // What an installer refuses needs no download.
    installation().is_refused = selection().is_stuck || has_error(installation().diagnostics);
    if (installation().is_refused) {
      outcome_.inputs.clear();
    } else {
      add_wheels(wanted);
      for (const Project& project : installer_.projects_) hold_pins_to_pythons(project);
    }
    return std::move(outcome_);
  }

  Choice choose(const std::vector<Distribution>& present) {
    for (const Distribution& each : present) installed_.push_back(&each);
    folders_.emplace();
    Outcome outcome = run();
    return {std::move(outcome.inputs), std::move(outcome.installation), std::move(*folders_)};
  }

 private:
  Installation& installation() { return outcome_.installation; }
  Selection& selection() { return outcome_.selection; }

  bool is_given(const std::string& name) const {
    return std::ranges::count(given_, name, &Distribution::key) != 0;
  }

  const Outcome& unpinned() {
    return installer_.outcome_of({question_.inputs, question_.target, question_.hardware}, target_);
  }

  // Takes the pins that are conda's to meet.
  CondaEnvironment pinned_environment(const Project& project) {
    CondaEnvironment environment = *project.conda;
    for (const auto& [name, specifier] : is_solved_by_conda(project) ? question_.pins : Pins()) {
      std::string package = name.starts_with(kCondaPin) ? name.substr(kCondaPin.size()) : "";
      for (const InputPointer& input : unpinned().inputs) {
        if (input->needs_conda_prefix &&
            std::ranges::count(input->distributions, name, &Distribution::key) != 0)
          package = input->declared.name;
      }
      if (package.empty()) continue;
      std::erase_if(environment.specs,
                    [&](const std::string& spec) { return name_in_conda_spec(spec) == package; });
      if (specifier) environment.specs.push_back(package + *specifier);
      pins_.erase(name);
    }
    return environment;
  }

  void note_left_out(const Project& project) {
    const auto note = [&](const std::map<std::string, PyProject::Lines>& lists, std::string_view kind) {
      for (const auto& [name, lines] : lists) {
        for (const RequiredLine& line : lines)
          installation().left_out.emplace(line.name, fmt::format("the {} {}", kind, name));
      }
    };
    if (project.metadata) note(project.metadata->extras, "extra");
    if (project.metadata) note(project.metadata->groups, "group");
    for (const std::string& name : project.optional_projects) installation().left_out.emplace(name, "");
    if (!project.lock || !project.lock->packages_for) return;
    for (const auto part : {&OptionalParts::extras, &OptionalParts::groups}) {
      for (const std::string& name : project.lock->offered.*part) {
        OptionalParts one;
        one.*part = {name};
        try {
          for (const LockedPackage& package : project.lock->packages_for(platform_.marker_values(), one))
            installation().left_out.emplace(
                package.name,
                fmt::format("the {} {}", part == &OptionalParts::extras ? "extra" : "group", name));
        } catch (const Error&) {
          // A part that cannot be installed brings nothing.
          continue;
        }
      }
    }
  }

  void hold_pins_to_pythons(const Project& project) {
    if (pins_.empty() || !locks_for_all_pythons(project)) return;
    const Distribution own{.requires_python = project.metadata->requires_python};
    PythonVersion oldest = platform_.python;
    while (!own.requires_python.empty() && oldest.minor > 0 && own.allows({oldest.minor - 1})) --oldest.minor;
    for (const Distribution* each : Artifact{.inputs = outcome_.inputs}.distributions()) {
      if (!pins_.contains(each->key()) || each->allows(oldest)) continue;
      installation().diagnostics.push_back(install_refused(each->label() + " cannot be locked",
                                                           "the project also allows Python " + oldest.text(),
                                                           "allow fewer Pythons"));
      installation().diagnostics.back().owners = {each->key()};
    }
  }

  void add_conda(const Project& project) {
    CondaInstallation conda = install_conda(pinned_environment(project), project.taken.groups, target_,
                                            platform_, installer_.fetcher_);
    append_to(installation().diagnostics, conda.diagnostics);
    append_to(installation().assumptions, conda.assumptions);
    append_to(installation().summary.left_out_groups, conda.groups_left_out);
    append_to(outcome_.inputs, installer_.read_fetched(conda.packages));
    installation().is_conda_environment = true;
    for (const std::string& spec : project.conda->specs)
      installation().conda_names.push_back(name_in_conda_spec(spec));
    installation().variables.insert(project.conda->variables.begin(), project.conda->variables.end());
    for (const std::string& name : conda.unbuilt) note_lack({.name = name});
    append_to(conda_wheels_, conda.wheels);
    selection().is_stuck |= conda.packages.empty();
    if (const auto version = python_version_after("3.", conda.python)) {
      platform_.python = {version->minor, conda.is_free_threaded};
      platform_.python_patch = patch_in(conda.python).value_or(0);
      platform_.is_python_open = false;
    }
    for (const InputPointer& input : outcome_.inputs) {
      for (const Distribution& distribution : input->distributions) installed_.push_back(&distribution);
    }
  }

  // What a pin would replace: its own project's release, or else the one that it is to stand in for.
  std::optional<LockedPackage> present_release(const std::string& name, const Selection& before) const {
    for (const auto* packages : {&before.packages, &before.lacking}) {
      const auto found = std::ranges::find(*packages, name, &LockedPackage::name);
      if (found != packages->end()) return *found;
    }
    for (const Distribution* each : Artifact{.inputs = question_.inputs}.distributions()) {
      if (each->key() == name) return LockedPackage{.name = name, .version = each->version};
    }
    for (const auto& [other, specifier] : question_.pins) {
      if (!specifier && other != name && question_.pins.at(name)) return present_release(other, before);
    }
    return std::nullopt;
  }

  void select() {
    Selector selector{platform_, installer_.fetcher_, installer_.pip_, given_,
                      pins_,     installed_,          conda_wheels_};
    std::vector<LockedPackage> pinned;
    for (auto& [name, specifier] : selector.pins) {
      if (!specifier) {
        installation().uninstalled.push_back(name);
        continue;
      }
      const Selection& before = unpinned().selection;
      const auto present = present_release(name, before);
      if (present && present->is_direct) fail("{} comes from no index", name);
      const ReleaseSearch search{installer_.projects_, platform_, before.access, installer_.fetcher_,
                                 installer_.pip_};
      const LockedPackage& release =
          pinned.emplace_back(search.newest(name, *specifier, present ? &*present : nullptr));
      specifier = "==" + release.version;
      if (!release.indexes.empty())
        installation().indexes[name] = without_secrets(release.indexes[0], installer_.fetcher_.secrets);
    }
    // They go first, so that no other file of that name is taken.
    selection().packages.insert(selection().packages.begin(), pinned.begin(), pinned.end());
    for (const Project& project : installer_.projects_) selector.add(project, selection());
    add_needs_of(pinned);
  }

  // An installer brings what a new release needs and a lock or an environment lacks. Requirements have been
  // resolved with it already.
  void add_needs_of(const std::vector<LockedPackage>& pinned) {
    const auto& projects = installer_.projects_;
    const auto locked =
        std::ranges::find_if(projects, [](const Project& each) { return each.lock || each.workspace; });
    if (selection().is_stuck || (!projects.empty() && locked == projects.end())) return;
    Project wanted;
    if (!projects.empty())
      wanted = {.folder = locked->folder, .installer = locked->installer, .uv = locked->uv};
    if (!projects.empty() && locked->metadata) wanted.requirements.options = locked->metadata->indexes;
    Pins exact;
    for (const LockedPackage& package : pinned) {
      // From another index, only the release itself is taken.
      if (!package.indexes.empty()) continue;
      exact[package.name] = "==" + package.version;
      wanted.requirements.requirements.push_back({{.name = package.name}});
    }
    if (exact.empty()) return;
    std::list<Distribution> present;
    for (const LockedPackage& package : selection().packages) present.push_back({.name = package.name});
    std::vector<const Distribution*> kept = Artifact{.inputs = question_.inputs}.distributions();
    append_to(kept, installed_);
    for (const Distribution& each : present) kept.push_back(&each);
    std::erase_if(kept, [&](const Distribution* each) { return exact.contains(each->key()); });
    Selector{platform_, installer_.fetcher_, installer_.pip_, kept, exact}.add(wanted, selection());
  }

  void note_lack(const LockedPackage& package) {
    const auto& findings = installation().diagnostics;
    const Diagnostic& lack = *std::ranges::find(findings, Strings{package.name}, &Diagnostic::owners);
    installation().lacking.push_back({package.name, package.version,
                                      lack.severity == Severity::kError ? Verdict::kFails : Verdict::kUnknown,
                                      lack.rule});
  }

  // `project` is null for a local project that another depends on.
  void add_own_code(const std::string& folder, const PyProject* metadata, const Project* project) {
    if (metadata != nullptr && is_given(metadata->name)) return;
    auto known = installer_.own_code_.find(folder);
    if (known == installer_.own_code_.end())
      known = installer_.own_code_
                  .emplace(folder,
                           read_own_code(folder, metadata, project != nullptr, installer_.fetcher_.session))
                  .first;
    const OwnCode& code = known->second;
    append_to(outcome_.inputs, code.inputs);
    append_to(installation().summary.modules, code.modules);
    append_to(installation().summary.left_out_files, code.others);
    for (const std::string& name :
         project != nullptr && code.is_guessed ? project->optional_projects : Strings())
      installation().possible.emplace(
          name,
          "only an extra or a group that was left out has it, and this may be a script for development");
    const bool hides_needs = project != nullptr ? project->hides_needs()
                                                : metadata != nullptr && metadata->has_unknown_dependencies;
    if (!code.needs_compiling && !hides_needs) return;
    installation().diagnostics.push_back(unbuilt_project(
        code.name, hides_needs ? "tells its dependencies only to its build" : "has code to compile"));
    if (hides_needs) installation().lacking.push_back({code.name, "", Verdict::kUnknown, "source-only"});
  }

  // Of wheels that rank alike, PDM takes the first that their index lists.
  void order_as_listed(LockedPackage& package) const {
    const LockedFile* best = preferred_wheel(package, platform_);
    const auto rank = ranking_for(package, platform_);
    if (package.order != WheelOrder::kPdm || best == nullptr || !best->url.empty() ||
        installer_.fetcher_.offline || std::ranges::count(package.wheels, rank(*best), rank) == 1)
      return;
    RequirementSet wanted{.requirements = {{{.name = package.name, .specifier = "==" + package.version}}},
                          .with_dependencies = false};
    for (const std::string& index : outcome_.selection.access.logins)
      wanted.options.emplace_back("--extra-index-url", index);
    const Strings listed = installer_.pip_.resolve({wanted, platform_}).listed;
    std::ranges::stable_sort(package.wheels, {},
                             [&](const LockedFile& wheel) { return std::ranges::find(listed, wheel.name); });
  }

  std::vector<WantedWheel> choose_wheels() {
    std::vector<WantedWheel> wanted;
    for (LockedPackage& package : selection().packages) {
      order_as_listed(package);
      const auto local = package.folder.empty() ? std::nullopt : pyproject_in(package.folder);
      if (local && !local->name.empty()) {
        if (local->is_package && folders_) folders_->push_back(package.folder);
        if (local->is_package && !folders_)
          add_own_code(std::filesystem::proximate(package.folder), &*local, nullptr);
      } else if (!version_satisfies(platform_.full_python(), package.requires_python)) {
        installation().diagnostics.push_back(lack_of_wheel(package, platform_, "", true));
        note_lack(package);
      } else if (const LockedFile* wheel = preferred_wheel(package, platform_)) {
        wanted.push_back({*wheel, package.indexes});
        chosen_.push_back(&package);
      } else {
        installation().diagnostics.push_back(lack_of_wheel(package, platform_));
        note_lack(package);
      }
    }
    return wanted;
  }

  void add_wheels(const std::vector<WantedWheel>& wanted) {
    const Strings paths = installer_.pip_.fetch(wanted, selection().access);
    for (size_t index = 0; index < paths.size(); ++index)
      verify_one_of(wanted[index].file.name, paths[index], chosen_[index]->one_of_hashes);
    for (const InputPointer& input : installer_.read_fetched(paths)) {
      if (!input->awaits_installer) fail("{} is not a wheel", base_name(input->given));
      installation().locked.push_back(input->to_install()->key());
      outcome_.inputs.push_back(input);
    }
  }

  Installer& installer_;
  const Question& question_;
  const Target& target_;
  InstallTarget platform_;
  Pins pins_;  // less those that conda has met
  std::vector<const Distribution*> given_;
  std::vector<const Distribution*> installed_;  // by conda
  std::vector<LockedPackage> conda_wheels_;
  std::vector<const LockedPackage*> chosen_;  // whose wheels are wanted
  std::optional<Strings> folders_;            // when local projects are only to be named
  Outcome outcome_;
};

Installer::Installer(const Strings& paths, const InstallOptions& options, Session& session,
                     std::vector<InputError>& errors)
    : given_(paths), fetcher_{.session = session, .offline = options.offline} {
  for (const std::string& folder : options.find_links) {
    if (!std::filesystem::is_directory(folder)) fail("--find-links {}: no such folder", folder);
    fetcher_.find_links.push_back(local_path_of(".", folder));
  }
  for (const Strings* some : {&paths, &options.untrusted}) {
    for (const std::string& path : *some) distrust_folder(path, fetcher_);
  }
  distrust_environments_in(".", fetcher_);
  const InstallChoices choices = choices_in(options);
  const size_t errors_before = errors.size();
  Strings others;
  for (const std::string& path : paths) {
    try {
      if (auto project = ProjectReader{choices, fetcher_, pip_}.read(path)) {
        projects_.push_back(std::move(*project));
        continue;
      }
      others.push_back(path);
      if (auto sources = sources_without_wheels(path); !sources.empty())
        projects_.push_back({.lock = Lock{.packages_for = [sources](const auto&, const auto&) {
                               return std::vector(sources);
                             }}});
    } catch (const Error& error) {
      errors.push_back({path, without_secrets(error.what(), fetcher_.secrets)});
    }
  }
  if (errors.size() == errors_before) {
    refuse_unknown_parts("--extra", choices.parts.extras, &OptionalParts::extras, projects_);
    refuse_unknown_parts("--group", choices.parts.groups, &OptionalParts::groups, projects_);
  }
  inputs_ = read_inputs(others, session, errors);
  if (projects_.empty()) return;
  Input stand_in = empty_layout(paths.front(), std::make_shared<MemoryTree>());
  for (const Project& project : projects_) {
    append_to(stand_in.required_pythons, project.requires_python);
    if (stand_in.python.empty()) stand_in.python = project.python;
    if (project.conda) stand_in.locked_architecture = project.conda->only_architecture();
  }
  // Its packages tell whether there is a Python.
  if (std::ranges::all_of(projects_, is_for_conda)) {
    stand_in.needs_python = false;
    stand_in.mounts[0].place = Mount::Place::kPrefix;
  }
  stand_in_ = std::make_shared<const Input>(std::move(stand_in));
}

bool Installer::solves_conda() const { return std::ranges::any_of(projects_, is_solved_by_conda); }

std::string Installer::script() const {
  const auto found =
      std::ranges::find_if(projects_, [](const Project& each) { return !each.script.empty(); });
  return found == projects_.end() ? "" : found->script;
}

std::vector<Artifact> Installer::artifacts_of(std::vector<InputPointer> inputs) const {
  if (stand_in_) inputs.push_back(stand_in_);
  std::vector<Artifact> artifacts = group_inputs(inputs);
  if (stand_in_ && artifacts.size() == 1) {
    Strings names = given_;
    for (const Project& project : projects_) {
      if (project.has_own_code) std::ranges::replace(names, project.given, project.label());
    }
    artifacts[0].subject = list_in_words(names, 3);
  }
  return artifacts;
}

std::vector<InputPointer> Installer::read_fetched(const Strings& paths) {
  Strings unread = paths;
  std::erase_if(unread, [&](const std::string& path) { return fetched_.contains(path); });
  std::vector<InputError> errors;
  for (InputPointer& input : read_inputs(unread, fetcher_.session, errors))
    fetched_.emplace(input->given, input);
  if (!errors.empty()) fail("{}: {}", base_name(errors.front().path), errors.front().message);
  std::vector<InputPointer> inputs;
  for (const std::string& path : paths) {
    if (!fetched_.contains(path)) fail("{} is not a package", base_name(path));
    inputs.push_back(fetched_.at(path));
  }
  return inputs;
}

const Installer::Outcome& Installer::outcome_of(const Question& question, const Target& target) {
  const auto known = std::ranges::find(outcomes_, question, &std::pair<Question, Outcome>::first);
  return known != outcomes_.end()
             ? known->second
             : outcomes_.emplace_back(question, Run(*this, question, target).run()).second;
}

Installer::Choice Installer::choose(Project project, const InstallTarget& platform,
                                    const std::vector<Distribution>& present) {
  projects_ = {std::move(project)};
  const Question question{.target = platform};
  const Target any;
  return Run(*this, question, any).choose(present);
}

Artifact Installer::install(const Artifact& artifact, const Target& target, const Pins& pins) {
  if (projects_.empty() && pins.empty()) return artifact;
  // The Python is chosen before the wheels are.
  const FileSystem files(target.files);
  const auto loader = probe_loader(target, files, main_loader_path(files, nullptr, std::nullopt));
  if (!loader) fail("{} has no dynamic loader, so no wheel can be chosen for it", target.name);
  const Input* environment = artifact.environment();
  const PythonChoice python = choose_python(
      artifact, target, files, environment != nullptr ? "/" + environment->environment->prefix : "", true);
  const bool has_conda = std::ranges::any_of(projects_, is_for_conda);
  Question question{
      artifact.inputs,
      {{loader->architecture, loader->libc, loader->version, python.interpreter.version, target.kernel,
        python.patch},
       python.is_open},
      has_conda ? fmt::format("{} {} {}", target.cpu ? target.cpu->name : "",
                              target.gpu.driver ? target.gpu.driver->version : "", target.gpu.has_gpu())
                : "",
      pins};

  std::unique_lock lock(lock_);
  const Outcome& outcome = outcome_of(question, target);
  lock.unlock();
  Artifact installed{artifact.subject, artifact.inputs, outcome.installation};
  std::erase_if(installed.inputs, [&](const InputPointer& input) {
    return input->awaits_installer && pins.contains(input->to_install()->key());
  });
  append_to(installed.inputs, outcome.inputs);
  if (projects_.empty()) return installed;
  installed.installation.given = given_;
  if (environment == nullptr && !has_conda) installed.installation.python = python;
  return installed;
}

}  // namespace hostfit
