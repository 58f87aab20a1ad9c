// One release that a lock or a resolver has chosen, with the files among which an installer picks.
#pragma once

#include "packaging/hashes.h"
#include "packaging/install_platform.h"

namespace hostfit {

struct LockedFile {
  std::string name;
  std::string url;    // may hold a password. Without this or a path, the package's indexes are asked
  std::string path;   // on this machine
  FileHashes hashes;  // all must match
  uint64_t size = 0;  // zero when it is not known
};

struct LockedPackage {
  std::string name;     // normalised
  std::string version;  // or the specifier of one that was not resolved
  std::string requires_python;
  Strings indexes;  // that it comes from; none means the user's own
  std::vector<LockedFile> wheels;
  FileHashes one_of_hashes;  // of a requirement, which the wheel that is taken must have
  WheelOrder order = WheelOrder::kUv;
  bool has_source = false;
  std::string folder;      // of a project on this machine, which stands for itself
  bool is_member = false;  // of the workspace that was locked
  bool is_direct = false;  // named by a URL or a path, so that no index has other releases of it
};

// The wheel at a URL or a path; a relative one starts at `folder`. `name` is for a place that does not end in
// it. Throws Error for a name or URL that could mean more than that to a fetcher.
LockedFile wheel_at(std::string_view place, const std::string& folder, std::string_view name = "");
// Of a wheel or a source archive of that project.
std::string_view version_in_file_name(std::string_view file, std::string_view project);
bool names_wheel(std::string_view place);
// The absolute path that a path or a file: URL names. Empty for any other URL.
std::string local_path_of(std::string_view place, const std::string& folder);

}  // namespace hostfit
