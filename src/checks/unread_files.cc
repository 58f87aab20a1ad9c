#include "checks/unread_files.h"

namespace hostfit {

void report_unread_files(const Input& input, bool was_walked, std::vector<Finding>& findings) {
  const std::vector<InputError>& unread = was_walked ? input.contents().unread : input.unread_members;
  if (unread.empty()) return;
  Finding finding{.rule = "file-unread",
                  .severity = Severity::kUnknown,
                  .message = describe(unread),
                  .fixes = {input.is_archive() ? "fetch or build it again" : "make it readable"}};
  for (const InputError& file : unread) finding.files.push_back(file.path);
  findings.push_back(std::move(finding));
}

}  // namespace hostfit
