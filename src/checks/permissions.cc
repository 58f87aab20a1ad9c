// Failures that come of owners, modes and read-only file systems.
#include <fmt/format.h>

#include <cerrno>

#include "base/path.h"
#include "checks/start.h"
#include "profile/profile.h"

namespace hostfit {
namespace {

FileSystem as_root(const Deployment& deployment) {
  FileSystem files = deployment.files().with_same_mounts();
  files.set_user({});
  return files;
}

// The files that would have been the module, or a package above it.
Strings places_of_module(std::string_view module, const Deployment& deployment) {
  Strings folders = deployment.site_packages(), places;
  if (const auto& program = deployment.program())
    append_to(folders, Strings{program->first_folder, program->working_folder});
  for (const std::string& folder : folders) {
    const std::string stem = join_path(folder, replace_all(module, ".", "/"));
    append_to(places, Strings{stem + ".py", stem + "/__init__.py"});
  }
  return places;
}

// A profile keeps no accounts, so the user may be in the group that has the right.
void allow_for_groups(const std::string& obstacle, Access access, const User& user, const Target& target,
                      Diagnostic& finding) {
  const auto permissions =
      target.profile ? FileSystem(target.files).resolve(obstacle).entry.permissions : std::nullopt;
  if (!permissions || finding.severity != Severity::kError || user.may(access, *permissions, false) ||
      !User{user.id, permissions->group}.may(access, *permissions, false))
    return;
  finding.severity = Severity::kUnknown;
  finding.message +=
      fmt::format(", unless it is in group {}, which a profile does not tell", permissions->group);
}

}  // namespace

Diagnostics check_kept_modes(const Evidence& evidence) {
  const Target& target = evidence.deployment.target();
  if (!target.profile || target.profile->head().keeps_modes || target.user.is_root()) return {};
  return {{.rule = "permission-denied",
           .severity = Severity::kUnknown,
           .message = fmt::format("what user {} may read is not known", target.user.id),
           .cause = "the hostfit that wrote this profile kept no owners and modes",
           .fixes = {fix::in_request("capture it again"), fix::in_request("leave out --user")}}};
}

void explain_denial(const std::string& path, const std::string& obstacle, const User& user,
                    const Deployment& deployment, Diagnostic& finding) {
  const Resolved found = as_root(deployment).resolve(obstacle);
  const Permissions permissions = found.entry.permissions.value_or(Permissions());
  const bool is_readable = user.may(Access::kRead, permissions, false);
  finding.rule = "permission-denied";
  finding.message = found.is_folder() ? fmt::format("user {} cannot reach {}", user.id, path)
                    : is_readable     ? fmt::format("{} is not executable{}", path,
                                                user.is_root() ? "" : fmt::format(" for user {}", user.id))
                                      : fmt::format("user {} may not read {}", user.id, path);
  finding.cause = fmt::format("{} has mode {:04o}, and belongs to {}:{}", obstacle, permissions.mode & 07777,
                              permissions.owner, permissions.group);
  finding.fixes = {fix::on_target(
      fmt::format("chmod {} {}", found.is_folder() || is_readable ? "a+rx" : "a+rX", obstacle))};
  if (obstacle == "/root")
    finding.fixes.insert(
        finding.fixes.begin(),
        fix::on_target(
            "install it outside /root; uv takes the place for its Pythons from UV_PYTHON_INSTALL_DIR"));
  finding.installable.reset();
  finding.searched.clear();
  finding.about = {obstacle};
  allow_for_groups(obstacle, is_readable ? Access::kExecute : Access::kRead, user, deployment.target(),
                   finding);
}

void explain_forbidden_write(const std::string& path, const std::string& obstacle, const User& user,
                             const Target& target, Diagnostic& finding) {
  finding.rule = "write-forbidden";
  finding.message = obstacle.empty()
                        ? fmt::format("it writes {}, on a read-only file system", path)
                        : fmt::format("it writes {}, and user {} may not write {}", path, user.id, obstacle);
  for (const auto& [name, value] : target.environment) {
    if (!value.starts_with('/') || !is_within(path, value) || !target.may_show(name) || name == "PWD")
      continue;
    // All lies within a home of /, so only a hidden folder is taken to come from that.
    if (value != "/" || (name == "HOME" && path.starts_with("/.")))
      finding.fixes.emplace_back(
          fix::SetVariable{name, value == path ? join_path("/tmp", base_name(path)) : "/tmp"});
  }
  finding.fixes.emplace_back(fix::on_target(
      obstacle.empty() ? fmt::format("write below /tmp, or mount a volume that holds {}", path)
                       : fmt::format("make {} in the image and give it to user {}, or mount a volume there",
                                     path, user.id)));
  finding.about = {path};
  allow_for_groups(obstacle, Access::kWrite, user, target, finding);
}

void explain_hidden_file(const FaultGroup& group, Diagnostic& finding) {
  const Deployment& deployment = group.deployment();
  if (deployment.files().user().is_root()) return;
  const Fault& fault = group.first();
  Strings places;
  if (fault.kind == Fault::Kind::kModuleMissing) places = places_of_module(fault.name, deployment);
  for (const SearchStep& step : fault.searched) places.push_back(step.path);
  if (fault.kind == Fault::Kind::kLibraryMissing && has_text(fault.name, "/")) places.push_back(fault.name);
  const FileSystem all = as_root(deployment);
  for (const std::string& place : places) {
    const Resolved found = deployment.files().open(place),
                   folder = deployment.files().open(parent_path(place));
    if ((found.error == EACCES || folder.error == EACCES) && all.resolve(place).is_file())
      return explain_denial(place, found.error == EACCES ? found.path : folder.path,
                            deployment.files().user(), deployment, finding);
  }
}

}  // namespace hostfit
