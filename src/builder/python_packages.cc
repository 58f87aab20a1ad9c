#include "builder/python_packages.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include "base/error.h"
#include "base/path.h"
#include "builder/run_line.h"

namespace hostfit::builder {
namespace {

// Whether a program may be run is not kept, so all may.
bool set_owner(Entry& entry, const User& owner) {
  entry.permissions = Permissions{0755, owner.id, owner.group};
  return true;
}

void write_entry_points(Call& call, const std::string& text, const PythonPlace& place) {
  bool is_script = false;
  for (const std::string_view line : words(text, "\r\n")) {
    if (line.starts_with('[')) is_script = trim(line, "[] ").ends_with("_scripts");
    const auto [name, function] = cut(line, "=");
    if (is_script && !function.empty())
      write_script(call.stage, place, std::string(trim(name)), function, call.user);
  }
}

void install_wheel(Call& call, const Input& wheel, const PythonPlace& place) {
  Stage& stage = call.stage;
  for (const Mount& mount : wheel.mounts) {
    const bool is_site = mount.place == Mount::Place::kSitePackages;
    stage.copy_below(
        *mount.tree, "", is_site ? place.site : place.prefix, [&](const std::string& name, Entry& entry) {
          if (!is_site && entry.file && parent_path(name) == "bin" &&
              entry.file->format() != FileFormat::kElf) {
            if (const Bytes script = entry.file->read(); script.view().starts_with("#!python"))
              entry.file = file_of_bytes(
                  Bytes(fmt::format("#!{}\n{}", place.interpreter, cut(script.view(), "\n").second)));
          }
          return set_owner(entry, call.user);
        });
    for (const std::string& name : is_site ? mount.tree->list("") : Strings()) {
      const std::string path = join_path(place.site, name);
      stage.origins.push_back({path, stage.at.line});
      if (!name.ends_with(".dist-info")) continue;
      stage.write(path + "/INSTALLER", "pip\n", call.user);
      write_entry_points(call, stage.files().read_text(path + "/entry_points.txt"), place);
    }
  }
}

void prepare(Call& call, const PythonPlace& place) {
  call.need_to_write(place.site);
  call.stage.make_folders(place.site, call.user);
  // What it installs from may be among the files that are in doubt.
  for (Remark each : std::vector(call.stage.remarks)) {
    if (each.kind != Remark::Kind::kChanged || is_within(place.site, each.path) || each.path == place.prefix)
      continue;
    each.path = place.prefix;
    call.stage.remarks.push_back(std::move(each));
    break;
  }
}

}  // namespace

Chosen choose_packages(Call& call, const Mirror& mirror, Project project, const InstallTarget& platform,
                       const std::vector<Distribution>& present) {
  append_to(call.supplies.fetcher().secrets, project.requirements.secrets);
  project.has_own_code = project.has_own_code && project.lock;
  constexpr size_t kEntriesOfAChoice = 20'000;
  call.stage.count_entries(kEntriesOfAChoice);
  Installer::Choice choice;
  try {
    const KeptChoice kept(call.supplies.fetcher(), mirror, project, platform, present);
    std::optional<Installer::Choice> earlier = kept.find(call.supplies.installer());
    choice = earlier ? std::move(*earlier)
                     : call.supplies.installer().choose(std::move(project), platform, present);
    if (!earlier) kept.keep(choice);
  } catch (const Error& error) {
    fail("{}", mirror.shown(error.what()));
  }
  Chosen chosen{.wheels = std::move(choice.wheels), .names = choice.installation.locked};
  for (const std::string& folder : choice.folders) chosen.folders.push_back(mirror.in_stage(folder));
  for (const PackageVerdict& package : choice.installation.lacking) chosen.names.push_back(package.name);
  for (Diagnostic& finding : choice.installation.diagnostics) {
    finding.message = mirror.shown(finding.message);
    finding.cause = mirror.shown(finding.cause);
    if (finding.severity == Severity::kError) throw CommandFails{std::move(finding)};
    chosen.doubts.push_back(std::move(finding));
  }
  return chosen;
}

void add_index_options(const Call& call, const std::string& tool, RequirementSet& wanted) {
  std::vector<IndexOption> options;
  for (const std::string_view spellings :
       {"--index-url -i", "--extra-index-url", "--find-links -f", "--trusted-host", "--only-binary",
        "--no-binary", "--no-index", "--pre", "--prefer-binary", "--require-hashes"}) {
    const std::string name(cut(spellings, " ").first);
    const std::string variable = tool + "_" + replace_all(llvm::StringRef(name).substr(2).upper(), "-", "_");
    const bool is_switch = contains(words("--no-index --pre --prefer-binary --require-hashes"), name);
    if (is_switch && call.is_on(spellings, variable)) options.emplace_back(name, "");
    if (is_switch) continue;
    const std::string settings =
        call.variable(variable, variable == "UV_INDEX_URL" ? call.variable("UV_DEFAULT_INDEX") : "");
    for (const std::string_view value : words(settings)) options.emplace_back(name, value);
    for (const std::string& value : call.line.all(spellings)) options.emplace_back(name, value);
  }
  wanted.options.insert(wanted.options.begin(), options.begin(), options.end());
  for (const auto& [name, value] : wanted.options) {
    const bool is_local_index = name.ends_with("-url") && !value.starts_with("http");
    if (is_local_index || words(value).size() > 1)
      throw NotFollowed{fmt::format("this value of {} is not followed", name)};
  }
}

void export_packages(Call& call, const Chosen& chosen, const std::string& file) {
  std::string text;
  for (const InputPointer& wheel : chosen.wheels)
    text += fmt::format("{}=={}\n", wheel->to_install()->key(), wheel->to_install()->version);
  for (const std::string& name : std::span(chosen.names).subspan(chosen.wheels.size())) text += name + "\n";
  for (const std::string& folder : chosen.folders)
    text += (call.line.has("--no-editable") ? "" : "-e ") + folder + "\n";
  call.output = text;
  if (!file.empty()) call.stage.write(call.path(file), text, call.user);
}

std::vector<Distribution> installed_in(const Stage& stage, const Strings& sites) {
  std::vector<Distribution> all;
  for (const std::string& site : sites) {
    if (const Resolved found = stage.files().resolve(site); found.is_folder())
      append_to(all, read_distributions(*stage.tree, found.path.substr(1)));
  }
  return all;
}

void uninstall(Stage& stage, const PythonPlace& place,
               const std::function<bool(const std::string&)>& is_unwanted) {
  for (const Distribution& each : installed_in(stage, {place.site})) {
    if (!is_unwanted(each.key())) continue;
    std::set<std::string, std::greater<>> folders;
    for (const RecordedFile& file : recorded_files(each, stage.limits)) {
      const std::string path = normal_path(join_path(place.site, file.path));
      stage.tree->remove(path.substr(1));
      for (std::string_view above = parent_path(path); above.size() > place.site.size();
           above = parent_path(above))
        folders.emplace(above);
    }
    for (const std::string& folder : folders) {
      const Strings left = stage.tree->list(folder.substr(1));
      if (folder.ends_with(".dist-info") || left.empty() || left == Strings{"__pycache__"})
        stage.tree->remove(folder.substr(1));
    }
  }
}

void note_doubts(Stage& stage, const Diagnostics& doubts, const std::string& folder) {
  for (const Diagnostic& each : doubts) {
    const bool is_grave = each.severity == Severity::kUnknown;
    stage.remark(is_grave ? Remark::Kind::kPackages : Remark::Kind::kPlain, folder, each);
    if (each.rule == "source-only") note_compiling(stage, folder);
  }
}

void install_wheels(Call& call, const Chosen& chosen, const PythonPlace& place) {
  prepare(call, place);
  uninstall(call.stage, place, [&](const std::string& name) { return contains(chosen.names, name); });
  for (const InputPointer& wheel : chosen.wheels) install_wheel(call, *wheel, place);
  note_doubts(call.stage, chosen.doubts, place.site);
  for (Remark& each : call.stage.remarks) {
    if (each.kind == Remark::Kind::kSeeded && each.path == place.site && contains(chosen.names, "setuptools"))
      each.detail = "pip";
  }
  call.stage.python_lines.push_back({place.site, call.stage.at.line, call.line.name, place.interpreter});
  call.output.reset();
}

void install_project(Call& call, const LocalProject& project, const PythonPlace& place, bool is_editable) {
  Stage& stage = call.stage;
  const PyProject& metadata = project.metadata;
  prepare(call, place);
  uninstall(stage, place, [&](const std::string& name) { return name == metadata.name; });
  std::string record;
  const auto write = [&](const std::string& name, std::string text) {
    record += name + ",,\n";
    stage.write(join_path(place.site, name), std::move(text), call.user);
  };
  if (is_editable) {
    Strings folders;
    for (const std::string& module : project.modules) add_once(folders, parent_path(module));
    write(project.stem() + ".pth", join(folders, "\n") + "\n");
  }
  for (ArchiveMember member : is_editable ? std::vector<ArchiveMember>() : project.members) {
    set_owner(member.entry, call.user);
    if (member.entry.file) record += member.name + ",,\n";
    stage.put(join_path(place.site, member.name), member.entry, call.user);
    if (!has_text(member.name, "/")) stage.note_origin(join_path(place.site, member.name));
  }
  const std::string folder = project.stem() + ".dist-info/";
  write(folder + "METADATA", fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", metadata.name,
                                         cut(project.stem(), "-").second));
  std::string scripts = "[console_scripts]\n";
  for (const auto& [name, function] : metadata.scripts) scripts += fmt::format("{} = {}\n", name, function);
  write(folder + "entry_points.txt", scripts);
  write(folder + "RECORD", record + folder + "RECORD,,\n");
  write_entry_points(call, scripts, place);
  for (Remark each : project.remarks) {
    each.path = is_editable ? project.folder : place.site;
    stage.remarks.push_back(std::move(each));
  }
}

}  // namespace hostfit::builder
