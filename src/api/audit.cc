#include "audit/audit.h"

#include "base/error.h"
#include "hostfit/hostfit.h"

namespace hostfit {

CheckReport audit(const AuditRequest& request) {
  CheckReport report{.command = "audit"};
  for (const InputPointer& input : read_inputs(request.paths, request.jobs, report.errors)) {
    try {
      report.results.push_back(audit_input(*input, request.excluded));
    } catch (const Error& error) {
      report.errors.push_back({input->given, error.what()});
    }
  }
  return report;
}

}  // namespace hostfit
