#include "install/selection.h"

#include <set>

#include "base/bytes.h"
#include "base/error.h"
#include "base/path.h"
#include "fetch/uv.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

class ProjectSelection {
 public:
  ProjectSelection(const Selector& selector, const Project& project, Selection& selection)
      : selector_(selector), target_(selector.target), project_(project), selection_(selection) {}

  void run() {
    for (const std::string& pythons : project_.requires_python) {
      if (version_satisfies(target_.full_python(), pythons)) continue;
      const bool is_locks = project_.lock && project_.lock->requires_python == pythons;
      Diagnostic finding = python_refused(is_locks                  ? "the lock"
                                          : project_.script.empty() ? "the project"
                                                                    : "the script",
                                          pythons, target_);
      if (project_.script.empty() || project_.lock) return stop(std::move(finding));
      // uv runs a script all the same.
      finding.severity = Severity::kWarning;
      finding.stage = Stage::kRisk;
      selection_.diagnostics.push_back(std::move(finding));
    }
    append_to(selection_.access.logins, project_.uv.indexes);
    append_to(selection_.access.insecure_hosts, project_.uv.insecure_hosts);
    if (project_.metadata) selection_.access.add(project_.metadata->indexes);
    for (const LockedPackage& package :
         project_.conda ? selector_.conda_wheels : std::vector<LockedPackage>()) {
      if (!selector_.pins.contains(package.name)) add_package(package);
    }
    RequirementSet wanted = project_.requirements;
    if (project_.workspace) {
      const std::string member = project_.workspace->folder == project_.folder ? "" : project_.folder;
      const UvLocking made =
          lock_with_uv(*project_.workspace, member, target_, project_.uv, selector_.fetcher);
      if (!made.lock) return stop(unresolved_requirements(made.complaint, target_));
      add_lock(*made.lock);
    } else if (project_.lock && project_.lock->only_pins) {
      add_pins_of(*project_.lock, wanted);
    } else if (project_.lock) {
      add_lock(*project_.lock);
      if (project_.metadata && !selection_.is_stuck) hold_lock_to(*project_.metadata);
    }
    // uv reads a script's own sources.
    const bool is_uv_script = project_.installer == InstallerKind::kUv && !project_.script.empty();
    if (project_.resolves_metadata() && !is_uv_script) {
      append_to(wanted.options, project_.metadata->indexes);
      for (const std::string& group : project_.taken.groups)
        append_to(wanted.requirements, lines_in(project_.metadata->groups, group));
      if (const std::string& name = project_.metadata->name; !name.empty()) {
        locals_.emplace(name, *project_.metadata);
        wanted.requirements.push_back({{.name = name, .extras = project_.taken.extras}});
      }
    }
    resolve(std::move(wanted), project_.installer,
            is_uv_script && !project_.lock ? &*project_.metadata : nullptr);
  }

 private:
  static PyProject::Lines lines_in(const std::map<std::string, PyProject::Lines>& lists,
                                   const std::string& name) {
    return lists.contains(name) ? lists.at(name) : PyProject::Lines();
  }

  bool holds(const std::string& marker) const { return marker_holds(marker, values_); }

  const Distribution* given(const std::string& name) const {
    const auto found = std::ranges::find(selector_.given, name, &Distribution::key);
    return found == selector_.given.end() ? nullptr : *found;
  }

  // Of a project that is on this machine already. Nothing for any other.
  std::optional<PyProject::Lines> needs_of(const std::string& name, const std::string& extra) const {
    if (const auto local = locals_.find(name); local != locals_.end())
      return extra.empty() ? local->second.dependencies : lines_in(local->second.extras, extra);
    if (given(name) == nullptr) return std::nullopt;
    MarkerValues values = values_;
    values["extra"] = extra;
    PyProject::Lines lines;
    for (const Requirement& each : given(name)->requirements) {
      if (!marker_holds(each.marker, values)) continue;
      lines.push_back(parse_required_line(each.text(), project_.folder));
    }
    return lines;
  }

  void stop(Diagnostic finding) {
    selection_.diagnostics.push_back(std::move(finding));
    selection_.is_stuck = true;
  }

  void add_package(LockedPackage package) {
    // The project's own code is judged with the project, and a lock alone stands for what that needs.
    if ((project_.has_own_code ? package.folder == project_.folder : package.is_member) ||
        given(package.name) != nullptr)
      return;
    if (std::ranges::count(selection_.packages, package.name, &LockedPackage::name) == 0)
      selection_.packages.push_back(std::move(package));
  }

  void add_lock(const Lock& lock) {
    if (!lock.environments.empty() &&
        std::ranges::none_of(lock.environments, [&](const auto& each) { return holds(each); })) {
      return stop(install_refused("the lock was not made for " + target_.text(),
                                  "it is for " + join(lock.environments, ", or "),
                                  "add this platform to its environments, and lock again"));
    }
    for (RequirementSet& set :
         lock.requirements_for ? lock.requirements_for(project_.taken) : std::vector<RequirementSet>())
      resolve(std::move(set), InstallerKind::kPip);
    for (LockedPackage& package :
         lock.packages_for ? lock.packages_for(values_, project_.taken) : std::vector<LockedPackage>()) {
      locked_.emplace(package.name, package.is_direct ? "" : package.version);
      const auto is_in = [&](const Strings& names) {
        return contains(names, "*") || contains(names, package.name);
      };
      if (is_in(project_.uv.no_binary) && !package.is_direct) package.wheels.clear();
      if (is_in(project_.uv.no_build)) package.has_source = false;
      if (!selector_.pins.contains(package.name)) add_package(std::move(package));
    }
  }

  // An older lock may hold a name twice, for different Pythons.
  void add_pins_of(const Lock& lock, RequirementSet& wanted) const {
    std::map<std::string, Strings> versions;
    for (const LockedPackage& package : lock.packages_for(values_, project_.taken)) {
      if (!package.is_direct && version_satisfies(target_.full_python(), package.requires_python))
        versions[package.name].push_back(package.version);
    }
    for (const auto& [name, all] : versions)
      wanted.constraints.push_back(
          {{.name = name, .specifier = "==" + std::ranges::max(all, VersionLess())}});
  }

  // uv's overrides are meant to break these.
  void hold_lock_to(const PyProject& metadata) {
    if (project_.lock->requirements_for || has_text(metadata.text, "override-dependencies") ||
        has_text(metadata.text, "exclude-dependencies"))
      return;
    PyProject::Lines lines = metadata.dependencies;
    for (const std::string& extra : project_.taken.extras) append_to(lines, lines_in(metadata.extras, extra));
    for (const std::string& group : project_.taken.groups) append_to(lines, lines_in(metadata.groups, group));
    for (const RequiredLine& line : lines) {
      // Poetry's alternatives are not kept whole.
      const auto found = locked_.find(line.name);
      const bool is_met =
          found != locked_.end() && (found->second.empty() || project_.lock->tool == "Poetry" ||
                                     version_satisfies(found->second, line.specifier));
      if (is_met || line.name.empty() || line.name == metadata.name || !holds(line.marker) ||
          std::ranges::count(selection_.lacking, line.name, &LockedPackage::name) != 0)
        continue;
      selection_.lacking.push_back({.name = line.name, .version = line.specifier});
      selection_.diagnostics.push_back(outdated_lock(line, project_.lock->tool));
    }
  }

  // A source, which no resolver is to see. A local project whose metadata can be read brings what it needs.
  void add_source(RequiredLine& line, ResolverQuestion& question) {
    const bool is_local = line.url.starts_with('/');
    auto metadata = is_local ? pyproject_in(line.url) : std::nullopt;
    if (metadata && !metadata->name.empty()) {
      if (line.url != project_.folder) read_dependency_files(*metadata);
      line.name = metadata->name;
      locals_.emplace(line.name, *metadata);
    }
    const std::string label =
        is_local ? std::string(base_name(line.url)) : without_secrets(line.url, selector_.fetcher.secrets);
    add_package({.name = line.name.empty() ? label : line.name,
                 .has_source = true,
                 .folder = is_local ? line.url : "",
                 .is_direct = true});
    if (!line.name.empty()) add_once(question.left_out, line.name);
  }

  // Keeps the lines that a resolver can take without a build, and whose markers hold.
  ResolverQuestion question_for(RequirementSet wanted) {
    ResolverQuestion question{.wanted = wanted, .platform = target_};
    std::vector<RequiredLine>& kept = question.wanted.requirements;
    kept.clear();
    for (const Distribution* each : selector_.given) {
      if (is_project_name(each->key())) add_once(question.left_out, each->key());
    }
    std::set<std::pair<std::string, std::string>> expanded;
    for (size_t next = 0; next < wanted.requirements.size(); ++next) {
      RequiredLine line = wanted.requirements[next];
      if (!holds(line.marker)) continue;
      const bool is_source = !line.url.empty() && !names_wheel(line.url);
      if (is_source) add_source(line, question);
      has_unhashable_ |= is_source && line.hashes.empty();
      if (needs_of(line.name, "")) {
        add_once(question.left_out, line.name);
        line.extras.emplace_back();
        for (const std::string& extra : wanted.with_dependencies ? line.extras : Strings()) {
          if (expanded.emplace(line.name, extra).second)
            append_to(wanted.requirements, *needs_of(line.name, extra));
        }
      } else if (const auto wheel = is_source || line.url.empty() ? LockedFile() : wheel_at(line.url, "");
                 !wheel.name.empty() && !target_.preference_for(wheel.name)) {
        add_package({.name = line.name,
                     .version = std::string(split(wheel.name, "-").at(1)),
                     .wheels = {wheel},
                     .is_direct = true});
        add_once(question.left_out, line.name);
      } else if (!is_source) {
        kept.push_back(std::move(line));
      }
    }
    std::erase_if(question.wanted.constraints, [&](const RequiredLine& line) {
      return !holds(line.marker) || line.name.empty() || (!line.url.empty() && !names_wheel(line.url));
    });
    apply_pins(question);
    return question;
  }

  void apply_pins(ResolverQuestion& question) const {
    RequirementSet& wanted = question.wanted;
    if (wanted.requirements.empty() || selector_.pins.empty()) return;
    // The user would write the hashes anew.
    std::erase(wanted.options, IndexOption("--require-hashes", ""));
    for (RequiredLine& line : wanted.requirements) line.hashes.clear();
    for (RequiredLine& line : wanted.constraints) line.hashes.clear();
    std::erase_if(wanted.constraints,
                  [&](const RequiredLine& line) { return selector_.pins.contains(line.name); });
    for (const auto& [name, specifier] : selector_.pins) {
      Strings extras;
      for (const RequiredLine& line : wanted.requirements) {
        if (line.name == name) append_to(extras, line.extras);
      }
      std::erase_if(wanted.requirements,
                    [&gone = name](const RequiredLine& line) { return line.name == gone; });
      // The very file that was found, and no other index's of that version.
      const auto release = std::ranges::find(selection_.packages, name, &LockedPackage::name);
      if (specifier && wanted.with_dependencies)
        wanted.requirements.push_back(
            {{name, extras, *specifier, "", release->wheels.size() == 1 ? release->wheels[0].path : ""}});
    }
  }

  // uv's resolver leaves them to its installer, which takes only a file that has one.
  void hold_to_hashes(const RequirementSet& wanted, LockedPackage& package) {
    FileHashes hashes;
    for (const auto* lines : {&wanted.requirements, &wanted.constraints}) {
      for (const RequiredLine& line : *lines) {
        if (line.name == package.name) append_to(hashes, line.hashes);
      }
    }
    if (hashes.empty() && contains(wanted.options, IndexOption("--require-hashes", "")) &&
        !selection_.is_stuck)
      stop(install_refused("uv refuses the requirements",
                           package.name + " has no hash, and --require-hashes is given",
                           "compile them again for this platform"));
    if (hashes.empty() || package.wheels.empty()) return;
    std::vector<LockedFile> matching;
    for (LockedFile wheel : package.wheels) {
      if (!target_.preference_for(wheel.name)) continue;
      if (wheel.hashes.empty() && !wheel.path.empty())
        wheel.hashes = {hash_of(Bytes::of_file(wheel.path).view())};
      if (std::ranges::find_first_of(wheel.hashes, hashes) != wheel.hashes.end())
        matching.push_back(std::move(wheel));
    }
    if (!matching.empty()) package.wheels = std::move(matching);
    package.one_of_hashes = std::move(hashes);
  }

  void resolve(RequirementSet wanted, InstallerKind installer, const PyProject* script = nullptr) {
    constexpr size_t kMostLacking = 50;
    using enum ResolverAnswer::Outcome;
    const bool is_pip = installer == InstallerKind::kPip;
    if (selection_.is_stuck) return;
    // A line whose marker does not hold counts too.
    if (is_pip && wanted.has_hashes() && !contains(wanted.options, IndexOption("--no-require-hashes", "")))
      wanted.options.emplace_back("--require-hashes", "");
    const bool wants_hashes = contains(wanted.options, IndexOption("--require-hashes", ""));
    // The project itself is installed apart from a list with hashes, which has what it needs.
    if (wants_hashes && project_.resolves_metadata())
      wanted.requirements.resize(project_.requirements.requirements.size());
    selection_.access.add(wanted.options);
    ResolverQuestion question = question_for(std::move(wanted));
    for (const Distribution* each : selector_.installed) {
      if (!is_project_name(each->key()) || selector_.pins.contains(each->key())) continue;
      // uv's resolver cannot be told what is installed.
      is_pip ? question.installed.push_back(each) : add_once(question.left_out, each->key());
    }
    if (is_pip && wants_hashes && has_unhashable_)
      return stop(install_refused("pip refuses the requirements",
                                  "with hashes, it takes no folder or repository",
                                  "install those apart, with --no-deps"));
    if (question.wanted.requirements.empty() && script == nullptr) return;
    for (;;) {
      ResolverAnswer answer = is_pip ? selector_.pip.resolve(question)
                                     : resolve_with_uv(question, project_.uv, script, selector_.fetcher);
      if (answer.outcome == kRefused)
        return stop(install_refused("pip refuses the requirements on " + target_.text(), answer.complaint,
                                    "compile them again for this platform"));
      if (answer.outcome == kConflict ||
          (answer.outcome == kLacking && contains(question.left_out, answer.packages[0].name)))
        return stop(unresolved_requirements(answer.complaint, target_));
      if (answer.outcome == kResolved) {
        for (LockedPackage& package : answer.packages) {
          if (!is_pip) hold_to_hashes(question.wanted, package);
          add_package(std::move(package));
        }
        return;
      }
      // It is named, and the search goes on for the others.
      const LockedPackage& lacking = answer.packages[0];
      question.left_out.push_back(lacking.name);
      selection_.lacking.push_back(lacking);
      selection_.diagnostics.push_back(
          lack_of_wheel(lacking, target_, answer.complaint, answer.lacks_python));
      if (selection_.lacking.size() >= kMostLacking) return;
    }
  }

  const Selector& selector_;
  const InstallTarget& target_;
  const Project& project_;
  Selection& selection_;
  MarkerValues values_ = target_.marker_values();
  std::map<std::string, PyProject> locals_;
  std::map<std::string, std::string> locked_;  // versions by name
  bool has_unhashable_ = false;
};

}  // namespace

void Selector::add(const Project& project, Selection& selection) const {
  ProjectSelection(*this, project, selection).run();
}

}  // namespace hostfit
