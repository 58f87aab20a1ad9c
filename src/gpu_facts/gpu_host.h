#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gpu_facts/cuda/cuda_facts.h"
#include "gpu_facts/gpu.h"
#include "gpu_facts/rocm/hip_facts.h"
#include "model/loader_config.h"
#include "tree/file_system.h"

namespace hostfit {

// A target's GPUs, and NVIDIA's kernel driver. The driver's libraries are files like any other.
struct GpuHost {
  std::string platform;  // "wsl2", "jetson" or empty
  std::vector<Gpu> gpus;
  std::optional<Driver> driver;
  bool gpus_given = false;
  bool driver_given = false;
  bool is_container_image = false;  // so that the NVIDIA Container Toolkit starts it

  // By real path, for a target whose libraries are known only by their facts.
  std::map<std::string, CudaFacts> saved_libraries;

  std::vector<AmdGpu> amd_gpus;
  bool amd_gpus_given = false;
  std::map<std::string, HipFacts> saved_hip_libraries;

  // Of NVIDIA's. An image for Jetson names its driver too, and is no machine.
  bool has_gpu() const { return !gpus.empty() || driver_given || (driver && platform != "jetson"); }
  bool hides_gpus(const Environment& environment) const;
  bool operator==(const GpuHost&) const = default;
};

// From /proc, /sys and /dev, which a root folder usually lacks.
GpuHost read_gpu_host(const FileSystem& files);
// --gpu and --driver. Throws Error.
void override_gpus(const Strings& gpus, const std::string& driver, GpuHost& host);

}  // namespace hostfit
