// The pipeline of `why`: an error line, its rule, and if files are given the finding that predicts it.
#include "api/pipeline.h"
#include "base/encoding.h"
#include "base/path.h"
#include "hostfit/remedy.h"
#include "remedy/error_lines.h"
#include "render/publish.h"
#include "target/library_packages.h"

namespace hostfit {
namespace {

Diagnostic explanation_of(const KnownError& error, const SystemRelease& system) {
  const Rule& rule = *error.rule;
  Diagnostic finding{.rule = std::string(rule.id),
                     .message = std::string(rule.title),
                     .loader_message = error.line,
                     .exception = error.exception,
                     .cause = std::string(rule.cause)};
  if (!error.library.empty()) finding.fixes.emplace_back(installation_of(error.library, system));
  finding.fixes.emplace_back(fix::on_target(std::string(rule.cure)));
  return finding;
}

// Paths differ from machine to machine, so only their last parts are compared.
std::string without_folders(std::string_view line) {
  Strings parts;
  for (const std::string_view word : words(line, " ()")) parts.emplace_back(base_name(word));
  return join(parts, " ");
}

bool predicts(const Finding& finding, const KnownError& error) {
  if (finding.loader_message.empty())
    return finding.severity == Severity::kError && finding.rule == error.rule->id;
  return has_text(without_folders(error.line), without_folders(finding.loader_message));
}

}  // namespace

CheckReport why(const std::string& log, const CheckRequest& request) {
  const SessionCall call(request.session);
  CheckReport report{.command = "why"};
  const std::string text = without_byte_order_mark(log);
  const auto error = find_known_error(text);
  Assessment answer{.subject = "the log", .inputs = {"-"}, .action = Action::kWhy};
  for (Result& result : request.paths.empty() ? std::vector<Result>()
                                              : publish(check_paths(request, call.session(), report))) {
    // A package's own error is known only from its source.
    const auto is_in_log = [&](const Finding& finding) {
      return error ? predicts(finding, *error)
                   : !finding.loader_message.empty() && has_text(text, finding.loader_message);
    };
    const auto found = std::ranges::find_if(result.findings, is_in_log);
    if (found == result.findings.end()) continue;
    result.findings = {Finding(*found)};
    result.findings.front().severity = Severity::kError;
    result.packages.clear();
    result.settle();
    report.results.push_back(std::move(result));
  }
  if (!report.results.empty()) return report;
  if (!request.paths.empty())
    answer.assumptions = {
        "it happened elsewhere, since the files given are not predicted to fail in this way"};
  if (error && error->is_vague && request.paths.empty())
    answer.assumptions = {"the likeliest cause of such a line; give the environment too, to be sure"};
  if (error) {
    const auto target = find_targets(request.targets.empty() ? Strings{"host"} : request.targets,
                                     request.overrides, call.session())
                            .front()
                            .open(nullptr);
    answer.diagnostics = {
        explanation_of(*error, target ? read_system_release(FileSystem(target->files)) : SystemRelease())};
  } else {
    answer.diagnostics = {
        {.rule = "import-undecided",
         .severity = Severity::kUnknown,
         .message = "no line of it is one of a loader, of CUDA or of a failed import",
         .fixes = {fix::in_request("give the environment too, or run hostfit check on it with --import")}}};
  }
  report.results = publish({answer});
  return report;
}

}  // namespace hostfit
