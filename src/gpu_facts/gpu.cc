#include "gpu_facts/gpu.h"

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"

namespace hostfit {
namespace {

constexpr std::string_view kBetweenWords = " \t-_()/";

std::string squashed(std::string_view name) { return join(words(lower_case(name), kBetweenWords), ""); }

// Whole words only: an A10 is no A100, and an L4 no L40.
bool has_words(const std::vector<std::string_view>& model, std::string_view name) {
  for (size_t first = 0; first < model.size(); ++first) {
    std::string run;
    for (size_t last = first; last < model.size() && run.size() < name.size(); ++last) run += model[last];
    if (run == name) return true;
  }
  return false;
}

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
  const std::string lowered = lower_case(model.substr(0, 200));
  const auto model_words = words(lowered, kBetweenWords);
  Gpu best;
  for (const Gpu& gpu : known_gpus()) {
    if (gpu.name.size() > best.name.size() && has_words(model_words, squashed(gpu.name))) best = gpu;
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
    if (squashed(gpu.name) == squashed(name)) return gpu;
    names.push_back(squashed(gpu.name));
  }
  if (Gpu gpu = gpu_of_model(name); gpu.sm != 0) return gpu;
  const auto meant = closest_spelling(squashed(name), names);
  fail("no GPU is called '{}'; {}", name,
       meant ? "did you mean " + *meant + "?" : "`hostfit targets` lists them, and sm_XX names any other");
}

bool is_integrated(int sm) {
  const auto gpu = std::ranges::find(known_gpus(), sm, &Gpu::sm);
  return gpu != known_gpus().end() && gpu->market == "jetson";
}

}  // namespace hostfit
