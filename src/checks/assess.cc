#include <fmt/format.h>

#include <array>
#include <bit>
#include <ranges>
#include <set>

#include "checks/checks.h"
#include "checks/start.h"
#include "checks/unread_files.h"
#include "cpu/findings.h"
#include "gpu/findings.h"

namespace hostfit {
namespace {

Diagnostics check_unread_files(const Evidence& evidence) {
  Diagnostics findings;
  for (const InputPointer& input : evidence.deployment.artifact().inputs) {
    if (auto unread = unread_files_of(*input, evidence.deployment.has_walked_inputs()))
      findings.push_back(std::move(*unread));
  }
  return findings;
}

Diagnostics check_installation(const Evidence& evidence) {
  return evidence.deployment.artifact().installation.diagnostics;
}

CpuCase cpu_case(const Evidence& evidence) {
  return {evidence.deployment.target(), evidence.simulation, evidence.cpu};
}
GpuCase gpu_case(const Evidence& evidence) {
  return {evidence.deployment, evidence.simulation, evidence.gpu};
}

// Diagnostics of one severity are reported in this order.
constexpr auto kChecks = std::to_array<Diagnostics (*)(const Evidence&)>({
    check_installation,
    check_interpreter,
    check_kept_modes,
    check_unread_files,
    check_tags,
    check_layer_folders,
    check_loads,
    check_declared_glibc,
    [](const Evidence& evidence) { return check_cpu(cpu_case(evidence)); },
    [](const Evidence& evidence) { return check_cpu_vendor(cpu_case(evidence)); },
    [](const Evidence& evidence) { return check_page_size(evidence.simulation); },
    check_numpy_abi,
    check_free_threading,
    [](const Evidence& evidence) { return check_gpu_use(gpu_case(evidence)); },
    check_path_conflicts,
    check_requirements,
    check_openmp,
    check_fast_math,
    check_fips,
});

TargetSummary summarise_target(const Deployment& deployment) {
  const Target& target = deployment.target();
  TargetSummary summary{.name = target.name,
                        .kind = name_of(target.kind),
                        .system = deployment.system().pretty_name,
                        .cpu = target.cpu ? target.cpu->name : "",
                        .page_size = target.page_size};
  for (const Gpu& gpu : target.gpu.gpus) add_once(summary.gpus, gpu.text());
  for (const AmdGpu& gpu : target.gpu.amd_gpus) add_once(summary.gpus, gpu.text());
  if (target.gpu.driver) summary.driver = target.gpu.driver->version;
  if (deployment.python()) {
    summary.python = deployment.python()->interpreter.version.text();
    summary.python_path = deployment.python()->interpreter.path;
  }
  return summary;
}

// What the answer would hang on, had the target a CPU and a page size.
void state_hardware_assumptions(const Evidence& evidence, Assessment& result) {
  int level = 1;
  bool needs_small_pages = false;
  for (const Attempt& attempt : evidence.simulation.attempts) {
    for (const LoadedFile& file : attempt.result.added) {
      level = std::max(level, static_cast<int>(std::bit_width(file.facts->isa_needed)));
      const uint64_t page = file.facts->architecture ? file.facts->architecture->largest_page() : 0;
      for (const Segment& load : file.facts->loads) needs_small_pages |= page > 4096 && load.alignment < page;
    }
  }
  const Target& target = evidence.deployment.target();
  if (!target.cpu && level > 1) {
    result.assumptions.push_back(
        fmt::format("the CPU is {} or better, as an ISA note requires (--cpu)", x86_level_name(level)));
  }
  if (!target.page_size && needs_small_pages) {
    result.assumptions.emplace_back(
        "pages are 4 KiB; some files are not aligned for larger ones (--page-size)");
  }
}

// Of a prefix on disk, only the packages that are named like their projects are known.
std::map<std::string, std::string> conda_names_in(const Deployment& deployment) {
  std::map<std::string, std::string> names;
  if (deployment.conda_prefix().empty()) return names;
  for (const std::string& record : deployment.files().list(deployment.conda_prefix() + "/conda-meta")) {
    // NAME-VERSION-BUILD.json
    const std::string name = record.substr(0, record.substr(0, record.rfind('-')).rfind('-'));
    if (record.ends_with(".json")) names[normal_project_name(name)] = name;
  }
  for (const InputPointer& input : deployment.artifact().inputs) {
    for (const Distribution& distribution : input->distributions) {
      if (input->needs_conda_prefix) names[distribution.key()] = input->declared.name;
    }
  }
  for (const Distribution* wheel : deployment.artifact().wheels()) names.erase(wheel->key());
  return names;
}

// Each library's own dependencies are listed the first time only.
std::vector<Assessment::TreeNode> load_tree(const Evidence& evidence) {
  std::vector<Assessment::TreeNode> nodes;
  std::set<std::string> shown;
  for (const Attempt& attempt : evidence.simulation.attempts) {
    std::vector<std::pair<const Resolution*, int>> stack;
    const auto push_children = [&](const std::string& requester, int depth) {
      for (const Resolution& edge : std::views::reverse(attempt.result.resolutions)) {
        if (edge.requester == requester) stack.emplace_back(&edge, depth);
      }
    };
    push_children("", 0);
    while (!stack.empty()) {
      const auto [edge, depth] = stack.back();
      stack.pop_back();
      nodes.push_back({depth, *edge});
      if (!edge->path.empty() && shown.insert(edge->path).second) push_children(edge->path, depth + 1);
    }
  }
  return nodes;
}

}  // namespace

Assessment summarise(const Deployment& deployment) {
  Assessment result{.subject = deployment.artifact().subject,
                    .target = summarise_target(deployment),
                    .assumptions = deployment.assumptions(),
                    .paths = deployment.path_display()};
  if (deployment.has_loader()) {
    const LoaderConfig& loader = deployment.loader();
    result.platform = {loader.architecture, loader.libc, loader.version};
  }
  const Installation& installation = deployment.artifact().installation;
  for (const InputPointer& input : deployment.artifact().inputs) {
    if (installation.given.empty()) add_once(result.inputs, input->given);
  }
  append_to(result.inputs, installation.given);
  if (!installation.summary.files.empty()) result.install = installation.summary;
  result.indexes = installation.indexes;
  return result;
}

Assessment assess(const Evidence& evidence, bool with_tree) {
  const Deployment& deployment = evidence.deployment;
  Assessment result = summarise(deployment);
  result.action = evidence.simulation.action;
  result.written = evidence.simulation.written;
  append_to(result.assumptions, evidence.simulation.assumptions);
  state_hardware_assumptions(evidence, result);
  std::ranges::move(gpu_assumptions(gpu_case(evidence)), std::back_inserter(result.assumptions));
  std::ranges::move(cpu_assumptions(cpu_case(evidence)), std::back_inserter(result.assumptions));
  result.cpu_coverage = evidence.cpu.coverage;
  if (with_tree) {
    result.tree = load_tree(evidence);
    result.needs = find_host_needs(evidence);
  }

  std::set<const ObjectFacts*> loaded;
  for (const Attempt& attempt : evidence.simulation.attempts) {
    for (const LoadedFile& file : attempt.result.added) loaded.insert(file.facts.get());
  }
  result.files_loaded = loaded.size();

  for (const auto check : kChecks) std::ranges::move(check(evidence), std::back_inserter(result.diagnostics));
  judge_packages(deployment, result);
  result.library_path = value_in(deployment.target().environment, "LD_LIBRARY_PATH");
  result.preloads = value_in(deployment.target().environment, "LD_PRELOAD");
  result.conda_names = conda_names_in(deployment);
  return result;
}

}  // namespace hostfit
