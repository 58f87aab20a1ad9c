#include "imports/compiled/plug_ins.h"

#include "base/data.h"
#include "base/error.h"
#include "base/path.h"
#include "elf/dlopen_notes.h"
#include "imports/import_run.h"
#include "imports/survey/packages.h"
#include "target/plug_in_folders.h"

namespace hostfit {
namespace {

bool calls_dlopen(const ObjectFacts& facts) { return facts.refers_to("dlopen"); }

const Table::Row* plug_in_kind_at(std::string_view path) {
  static const Table table(data_file("plug-ins.tsv"));
  const auto found = std::ranges::find_if(table, [&](const Table::Row& row) {
    return row["folder"] == base_name(parent_path(path)) && matches_pattern(row["file"], base_name(path));
  });
  return found != table.end() ? &*found : nullptr;
}

const Table::Row* plug_in_kind(const InstalledFile& file) {
  return file.kind == NativeFile::Kind::kLibrary ? plug_in_kind_at(file.path) : nullptr;
}

// Reading the RECORDs is much faster than looking at every file of an environment.
bool may_have_plug_ins(const Deployment& deployment, const PythonProcess& python) {
  const auto lacks_record = [](const Distribution* distribution) { return !distribution->record; };
  if (deployment.has_walked_inputs() || deployment.distributions().empty() ||
      std::ranges::any_of(deployment.distributions(), lacks_record))
    return true;
  std::set<std::string, std::less<>> in_use;  // the folders of the sites from which something is loaded
  for (const LoadedFile& file : python.process().loader().loaded_files()) {
    for (const std::string& site : deployment.site_packages()) {
      if (is_within(normal_path(file.path), site))
        in_use.emplace(cut(path_below(normal_path(file.path), site), "/").first);
    }
  }
  return std::ranges::any_of(deployment.records().shared_objects(), [&](const std::string& path) {
    return in_use.contains(cut(path, "/").first) && plug_in_kind_at(path) != nullptr;
  });
}

void add_later_load(std::string path, LoadResult result, std::vector<ObservedLoad>& loads) {
  if (std::ranges::count(loads, path, &ObservedLoad::path) != 0) return;
  // A plug-in for a desktop can lack twenty libraries on a server, where it is never used.
  result.faults = {*result.failure()};
  loads.push_back(later_load(std::move(path), std::move(result)));
}

std::vector<DlopenNote> notes_of(const Deployment& deployment, const LoadedFile& file) {
  if (!deployment.is_under_test(file.path) || !calls_dlopen(*file.facts)) return {};
  try {
    return read_dlopen_notes(deployment.files().read(file.path).value_or(Bytes()).view());
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

void add_failing_plug_ins(const Deployment& deployment, const PythonProcess& python,
                          std::vector<ObservedLoad>& loads) {
  if (!may_have_plug_ins(deployment, python) || std::ranges::none_of(deployment.native_files(), plug_in_kind))
    return;
  const auto loaded = python.loaded_facts();
  for (const Package& package : find_packages(deployment).importable) {
    for (const InstalledFile* file : package.native_files) {
      const Table::Row* kind = plug_in_kind(*file);
      const auto opens_it = [&](const InstalledFile* other) {
        const std::string_view opener = (*kind)["opener"];
        return loaded.contains(other->facts.get()) &&
               (opener.empty() ? calls_dlopen(*other->facts)
                               : matches_pattern(opener, base_name(other->path)));
      };
      if (kind == nullptr || loaded.contains(file->facts.get()) ||
          std::ranges::none_of(package.native_files, opens_it))
        continue;
      LoadResult result = python.try_load(*file);
      // It may count on its opener to load the package's other libraries first.
      if (result.failure() && !is_supplied_by_preload(deployment, result))
        add_later_load(file->path, std::move(result), loads);
    }
  }
}

void add_neighbouring_plug_ins(const Deployment& deployment, const Process& process,
                               std::vector<ObservedLoad>& loads) {
  const auto files = process.loader().loaded_files();
  for (size_t handle = 0; handle < files.size(); ++handle) {
    for (const std::string& path : plug_ins_beside(deployment.files(), files[handle].path)) {
      LoadResult result = Process(process).open(path, {.lazy = true}, handle);
      if (!obstacle(result)) loads.push_back(later_load(path, std::move(result)));
    }
  }
}

void add_failing_noted_libraries(const Deployment& deployment, const Process& process,
                                 std::vector<ObservedLoad>& loads) {
  const auto& files = process.loader().loaded_files();
  for (size_t handle = 0; handle < files.size(); ++handle) {
    for (const DlopenNote& note : notes_of(deployment, files[handle])) {
      const auto open = [&](const std::string& soname) { return Process(process).open(soname, {}, handle); };
      const auto fails = [&](const std::string& soname) { return open(soname).failure() != nullptr; };
      if (!note.is_only_suggested && std::ranges::all_of(note.sonames, fails))
        add_later_load(note.sonames.front(), open(note.sonames.front()), loads);
    }
  }
}

}  // namespace hostfit
