#include "audit/audit.h"

#include "api/pipeline.h"
#include "base/error.h"

namespace hostfit {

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
  return report;
}

}  // namespace hostfit
