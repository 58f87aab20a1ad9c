#include "checks/profile_limits.h"

#include <fmt/format.h>

#include "base/path.h"

namespace hostfit {
namespace {

Strings unscanned_folders(const Finding& finding) {
  Strings folders;
  for (const SearchedPlace& place : finding.searched) {
    if (place.outcome != "unseen") continue;
    // A folder is tried after its subfolders for CPU variants.
    const std::string folder = normal_path(parent_path(place.path));
    std::erase_if(folders, [&](const std::string& other) { return is_within(other, folder); });
    folders.push_back(folder);
  }
  return folders;
}

}  // namespace

void check_profile_limits(const Evidence& evidence, Findings& findings) {
  if (!evidence.deployment.target().profile) return;
  Findings kept;
  Strings told;
  for (Finding& finding : findings) {
    const Strings folders = finding.rule == "library-unseen" ? unscanned_folders(finding) : Strings();
    if (!folders.empty()) {
      const std::string list = list_in_words(folders);
      finding.cause = "the profile did not scan " + list;
      finding.fixes = {"capture it again with --include " + join(folders, " --include ")};
      // One folder at the head of the search path casts the same doubt on every library.
      if (finding.searched.back().outcome == "found") {
        if (contains(told, list)) continue;
        told.push_back(list);
        finding.message =
            fmt::format("the loader looks in {} first, and hostfit cannot see what is there", list);
      }
    }
    kept.push_back(std::move(finding));
  }
  findings = std::move(kept);
}

}  // namespace hostfit
