#include "audit/audit.h"

#include "base/path.h"
#include "checks/unread_files.h"

namespace hostfit {

Result audit_input(const Input& input, const Strings& excluded) {
  AuditSubject subject{input, excluded, input.native_files()};
  const std::string_view top = input.kind == Input::Kind::kFile ? parent_path(input.scope) : input.scope;
  for (NativeFile& file : subject.files) file.path = std::string(path_below(file.path, top));
  subject.files.insert(subject.files.end(), input.native_prefix_files().begin(),
                       input.native_prefix_files().end());

  Result result{.subject = input.label(),
                .inputs = {input.given},
                .action = "audit",
                .files_loaded = subject.files.size()};
  if (input.kind == Input::Kind::kWheel) {
    subject.tags = input.distributions.front().tags;
    for (const auto audit : {audit_platform_tags, audit_cpu_baseline, audit_metadata, audit_record,
                             audit_suffixes, audit_stable_abi})
      audit(subject, result);
  }
  for (const auto audit : {audit_linking, audit_headers}) audit(subject, result);
  report_unread_files(input, true, result.findings);
  result.settle();
  return result;
}

}  // namespace hostfit
