#include "deploy/system_packages.h"

#include "base/path.h"
#include "packaging/debian_control.h"
#include "target/ldconfig.h"

namespace hostfit {
namespace {

// The records are called NAME-VERSION-BUILD.json.
void add_conda_records(const Input& environment, std::set<std::string>& names) {
  for (std::string name : FileSystem(environment.main_mount().tree)
                              .list(join_path(environment.environment->prefix, "conda-meta"))) {
    for (int part = 0; part < 2; ++part) name.resize(std::min(name.rfind('-'), name.size()));
    names.insert(std::move(name));
  }
}

}  // namespace

void unpack_over(const FileTree& package, const FileSystem& target, MemoryTree& result,
                 std::set<const File*>& files) {
  StringMap<std::string> real_folders = {{"", ""}};
  walk_tree(package, "", [&](const std::string& path, const Entry& entry) {
    std::string real = join_path(real_folders.at(std::string(parent_path(path))), base_name(path));
    const Resolved there = target.resolve("/" + real);
    if (entry.kind == Entry::Kind::kFolder) {
      real_folders[path] = there.is_folder() ? there.path.substr(1) : real;
    } else if (!there.is_folder()) {
      if (entry.file) files.insert(entry.file.get());
      result.add(real, entry);
    }
    return true;
  });
}

void run_ldconfig(const Artifact& artifact, const FileSystem& files, LoaderConfig& loader) {
  if (loader.libc != Libc::kGlibc || loader.architecture->cache_flags.empty()) return;
  const Strings folders = configured_library_folders(files);
  for (const InputPointer& input : artifact.inputs) {
    if (input->main_mount().place != Mount::Place::kRoot) continue;
    for (const NativeFile& file : input->native_files()) {
      const std::string path = "/" + file.path;
      const std::string& soname = file.facts->soname;
      if (soname.empty() || file.facts->architecture != loader.architecture ||
          !contains(folders, parent_path(path)))
        continue;
      const std::string link = join_path(parent_path(path), soname);
      loader.cache.emplace(soname, CacheEntry{soname, files.resolve(link).is_file() ? link : path,
                                              loader.architecture->cache_flags.front()});
    }
  }
}

Strings find_unsupplied_packages(const Artifact& artifact, const FileSystem& files) {
  std::set<std::string> present;
  std::set<std::string> status_files;
  for (const InputPointer& input : artifact.inputs) {
    if (!input->declared.are_made) continue;
    present.insert(input->declared.name);
    present.insert(input->declared.provides.begin(), input->declared.provides.end());
    if (!input->declared.status_file.empty()) status_files.insert(input->declared.status_file);
  }
  if (present.empty()) return {};
  for (const std::string& path : status_files)
    std::ranges::move(installed_debian_packages(files.read_text(path)),
                      std::inserter(present, present.end()));
  if (const Input* environment = artifact.environment()) add_conda_records(*environment, present);
  // One is assumed where there is none.
  present.insert({"python", "python3", "python(abi)"});
  std::set<std::string> absent;
  for (const InputPointer& input : artifact.inputs) {
    if (artifact.is_solved(*input)) continue;
    for (const Strings& alternatives : input->declared.dependencies) {
      if (std::ranges::none_of(alternatives, [&](const std::string& name) { return present.contains(name); }))
        absent.insert(alternatives.front());
    }
  }
  return {absent.begin(), absent.end()};
}

}  // namespace hostfit
