#include "api/inside_image.h"

#include "api/dockerfile.h"
#include "artifact/hosted/hosted_in_image.h"
#include "base/error.h"
#include "base/path.h"
#include "base/progress.h"
#include "checks/start.h"
#include "deploy/installed_packages.h"
#include "target/image.h"
#include "target/python_probe.h"
#include "tree/given_file.h"

namespace hostfit {
namespace {

// The folders in which installers put packages, and the interpreters beside them.
struct Installations {
  Strings sites;
  Strings interpreters;
  HostedInImage hosted;
};

Installations find_installations(const FileTree& tree, const FileSystem& files) {
  Installations found;
  walk_tree(tree, "", [&](const std::string& path, const Entry& entry) {
    found.hosted.note(path, entry);
    if (entry.kind != Entry::Kind::kFolder) return false;
    const std::string_view name = base_name(path);
    if (const auto version = python_of_site(path)) {
      found.sites.push_back("/" + path);
      const std::string prefix = join_path("/", parent_path(parent_path(parent_path(path))));
      for (const std::string& program : {"python" + version->text(), std::string("python")}) {
        const std::string interpreter = join_path(prefix, "bin/" + program);
        if (!files.link_at(interpreter).empty() || files.resolve(interpreter).is_file())
          found.interpreters.push_back(interpreter);
      }
      return false;
    }
    // conda keeps unpacked packages in pkgs, which are no environments.
    const bool is_cache =
        name == ".cache" || (name == "pkgs" && files.resolve("/" + path + "/../conda-meta").is_folder());
    return !is_cache && !contains(Strings{"proc", "sys", "dev"}, path) && !files.list("/" + path).empty();
  });
  return found;
}

Severity gravest_in(const Assessment& result) {
  Severity severity = Severity::kWarning;
  for (const Diagnostic& each : result.diagnostics) severity = std::min(severity, each.severity);
  return severity;
}

class ImageCheck {
 public:
  ImageCheck(Target image, const CheckRequest& request, Session& session)
      : image_(std::move(image)),
        files_(image_.files),
        session_(session),
        is_for_one_(!request.imports.empty() || !request.script.empty()),
        is_for_command_(!request.run.empty()) {}

  Assessments run(const TargetCheck& check) {
    if (is_for_command_) return {check_command(check)};
    const bool has_start = !is_for_one_ && !image_.start.command.empty();
    const bool by_path = has_text(image_.python, "/");
    const Installations installed = by_path ? Installations() : find_installations(*image_.files, files_);
    Strings paths = by_path ? Strings{image_.python} : interpreter_paths(image_, files_);
    append_to(paths, installed.interpreters);
    Diagnostics others = broken_venvs(paths, has_start);
    for (const std::string& path : paths) {
      const auto python = probe_interpreter(files_, path);
      if (python && (by_path || image_.python.empty() || image_.python.ends_with(python->version.text())))
        add_environment(*python);
    }
    const Artifact hosted =
        is_for_one_ ? Artifact() : installed.hosted.read(image_.name, image_.files, session_);
    const bool has_files = !environments_.empty() || !hosted.inputs.empty();
    if (!has_files && !has_start && others.empty()) {
      if (has_python_) fail("nothing to check: its Python has no packages");
      fail("nothing to check: it holds no Python {}", image_.python.empty() ? "3" : image_.python);
    }
    if (!has_start) image_.start.command.clear();
    std::optional<Assessment> start;
    if (has_start || !has_files) start = check({}, image_);
    // The failure of the start has said it.
    if (start && gravest_in(*start) == Severity::kError)
      std::erase_if(others, [](const Diagnostic& each) { return each.severity == Severity::kWarning; });
    // An entry script may be what sets it.
    if (start && !start->library_path.empty()) image_.environment["LD_LIBRARY_PATH"] = start->library_path;
    if (start && gravest_in(*start) == Severity::kError && !is_machine(image_.files)) environments_.clear();
    Assessments results;
    for (auto& [interpreter, artifact] : environments_) {
      if (environments_.size() > 1) artifact.subject += " for " + interpreter;
      Target target = image_;
      target.python = interpreter;
      results.push_back(check(artifact, target));
    }
    if (!hosted.inputs.empty()) results.push_back(check(hosted, image_));
    if (start) add_start(std::move(*start), results);
    Strings sites = installed.sites;
    std::erase_if(sites,
                  [&](const std::string& site) { return judged_.contains(site) || !has_packages(site); });
    if (!sites.empty()) others.push_back(left_out(sites));
    merge_into(results.front(), {.diagnostics = std::move(others)});
    return results;
  }

 private:
  // Code for node or java is not followed, and may load any of their native files.
  Assessment check_command(const TargetCheck& check) {
    Assessment start = check({}, image_);
    if (!start.runs_other_language) return start;
    Artifact hosted =
        find_installations(*image_.files, files_).hosted.read(image_.name, image_.files, session_);
    hosted.is_judged_whole = true;
    if (!hosted.inputs.empty()) merge_into(start, check(hosted, image_));
    return start;
  }

  // A base image only offers a prompt.
  bool runs_application() const {
    const Strings& command = image_.start.command;
    const std::string_view name = command.size() == 1 ? base_name(command[0]) : "";
    return !is_for_one_ && !command.empty() && !name.starts_with("python") && name != "sh" && name != "bash";
  }

  bool has_packages(const std::string& folder) const {
    return std::ranges::any_of(files_.list(folder),
                               [](const std::string& name) { return !name.starts_with("README"); });
  }

  // Imports hang only on the first. Scripts that the start does not use are no reason to fail it.
  Diagnostics broken_venvs(const Strings& interpreters, bool has_start) {
    Diagnostics findings;
    std::set<std::string> prefixes;
    for (const std::string& path : interpreters) {
      const std::string prefix(parent_path(parent_path(path)));
      if (!image_.python.empty() || (is_for_one_ && !prefixes.empty()) || !prefixes.insert(prefix).second)
        continue;
      if (const auto venv = broken_interpreter(prefix, files_)) {
        findings.push_back(diagnostic_of(*venv));
        judged_.insert(fmt::format("{}/lib/python{}/site-packages", prefix, venv->made_for.text()));
      } else if (const auto moved = is_for_one_ ? std::nullopt : moved_script(prefix, files_)) {
        findings.push_back(diagnostic_of(*moved));
        if (has_start) findings.back().severity = Severity::kWarning;
      }
    }
    return findings;
  }

  // It is one answer with that for the first Python, and leads unless only the packages are at fault.
  void add_start(Assessment start, Assessments& results) const {
    if (image_.start.command.empty()) start.subject = "what is installed";
    if (results.empty()) return results.push_back(std::move(start));
    start.inputs = results.front().inputs;
    if (gravest_in(start) <= gravest_in(results.front())) std::swap(start, results.front());
    merge_into(results.front(), std::move(start));
  }

  void add_environment(const Interpreter& python) {
    const bool is_default = !std::exchange(has_python_, true);
    Strings folders = import_folders(image_, python, is_default);
    // A command shows how the application's own folders are used, which importing each file would not.
    const Strings sites = import_folders(image_, python, false);
    std::erase_if(folders, [&](const std::string& folder) {
      return runs_application() && !contains(sites, folder) &&
             read_distributions(*image_.files, folder.substr(1)).empty();
    });
    const auto is_new = [&](const std::string& folder) {
      return !judged_.contains(folder) && has_packages(folder);
    };
    if (is_for_one_ ? !is_default : std::ranges::none_of(folders, is_new)) return;
    judged_.insert(folders.begin(), folders.end());
    environments_.emplace_back(python.path, installed_for(image_, python, folders, session_));
  }

  // Where they were not asked about, that is only worth a note.
  Diagnostic left_out(const Strings& sites) const {
    const bool is_narrowed = is_for_one_ || !image_.python.empty();
    return {.rule = "environment-unchecked",
            .severity = is_narrowed ? Severity::kNote : Severity::kWarning,
            .stage = Stage::kRisk,
            .message = fmt::format("the packages in {} were not checked", list_in_words(sites)),
            .cause = is_narrowed ? "this Python does not look there"
                                 : "no Python of the image that starts looks there",
            .files = sites,
            .fixes = {fix::in_request("name their interpreter with --python PATH")}};
  }

  Target image_;
  FileSystem files_;
  Session& session_;
  bool is_for_one_;  // imports are those of the Python on PATH
  bool is_for_command_;
  bool has_python_ = false;
  std::set<std::string> judged_;
  std::vector<std::pair<std::string, Artifact>> environments_;
};

}  // namespace

bool is_about_an_image(const CheckRequest& request, Session& session) {
  if (!dockerfile_of(request).empty()) return true;
  if (request.paths.size() != 1) return false;
  const std::string& path = request.paths.front();
  return names_image(path, session) ||
         (request.targets.empty() && kind_of_path(path, session) == Target::Kind::kRoot &&
          is_machine(open_given_tree(path, session)));
}

Assessments check_image(Target image, const CheckRequest& request, const TargetCheck& check,
                        Session& session) {
  if (!image.build) return ImageCheck(std::move(image), request, session).run(check);
  if (!image.build->gives_image()) return {builder::answer_without_image(image)};
  Assessments results;
  try {
    results = ImageCheck(image, request, session).run(check);
  } catch (const Error&) {
    // What is lacking may be just what was not followed.
    if (image.build->last().doubt() == nullptr) throw;
    return {builder::answer_without_image(image)};
  }
  for (Assessment& result : results) builder::weigh_against_build(image, result);
  return results;
}

TargetSource image_source(const CheckRequest& request, Session& session) {
  const std::string dockerfile = dockerfile_of(request);
  if (!request.targets.empty())
    fail("{} {} an image, which is its own target; leave out --target", request.paths.front(),
         dockerfile.empty() ? "is" : "describes");
  return targets_for(dockerfile.empty() ? request.paths : Strings{dockerfile}, request, session).front();
}

Assessments check_inside_image(const CheckRequest& request, const TargetCheck& check, Session& session,
                               std::vector<InputError>& errors) {
  const TargetSource source = image_source(request, session);
  const Progress progress(session, "checking", 0);
  try {
    return check_image(source.open(nullptr).value(), request, check, session);
  } catch (const Error& error) {
    errors.push_back({source.name, error.what()});
  }
  return {};
}

}  // namespace hostfit
