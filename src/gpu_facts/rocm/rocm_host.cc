#include "gpu_facts/rocm/rocm_host.h"

#include <fmt/format.h>

#include <set>

#include "base/path.h"
#include "gpu_facts/rocm/rocm_files.h"

namespace hostfit {
namespace {

uint64_t node_property(std::string_view properties, std::string_view key) {
  for (const std::string_view line : words(properties, "\n")) {
    if (cut(line, " ").first == key) return parse_number(trim(cut(line, " ").second)).value_or(0);
  }
  return 0;
}

Strings rocm_installations(const FileSystem& files) {
  Strings found;
  for (const std::string& name : files.list("/opt")) {
    const Resolved folder = name.starts_with("rocm") ? files.resolve(join_path("/opt", name)) : Resolved();
    if (folder.is_folder()) add_once(found, folder.path);
  }
  return found;
}

}  // namespace

std::vector<AmdGpu> read_amd_gpus(const FileSystem& files) {
  const auto is_absent = [&](std::string_view path) { return files.resolve(path).error != 0; };
  std::string nodes = "/sys/class/kfd/kfd/topology/nodes";
  if (is_absent(nodes)) nodes = "/sys/devices/virtual/kfd/kfd/topology/nodes";
  std::vector<AmdGpu> gpus;
  // A container sees all of the machine's GPUs in /sys, and those that it may use in /dev.
  const bool has_devices = !is_absent("/dev/null");
  if (has_devices && is_absent("/dev/kfd")) return gpus;
  for (const std::string& node : files.list(nodes)) {
    const std::string properties = files.read_text(join_path(join_path(nodes, node), "properties"));
    const uint64_t version = node_property(properties, "gfx_target_version");
    const uint64_t minor = node_property(properties, "drm_render_minor");
    if (node_property(properties, "simd_count") == 0 ||
        (has_devices && minor != 0 && is_absent(fmt::format("/dev/dri/renderD{}", minor))))
      continue;
    // Kernels before 5.15 do not say which it is.
    GfxTarget target{version == 0 ? "" : processor_name(version / 10000, version / 100 % 100, version % 100)};
    constexpr uint64_t kSramEcc = 0x04000000;
    if (version != 0 && has_feature(target.processor, "sramecc"))
      target.sramecc = (node_property(properties, "capability") & kSramEcc) != 0;
    gpus.push_back({version == 0 ? "gfx unknown" : target.processor, target,
                    static_cast<int>(parse_number(node).value_or(0) % 65536)});
  }
  std::ranges::sort(gpus, {}, &AmdGpu::node);
  return gpus;
}

Strings rocm_folders(const FileSystem& files) {
  Strings folders;
  for (const std::string& installation : rocm_installations(files)) folders.push_back(installation + "/lib");
  return folders;
}

std::vector<InstalledCudaLibrary> installed_rocm(const FileSystem& files,
                                                 const std::optional<LoaderConfig>& loader) {
  std::vector<InstalledCudaLibrary> installed;
  for (const std::string& installation : rocm_installations(files)) {
    // "6.2.4-139"
    const std::string text = files.read_text(installation + "/.info/version");
    installed.push_back({"ROCm", std::string(trim(cut(text.substr(0, 40), "-").first)), installation});
  }
  Strings folders = rocm_folders(files);
  if (loader) folders.insert(folders.end(), loader->default_folders.begin(), loader->default_folders.end());
  std::set<std::string> seen;
  for (const std::string& folder : folders) {
    for (const std::string& name : files.list(folder)) {
      const auto library = rocm_library_named(name);
      const Resolved found = library ? files.resolve(join_path(folder, name)) : Resolved();
      if (found.is_file() && has_text(name, ".so") && seen.insert(found.path).second)
        installed.push_back({library->component, version_in_file_name(found.path), found.path});
    }
  }
  return installed;
}

void look_at_rocm_data(const FileSystem& files, std::string_view library_path) {
  const auto library = rocm_library_named(library_path);
  if (!library || library->data_folder.empty()) return;
  const std::string folder = data_folder_of(files, files.resolve(library_path).path, *library);
  Strings folders = {folder};
  for (const std::string& name : files.list(folder)) {
    if (name.starts_with("gfx")) folders.push_back(join_path(folder, name));
  }
  // Of the thousands of files, these tell the GPUs.
  for (const std::string& each : folders) {
    files.resolve(each + "/TensileLibrary.dat");
    for (const std::string& name : files.list(each)) {
      if (std::ranges::any_of(
              std::array{"TensileLibrary_lazy_", "TensileLibrary_gfx", "TensileLibrary.", "Kernels.so"},
              [&](const char* start) { return name.starts_with(start); }))
        files.resolve(join_path(each, name));
    }
  }
}

}  // namespace hostfit
