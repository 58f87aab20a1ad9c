#include "gpu_facts/cuda/installed_stack.h"

#include <fmt/format.h>

#include <set>

#include "base/path.h"
#include "gpu_facts/cuda/cuda_files.h"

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

std::set<std::string> searched_folders(const FileSystem& files, const Environment& environment,
                                       const std::optional<LoaderConfig>& loader) {
  Strings folders = toolkit_folders(files);
  const std::string library_path = value_in(environment, "LD_LIBRARY_PATH");
  for (const std::string_view folder : words(library_path, ":")) folders.emplace_back(folder);
  if (loader) {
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
std::vector<CudaFile> installed_cuda_files(const FileSystem& files, const GpuHost& host,
                                           const std::set<std::string>& folders, Session& session) {
  std::vector<LoadedFile> found;
  std::set<std::string> seen;
  for (const std::string& folder : folders) {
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
  std::vector<CudaFile> scanned = CudaScanner(session).scan(files, host, found);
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

GpuStack installed_cuda_stack(const FileSystem& files, const GpuHost& host, const Environment& environment,
                              const std::optional<LoaderConfig>& loader, Session& session) {
  GpuStack stack{.platform = host.platform};
  if (host.driver) stack.driver = host.driver->version;
  if (host.driver && host.driver->level) stack.cuda_level = host.driver->level->text();
  for (const Gpu& gpu : host.gpus) stack.gpus.push_back(gpu.text());

  for (const std::string& toolkit : toolkits(files)) {
    if (std::string version = toolkit_version(files, toolkit); !version.empty())
      stack.libraries.push_back({"CUDA toolkit", std::move(version), toolkit});
  }
  std::vector<CudaFile> installed =
      installed_cuda_files(files, host, searched_folders(files, environment, loader), session);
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

}  // namespace hostfit
