// NVIDIA GPUs, from data/gpus.tsv.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpu_facts/cuda/cuda_release.h"

namespace hostfit {

struct Gpu {
  std::string name;
  int sm = 0;  // ten times the compute capability; 0 for a model that the table lacks
  std::string family;
  std::string market;  // "datacenter", "geforce", "workstation" or "jetson"; empty for a bare sm_XX
  std::optional<CudaVersion> first_cuda;
  std::string last_driver;

  // "H100 (sm_90)"
  std::string text() const;
  bool operator==(const Gpu&) const = default;
};

// In order of compute capability.
const std::vector<Gpu>& known_gpus();
// By the name that a driver gives it, such as "Tesla V100-SXM2-16GB". The name is kept.
Gpu gpu_of_model(std::string_view model);
// As given to --gpu: a model, "sm_90" or "9.0". Throws Error, with a suggestion.
Gpu find_gpu(std::string_view name);
// The bare compute capability of a chip; sm 0 for one that the table lacks.
Gpu gpu_of_pci_id(uint64_t device);
// Of either vendor. Throws Error.
void check_gpu_name(std::string_view name);
// Jetson's GPUs, whose cubins are not exchanged with those of the others of their major.
bool is_integrated(int sm);

}  // namespace hostfit
