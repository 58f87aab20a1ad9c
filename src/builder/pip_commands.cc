// pip, `uv pip`, venv, and the commands that build a wheel.
#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include "base/encoding.h"
#include "base/path.h"
#include "builder/python_packages.h"
#include "packaging/url.h"
#include "start/exec.h"

namespace hostfit::builder {
namespace {

using LocalPointer = std::shared_ptr<const LocalProject>;

bool is_uv(const Call& call) { return call.line.name.starts_with("uv "); }

// The interpreter that runs the command.
std::string python_of(Call& call) {
  if (is_uv(call)) return python_of_uv_pip(call);
  const FileSystem files = call.stage.files();
  if (call.line.is_module) return call.program;
  const std::string script = files.read_text(call.program);
  const auto first = words(cut(script, "\n").first);
  if (first.empty() || !first[0].starts_with("#!"))
    throw NotFollowed{fmt::format("which Python runs {} is not known", call.program)};
  const std::string named(first[0].substr(2));
  if (files.resolve(named).error != 0)
    fail_build(fmt::format("the #! line of {} names {}, which is not there", call.program, named), "",
               "keep a venv at the path where it was made, with the same Python");
  if (named == "/bin/sh") return join_path(parent_path(call.program), "python");
  return base_name(named) == "env" && first.size() > 1 ? call.find_program(std::string(first[1])) : named;
}

bool has_pip(const Stage& stage, const PythonPlace& place) {
  const auto is_seed = [&](const Remark& each) {
    return each.kind == Remark::Kind::kSeeded && contains(place.other_sites, each.path);
  };
  return std::ranges::any_of(stage.remarks, is_seed) ||
         std::ranges::any_of(place.other_sites, [&](const std::string& site) {
           return stage.files().resolve(site + "/pip").error == 0;
         });
}

PythonPlace installers_place(Call& call) {
  PythonPlace place = place_of_python(call.stage, python_of(call));
  if (call.line.is_module && !is_uv(call) && !has_pip(call.stage, place))
    fail_build(fmt::format("{} has no pip", place.interpreter), place.interpreter + ": No module named pip",
               "install pip for it first");
  return place;
}

// What the command asks for, with the stage's files in a mirror.
class Wanted {
 public:
  explicit Wanted(Call& call) : call_(call), mirror_(call.stage), folder_(call.path(".")) {
    const CommandLine& line = call.line;
    const bool is_sync = line.name == "uv pip sync";
    for (const std::string& file : line.all("-r --requirement --requirements")) read_file("-r", file);
    for (const std::string& file : line.all("-c --constraint")) read_file("-c", file);
    for (const std::string& each : line.operands) {
      if (is_sync) read_file("-r", each);
      if (!is_sync) set_.requirements.push_back(parse_required_line(each, folder_));
    }
    for (const std::string& each : line.all("-e --editable"))
      editable_.push_back(set_.requirements.emplace_back(parse_required_line(each, folder_)).url);
    set_.with_dependencies = !line.has("--no-deps") && !is_sync;
    add_index_options(call, is_uv(call) ? "UV" : "PIP", set_);
    for (auto& [name, value] : set_.options) {
      if (name == "--find-links" && (!is_url(value) || value.starts_with("file:")))
        value = mirror_.with_wheels(links_.emplace_back(local_path_of(value, folder_)));
    }
    // It is there already, and its release changes nothing.
    if (!is_uv(call) && line.role == "pip-install")
      std::erase_if(set_.requirements, [](const RequiredLine& each) { return each.name == "pip"; });
    for (std::vector<RequiredLine> rest = std::exchange(set_.requirements, {}); !rest.empty();
         rest.erase(rest.begin()))
      add_line(rest.front(), rest);
  }

  Chosen choose(const PythonPlace& place, std::vector<Distribution> present) {
    const bool upgrades = call_.line.has("-U --upgrade");
    std::erase_if(present, [&](const Distribution& each) {
      return std::ranges::any_of(set_.requirements, [&](const RequiredLine& line) {
        return line.name == each.key() &&
               (upgrades || !line.url.empty() || !version_satisfies(each.version, line.specifier) ||
                (is_uv(call_) && !line.extras.empty()));
      });
    });
    Project project{.folder = mirror_.with_wheels("/<none>"), .requirements = set_};
    if (keeps_seeded_setuptools(place))
      project.requirements.constraints.push_back({{.name = "setuptools", .specifier = "<80"}});
    if (is_uv(call_) && !find_program("uv", call_.supplies.fetcher()).empty())
      project.installer = InstallerKind::kUv;
    Chosen chosen = choose_packages(call_, mirror_, std::move(project), place.platform, present);
    for (const std::string& folder : chosen.folders)
      projects.emplace_back(pack_project(call_, mirror_, folder),
                            contains(editable_, folder) || has_editable_line_);
    return chosen;
  }

  std::vector<std::pair<LocalPointer, bool>> projects;  // each with whether it is editable

 private:
  // The one that comes with pip would stay. A release of its age stands for it, since later ones lack
  // pkg_resources.
  bool keeps_seeded_setuptools(const PythonPlace& place) const {
    const auto replaces = [&](const RequiredLine& line) {
      return line.name == "setuptools" && (!line.specifier.empty() || call_.line.has("-U --upgrade"));
    };
    const auto is_seed = [&](const Remark& each) {
      return each.kind == Remark::Kind::kSeeded && each.path == place.site &&
             has_text(each.detail, "setuptools");
    };
    return !set_.has_hashes() && links_.empty() && std::ranges::none_of(set_.requirements, replaces) &&
           std::ranges::any_of(call_.stage.remarks, is_seed);
  }

  void read_file(const std::string& option, const std::string& given) {
    const std::string path = is_url(given) ? given : call_.path(given);
    if (base_name(path) == "pyproject.toml") return read_metadata(path);
    Environment variables;
    for (const auto& [name, value] : call_.context.variables) variables[name] = value.text;
    const auto read = [&](const std::string& file) {
      std::string text = without_byte_order_mark(call_.read(file));
      has_editable_line_ |= has_line_starting(text, {"-e ", "--editable"});
      if (std::string name = place_in_context(call_.stage, file); !name.empty())
        add_once(call_.stage.requirement_files, name);
      return text;
    };
    const auto refuse = [](const std::string&, const RequirementSet&) -> std::string {
      throw NotFollowed{"requirements at a URL are not followed"};
    };
    set_.add(parse_requirements(fmt::format("{} '{}'", option, path), folder_ + "/",
                                {folder_, refuse, read, &variables}));
  }

  void read_metadata(const std::string& path) {
    call_.read(path);
    PyProject metadata = pyproject_in(mirror_.with_project(std::string(parent_path(path)))).value();
    if (metadata.has_unknown_dependencies)
      throw NotFollowed{"only its build can tell what the project needs"};
    read_dependency_files(metadata);
    append_to(set_.requirements, metadata.dependencies);
    for (const auto& [extra, lines] : metadata.extras) {
      if (call_.line.has("--all-extras") || contains(call_.line.all("--extra"), extra))
        append_to(set_.requirements, lines);
    }
  }

  // The wheel that an earlier line has built of it, if any.
  LocalPointer built_wheel_for(const RequiredLine& line) const {
    const FileSystem files = call_.stage.files();
    Strings paths = {line.url};
    for (const std::string& folder : line.url.empty() ? links_ : Strings())
      append_to(paths, matching_paths(files, folder + "/*"));
    for (const std::string& path : paths) {
      LocalPointer project = std::dynamic_pointer_cast<const LocalProject>(files.resolve(path).entry.file);
      if (project && (path == line.url || project->metadata.name == line.name)) return project;
    }
    return nullptr;
  }

  void add_line(RequiredLine line, std::vector<RequiredLine>& rest) {
    if (const LocalPointer project = built_wheel_for(line)) {
      if (contains(projects, std::pair(project, false))) return;
      projects.emplace_back(project, false);
      if (set_.with_dependencies) append_to(rest, project->metadata.dependencies);
      for (const auto& [extra, lines] : project->metadata.extras) {
        if (contains(line.extras, extra)) append_to(rest, lines);
      }
      return;
    }
    if (line.url.starts_with('/')) {
      const FileSystem files = call_.stage.files();
      const Resolved found = files.resolve(line.url);
      if (!found.is_folder()) call_.read(line.url + (found.is_file() ? "" : "/"));
      if (found.is_folder() && files.resolve(line.url + "/pyproject.toml").error != 0 &&
          files.resolve(line.url + "/setup.py").error != 0)
        fail_build(fmt::format("{} has neither pyproject.toml nor setup.py to install", line.url), "",
                   "copy the project before this line");
      line.url = found.is_folder() ? mirror_.with_project(line.url) : mirror_.with_file(line.url);
      if (!line.extras.empty() && pyproject_in(line.url).value_or(PyProject()).has_unknown_extras)
        throw NotFollowed{"only its build can tell what the project's extras are"};
    }
    set_.requirements.push_back(std::move(line));
  }

  Call& call_;
  Mirror mirror_;
  std::string folder_;
  RequirementSet set_;
  Strings editable_;
  Strings links_;
  bool has_editable_line_ = false;
};

void put_wheel(Call& call, const std::string& folder, const std::string& name, FilePointer file) {
  call.need_to_write(folder);
  call.stage.put(join_path(folder, name),
                 {Entry::Kind::kFile, std::move(file), "", Permissions{0644, call.user.id, call.user.group}},
                 call.user);
}

}  // namespace

void pip_install(Call& call) {
  const CommandLine& line = call.line;
  const std::string tool = is_uv(call) ? "UV" : "PIP";
  PythonPlace place = installers_place(call);
  const std::string target = line.value("-t --target", call.variable(tool + "_TARGET"));
  const std::string prefix = line.value("--prefix", call.variable(tool + "_PREFIX"));
  const bool is_apart = !target.empty() || !prefix.empty();
  if (place.is_managed && !is_apart &&
      !call.is_on("--break-system-packages", tool + "_BREAK_SYSTEM_PACKAGES"))
    fail_build("this Python's packages are the distribution's to manage",
               "error: externally-managed-environment",
               "install into a venv, or give --break-system-packages");
  const bool keeps = target.empty() && !line.has("-I --ignore-installed --force-reinstall --reinstall") &&
                     line.name != "uv pip sync";
  const std::vector<Distribution> present = installed_in(call.stage, !keeps        ? Strings()
                                                                     : is_uv(call) ? Strings{place.site}
                                                                                   : place.other_sites);
  if (!prefix.empty()) {
    place.move_to(call.path(prefix));
  } else if (!target.empty()) {
    place.move_to(call.path(target));
    place.site = place.prefix;
  } else if (!is_uv(call) &&
             (call.is_on("--user", "PIP_USER") || (!place.is_venv && !call.may_write(place.site)))) {
    if (place.is_venv) fail_build("pip --user is refused in a venv", "", "leave out --user");
    place.move_to(call.variable("PYTHONUSERBASE", call.variable("HOME") + "/.local"));
  }
  Wanted wanted(call);
  const Chosen chosen = wanted.choose(place, present);
  if (line.name == "uv pip sync") uninstall(call.stage, place, [](const std::string&) { return true; });
  install_wheels(call, chosen, place);
  for (const auto& [project, is_editable] : wanted.projects)
    install_project(call, *project, place, is_editable);
}

void pip_wheel(Call& call) {
  Wanted wanted(call);
  const Chosen chosen = wanted.choose(installers_place(call), {});
  const std::string folder = call.path(call.line.value("-w --wheel-dir -d --dest"));
  call.stage.make_folders(folder, call.user);
  for (const InputPointer& wheel : chosen.wheels)
    put_wheel(call, folder, std::string(base_name(wheel->given)),
              file_of_bytes(Bytes::of_file(wheel->given)));
  for (const auto& [project, is_editable] : wanted.projects)
    put_wheel(call, folder, project->stem() + "-py3-none-any.whl", project);
  // What is built from source has a name, and nothing more is known of it.
  for (const Diagnostic& doubt : chosen.doubts) {
    const size_t before = call.stage.remarks.size();
    note_doubts(call.stage, {doubt}, folder);
    if (doubt.rule != "source-only") continue;
    const auto built = std::make_shared<LocalProject>();
    built->metadata.name = doubt.owners.at(0);
    built->remarks.assign(call.stage.remarks.begin() + static_cast<ptrdiff_t>(before),
                          call.stage.remarks.end());
    put_wheel(call, folder, built->stem() + "-py3-none-any.whl", built);
  }
  call.output.reset();
}

void pip_uninstall(Call& call) {
  Strings names;
  for (const std::string& each : call.line.operands) names.push_back(normal_project_name(each));
  uninstall(call.stage, installers_place(call),
            [&](const std::string& name) { return contains(names, name); });
}

void pip_config(Call& call) {
  const Strings& operands = call.line.operands;
  if (operands.size() != 2) throw NotFollowed{"this form of pip config is not followed"};
  call.stage
      .pip_settings["PIP_" + replace_all(llvm::StringRef(std::string(cut(operands[0], ".").second)).upper(),
                                         "-", "_")] = operands[1];
}

void make_venv(Call& call) {
  const CommandLine& line = call.line;
  const PythonPlace python = place_of_python(call.stage, python_of(call));
  const FileSystem files = call.stage.files();
  // Debian packs it apart.
  const std::string standard =
      fmt::format("{}/lib/python{}", parent_path(parent_path(files.resolve(python.interpreter).path)),
                  python.platform.python.text());
  if (line.name != "virtualenv" && !line.has("--without-pip") &&
      files.resolve(standard + "/os.py").is_file() && files.resolve(standard + "/ensurepip").error != 0)
    fail_build("this Python has no ensurepip",
               "The virtual environment was not created successfully because ensurepip is not available.",
               "install python3-venv first");
  if (line.role == "ensurepip") return seed_pip(call.stage, python, call.user);
  for (const std::string& operand : line.operands) {
    const std::string prefix = call.path(operand);
    call.need_to_write(prefix);
    if (line.has("--clear")) call.stage.remove(prefix);
    write_venv(call.stage, prefix, python,
               {!line.has("--without-pip"), line.has("--system-site-packages"), line.has("--copies")},
               call.user);
  }
}

void build_project(Call& call) {
  const CommandLine& line = call.line;
  const std::string folder = call.path(line.operands.empty() ? "." : line.operands[0]);
  Mirror mirror(call.stage);
  if (read_pyproject(folder + "/pyproject.toml",
                     without_byte_order_mark(call.read(folder + "/pyproject.toml")))
          .name.empty())
    throw NotFollowed{"only its build can tell what the project is"};
  const LocalPointer project = pack_project(call, mirror, folder);
  const std::string output = call.path(line.value("-o --outdir --out-dir --output", folder + "/dist"));
  const bool only_wheel = line.has("--wheel -w") || line.value("-f --format") == "wheel";
  const bool only_source = !only_wheel && (line.has("--sdist -s") || line.value("-f --format") == "sdist");
  if (!only_source) put_wheel(call, output, project->stem() + "-py3-none-any.whl", project);
  if (!only_wheel) put_wheel(call, output, project->stem() + ".tar.gz", project);
}

// It gets a venv of its own, which no start looks into.
void install_tool(Call& call) {
  const std::string folder =
      call.variable(is_uv(call) ? "UV_TOOL_BIN_DIR" : "PIPX_BIN_DIR", call.variable("HOME") + "/.local/bin");
  for (const std::string& operand : call.line.operands) {
    const std::string name = parse_requirement(operand).name;
    call.need_to_write(folder);
    if (name == "poetry" || name == "uv") {
      call.stage.put_unseen(join_path(folder, name), call.user);
    } else {
      call.stage.leave_open(folder, call.line.name);
    }
  }
}

}  // namespace hostfit::builder
