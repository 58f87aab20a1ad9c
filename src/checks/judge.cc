#include <fmt/format.h>

#include <array>
#include <bit>
#include <ranges>
#include <set>

#include "checks/built_in.h"
#include "checks/checks.h"
#include "checks/profile_limits.h"
#include "checks/unread_files.h"
#include "gpu/findings.h"

namespace hostfit {
namespace {

constexpr std::array kChecks = {
    check_tags,            //
    check_loads,           //
    check_table_limits,    //
    check_profile_limits,  //
    check_cpu,             //
    check_cpu_vendor,      //
    check_numpy_abi,       //
    check_gpu_use,         //
    check_path_conflicts,  //
    check_requirements,    //
    check_openmp,          //
    check_fast_math,       //
};

TargetSummary summarise_target(const Deployment& deployment) {
  const Target& target = deployment.target();
  TargetSummary summary{.name = target.name,
                        .kind = name_of(target.kind),
                        .system = deployment.system().pretty_name,
                        .cpu = target.cpu ? target.cpu->name : "",
                        .page_size = target.page_size};
  if (deployment.has_loader()) {
    summary.libc = deployment.loader().libc_name();
    summary.architecture = deployment.loader().architecture->name;
  }
  if (deployment.python()) {
    summary.python = deployment.python()->interpreter.version.text();
    summary.python_path = deployment.spell(deployment.python()->interpreter.path);
  }
  return summary;
}

// What the answer would hang on, had the target a CPU and a page size.
void state_hardware_assumptions(const Evidence& evidence, Result& result) {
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

// Each library's own dependencies are listed the first time only.
std::vector<LoadNode> load_tree(const Evidence& evidence) {
  std::vector<LoadNode> nodes;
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
      const Deployment& deployment = evidence.deployment;
      nodes.push_back({depth, deployment.spell(edge->name), deployment.spell(edge->path), edge->rule});
      if (!edge->path.empty() && shown.insert(edge->path).second) push_children(edge->path, depth + 1);
    }
  }
  return nodes;
}

void spell_paths(const Deployment& deployment, Finding& finding) {
  const auto spell = [&](std::string& text) { text = deployment.spell(std::move(text)); };
  for (std::string* text : {&finding.message, &finding.loader_message, &finding.cause, &finding.lost})
    spell(*text);
  for (Strings* texts : {&finding.files, &finding.through, &finding.fixes})
    std::ranges::for_each(*texts, spell);
  for (SearchedPlace& place : finding.searched) spell(place.path);
}

}  // namespace

Result judge(const Evidence& evidence, bool with_tree) {
  const Deployment& deployment = evidence.deployment;
  Result result{.subject = deployment.artifact().subject,
                .target = summarise_target(deployment),
                .action = evidence.simulation.action,
                .assumptions = deployment.assumptions()};
  for (const InputPointer& input : deployment.artifact().inputs) result.inputs.push_back(input->given);
  state_hardware_assumptions(evidence, result);
  describe_gpus(evidence, result);
  state_cpu_assumptions(evidence, result);
  result.cpu_coverage = evidence.cpu.coverage;
  if (with_tree) result.tree = load_tree(evidence);

  std::set<const ObjectFacts*> loaded;
  for (const Attempt& attempt : evidence.simulation.attempts) {
    for (const LoadedFile& file : attempt.result.added) loaded.insert(file.facts.get());
  }
  result.files_loaded = loaded.size();

  for (const InputPointer& input : deployment.artifact().inputs)
    report_unread_files(*input, deployment.has_walked_inputs(), result.findings);
  for (const auto check : kChecks) check(evidence, result.findings);
  for (Finding& finding : result.findings) spell_paths(deployment, finding);
  result.settle();
  return result;
}

}  // namespace hostfit
