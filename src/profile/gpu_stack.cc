#include "profile/gpu_stack.h"

#include <fmt/format.h>

#include <set>

#include "base/path.h"
#include "gpu_facts/cuda/cuda_files.h"
#include "target/loader_probe.h"

namespace hostfit {
namespace {

Strings toolkits(const FileSystem& files) {
  Strings found;
  for (const char* parent : {"/usr/local", "/opt"}) {
    for (const std::string& name : files.list(parent)) {
      const Resolved folder = name.starts_with("cuda") ? files.resolve(join_path(parent, name)) : Resolved();
      if (folder.is_folder()) add_once(found, folder.path);
    }
  }
  return found;
}

// {"cuda": {"name": "CUDA SDK", "version": "12.4.1"}, ...}, and before 11.1 "CUDA Version 10.2.89".
std::string toolkit_version(const FileSystem& files, const std::string& toolkit) {
  const std::string manifest = files.read_text(toolkit + "/version.json");
  const std::string text = files.read_text(toolkit + "/version.txt");
  const auto parts = words(manifest.empty() ? cut(text, "Version").second
                                            : cut(cut(manifest, R"("cuda")").second, R"("version")").second,
                           " :\"\r\n");
  if (!parts.empty() && is_dotted_number(parts.front())) return std::string(parts.front());
  // One that was put together from packages has only the header's number.
  const std::string header = files.read_text(toolkit + "/include/cuda_runtime_api.h");
  const auto number = parse_number(trim(cut(cut(header, "#define CUDART_VERSION").second, "\n").first));
  return number ? fmt::format("{}.{}", *number / 1000, *number % 1000 / 10) : "";
}

std::set<std::string> searched_folders(const Target& target, const FileSystem& files) {
  Strings folders = toolkit_folders(files);
  const std::string library_path = value_in(target.environment, "LD_LIBRARY_PATH");
  for (const std::string_view folder : words(library_path, ":")) folders.emplace_back(folder);
  if (const auto loader = probe_loader(target, files, main_loader_path(files, nullptr, std::nullopt))) {
    folders.insert(folders.end(), loader->default_folders.begin(), loader->default_folders.end());
    for (const auto& [name, entry] : loader->cache) {
      if (cuda_library_named(name)) folders.emplace_back(parent_path(entry.path));
    }
  }
  std::set<std::string> real;
  for (const std::string& folder : folders) {
    if (const Resolved found = files.resolve(folder); found.is_folder()) real.insert(found.path);
  }
  return real;
}

// Empty for the driver's many other libraries.
std::string component_of(const CudaFile& file) {
  if (!file.library->is_from_driver()) return file.library->component;
  if (file.library->stem != "libcuda") return "";
  return file.is_driver_stub() ? "stub libcuda" : file.is_compat_driver() ? "compat libcuda" : "libcuda";
}

// NVIDIA's libraries in the toolkits and wherever the loader looks, each once.
std::vector<CudaFile> installed_cuda_files(const Target& target, unsigned jobs) {
  const FileSystem files(target.files);
  std::vector<LoadedFile> found;
  std::set<std::string> seen;
  for (const std::string& folder : searched_folders(target, files)) {
    for (const std::string& name : files.list(folder)) {
      const auto library = cuda_library_named(name);
      // Beside the real libcuda lie a stub of each library, and the driver's graphics libraries.
      if (!library ||
          (library->stem != "libcuda" && (library->is_from_driver() || folder.ends_with("/stubs"))))
        continue;
      const std::string path = files.resolve(join_path(folder, name)).path;
      const FactsPointer object = files.object(path);
      if (object && object->is_elf() && seen.insert(path).second) found.push_back({path, object});
    }
  }
  std::vector<CudaFile> scanned = CudaScanner(jobs).scan(files, target.gpu, found);
  std::erase_if(scanned, [](const CudaFile& file) { return !file.library; });
  return scanned;
}

}  // namespace

Strings toolkit_folders(const FileSystem& files) {
  Strings folders = {"/usr/lib/wsl/lib", "/usr/local/nvidia/lib64"};
  for (const std::string& toolkit : toolkits(files)) {
    for (const char* name : {"lib64", "lib64/stubs", "compat", "compat/lib", "compat_orin"})
      folders.push_back(join_path(toolkit, name));
  }
  std::erase_if(folders, [&](const std::string& folder) { return !files.resolve(folder).is_folder(); });
  return folders;
}

GpuStack gpu_stack_of(const Target& target, unsigned jobs) {
  const GpuHost& host = target.gpu;
  GpuStack stack{.platform = host.platform};
  if (host.driver) stack.driver = host.driver->version;
  if (host.driver && host.driver->level) stack.cuda_level = host.driver->level->text();
  for (const Gpu& gpu : host.gpus) stack.gpus.push_back(gpu.text());

  const FileSystem files(target.files);
  for (const std::string& toolkit : toolkits(files)) {
    if (std::string version = toolkit_version(files, toolkit); !version.empty())
      stack.libraries.push_back({"CUDA toolkit", std::move(version), toolkit});
  }
  std::vector<CudaFile> installed = installed_cuda_files(target, jobs);
  // A part that states no version is covered by one that does.
  std::ranges::stable_partition(installed, [](const CudaFile& file) { return !file.version.empty(); });
  for (const CudaFile& file : installed) {
    const std::string component = component_of(file);
    const auto covers_it = [&](const InstalledCudaLibrary& listed) {
      return listed.component == component && parent_path(listed.path) == parent_path(file.path) &&
             (file.version.empty() || listed.version == file.version);
    };
    if (!component.empty() && std::ranges::none_of(stack.libraries, covers_it))
      stack.libraries.push_back({component, file.version, file.path});
  }
  std::ranges::stable_sort(stack.libraries, {}, &InstalledCudaLibrary::component);
  return stack;
}

Section gpus_section(const GpuHost& host) {
  std::map<std::string, std::map<std::string, size_t>> cards;
  for (const Gpu& gpu : host.gpus) ++cards[gpu.sm == 0 ? "unknown" : fmt::format("sm_{}", gpu.sm)][gpu.name];
  Section section;
  for (const auto& [target, models] : cards) {
    Strings texts;
    for (const auto& [model, count] : models) texts.push_back(fmt::format("{} x {}", count, model));
    section[target] = join(texts, ", ");
  }
  return section;
}

Section newest_versions_section(const GpuStack& stack) {
  Section section;
  for (const InstalledCudaLibrary& library : stack.libraries) {
    // No machine is the worse for lacking it.
    if (library.component != "stub libcuda")
      section[library.component] = std::max(section[library.component], library.version, VersionLess());
  }
  if (!stack.driver.empty()) section["driver"] = stack.driver;
  if (!stack.cuda_level.empty()) section["driver's CUDA"] = stack.cuda_level;
  // A runtime image has the libraries of a toolkit, and not its manifest.
  if (section.contains("CUDA runtime")) section.try_emplace("CUDA toolkit", section["CUDA runtime"]);
  return section;
}

Section installations_section(const GpuStack& stack) {
  Section section;
  if (!stack.platform.empty()) section["platform"] = stack.platform;
  for (const InstalledCudaLibrary& library : stack.libraries)
    section[library.path] = trim(library.component + " " + library.version);
  return section;
}

}  // namespace hostfit
