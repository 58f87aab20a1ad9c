#include "render/publish.h"

#include <fmt/format.h>

#include "render/fix_text.h"
#include "render/joined_findings.h"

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
                    .packages = diagnostic.owners,
                    .source = diagnostic.source};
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

}  // namespace hostfit
