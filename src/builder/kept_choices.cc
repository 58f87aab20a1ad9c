// A resolver takes a second or more, so its answer is kept for as long as pip keeps an index's pages.
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <unistd.h>

#include <filesystem>

#include "base/encoding.h"
#include "base/path.h"
#include "base/sha256.h"
#include "builder/python_packages.h"
#include "fetch/cache.h"
#include "install/project_files.h"

namespace hostfit::builder {
namespace {

constexpr std::chrono::minutes kChoiceAge(10);

// All that the answer depends on, but for what the indexes have.
std::string question_text(const Fetcher& fetcher, const Project& project, const InstallTarget& platform,
                          const std::vector<Distribution>& present) {
  const RequirementSet& wanted = project.requirements;
  std::string text = join(Strings{lines_of(wanted.options), lines_of(wanted.requirements, true),
                                  lines_of(wanted.constraints, true),
                                  fmt::format("{} {} {}", wanted.with_dependencies,
                                              project.installer == InstallerKind::kUv, fetcher.offline),
                                  project.folder, platform.text(), platform.full_python(), project.uv.text,
                                  join(project.taken.extras, " "), join(project.taken.groups, " ")},
                          "\n--\n");
  for (const Distribution& each : present) text += each.label() + "\n";
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (const std::string_view each = *variable; each.starts_with("PIP_") || each.starts_with("UV_"))
      text.append(each) += '\n';
  }
  for (const std::string& folder : fetcher.find_links) {
    for (const auto& entry : std::filesystem::directory_iterator(folder))
      text += entry.path().string() + "\n";
  }
  return text;
}

}  // namespace

KeptChoice::KeptChoice(const Fetcher& fetcher, const Mirror& mirror, const Project& project,
                       const InstallTarget& platform, const std::vector<Distribution>& present)
    : mirror_(mirror) {
  const bool asks_resolver =
      !project.requirements.requirements.empty() || project.workspace || project.resolves_metadata();
  if (!asks_resolver) return;
  const std::string question =
      mirror.shown(question_text(fetcher, project, platform, present)) + mirror.digests();
  file_ = fmt::format("{}/choices/{}", cache_folder(), llvm::toHex(sha256_of(question), true));
}

std::optional<Installer::Choice> KeptChoice::find(Installer& installer) const {
  std::error_code absent;
  const auto written = std::filesystem::last_write_time(file_, absent);
  if (absent || std::filesystem::file_time_type::clock::now() - written > kChoiceAge) return std::nullopt;
  Installer::Choice choice;
  Strings wheels;
  const std::string text = read_text_file(file_);
  for (const std::string_view line : words(text, "\n")) {
    const auto [kind, path] = cut(line, " ");
    const std::string place = kind == "wheel" ? std::string(path) : mirror_.place_of(std::string(path));
    if (!std::filesystem::exists(place, absent)) return std::nullopt;
    (kind == "project" ? choice.folders : wheels).push_back(place);
  }
  choice.wheels = installer.read_fetched(wheels);
  for (const InputPointer& wheel : choice.wheels)
    choice.installation.locked.push_back(wheel->to_install()->key());
  return choice;
}

void KeptChoice::keep(const Installer::Choice& choice) const {
  if (file_.empty() || !choice.installation.diagnostics.empty()) return;
  std::string text;
  for (const InputPointer& wheel : choice.wheels)
    text += fmt::format("{} {}\n", mirror_.shown(wheel->given) == wheel->given ? "wheel" : "own-wheel",
                        mirror_.shown(wheel->given));
  for (const std::string& folder : choice.folders)
    text += fmt::format("project {}\n", mirror_.in_stage(folder));
  const ScratchFolder scratch;
  move_into_cache(scratch.write("choice", text), file_);
}

}  // namespace hostfit::builder
