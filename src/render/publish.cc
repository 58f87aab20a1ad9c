#include "render/publish.h"

#include <fmt/format.h>

#include "render/commands.h"
#include "render/fix_text.h"
#include "render/joined_findings.h"
#include "target/library_packages.h"

namespace hostfit {
namespace {

class Publisher {
 public:
  explicit Publisher(const Assessment& assessment) : assessment_(assessment) {}

  Result result() const {
    Result result{.subject = assessment_.subject,
                  .inputs = assessment_.inputs,
                  .target = target(),
                  .action = name_of(assessment_.action),
                  .files_loaded = assessment_.files_loaded,
                  .assumptions = assessment_.assumptions,
                  .findings = findings(assessment_.diagnostics),
                  .cpu_coverage = assessment_.cpu_coverage,
                  .packages = assessment_.packages,
                  .install = assessment_.install};
    for (const auto& [depth, edge] : assessment_.tree)
      result.tree.push_back({depth, show(edge.name), show(edge.path), edge.rule.text()});
    if (const auto& tags = assessment_.tags)
      result.tags = {tags->claimed, tags->deserved, tags->next, findings(tags->blockers)};
    result.settle();
    return result;
  }

 private:
  std::string show(const std::string& text) const { return assessment_.show(text); }

  TargetSummary target() const {
    TargetSummary summary = assessment_.target;
    summary.python_path = show(summary.python_path);
    if (const auto& platform = assessment_.platform) {
      summary.libc = fmt::format("{} {}", name_of(platform->libc), platform->libc_version);
      summary.architecture = platform->architecture->name;
    }
    return summary;
  }

  std::vector<Finding> findings(const Diagnostics& diagnostics) const {
    std::vector<Finding> all;
    for (const JoinedFinding& joined : join_missing_libraries(diagnostics)) {
      all.push_back(finding(joined.diagnostic));
      for (const fix::InstallLibrary& library : joined.libraries)
        all.back().libraries.push_back({library.soname, package_for(library)});
    }
    return all;
  }

  Finding finding(const Diagnostic& diagnostic) const {
    Strings lost;
    for (const Loss& loss : diagnostic.lost) lost.push_back(loss.text());
    Finding finding{.rule = diagnostic.rule,
                    .severity = diagnostic.severity,
                    .stage = diagnostic.stage,
                    .message = show(diagnostic.message),
                    .loader_message = show(diagnostic.loader_message),
                    .exception = diagnostic.exception,
                    .cause = show(diagnostic.cause),
                    .lost = show(list_in_words(lost, 3)),
                    .symbols = diagnostic.symbols,
                    .disassembly = diagnostic.disassembly,
                    .packages = diagnostic.owners, .source = diagnostic.source};
    for (const std::string& path : diagnostic.files) finding.files.push_back(show(path));
    for (const ChainStep& step : diagnostic.through) finding.through.push_back(show(step.text()));
    for (const SearchStep& step : diagnostic.searched)
      finding.searched.push_back({show(step.path), step.rule.text(), std::string(name_of(step.outcome))});
    for (const Fix& fix : diagnostic.fixes) finding.fixes.push_back(show(text_of(fix)));
    if (const auto& excuse = diagnostic.excuse)
      finding.waiver = excuse->reason + (excuse->until.empty() ? "" : " (until " + excuse->until + ")");
    return finding;
  }

  const Assessment& assessment_;
};

FixStep worded(const PlannedStep::Packages& wanted, const PathDisplay&) {
  return {.description = "install the system's libraries",
          .packages = wanted.names,
          .command = install_command(wanted.manager, wanted.names)};
}

FixStep worded(const PlannedStep::Pin& pin, const PathDisplay&) {
  const std::string requirement = pin.project + pin.specifier;
  const std::string install = pip_command(requirement, pin.index);
  if (pin.replaced.empty())
    return {.description = fmt::format("pin {} in the requirements, or install it", requirement),
            .packages = {requirement},
            .command = install};
  return {.description = fmt::format("use {} in place of {}", requirement, pin.replaced),
          .packages = {requirement},
          .command = fmt::format("pip uninstall -y {} && {}", shell_word(pin.replaced), install)};
}

FixStep worded(const PlannedStep::Setting& setting, const PathDisplay& paths) {
  return {.description = paths.show(text_of(setting.reason)),
          .command = setting.value.empty()
                         ? "unset " + setting.name
                         : fmt::format("export {}={}", setting.name, shell_word(paths.show(setting.value)))};
}

FixStep worded(const Fix& wanted, const PathDisplay& paths) {
  const auto* runtime = std::get_if<fix::UpgradeCppRuntime>(&wanted);
  if (runtime == nullptr || !runtime->is_from_conda) return {.description = paths.show(text_of(wanted))};
  const Strings packages = {conda_cpp_runtime(*runtime)};
  return {.description = "update conda's C++ runtime",
          .packages = packages,
          .command = install_command(fix::PackageManager::kConda, packages)};
}

}  // namespace

std::vector<Result> publish(Assessments assessments) {
  std::vector<Result> results;
  results.reserve(assessments.size());
  for (Assessment& assessment : assessments) {
    put_gravest_first(assessment.diagnostics);
    results.push_back(Publisher(assessment).result());
  }
  return results;
}

std::vector<FixStep> publish_steps(const std::vector<PlannedStep>& plan) {
  std::vector<FixStep> steps;
  for (const PlannedStep& planned : plan) {
    FixStep step =
        std::visit([&](const auto& change) { return worded(change, planned.paths); }, planned.change);
    step.kind = planned.kind;
    step.verified = planned.is_verified;
    // Advice for several problems is given once.
    const auto says_it = [&](const FixStep& other) {
      return step.packages.empty() ? other.description == step.description : other.packages == step.packages;
    };
    if (step.verified || std::ranges::none_of(steps, says_it)) steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace hostfit
