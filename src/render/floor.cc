// A floor for a person, as JSON, as a Kubernetes node affinity and as conda's virtual packages.
#include "hostfit/floor.h"

#include <fmt/format.h>

#include "gpu_facts/cuda/cuda_release.h"
#include "render/format_table.h"
#include "render/json.h"
#include "render/page.h"
#include "render/wording.h"

namespace hostfit {
namespace {

Strings gpu_names(const Floor& floor) {
  Strings names;
  for (const FloorGpu& gpu : floor.gpus) names.push_back(fmt::format("sm_{}", gpu.sm));
  return names;
}

std::string floor_as_text(const FloorReport& report, const RenderOptions& options) {
  if (!report.floor) return "";
  const Floor& floor = *report.floor;
  Page page(options);
  page.paragraph(
      "", Page::Style::kBold,
      fmt::format("{} {} on {}{}", floor.unknowns.empty() ? "The least machine for" : "A lower bound for",
                  floor.subject, floor.architecture,
                  floor.python.empty() ? "" : ", with Python " + floor.python));
  page.blank();
  page.set_margin(2, 11);
  const auto write = [&](std::string_view label, const FloorPart& part) {
    std::string text = part.value;
    if (!part.because.empty()) text += ", for " + without_sites(part.because, options.verbose);
    if (!part.unknown_from.empty()) text += fmt::format("; unknown whether {} does too", part.unknown_from);
    if (!part.value.empty()) page.field(label, text);
  };
  write("glibc", floor.glibc);
  write("musl", floor.musl);
  write("GLIBCXX", floor.glibcxx);
  write("CPU", floor.cpu);
  write("kernel", floor.kernel);
  if (const auto bytes = parse_number(floor.page_size.value))
    write("pages", {fmt::format("at most {} KiB", *bytes / 1024), floor.page_size.because});
  write("driver", floor.driver);
  Strings gpus = gpu_names(floor);
  for (size_t index = 0; index < gpus.size(); ++index) {
    if (floor.gpus[index].driver != floor.driver.value)
      gpus[index] += fmt::format(" (from {})", floor.gpus[index].driver);
  }
  write("GPUs", {join(gpus, ", "), floor.gpus_because});
  std::string_view label = "libraries";
  for (const FloorPart& library : floor.libraries) write(std::exchange(label, ""), library);
  for (const auto& [findings, heading] :
       {std::pair(&floor.failures, "It fails even there:"), {&floor.unknowns, "It may need more, since:"}}) {
    if (findings->empty()) continue;
    page.blank();
    page.line(heading);
    for (const Finding& finding : *findings)
      page.paragraph(fmt::format("  [{}] ", finding.rule), Page::Style::kYellow, finding.message, 4);
  }
  return page.finish();
}

std::string floor_as_json(const FloorReport& report, const RenderOptions&) {
  if (!report.floor) return json_document("floor", report.errors, {{"floor", nullptr}});
  const Floor& floor = *report.floor;
  const auto part = [](const FloorPart& each) {
    return Json{{"value", or_null(each.value)},
                {"because", or_null(each.because)},
                {"unknown_from", or_null(each.unknown_from)}};
  };
  Json libraries = {{"value", Json::array()}, {"because", Json::array()}};
  for (const FloorPart& library : floor.libraries) {
    libraries["value"].push_back(library.value);
    libraries["because"].push_back(library.because);
  }
  Json gpus = {
      {"value", gpu_names(floor)}, {"because", or_null(floor.gpus_because)}, {"drivers", Json::array()}};
  for (const FloorGpu& gpu : floor.gpus) gpus["drivers"].push_back(gpu.driver);
  return json_document("floor", report.errors,
                       {{"subject", floor.subject},
                        {"architecture", or_null(floor.architecture)},
                        {"python", or_null(floor.python)},
                        {"floor",
                         {{"glibc", part(floor.glibc)},
                          {"musl", part(floor.musl)},
                          {"glibcxx", part(floor.glibcxx)},
                          {"cpu", part(floor.cpu)},
                          {"kernel", part(floor.kernel)},
                          {"page_size", part(floor.page_size)},
                          {"driver", part(floor.driver)},
                          {"gpus", gpus},
                          {"libraries", libraries}}},
                        {"is_lower_bound", !floor.unknowns.empty()},
                        {"unknowns", floor.unknowns},
                        {"failures", floor.failures}});
}

std::string warning_of(const Floor& floor) {
  std::string text = floor.unknowns.empty() ? "" : "# A lower bound: something is unknown.\n";
  if (!floor.failures.empty()) text = "# The check fails even on such a machine.\n";
  if (!floor.page_size.value.empty())
    text += fmt::format("# This cannot say that pages must be of {} bytes at most.\n", floor.page_size.value);
  return text;
}

// With the labels of Node Feature Discovery and NVIDIA's GPU Feature Discovery. Terms are alternatives, and
// Gt takes one whole number, so each kind of GPU has a term.
std::string floor_as_affinity(const FloorReport& report, const RenderOptions&) {
  if (!report.floor) return "";
  const Floor& floor = *report.floor;
  const auto match = [](std::string_view key, std::string_view operation, const auto& value) {
    return fmt::format("            - {{key: {}, operator: {}, values: [\"{}\"]}}\n", key, operation, value);
  };
  const std::map<std::string, std::string> names = {
      {"x86_64", "amd64"}, {"aarch64", "arm64"}, {"armv7l", "arm"}, {"i686", "386"}};
  std::string common =
      "        - matchExpressions:\n" +
      match("kubernetes.io/arch", "In",
            names.contains(floor.architecture) ? names.at(floor.architecture) : floor.architecture);
  std::string text = warning_of(floor);
  if (floor.cpu.value.starts_with("x86-64-v")) {
    common +=
        match("feature.node.kubernetes.io/cpu-cpuid.X86_64_V" + floor.cpu.value.substr(8), "In", "true");
  } else if (!floor.cpu.because.empty()) {
    text += fmt::format("# No label says that the CPU has all that {} has.\n", floor.cpu.value);
  }
  text +=
      "affinity:\n  nodeAffinity:\n    requiredDuringSchedulingIgnoredDuringExecution:\n      "
      "nodeSelectorTerms:\n";
  for (const FloorGpu& gpu : floor.gpus) {
    text += common + match("nvidia.com/gpu.compute.major", "In", gpu.sm / 10) +
            match("nvidia.com/gpu.compute.minor", "In", gpu.sm % 10) +
            match("nvidia.com/cuda.driver-version.major", "Gt", Driver::of_version(gpu.driver).branch() - 1);
  }
  return floor.gpus.empty() ? text + common : text;
}

std::string floor_as_virtual_packages(const FloorReport& report, const RenderOptions&) {
  if (!report.floor) return "";
  const Floor& floor = *report.floor;
  std::string text = warning_of(floor);
  if (!floor.glibc.value.empty()) text += fmt::format("__glibc >={}\n", floor.glibc.value);
  if (!floor.kernel.value.empty()) text += fmt::format("__linux >={}\n", floor.kernel.value);
  if (const auto level =
          floor.driver.value.empty() ? std::nullopt : Driver::of_version(floor.driver.value).level)
    text += fmt::format("__cuda >={}\n__cuda_arch >={}.{}\n", level->text(), floor.gpus[0].sm / 10,
                        floor.gpus[0].sm % 10);
  // Its names have no order.
  if (!floor.cpu.because.empty())
    text += fmt::format("# __archspec: {} or later\n", replace_all(floor.cpu.value, "-", "_"));
  for (const FloorPart& library : floor.libraries)
    text += fmt::format("# the system's {}\n", printable(library.value));
  return text.empty() ? "# no virtual package is needed\n" : text;
}

}  // namespace

std::string render(const FloorReport& report, const RenderOptions& options) {
  return render_with(std::to_array<Format<FloorReport>>({{"text", floor_as_text},
                                                         {"json", floor_as_json},
                                                         {"kubernetes", floor_as_affinity},
                                                         {"conda", floor_as_virtual_packages}}),
                     report, options);
}

}  // namespace hostfit
