// The pipeline of `why`: an error line, its rule, and if files are given the finding that predicts it.
#include <sstream>

#include "api/pipeline.h"
#include "base/error.h"
#include "base/path.h"
#include "hostfit/remedy.h"
#include "install/project_files.h"
#include "remedy/error_causes.h"
#include "remedy/log_digest.h"
#include "render/publish.h"

namespace hostfit {
namespace {

// Paths differ from machine to machine, so only their last parts are compared. Pasting changes quotes.
std::string without_folders(std::string_view line) {
  Strings parts;
  for (const std::string_view word : words(line, " ()`'\"")) parts.emplace_back(base_name(word));
  return join(parts, " ");
}

// By the line that the real loader prints. A package's own error is known only from its source.
bool predicts(const Diagnostic& finding, const std::string& line, const LogDigest& log) {
  if (log.errors.empty()) {
    return line.empty() ? log.has_crash && finding.stage == Stage::kCrashAtImport &&
                              finding.rule != "illegal-instruction"
                        : has_text(log.endings, line);
  }
  return std::ranges::any_of(log.errors, [&](const KnownError& error) {
    if (line.empty()) return finding.severity == Severity::kError && finding.rule == error.rule->id;
    return has_text(without_folders(error.line), without_folders(line));
  });
}

// Those that predict the log, each with that finding alone.
Assessments predictions_in(Assessments results, const LogDigest& log) {
  Assessments kept;
  for (Assessment& result : results) {
    put_gravest_first(result.diagnostics);
    const auto found = std::ranges::find_if(result.diagnostics, [&](const Diagnostic& each) {
      return predicts(each, result.show(each.loader_message), log);
    });
    if (found == result.diagnostics.end()) continue;
    result.diagnostics = {Diagnostic(*found)};
    result.diagnostics.front().severity = Severity::kError;
    result.packages.clear();
    kept.push_back(std::move(result));
  }
  return kept;
}

// The traceback tells what was run, where the request does not.
std::vector<CheckRequest> requests_from(const LogDigest& log, const CheckRequest& request) {
  constexpr size_t kMostRequests = 4;
  std::vector<CheckRequest> requests;
  if (!request.imports.empty() || !request.script.empty() || !request.run.empty()) return requests;
  // It may have run elsewhere, as in a container.
  for (const std::string& path : {log.script, std::string(base_name(log.script))}) {
    if (requests.empty() && is_local_file(path)) requests.emplace_back(request).script = path;
  }
  for (const std::string& module : log.imports) {
    if (requests.size() < kMostRequests) requests.emplace_back(request).imports = {module};
  }
  return requests;
}

Assessments predictions_for(const LogDigest& log, const CheckRequest& request, Session& session,
                            CheckReport& report) {
  Assessments found = predictions_in(check_paths(request, session, report), log);
  for (const CheckRequest& narrower : requests_from(log, request)) {
    if (!found.empty() || !report.errors.empty()) break;
    try {
      CheckReport unused;
      found = predictions_in(check_paths(narrower, session, unused), log);
    } catch (const Error&) {
      // What the log names need not be Python at all.
      found.clear();
    }
  }
  return found;
}

Diagnostic unexplained(const LogDigest& log, bool has_paths) {
  return {.rule = "import-undecided",
          .severity = Severity::kUnknown,
          .message = log.has_crash
                         ? "the process crashed, and no line tells whether a loader or the code is at fault"
                         : "no line of it is one of a loader, of CUDA or of a failed import or start",
          .fixes = {fix::in_request(
              has_paths ? "name what was run, with --import, --script or --run"
                        : "give the environment too, or run hostfit check on it with --import")}};
}

}  // namespace

CheckReport why(std::istream& text, const CheckRequest& request) {
  const SessionCall call(request.session);
  CheckReport report{.command = "why"};
  const LogDigest log = digest_log(text, call.session().limits());
  const bool has_paths = !request.paths.empty();
  if (has_paths) report.results = publish(predictions_for(log, request, call.session(), report));
  if (!report.results.empty()) return report;
  Assessment answer{.subject = "the log", .inputs = {"-"}, .action = Action::kWhy};
  if (has_paths && !log.errors.empty())
    answer.assumptions = {
        "it happened elsewhere, since the files given are not predicted to fail in this way"};
  if (log.errors.empty()) {
    answer.diagnostics = {unexplained(log, has_paths)};
  } else {
    if (log.errors.front().is_vague && !has_paths)
      answer.assumptions = {"the likeliest cause of such a line; give the environment too, to be sure"};
    const auto target = find_targets(request.targets.empty() ? Strings{"host"} : request.targets,
                                     request.overrides, fetcher_for(request, call.session()))
                            .front()
                            .open(nullptr);
    answer.diagnostics = {explanation_of(log.errors.front(), target ? &*target : nullptr)};
  }
  report.results = publish({answer});
  return report;
}

CheckReport why(const std::string& log, const CheckRequest& request) {
  std::istringstream text(log);
  return why(text, request);
}

}  // namespace hostfit
