#include "gpu_facts/gpu_host.h"

#include "base/error.h"
#include "base/path.h"
#include "gpu_facts/cuda/cuda_reader.h"
#include "gpu_facts/rocm/rocm_host.h"

namespace hostfit {
namespace {

bool exists(const FileSystem& files, std::string_view path) {
  const Resolved found = files.resolve(path);
  return found.error == 0 && !found.is_unseen();
}

// The line has two forms, and the next one holds the compiler's version.
std::string kernel_module_version(const FileSystem& files) {
  for (const char* path : {"/proc/driver/nvidia/version", "/sys/module/nvidia/version"}) {
    const std::string text = files.read_text(path);
    for (const std::string_view word : words(cut(text, "\n").first)) {
      if (has_text(word, ".") && is_dotted_number(word)) return std::string(word);
    }
  }
  return "";
}

std::string_view value_of(std::string_view information, std::string_view key) {
  for (const std::string_view line : words(information, "\n")) {
    if (trim(cut(line, ":").first) == key) return trim(cut(line, ":").second);
  }
  return "";
}

// Kubernetes leaves no mark of Docker's or Podman's. On a machine itself the devices may not have been made
// yet, but udev has made others.
bool is_container(const FileSystem& files) {
  const bool is_marked = exists(files, "/.dockerenv") || exists(files, "/run/.containerenv");
  return exists(files, "/dev/null") && (is_marked || !exists(files, "/dev/kmsg"));
}

Gpu card_at(const FileSystem& files, std::string_view address, std::string_view model) {
  Gpu gpu = gpu_of_model(model.empty() ? "Unknown" : model);
  if (gpu.sm != 0) return gpu;
  const std::string id = files.read_text(fmt::format("/sys/bus/pci/devices/{}/device", address));
  Gpu chip = gpu_of_pci_id(parse_number(trim(id)).value_or(0));
  return chip.sm != 0 ? chip : gpu;
}

// A container sees all of the machine's GPUs in /proc, and those that it may use in /dev.
void read_cards(const FileSystem& files, GpuHost& host) {
  const bool has_devices = exists(files, "/dev/nvidiactl") || is_container(files);
  constexpr std::string_view kCards = "/proc/driver/nvidia/gpus";
  const Strings addresses = files.list(kCards);
  for (const std::string& address : addresses) {
    const std::string information = files.read_text(join_path(join_path(kCards, address), "information"));
    const std::string_view minor = value_of(information, "Device Minor");
    if (value_of(information, "GPU Excluded") == "Yes" ||
        (has_devices && !minor.empty() && !exists(files, fmt::format("/dev/nvidia{}", minor))))
      continue;
    host.gpus.push_back(card_at(files, address, value_of(information, "Model")));
  }
  const std::string version = kernel_module_version(files);
  if (!version.empty() && (addresses.empty() || !host.gpus.empty()))
    host.driver = Driver::of_version(version);
}

bool is_tegra(const FileSystem& files) {
  return trim(files.read_text("/sys/devices/soc0/family")) == "Tegra";
}

// "# R36 (release), REVISION: 3.0, GCID: ..."
void read_jetson(const FileSystem& files, GpuHost& host) {
  host.platform = "jetson";
  const std::string text = files.read_text("/etc/nv_tegra_release");
  const std::string release = fmt::format("{}.{}", cut(cut(text, "# R").second, " ").first,
                                          trim(cut(cut(text, "REVISION:").second, ",").first));
  host.driver = is_dotted_number(release) ? Driver::of_jetson_linux(release) : Driver();
  std::string model = files.read_text("/proc/device-tree/model");
  if (model.empty()) model = files.read_text("/sys/firmware/devicetree/base/model");
  if (model.empty() && is_tegra(files)) model = "Jetson";
  if (!model.empty()) host.gpus = {gpu_of_model(cut(model, std::string_view("\0", 1)).first)};
}

constexpr std::string_view kWindowsDrivers = "/usr/lib/wsl/drivers";

// Docker gives a container the drivers' folder, and puts the small libcuda with the other libraries.
bool is_wsl_with_cuda(const FileSystem& files) {
  const auto has_libcuda = [&](const std::string& folder) {
    return exists(files, join_path(join_path(kWindowsDrivers, folder), "libcuda.so.1.1"));
  };
  return exists(files, "/dev/dxg") && (exists(files, "/usr/lib/wsl/lib/libcuda.so.1") ||
                                       std::ranges::any_of(files.list(kWindowsDrivers), has_libcuda));
}

// Windows has the kernel driver, and no file names the GPU. The libcuda that it lends states its version.
void read_wsl(const FileSystem& files, GpuHost& host) {
  host.platform = "wsl2";
  host.gpus = {Gpu{.name = "a GPU of Windows"}};

  std::string newest;
  for (const std::string& folder : files.list(kWindowsDrivers)) {
    const std::string path = join_path(join_path(kWindowsDrivers, folder), "libcuda.so.1.1");
    if (const auto bytes = files.read(path))
      newest = std::max(newest, read_cuda_facts(bytes->view(), *files.object(path)).version, VersionLess());
  }
  host.driver = newest.empty() ? Driver() : Driver::of_version(newest);
}

}  // namespace

bool GpuHost::hides_gpus(const Environment& environment) const {
  const auto visible = environment.find("CUDA_VISIBLE_DEVICES");
  // The variable of the shell that runs hostfit says nothing about a GPU that is only named.
  return !gpus_given && visible != environment.end() &&
         (visible->second.empty() || visible->second[0] == '-');
}

GpuHost read_gpu_host(const FileSystem& files) {
  GpuHost host;
  if (exists(files, "/etc/nv_tegra_release") || is_tegra(files)) {
    read_jetson(files, host);
  } else if (is_wsl_with_cuda(files)) {
    read_wsl(files, host);
  } else {
    read_cards(files, host);
  }
  host.amd_gpus = read_amd_gpus(files);
  return host;
}

void override_gpus(const Strings& gpus, const std::string& driver, GpuHost& host) {
  if (!gpus.empty()) {
    host.gpus.clear();
    host.amd_gpus.clear();
    for (const std::string& name : gpus) {
      if (auto gpu = find_amd_gpu(name)) {
        host.amd_gpus.push_back(std::move(*gpu));
      } else {
        host.gpus.push_back(find_gpu(name));
      }
    }
    host.gpus_given = !host.gpus.empty();
    host.amd_gpus_given = !host.amd_gpus.empty();
    if (!host.gpus_given) {
      if (!driver.empty()) fail("--driver is NVIDIA's, and {} is a GPU of AMD's", gpus.front());
      host.driver.reset();
      host.driver_given = false;
    }
  }
  if (driver.empty()) return;
  if (!is_dotted_number(driver))
    fail("--driver {}: give a version such as 550.54.14, or a branch such as 550", driver);
  if (const CudaVersion number = CudaVersion::parse(driver).value(); number.major < 100) {
    const std::string shipped = number.major < 9 ? "" : driver_of(number);
    fail("--driver {}: give the driver's own version{}", driver,
         shipped.empty() ? ", such as 550.54.14"
                         : fmt::format("; CUDA {} came with {}", number.text(), shipped));
  }
  host.driver_given = true;
  host.driver = Driver::of_version(driver);
}

}  // namespace hostfit
