#include "remedy/requirement_homes.h"

#include <filesystem>

#include "base/path.h"
#include "fetch/cache.h"
#include "install/project_files.h"
#include "packaging/dependencies.h"

namespace hostfit {
namespace {

using Tool = PlannedStep::Keeper::Tool;

// Empty when the install read none of that name.
std::string file_called(std::string_view name, const InstallSummary& install) {
  const auto found = std::ranges::find_if(
      install.files, [&](const std::string& path) { return lower_case(base_name(path)) == name; });
  return found == install.files.end() ? "" : *found;
}

PlannedStep::Keeper keeper_in(Tool tool, std::string_view folder) {
  return {tool, normal_path(folder) == "." ? "" : std::string(folder)};
}

bool holds_requirements(const std::string& path) { return path.ends_with(".txt") || path.ends_with(".in"); }

}  // namespace

PlannedStep::Keeper keeper_of(const Assessment& result) {
  for (const std::string& input : result.inputs) {
    if (is_local_file(input + "/pyvenv.cfg")) return {Tool::kPip, input};
    if (is_local_file(input + "/conda-meta/history")) return {Tool::kConda, input};
  }
  if (!result.install) return {};
  const InstallSummary& install = *result.install;
  const std::string metadata = file_called("pyproject.toml", install);
  const std::string_view folder = parent_path(metadata.empty() ? install.files.front() : metadata);
  if (install.installer == "pixi") return keeper_in(Tool::kPixi, folder);
  if (install.installer == "Pipenv") return keeper_in(Tool::kPipenv, folder);
  if (install.installer == "conda") return {Tool::kConda};
  if (install.installer == "uv" && install.files.front().ends_with(".py"))
    return {Tool::kUvScript, install.files.front()};
  const bool has_requirements = std::ranges::any_of(install.files, holds_requirements);
  if (metadata.empty() || has_requirements) return {install.installer == "uv" ? Tool::kUvPip : Tool::kPip};
  if (install.installer == "uv") return keeper_in(Tool::kUv, folder);
  if (install.installer == "PDM") return keeper_in(Tool::kPdm, folder);
  const auto file = read_for_editing(metadata);
  if (install.installer == "Poetry" || (file && has_line_starting(file->text, {"[tool.poetry"})))
    return keeper_in(Tool::kPoetry, folder);
  return {};
}

FileEdits edits_for_pins(const Assessment& result, std::vector<PlannedStep>& steps) {
  std::vector<TextFile> files;
  for (const std::string& path : result.install ? result.install->files : Strings()) {
    if (!holds_requirements(path) && lower_case(base_name(path)) != "pyproject.toml") continue;
    auto file = read_for_editing(path);
    // It may hold a line that the pin would then be at odds with.
    if (!file) return {};
    files.push_back(std::move(*file));
  }
  return edits_for_pins(files, steps);
}

FileEdits edits_for_pins(const std::vector<TextFile>& files, std::vector<PlannedStep>& steps) {
  std::vector<ProjectPin> pins;
  for (const PlannedStep& step : steps) {
    const auto* pin = std::get_if<PlannedStep::Pin>(&step.change);
    if (pin != nullptr && pin->keeper.tool != Tool::kConda && pin->conda_name.empty()) pins.push_back(*pin);
  }
  PinEdits made = write_pins(files, pins);
  for (PlannedStep& step : steps) {
    if (const auto* pin = std::get_if<PlannedStep::Pin>(&step.change))
      step.is_in_patch |= contains(made.written, pin->project);
  }
  return std::move(made.edits);
}

Strings cached_sources_of(const std::string& module) {
  namespace fs = std::filesystem;
  std::set<std::string> projects;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(cached_files_folder(), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const std::string project = normal_project_name(cut(name, "-").first);
    if (names_wheel(name) && is_likely_source(project, module)) projects.insert(project);
  }
  return {projects.begin(), projects.end()};
}

}  // namespace hostfit
