#include "gpu_facts/cuda/container_toolkit.h"

#include <fmt/format.h>

#include "base/path.h"
#include "gpu_facts/cuda/cuda_files.h"

namespace hostfit {
namespace {

// The driver gives each card one brand, and hostfit knows only its market. Images list all of a market's.
std::optional<bool> has_brand(const Gpu& gpu, std::string_view brand) {
  if (gpu.market == "datacenter") return brand == "tesla" || brand == "nvidia";
  if (gpu.market == "geforce") return brand.starts_with("geforce") || brand.starts_with("titan");
  if (gpu.market == "workstation") return brand.starts_with("quadro") || brand.starts_with("nvidia");
  return std::nullopt;
}

std::optional<bool> condition_holds(std::string_view condition, const GpuHost& host, const Gpu& gpu) {
  const size_t start = std::min(condition.find_first_of("<>=!"), condition.size());
  const size_t end = std::min(condition.find_first_not_of("<>=!", start), condition.size());
  const std::string key = lower_case(condition.substr(0, start));
  const std::string_view sign = condition.substr(start, end - start);
  const std::string wanted = lower_case(condition.substr(end));
  if (key == "brand") {
    const auto is_it = has_brand(gpu, wanted);
    return is_it ? std::optional(*is_it == (sign == "=")) : std::nullopt;
  }
  std::string has;
  if (key == "cuda" && host.driver && host.driver->level) has = host.driver->level->text();
  if (key == "driver" && host.driver) has = host.driver->version;
  if (key == "arch" && gpu.sm != 0) has = fmt::format("{}.{}", gpu.sm / 10, gpu.sm % 10);
  if (!is_dotted_number(has) || !is_dotted_number(wanted)) return std::nullopt;
  const int order = compare_common_parts(has, wanted);
  if (sign == "!=") return order != 0;
  return has_text(sign, order < 0 ? "<" : order > 0 ? ">" : "=");
}

RequirementCheck check_on(std::string_view value, const GpuHost& host, const Gpu& gpu) {
  RequirementCheck check{.holds = words(value).empty()};
  for (const std::string_view alternative : words(value)) {
    std::optional<bool> all = true;
    for (const std::string_view condition : words(alternative, ",")) {
      const auto holds = condition_holds(condition, host, gpu);
      if (holds == false && check.first_unmet.empty()) check.first_unmet = condition;
      if (holds != true) all = holds;
      if (holds == false) break;
    }
    if (all == true) return {true};
    if (!all) check.holds.reset();
  }
  return check;
}

}  // namespace

bool enables_compat(const GpuHost& host, const FileSystem& files, Session& session) {
  if (!host.is_container_image || !host.driver || host.driver->branch() == 0) return false;
  const std::string path = join_path(kCompatFolder, kDriverLibrary);
  const FactsPointer object = files.object(path);
  if (!object) return false;
  const CudaFile libcuda = CudaScanner(session).scan(files, host, LoadedFile{path, object});
  const std::vector<int>& branches = libcuda.facts->kernel_branches;
  return is_dotted_number(libcuda.version) &&
         Driver::of_version(libcuda.version).branch() > host.driver->branch() &&
         (branches.empty() || contains(branches, host.driver->branch()));
}

RequirementCheck check_requirement(std::string_view value, const GpuHost& host) {
  RequirementCheck worst{true};
  for (const Gpu& gpu : host.gpus.empty() ? std::vector<Gpu>(1) : host.gpus) {
    RequirementCheck check = check_on(value, host, gpu);
    if (check.holds == false) return check;
    if (!check.holds) worst = std::move(check);
  }
  return worst;
}

}  // namespace hostfit
