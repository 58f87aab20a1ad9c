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

// By the line that the real loader prints. A package's own error is known only from its source.
bool predicts(const Diagnostic& finding, const std::string& line, const std::optional<KnownError>& error,
              std::string_view log) {
  if (!error) return !line.empty() && has_text(log, line);
  if (line.empty()) return finding.severity == Severity::kError && finding.rule == error->rule->id;
  return has_text(without_folders(error->line), without_folders(line));
}

// Those that predict the log, each with that finding alone.
Assessments predictions_in(Assessments results, const std::optional<KnownError>& error,
                           std::string_view log) {
  Assessments kept;
  for (Assessment& result : results) {
    put_gravest_first(result.diagnostics);
    const auto found = std::ranges::find_if(result.diagnostics, [&](const Diagnostic& each) {
      return predicts(each, result.show(each.loader_message), error, log);
    });
    if (found == result.diagnostics.end()) continue;
    result.diagnostics = {Diagnostic(*found)};
    result.diagnostics.front().severity = Severity::kError;
    result.packages.clear();
    kept.push_back(std::move(result));
  }
  return kept;
}

}  // namespace

CheckReport why(const std::string& log, const CheckRequest& request) {
  const SessionCall call(request.session);
  CheckReport report{.command = "why"};
  const std::string text = without_byte_order_mark(log);
  const auto error = find_known_error(text);
  if (!request.paths.empty())
    report.results = publish(predictions_in(check_paths(request, call.session(), report), error, text));
  if (!report.results.empty()) return report;
  Assessment answer{.subject = "the log", .inputs = {"-"}, .action = Action::kWhy};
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
