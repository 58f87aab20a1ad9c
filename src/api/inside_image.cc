#include "api/inside_image.h"

#include "artifact/readers.h"
#include "base/error.h"
#include "base/path.h"
#include "deploy/site_folders.h"
#include "target/image.h"
#include "target/python_probe.h"
#include "tree/given_file.h"

namespace hostfit {
namespace {

// The folders in which installers put packages, and the interpreters beside them.
struct Installations {
  Strings sites;
  Strings interpreters;
};

Installations find_installations(const FileTree& tree, const FileSystem& files) {
  Installations found;
  walk_tree(tree, "", [&](const std::string& path, const Entry& entry) {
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

// Without the standard library, as real paths.
Strings import_folders(const Target& image, const FileSystem& files, const Interpreter& python,
                       bool is_default) {
  const std::string listed = value_in(image.environment, "PYTHONPATH");
  Strings folders;
  if (is_default) folders.push_back(image.working_folder);
  for (const std::string_view folder : words(is_default ? listed : std::string_view(), ":"))
    folders.push_back(folder.starts_with('/') ? std::string(folder)
                                              : join_path(image.working_folder, folder));
  const std::string prefix = files.resolve(parent_path(parent_path(python.path))).path;
  std::ranges::move(site_folders(image, files, python, prefix), std::back_inserter(folders));
  Strings real;
  for (const std::string& folder : folders) {
    if (const Resolved found = files.resolve(folder); found.is_folder() && found.path != "/")
      add_once(real, found.path);
  }
  return real;
}

class ImageCheck {
 public:
  ImageCheck(Target image, const CheckRequest& request, Session& session)
      : image_(std::move(image)),
        files_(image_.files),
        session_(session),
        is_for_one_(!request.imports.empty() || !request.script.empty()) {}

  Assessments run(const TargetCheck& check) {
    const bool by_path = has_text(image_.python, "/");
    const Installations installed = by_path ? Installations() : find_installations(*image_.files, files_);
    Strings paths = by_path ? Strings{image_.python} : interpreter_paths(image_, files_);
    paths.insert(paths.end(), installed.interpreters.begin(), installed.interpreters.end());
    for (const std::string& path : paths) {
      const auto python = probe_interpreter(files_, path);
      if (python && (by_path || image_.python.empty() || image_.python.ends_with(python->version.text())))
        add_environment(*python);
    }
    if (!has_python_)
      fail("nothing to check: it holds no Python {}", image_.python.empty() ? "3" : image_.python);
    if (environments_.empty()) fail("nothing to check: its Python has no packages");
    Assessments results;
    for (auto& [interpreter, artifact] : environments_) {
      if (environments_.size() > 1) artifact.subject += " for " + interpreter;
      Target target = image_;
      target.python = interpreter;
      results.push_back(check(artifact, target));
    }
    Strings others = installed.sites;
    std::erase_if(others,
                  [&](const std::string& site) { return judged_.contains(site) || !has_packages(site); });
    if (!others.empty()) results.front().diagnostics.push_back(left_out(others));
    return results;
  }

 private:
  bool has_packages(const std::string& folder) const {
    return std::ranges::any_of(files_.list(folder),
                               [](const std::string& name) { return !name.starts_with("README"); });
  }

  void add_environment(const Interpreter& python) {
    const bool is_default = !std::exchange(has_python_, true);
    const Strings folders = import_folders(image_, files_, python, is_default);
    const auto is_new = [&](const std::string& folder) {
      return !judged_.contains(folder) && has_packages(folder);
    };
    if (is_for_one_ ? !is_default : std::ranges::none_of(folders, is_new)) return;
    Artifact artifact{.subject = "what is installed"};
    const auto add_site = [&](const TreePointer& tree, const std::string& folder) {
      artifact.inputs.push_back(std::make_shared<const Input>(
          read_installed_site(image_.name + ":" + folder, tree, folder.substr(1), python.version, session_)));
    };
    for (const std::string& folder : folders) add_site(image_.files, folder);
    // An import can still be tried, and fail.
    if (folders.empty()) add_site(std::make_shared<MemoryTree>(), "/none");
    judged_.insert(folders.begin(), folders.end());
    add_linked_inputs(artifact);
    environments_.emplace_back(python.path, std::move(artifact));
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
  bool has_python_ = false;
  std::set<std::string> judged_;
  std::vector<std::pair<std::string, Artifact>> environments_;
};

}  // namespace

bool is_about_an_image(const CheckRequest& request, Session& session) {
  if (request.paths.size() != 1) return false;
  const std::string& path = request.paths.front();
  return names_image(path, session) ||
         (request.targets.empty() && kind_of_path(path, session) == Target::Kind::kRoot &&
          is_machine(open_given_tree(path, session)));
}

Assessments check_inside_image(const CheckRequest& request, const TargetCheck& check, Session& session,
                               std::vector<InputError>& errors) {
  if (!request.targets.empty())
    fail("{} is an image, which is its own target; leave out --target", request.paths.front());
  const TargetSource source = find_targets(request.paths, request.overrides, session).front();
  try {
    return ImageCheck(source.open(nullptr).value(), request, session).run(check);
  } catch (const Error& error) {
    errors.push_back({source.name, error.what()});
  }
  return {};
}

}  // namespace hostfit
