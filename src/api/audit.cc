#include "audit/audit.h"

#include <map>
#include <set>

#include "api/pipeline.h"
#include "artifact/hosted/jars.h"
#include "artifact/read_inputs.h"
#include "base/error.h"
#include "base/path.h"
#include "render/publish.h"

namespace hostfit {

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
    } catch (const Error& error) {
      errors.push_back({input->given, error.what()});
    }
  }
  return results;
}

CheckReport audit(const AuditRequest& request) {
  const SessionCall call(request.session);
  CheckReport report{.command = "audit"};
  const auto inputs = with_their_jars(read_inputs(request.paths, call.session(), report.errors));
  Assessments results = audit_inputs(inputs, request.excluded, call.session(), report.errors);
  name_alternatives_by_file(results);
  report.results = publish(std::move(results));
  return report;
}

}  // namespace hostfit
