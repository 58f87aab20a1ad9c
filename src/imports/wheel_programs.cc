#include "imports/wheel_programs.h"

#include "artifact/hosted/platform_label.h"
#include "base/path.h"
#include "packaging/entry_points.h"

namespace hostfit {
namespace {

// As a RECORD spells it.
constexpr std::string_view kCommandsFromSite = "../../../bin";

bool is_blank_source(const std::string& source) {
  const auto is_comment = [](std::string_view line) {
    return trim(line).empty() || trim(line).starts_with('#');
  };
  return std::ranges::all_of(words(source, "\n"), is_comment);
}

bool names_command(const std::string& entry_points, std::string_view name) {
  return std::ranges::any_of(read_entry_points(entry_points), [&](const EntryPoint& point) {
    return point.is_command() && point.name == name;
  });
}

// A wheel for any platform may hold a build for each, and choose.
bool has_fitter_build(const Deployment& deployment, const InstalledFile& program) {
  const auto fits = [&](const InstalledFile& file) {
    const LoaderConfig& machine = deployment.loader();
    return file.facts->architecture == machine.architecture &&
           file.facts->libc().value_or(machine.libc) == machine.libc;
  };
  return !fits(program) && std::ranges::any_of(deployment.native_files(), [&](const InstalledFile& file) {
    return file.input == program.input && file.kind == program.kind && fits(file) &&
           platform_label(base_name(file.path)).rest == platform_label(base_name(program.path)).rest;
  });
}

}  // namespace

std::vector<InstalledFile> programs_of_venv(const Deployment& deployment) {
  const Input* input = deployment.artifact().environment();
  const FileSystem& files = deployment.files();
  std::vector<InstalledFile> programs;
  if (input == nullptr || input->sites.empty()) return programs;
  const std::string site = deployment.path_of(input->main_mount(), input->sites.front());
  if (!files.resolve(site + "/../../../pyvenv.cfg").is_file()) return programs;
  const std::string folder = normal_path(join_path(site, kCommandsFromSite));
  for (const std::string& name : files.list(folder)) {
    const std::string path = join_path(folder, name);
    const FactsPointer facts =
        name.starts_with("python") || !files.link_at(path).empty() ? nullptr : files.object(path);
    if (facts && facts->is_program() &&
        deployment.records().owner_of(join_path(kCommandsFromSite, name)) != nullptr)
      programs.push_back({NativeFile::Kind::kProgram, path, facts, "", input});
  }
  return programs;
}

bool is_purpose_of_distribution(const Deployment& deployment, const InstalledFile& program) {
  const Input& input = *program.input;
  const Distribution* owner = input.awaits_installer ? input.to_install() : deployment.owner_of(program.path);
  const bool is_command = base_name(parent_path(program.path)) == "bin" &&
                          std::ranges::none_of(deployment.site_packages(), [&](const std::string& site) {
                            return is_within(program.path, site);
                          });
  if (owner == nullptr && is_command && deployment.python())
    owner = deployment.records().owner_of(join_path(kCommandsFromSite, base_name(program.path)));
  if (owner == nullptr) return false;
  const auto is_its_extension = [&](const InstalledFile& file) {
    return file.is_extension() && deployment.owner_of(file.path) == owner;
  };
  if (std::ranges::any_of(deployment.native_files(), is_its_extension)) return false;
  if (is_command) return true;
  if (has_fitter_build(deployment, program)) return false;

  bool has_code = false;
  for (const RecordedFile& file : recorded_files(*owner, deployment.session().limits())) {
    const bool lists_commands = file.path.ends_with(".dist-info/entry_points.txt");
    if (!lists_commands && (has_code || !file.path.ends_with(".py"))) continue;
    for (const std::string& site : input.sites) {
      const std::string text =
          deployment.files().read_text(deployment.path_of(input.main_mount(), join_path(site, file.path)));
      if (lists_commands && names_command(text, base_name(program.path))) return true;
      has_code |= !lists_commands && !is_blank_source(text);
    }
  }
  return !has_code && owner->record != nullptr;
}

}  // namespace hostfit
