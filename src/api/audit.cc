#include "audit/audit.h"

#include <map>
#include <set>

#include "api/pipeline.h"
#include "base/error.h"
#include "base/path.h"

namespace hostfit {

void name_alternatives_by_file(std::vector<Result>& results) {
  std::map<std::string, std::set<Strings>> inputs_by_subject;
  for (const Result& result : results) inputs_by_subject[result.subject].insert(result.inputs);
  for (Result& result : results) {
    if (inputs_by_subject[result.subject].size() > 1 && result.inputs.size() == 1)
      result.subject = base_name(result.inputs[0]);
  }
}

void audit_inputs(const std::vector<InputPointer>& inputs, const Strings& excluded, CheckReport& report) {
  for (const InputPointer& input : inputs) {
    try {
      report.results.push_back(audit_input(*input, excluded));
    } catch (const Error& error) {
      report.errors.push_back({input->given, error.what()});
    }
  }
}

CheckReport audit(const AuditRequest& request) {
  CheckReport report{.command = "audit"};
  audit_inputs(read_inputs(request.paths, request.jobs, report.errors), request.excluded, report);
  name_alternatives_by_file(report.results);
  return report;
}

}  // namespace hostfit
