// Venvs that have lost their Python or their place, and modules that were left behind.
#include <fmt/format.h>

#include <ranges>

#include "base/data.h"
#include "base/path.h"
#include "deploy/venv_interpreter.h"
#include "patching/cures.h"

namespace hostfit::patching {
namespace {

using builder::Origin;
using builder::Stage;
using dockerfile::Instruction;

Cure copying(const Scene& scene, const Stage& stage, const std::string& path) {
  return {.description = fmt::format("copy {} from the stage {} too", path, stage.name),
          .edits = {scene.at_end(fmt::format("COPY --from={0} {1} {1}", stage.name, path))}};
}

// Scripts and .pth files name the path where they were made.
void keep_places(const Scene& scene, Cures& cures) {
  for (const Origin& origin : scene.last().origins) {
    const Instruction* copy = scene.instruction_at(origin.line);
    if (origin.stage.empty() || origin.from == origin.path || copy == nullptr ||
        !is_plain_word(origin.from) || !is_plain_word(origin.path) || !origin.files ||
        !FileSystem(origin.files).resolve(origin.from).is_folder())
      continue;
    Cure cure{.description = fmt::format("keep {} at the path where it was made", origin.from),
              .edits = scene.replacing(*copy, std::string(words(copy->text).back()), origin.from,
                                       Edit::Kind::kReplaceLast)};
    for (const Instruction& each : scene.text_of(scene.last()).instructions) {
      if (&each != copy && each.keyword != "copy")
        append_to(cure.edits, scene.replacing(each, origin.path, origin.from));
    }
    cures.push_back(std::move(cure));
    cures.push_back({.description = fmt::format("link {} to {}", origin.from, origin.path),
                     .edits = scene.as_root(fmt::format(
                         "mkdir -p {} && ln -s {} {}", parent_path(origin.from), origin.path, origin.from))});
  }
}

void bring_python(const Scene& scene, const std::string& link, Cures& cures) {
  const std::string python =
      interpreter_of_venv(std::string(parent_path(parent_path(link))), FileSystem(scene.image.files));
  const std::string home(parent_path(parent_path(python)));
  if (auto cure = home == "/usr" ? scene.installing({"python3"}) : std::nullopt)
    cures.push_back(std::move(*cure));
  for (const auto& stage : scene.build().stages) {
    if (!stage->files().resolve(python).is_file() || !is_plain_word(home) || is_within("/usr/local", home))
      continue;
    if (is_within(home, "/root")) {
      cures.push_back({.description = "let uv put its Python into /python, and copy that too",
                       .edits = {{Edit::Kind::kAfter, scene.text_of(*stage).from.last_line,
                                  "ENV UV_PYTHON_INSTALL_DIR=/python"}}});
      if (stage.get() != &scene.last())
        append_to(cures.back().edits, copying(scene, *stage, "/python").edits);
    }
    // The folder of all uv's Pythons keeps its name when the release changes.
    if (stage.get() != &scene.last())
      cures.push_back(copying(
          scene, *stage, base_name(home).starts_with("cpython-") ? std::string(parent_path(home)) : home));
  }
}

// Without the option that has left a part of the project out.
void widen_installs(const Scene& scene, Cures& cures) {
  for (const auto& stage : scene.build().stages) {
    for (const Origin& install : stage->python_lines | std::views::reverse) {
      const Instruction* run = scene.instruction_at(install.line);
      if (run == nullptr) continue;
      const bool is_uv = install.stage == "uv sync";
      const auto add = [&](std::string description, std::vector<Edit> edits) {
        if (!edits.empty())
          cures.push_back({.description = std::move(description), .edits = std::move(edits)});
      };
      for (const std::string_view option :
           words("--no-install-project --no-root --no-install-workspace --no-deps"))
        add(fmt::format("install without {}", option), scene.replacing(*run, fmt::format(" {}", option), ""));
      if (is_uv && !has_text(run->text, "--no-editable"))
        add("install the project itself into the venv",
            scene.replacing(*run, "uv sync", "uv sync --no-editable"));
      if ((has_text(run->text, "--no-install-project") || has_text(run->text, "--no-root")) &&
          run->last_line < scene.end_of(*stage))
        add("install the project itself, once its code is there",
            {{Edit::Kind::kAfter, scene.end_of(*stage),
              is_uv ? "RUN uv sync --frozen --inexact --no-default-groups"
                    : "RUN poetry install --only-root"}});
      break;
    }
  }
}

void find_module(const Scene& scene, const std::string& module, Cures& cures) {
  const std::string stem = "/" + replace_all(module, ".", "/");

  const Instruction* start = scene.instruction_at(scene.last().start_line);
  const std::string& here = scene.image.working_folder;
  for (const std::string& path : paths_ending_in(*scene.image.files, {stem + ".py", stem + "/__init__.py"})) {
    const std::string folder = path.substr(0, std::max<size_t>(path.rfind(stem), 1));
    if (start != nullptr && is_within(folder, here) && folder != here && !folder.ends_with("-packages")) {
      const std::string name = replace_all(path_below(folder, here), "/", ".") + "." + module;
      for (const char* lead : {" ", "\""}) {
        if (has_text(start->text, lead + module))
          cures.push_back({.description = fmt::format("start it as {}", name),
                           .edits = scene.replacing(*start, lead + module, lead + name)});
      }
    }
    const std::string others = value_in(scene.image.environment, "PYTHONPATH").empty() ? "" : ":$PYTHONPATH";
    if (!has_text(folder, "/lib/python3") ||
        python_of_site(folder) == python_version_after("3.", scene.python))
      cures.push_back({FixStep::Kind::kEnvironment,
                       fmt::format("put {} on PYTHONPATH", folder),
                       {scene.at_end(fmt::format("ENV PYTHONPATH={}{}", folder, others))}});
  }
  add_uncopied(scene, {stem + ".py", stem}, cures);
  for (const auto& stage : scene.build().stages) {
    for (const std::string& path :
         stage.get() == &scene.last() ? Strings() : paths_ending_in(*stage->tree, {stem + ".py", stem}))
      cures.push_back(copying(
          scene, *stage, parent_path(path).ends_with("-packages") ? std::string(parent_path(path)) : path));
  }
}

// A venv that is there, and is not the one that is used.
void activate_venvs(const Scene& scene, Cures& cures) {
  for (const std::string& path : paths_ending_in(*scene.image.files, {"/pyvenv.cfg"})) {
    const std::string folder = join_path(parent_path(path), "bin");
    if (!value_in(scene.image.environment, "PATH").starts_with(folder))
      cures.push_back({FixStep::Kind::kEnvironment,
                       fmt::format("put {} on PATH", folder),
                       {scene.at_end(fmt::format("ENV PATH=\"{}:$PATH\"", folder))}});
  }
}

// A server that hostfit has a note on is known by the name of its project.
bool is_known_server(const std::string& name) {
  return std::ranges::count(data_files(), fmt::format("packages/{}.py", name), &DataFile::name) != 0;
}

}  // namespace

void add_python_cures(const Scene& scene, const Diagnostic& failure, Cures& cures) {
  const auto is = [&](std::string_view rules) { return contains(words(rules), failure.rule); };
  if (is("module-missing")) activate_venvs(scene, cures);
  if (is("venv-broken permission-denied") && !failure.files.empty())
    bring_python(scene, failure.files[0], cures);
  if (is("module-missing") && !failure.through.empty() && is_plain_word(failure.through.back().name))
    find_module(scene, failure.through.back().name, cures);
  if (is("venv-broken script-interpreter-missing module-missing command-missing")) keep_places(scene, cures);
  if (is("module-missing command-missing")) widen_installs(scene, cures);
}

std::optional<fix::InstallRequirement> project_of_command(const Diagnostic& failure) {
  if (failure.rule != "command-missing" || failure.about.empty()) return std::nullopt;
  const std::string name(base_name(failure.about[0]));
  return is_known_server(name) ? std::optional(fix::InstallRequirement{name}) : std::nullopt;
}

}  // namespace hostfit::patching
