#include "gpu_facts/gpu.h"

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "gpu_facts/model_names.h"
#include "gpu_facts/rocm/amd_gpu.h"

namespace hostfit {
namespace {

std::optional<int> capability_in(std::string_view name) {
  if (name.starts_with("sm_") || name.starts_with("sm")) {
    const std::string_view digits = trim(name.substr(2), "_af");
    const auto number = has_text(digits, ".") ? std::nullopt : CudaVersion::parse(digits);
    return number ? std::optional(number->major) : std::nullopt;
  }
  const auto version = split(name, ".").size() == 2 ? CudaVersion::parse(name) : std::nullopt;
  if (!version || version->minor > 9) return std::nullopt;
  return version->major * 10 + version->minor;
}

}  // namespace

std::string Gpu::text() const {
  return sm == 0 || name.starts_with("sm_") ? name : fmt::format("{} (sm_{})", name, sm);
}

const std::vector<Gpu>& known_gpus() {
  static const std::vector<Gpu> all = [] {
    std::vector<Gpu> gpus;
    for (const Table::Row& row : Table(data_file("gpus.tsv"))) {
      for (const std::string_view name : words(row["names"], ",")) {
        gpus.push_back({std::string(trim(name)), static_cast<int>(parse_number(row["sm"]).value()),
                        std::string(row["family"]), std::string(row["market"]),
                        CudaVersion::parse(row["first_cuda"]), std::string(row["last_driver"])});
      }
    }
    return gpus;
  }();
  return all;
}

Gpu gpu_of_model(std::string_view model) {
  Gpu best;
  for (const Gpu& gpu : known_gpus()) {
    if (gpu.name.size() > best.name.size() && model_has_name(model, gpu.name)) best = gpu;
  }
  best.name = model;
  return best;
}

Gpu find_gpu(std::string_view name) {
  if (const auto sm = capability_in(lower_case(name))) {
    if (*sm < 20 || *sm > 999) fail("--gpu {}: no GPU has that compute capability", name);
    const auto like = std::ranges::find(known_gpus(), *sm, &Gpu::sm);
    Gpu gpu = like == known_gpus().end() ? Gpu{.sm = *sm} : *like;
    gpu.name = fmt::format("sm_{}", *sm);
    if (gpu.market != "jetson") gpu.market.clear();
    return gpu;
  }
  Strings names;
  for (const Gpu& gpu : known_gpus()) {
    if (squashed_model(gpu.name) == squashed_model(name)) return gpu;
    names.push_back(squashed_model(gpu.name));
  }
  if (Gpu gpu = gpu_of_model(name); gpu.sm != 0) return gpu;
  for (const AmdGpu& gpu : known_amd_gpus()) names.push_back(squashed_model(gpu.name));
  const auto meant = closest_spelling(squashed_model(name), names);
  fail("no GPU is called '{}'; {}", name,
       meant ? "did you mean " + *meant + "?"
             : "`hostfit targets` lists them, and sm_XX or gfxNNN names any other");
}

Gpu gpu_of_pci_id(uint64_t device) {
  for (const Table::Row& row : Table(data_file("gpu-pci-ids.tsv"))) {
    if (device >= parse_number(row["first"]) && device <= parse_number(row["last"]))
      return find_gpu(fmt::format("sm_{}", row["sm"]));
  }
  return {};
}

void check_gpu_name(std::string_view name) {
  if (!find_amd_gpu(name)) find_gpu(name);
}

bool is_integrated(int sm) {
  const auto gpu = std::ranges::find(known_gpus(), sm, &Gpu::sm);
  return gpu != known_gpus().end() && gpu->market == "jetson";
}

}  // namespace hostfit
