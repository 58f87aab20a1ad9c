#include "audit/audit.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "api/floor.h"
#include "api/pipeline.h"
#include "artifact/hosted/jars.h"
#include "artifact/read_inputs.h"
#include "audit/declared_platform.h"
#include "base/error.h"
#include "base/path.h"
#include "render/publish.h"

namespace hostfit {
namespace {

// Gives the other paths. A packed root declares no platform, and is audited as a folder is.
Strings audit_images(const Strings& paths, Session& session, Assessments& results,
                     std::vector<InputError>& errors) {
  Strings others;
  for (const std::string& path : paths) {
    try {
      const auto image =
          names_image(path, session) ? find_targets({path}, {}, session).front().open(nullptr) : std::nullopt;
      if (image && !image->start.architecture.empty()) {
        results.push_back(audit_declared_platform(*image, cpu_floor_of(*image, session)));
      } else {
        others.push_back(path);
      }
    } catch (const Error& error) {
      errors.push_back({path, error.what()});
    }
  }
  return others;
}

// The files alone do not tell whether the wheel's Python code uses them during the import.
void weigh_use_at_import(const InputPointer& input, Session& session, Assessment& result) {
  for (Diagnostic& finding : result.diagnostics) {
    if (finding.rule != "tag-cpu" || finding.severity != Severity::kWarning) continue;
    const std::optional<Diagnostic> fault = fault_on_usual_cpu(input, session);
    if (!fault) continue;
    finding.severity = Severity::kError;
    finding.stage = fault->stage;
    finding.message = fmt::format("{}, and its tag lets it install on any CPU", fault->message);
    finding.cause = fault->cause;
    finding.through = fault->through;
    finding.disassembly = fault->disassembly;
  }
}

}  // namespace

void name_alternatives_by_file(Assessments& results) {
  std::map<std::string, std::set<Strings>> inputs_by_subject;
  for (const Assessment& result : results) inputs_by_subject[result.subject].insert(result.inputs);
  for (Assessment& result : results) {
    if (inputs_by_subject[result.subject].size() > 1 && result.inputs.size() == 1)
      result.subject = base_name(result.inputs[0]);
  }
}

Assessments audit_inputs(const std::vector<InputPointer>& inputs, const Strings& excluded, Session& session,
                         std::vector<InputError>& errors) {
  Assessments results;
  for (const InputPointer& input : inputs) {
    try {
      results.push_back(audit_input(input, excluded, session));
      weigh_use_at_import(input, session, results.back());
    } catch (const Error& error) {
      errors.push_back({input->given, error.what()});
    }
  }
  return results;
}

CheckReport audit(const AuditRequest& request) {
  const SessionCall call(request.session);
  CheckReport report{.command = "audit"};
  Assessments results;
  if (const Strings others = audit_images(request.paths, call.session(), results, report.errors);
      !others.empty()) {
    const auto inputs = with_their_jars(read_inputs(others, call.session(), report.errors));
    append_to(results, audit_inputs(inputs, request.excluded, call.session(), report.errors));
  }
  name_alternatives_by_file(results);
  report.results = publish(std::move(results));
  return report;
}

}  // namespace hostfit
