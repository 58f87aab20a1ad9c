#include "audit/audit.h"

#include "artifact/hosted/hosting.h"
#include "base/path.h"
#include "checks/unread_files.h"

namespace hostfit {

Assessment audit_input(const InputPointer& pointer, const Strings& excluded, Session& session) {
  const Input& input = *pointer;
  AuditSubject subject{pointer, excluded, session, input.native_files()};
  std::erase_if(subject.files, is_build_for_other_system);
  for (NativeFile& file : subject.files)
    file.path = std::string(path_below(file.path, input.mounts[file.mount].top));

  Assessment result{.subject = input.label(),
                    .inputs = {input.given},
                    .action = Action::kAudit,
                    .files_loaded = subject.files.size()};
  if (const Distribution* own = input.to_install()) {
    subject.tags = own->tags;
    for (const auto audit : {audit_platform_tags, audit_cpu_baseline, audit_metadata, audit_record,
                             audit_suffixes, audit_stable_abi, audit_own_imports})
      audit(subject, result);
  }
  if (input.declared.are_made) audit_declared_glibc(subject, result);
  for (const auto audit : {audit_linking, audit_headers}) audit(subject, result);
  if (auto unread = unread_files_of(input, true)) result.diagnostics.push_back(std::move(*unread));
  return result;
}

}  // namespace hostfit
