#include "profile/capture.h"

#include <array>

#include "base/error.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/progress.h"
#include "gpu_facts/cuda/installed_stack.h"
#include "gpu_facts/rocm/rocm_host.h"
#include "target/library_folders.h"
#include "target/loader_probe.h"
#include "target/plug_in_folders.h"
#include "target/python_probe.h"

namespace hostfit {
namespace {

// Build machines leave RPATHs that point into these. Their listings show that such a path is absent here.
constexpr auto kFoldersToList = std::to_array<std::string_view>(
    {"/home", "/root", "/tmp", "/var", "/srv", "/mnt", "/etc", "/opt", "/usr", "/usr/local"});
constexpr auto kFoldersToListTwoDeep = std::to_array<std::string_view>({"/opt", "/usr", "/usr/local"});

class Scanner {
 public:
  Scanner(const Target& target, Session& session)
      : target_(target),
        session_(session),
        capture_{std::make_shared<RecordingTree>(target.files)},
        files_(capture_.seen) {}

  Capture run(const Strings& included) {
    const Strings interpreters = run_probes();
    for (const std::string& folder : included) {
      if (!files_.resolve(absolute(folder)).is_folder())
        fail("--include {}: no such folder on {}", folder, target_.name);
      scan(folder, true);
    }
    for (const LoaderConfig& loader : loaders_) scan_search_path(loader);
    for (const std::string& path : interpreters) scan_python(path);
    for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "MPI_HOME"})
      scan_prefix(value_in(target_.environment, name));
    scan_prefix("/usr/local");
    scan_prefix("/usr/local/cuda");
    for (const std::string& folder : toolkit_folders(files_)) scan(folder);
    for (const std::string& folder : rocm_folders(files_)) scan(folder);
    follow_own_search_paths();

    for (const std::string_view folder : kFoldersToList) files_.resolve(folder);
    for (const std::string_view folder : kFoldersToListTwoDeep) {
      for (const std::string& name : files_.list(folder)) files_.link_at(join_path(folder, name));
    }
    return std::move(capture_);
  }

 private:
  std::string absolute(std::string_view path) const {
    return path.starts_with('/') ? std::string(path) : join_path(target_.working_folder, path);
  }

  // A check runs the same probes, so whatever they read now is what it will read. Gives the interpreters.
  Strings run_probes() {
    read_system_release(files_);
    Strings paths = {main_loader_path(files_, nullptr, std::nullopt)};
    for (const Architecture& architecture : architectures()) {
      for (const Libc libc : {Libc::kGlibc, Libc::kMusl}) add_once(paths, architecture.loader_path(libc));
    }
    for (const std::string& path : paths) add_loader(path);
    Strings interpreters = interpreter_paths(target_, files_);
    if (has_text(target_.python, "/")) interpreters.push_back(absolute(target_.python));
    for (const auto& [path, entry] : capture_.seen->entries()) {
      if (entry.file && format_of(*entry.file) != FileFormat::kElf)
        capture_.configuration.insert(entry.file.get());
    }
    return interpreters;
  }

  static FileFormat format_of(const File& file) {
    try {
      return file.format();
    } catch (const Error&) {
      return FileFormat::kOther;
    }
  }

  void add_loader(const std::string& path) {
    try {
      if (auto loader = probe_loader(target_, files_, path)) loaders_.push_back(std::move(*loader));
    } catch (const Error&) {
      return;  // it is saved as it is, and a check that needs it will say what is wrong
    }
  }

  void scan_search_path(const LoaderConfig& loader) {
    for (const std::string& folder : loader.default_folders) scan(folder);
    for (const auto& [name, entry] : loader.cache) {
      scan(parent_path(entry.path));
      keep(entry.path);
    }
    scan_list(value_in(target_.environment, "LD_LIBRARY_PATH"), "");
    Strings preloads = loader.system_preloads;
    const std::string listed = value_in(target_.environment, "LD_PRELOAD");
    for (const std::string_view name : words(listed, " :")) preloads.emplace_back(name);
    for (const std::string& preload : preloads) {
      for (const std::string& path : expansions(preload, "")) keep(path);
    }
  }

  void scan_python(const std::string& path) {
    const auto interpreter = probe_interpreter(files_, path);
    if (!interpreter) return;
    const std::string real = files_.resolve(path).path;
    const std::string home(parent_path(parent_path(real)));
    keep(real);
    keep(files_.object(real)->interpreter);
    files_.resolve(home + "/conda-meta");
    scan_prefix(home);
    for (const char* folder : {"lib", "lib64"})
      scan(join_path(home, fmt::format("{}/python{}/lib-dynload", folder, interpreter->version.text())));
  }

  void scan_prefix(const std::string& prefix) {
    if (prefix.empty()) return;
    for (const char* folder : {"lib", "lib64", "compat"}) scan(join_path(prefix, folder));
  }

  // The path under each loader's $LIB and $PLATFORM.
  Strings expansions(std::string_view path, std::string_view origin) const {
    Strings paths;
    for (const LoaderConfig& loader : loaders_) {
      std::string expanded(path);
      for (const auto& [name, value] : std::initializer_list<std::pair<const char*, std::string_view>>{
               {"ORIGIN", origin}, {"LIB", loader.lib_token}, {"PLATFORM", loader.platform}}) {
        expanded = replace_all(replace_all(expanded, fmt::format("${{{}}}", name), value),
                               fmt::format("${}", name), value);
      }
      add_once(paths, expanded);
    }
    return paths;
  }

  void scan_list(const std::string& list, std::string_view origin) {
    for (const std::string_view element : words(list, ":;")) {
      for (const std::string& folder : expansions(element, origin)) scan(folder);
    }
  }

  void scan(std::string_view folder, bool deep = false) {
    const Resolved real = files_.resolve(absolute(folder));
    if (!real.is_folder() || !(deep ? scanned_deep_ : capture_.scanned).insert(real.path).second) return;
    capture_.scanned.insert(real.path);
    for (const std::string& name : files_.list(real.path)) {
      const std::string path = join_path(real.path, name);
      if (is_library_name(name)) keep(path);
      if (is_library_name(name)) look_at_rocm_data(files_, path);
      for (const std::string& plug_in : plug_ins_beside(files_, path)) scan(parent_path(plug_in));
      if (is_cpu_variant_folder(name) || base_name(real.path) == "glibc-hwcaps") scan(path);
      // A link to a folder is not followed, since it may lead back up to everything.
      if (deep && target_.files->entry(path.substr(1)).kind == Entry::Kind::kFolder) scan(path, true);
    }
  }

  void keep(const std::string& path) {
    if (!has_text(path, "/")) return;
    const Resolved found = files_.resolve(absolute(path));
    const std::string origin = files_.resolve(parent_path(absolute(path))).path;
    if (found.is_file() && kept_.emplace(found.entry.file.get(), origin).second)
      pending_.emplace_back(found.entry.file, origin);
  }

  // Libraries name further folders, whose libraries may name more.
  void follow_own_search_paths() {
    while (!pending_.empty()) {
      const auto round = std::exchange(pending_, {});
      std::vector<FactsPointer> objects(round.size());
      const Progress progress(session_, "reading libraries", round.size());
      parallel_for(session_, round.size(), [&](size_t index) {
        progress.advance(1);
        if (format_of(*round[index].first) == FileFormat::kElf) objects[index] = round[index].first->object();
      });
      for (size_t index = 0; index < round.size(); ++index) {
        if (!objects[index]) continue;
        const std::string& origin = round[index].second;
        scan_list(objects[index]->rpath.value_or("") + ":" + objects[index]->runpath.value_or(""), origin);
        for (const Dependency& dependency : objects[index]->dependencies) {
          if (!has_text(dependency.name, "/")) continue;
          for (const std::string& path : expansions(dependency.name, origin)) keep(path);
        }
      }
    }
  }

  const Target& target_;
  Session& session_;
  Capture capture_;
  FileSystem files_;
  std::vector<LoaderConfig> loaders_;
  std::set<std::string> scanned_deep_;
  // A library, and the folder that is its $ORIGIN.
  std::set<std::pair<const File*, std::string>> kept_;
  std::vector<std::pair<FilePointer, std::string>> pending_;
};

}  // namespace

Capture capture_files(const Target& target, const Strings& included, Session& session) {
  return Scanner(target, session).run(included);
}

}  // namespace hostfit
