#include "gpu_facts/rocm/amd_gpu.h"

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "gpu_facts/model_names.h"

namespace hostfit {
namespace {

const Table& amd_table() {
  static const Table table(data_file("amd-gpus.tsv"));
  return table;
}

}  // namespace

std::optional<GfxTarget> GfxTarget::parse(std::string_view text) {
  constexpr size_t kLongest = 64;
  if (text.size() > kLongest) return std::nullopt;
  const auto parts = split(text, ":");
  GfxTarget target{std::string(parts.front())};
  const std::string_view name = parts.front();
  const std::string_view number =
      name.starts_with("gfx") ? name.substr(3, name.size() - (target.is_generic() ? 11 : 3)) : "";
  const bool is_gfx = number.size() >= (target.is_generic() ? 1U : 3U) && is_digit(number[0]) &&
                      number.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
  if (!is_gfx && !target.is_spirv()) return std::nullopt;
  for (size_t index = 1; index < parts.size(); ++index) {
    const std::string_view part = parts[index];
    if (!part.ends_with('+') && !part.ends_with('-')) return std::nullopt;
    const std::string_view feature = part.substr(0, part.size() - 1);
    if (feature != "xnack" && feature != "sramecc") return std::nullopt;
    (feature == "xnack" ? target.xnack : target.sramecc) = part.ends_with('+');
  }
  return target;
}

std::string GfxTarget::text() const {
  std::string text = processor;
  if (sramecc) text += *sramecc ? ":sramecc+" : ":sramecc-";
  if (xnack) text += *xnack ? ":xnack+" : ":xnack-";
  return text;
}

std::string AmdGpu::text() const {
  return name.starts_with("gfx") ? name : fmt::format("{} ({})", name, target.processor);
}

bool AmdGpu::is_for_data_centres() const {
  const Table::Row* row = amd_table().find("gfx", target.processor);
  return row != nullptr && (*row)["market"] == "datacenter";
}

const std::vector<AmdGpu>& known_amd_gpus() {
  static const std::vector<AmdGpu> all = [] {
    std::vector<AmdGpu> gpus;
    for (const Table::Row& row : amd_table()) {
      for (const std::string_view name : words(row[row["names"].empty() ? "gfx" : "names"], ","))
        gpus.push_back({std::string(trim(name)), {std::string(row["gfx"])}});
    }
    return gpus;
  }();
  return all;
}

std::optional<AmdGpu> find_amd_gpu(std::string_view name) {
  if (const std::string lowered = lower_case(trim(name)); lowered.starts_with("gfx")) {
    const auto target = GfxTarget::parse(lowered);
    if (!target || target->is_generic())
      fail("--gpu {}: give a GPU's own target, such as gfx942 or gfx90a:xnack+", name);
    return AmdGpu{target->text(), *target};
  }
  std::optional<AmdGpu> best;
  const std::string squashed = squashed_model(name);
  for (const AmdGpu& gpu : known_amd_gpus()) {
    // People also write the suffix without a space, as in 7900XTX.
    const std::string own = squashed_model(gpu.name);
    const bool is_meant = model_has_name(name, gpu.name) || squashed == own + "xt" || squashed == own + "xtx";
    if (is_meant && (!best || gpu.name.size() > best->name.size())) best = gpu;
  }
  return best;
}

std::string processor_name(uint64_t major, uint64_t minor, uint64_t stepping) {
  return fmt::format("gfx{}{:x}{:x}", major, minor, stepping);
}

std::optional<std::string> generic_target_of(std::string_view processor) {
  const Table::Row* row = amd_table().find("gfx", processor);
  return row != nullptr ? std::optional(std::string((*row)["generic"])) : std::nullopt;
}

bool has_feature(std::string_view processor, std::string_view feature) {
  const Table::Row* row = amd_table().find("gfx", processor);
  return row == nullptr || contains(words((*row)["features"]), feature);
}

}  // namespace hostfit
