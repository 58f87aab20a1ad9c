// Checks a wheel's claims against its contents. No target is involved, so any machine gives one answer.
#pragma once

#include <vector>

#include "artifact/input.h"
#include "model/assessment.h"

namespace hostfit {

struct AuditSubject {
  InputPointer input;
  const Strings& excluded;  // patterns of libraries that are supplied in some other way
  Session& session;
  std::vector<NativeFile> files;  // as reports name them
  std::vector<WheelTag> tags;     // none for a folder
};

// Each adds its findings to the result.
void audit_platform_tags(const AuditSubject& subject, Assessment& result);
void audit_cpu_baseline(const AuditSubject& subject, Assessment& result);
void audit_metadata(const AuditSubject& subject, Assessment& result);
void audit_record(const AuditSubject& subject, Assessment& result);
void audit_suffixes(const AuditSubject& subject, Assessment& result);
void audit_stable_abi(const AuditSubject& subject, Assessment& result);
void audit_own_imports(const AuditSubject& subject, Assessment& result);
void audit_declared_glibc(const AuditSubject& subject, Assessment& result);
void audit_linking(const AuditSubject& subject, Assessment& result);
void audit_headers(const AuditSubject& subject, Assessment& result);

// A folder has no tags or RECORD to hold, so it gets the audits of its files alone. Throws Error.
Assessment audit_input(const InputPointer& input, const Strings& excluded, Session& session);

}  // namespace hostfit
