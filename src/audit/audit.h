// Holds a wheel's claims against its contents. No target is involved, so the answer is the same on any
// machine.
#pragma once

#include <vector>

#include "artifact/input.h"
#include "hostfit/report.h"

namespace hostfit {

struct AuditSubject {
  const Input& input;
  const Strings& excluded;        // patterns of libraries that are supplied in some other way
  std::vector<NativeFile> files;  // the prefix's too
  std::vector<WheelTag> tags;     // none for a folder
};

// Each adds its findings to the result.
void audit_platform_tags(const AuditSubject& subject, Result& result);
void audit_cpu_baseline(const AuditSubject& subject, Result& result);
void audit_metadata(const AuditSubject& subject, Result& result);
void audit_record(const AuditSubject& subject, Result& result);
void audit_suffixes(const AuditSubject& subject, Result& result);
void audit_stable_abi(const AuditSubject& subject, Result& result);
void audit_linking(const AuditSubject& subject, Result& result);
void audit_headers(const AuditSubject& subject, Result& result);

// A folder has no tags or RECORD to hold, so it gets the audits of its files alone. Throws Error.
Result audit_input(const Input& input, const Strings& excluded);

}  // namespace hostfit
