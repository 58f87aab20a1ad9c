// What one ELF file holds of CUDA. All values are owned, so the bytes can be dropped.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "gpu_facts/cuda/cuda_release.h"

namespace hostfit {

// One entry of a container.
struct DeviceCode {
  enum class Kind : uint8_t { kCubin, kPtx, kLto, kOther };
  Kind kind = Kind::kCubin;
  int sm = 0;
  std::string suffix;  // "a": that compute capability alone; "f": its family
  CudaVersion isa;     // of PTX
  bool zstd = false;

  // "sm_90a" or "compute_90"
  std::string target() const;
  auto operator<=>(const DeviceCode&) const = default;
};

// Containers that have equal entries. A container, about one for each .cu file, is the unit of loading.
struct ContainerGroup {
  enum class Role : uint8_t {
    kRegistered,   // in .nv_fatbin: the runtime loads it by itself
    kEmbedded,     // in a data section: the file's own code chooses it
    kEmpty,        // without a kernel, as the one that the link step adds
    kRelocatable,  // the input of a device link
  };
  Role role = Role::kRegistered;
  std::string section;
  std::vector<DeviceCode> entries;  // sorted
  size_t containers = 0;
  uint64_t bytes = 0;

  bool is_runnable() const { return role == Role::kRegistered || role == Role::kEmbedded; }
  bool operator==(const ContainerGroup&) const = default;
};

struct CudaFacts {
  std::vector<ContainerGroup> groups;
  std::string unread;  // why some of its device code could not be read. Such a file never passes.

  std::optional<CudaVersion> toolkit;  // that compiled the device code
  std::optional<CudaVersion> runtime;  // of the cudart in it, static or its own
  bool has_runtime = false;
  Strings opens;  // NVIDIA's libraries that its strings name, other than those it links

  // Of NVIDIA's own libraries.
  std::string version;
  std::optional<CudaVersion> driver_level;
  std::vector<int> kernel_branches;  // that this libcuda accepts for forward compatibility

  // The stems of the libraries that it does not link, and whose entry function it looks up.
  Strings looks_into;

  bool has_code() const { return std::ranges::any_of(groups, &ContainerGroup::is_runnable); }
  bool operator==(const CudaFacts&) const = default;
};

}  // namespace hostfit
