#include "checks/unread_files.h"

namespace hostfit {

std::optional<Diagnostic> unread_files_of(const Input& input, bool was_walked) {
  const std::vector<InputError>& unread = was_walked ? input.contents().unread : input.unread_members;
  if (unread.empty()) return std::nullopt;
  Diagnostic finding{.rule = "file-unread",
                     .severity = Severity::kUnknown,
                     .message = describe(unread),
                     .fixes = {input.lies_in_place() ? fix::on_target("make it readable")
                                                     : fix::other_build("fetch or build it again")}};
  for (const InputError& file : unread) finding.files.push_back(file.path);
  return finding;
}

}  // namespace hostfit
