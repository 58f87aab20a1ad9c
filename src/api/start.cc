#include "api/start.h"

#include "artifact/readers.h"
#include "base/path.h"
#include "checks/start.h"
#include "deploy/installed_packages.h"

namespace hostfit {
namespace {

// Brings a file or folder into view and under test, and nothing more.
InputPointer place_input(const std::string& given, const TreePointer& tree, const std::string& path) {
  Input input = empty_layout(given, tree);
  input.mounts = {{.tree = tree, .scope = path.substr(1), .top = path.substr(1)}};
  input.needs_python = false;
  return std::make_shared<const Input>(std::move(input));
}

// A project's own folder; else, as the command was typed here, this one.
std::string local_folder_of(const Artifact& artifact) {
  const auto own = std::ranges::find_if(artifact.inputs, &Input::is_own_code);
  return local_real_path(own != artifact.inputs.end() ? (*own)->given : ".");
}

}  // namespace

Assessment check_start(const Artifact& artifact, const Target& target, const std::string& line,
                       bool ignore_tags, const ProcessCheck& check, Session& session) {
  const bool is_inside = artifact.inputs.empty();
  const bool is_local = !is_inside && (target.kind != Target::Kind::kImage ||
                                       std::ranges::any_of(artifact.inputs, &Input::is_own_code));
  Artifact base = artifact;
  const std::string given = is_inside ? target.name : artifact.inputs.front()->given;
  base.inputs.push_back(is_local ? place_input(given, local_files(session), local_folder_of(artifact))
                                 : place_input(given, target.files, "/<none>"));
  const Deployment deployment(base, target, ignore_tags, session);
  if (!is_for_this_platform(deployment)) return check(artifact, target, "");
  const Mount& folder = base.inputs.back()->main_mount();

  Assessments launches;
  const auto judge = [&](const start::Launch& launch) {
    Artifact process = base;
    Target there = launch.target;
    // Another Python than the one that the files are installed for has its own packages.
    if (launch.python && !launch.program.empty()) {
      const Interpreter python = probe_interpreter(deployment.files(), launch.program).value();
      process = installed_for(there, python, import_folders(there, python, false), session);
      there.python = launch.program;
      if (is_local) process.inputs.push_back(base.inputs.back());
    }
    process.program = launch.python;
    for (const std::string& path : launch.python
                                       ? Strings{launch.python->first_folder, launch.python->working_folder}
                                       : Strings{launch.program}) {
      if (path.size() > 1 && !deployment.is_off_target(path))
        process.inputs.push_back(place_input(given, target.files, normal_path(path)));
    }
    const Assessment& result =
        launches.emplace_back(check(process, there, launch.python ? "" : launch.program));
    return start::LaunchResult{
        std::ranges::count(result.diagnostics, Severity::kError, &Diagnostic::severity) != 0, result.written};
  };
  const start::Trace trace =
      start::follow_command(deployment,
                            {target.start.command, line,
                             is_local ? deployment.path_of(folder, folder.scope) : target.working_folder},
                            judge);

  Assessment result = assess_start(deployment, trace, std::move(launches));
  result.subject = trace.last_program.empty() ? "the command" : trace.last_program;
  if (!is_inside) result.subject += " with " + artifact.subject;
  return result;
}

}  // namespace hostfit
