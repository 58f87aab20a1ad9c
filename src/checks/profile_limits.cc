#include "checks/profile_limits.h"

#include <fmt/format.h>

#include "base/path.h"

namespace hostfit {

Strings unscanned_folders(const FaultGroup& group) {
  const Fault& fault = group.first();
  const bool is_unseen =
      fault.kind == Fault::Kind::kLibraryUnseen || fault.kind == Fault::Kind::kLibraryNotSupplied;
  if (!is_unseen || !group.deployment().target().profile) return {};
  Strings folders;
  for (const SearchStep& step : fault.searched) {
    if (step.outcome != SearchOutcome::kUnseen) continue;
    // A folder is tried after its subfolders for CPU variants.
    const std::string folder = normal_path(parent_path(step.path));
    std::erase_if(folders, [&](const std::string& other) { return is_within(other, folder); });
    folders.push_back(folder);
  }
  return folders;
}

bool is_found_past_unscanned(const FaultGroup& group) {
  return !unscanned_folders(group).empty() && group.first().searched.back().outcome == SearchOutcome::kFound;
}

void explain_profile_limits(const FaultGroup& group, Diagnostic& finding) {
  const Strings folders = unscanned_folders(group);
  if (folders.empty()) return;
  const std::string list = list_in_words(folders);
  finding.cause = "the profile did not scan " + list;
  finding.fixes = {fix::ScanFolders{folders}};
  if (is_found_past_unscanned(group))
    finding.message = fmt::format("the loader looks in {} first, and hostfit cannot see what is there", list);
}

}  // namespace hostfit
