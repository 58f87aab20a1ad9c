// One dynamic loader, and the surroundings in which it starts a process.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/path.h"
#include "base/text.h"
#include "model/architecture.h"

namespace hostfit {

using Environment = std::map<std::string, std::string>;

inline std::string value_in(const Environment& environment, const std::string& name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

// Whether code may be mapped from each mount point. Only the noexec ones, and those inside them, are listed.
using MountPermissions = std::map<std::string, bool>;

inline bool allows_execution(const MountPermissions& mounts, std::string_view real_path) {
  bool allowed = true;
  // In sorted order, the innermost mount comes last.
  for (const auto& [point, may_execute] : mounts)
    allowed = is_within(real_path, point) ? may_execute : allowed;
  return allowed;
}

// The ways in which glibc's loaders differ, one for each row of data/glibc-behaviours.tsv.
struct GlibcBehaviours {
  bool lookup_stops_at_named_file = false;
  bool refuses_pie = false;
  bool hwcaps_folders = false;
  bool legacy_hwcaps_folders = false;
  bool legacy_hwcaps_in_cache = false;
  bool caps_optional_static_tls = false;
  bool rseq_in_static_tls = false;
  bool depth_first_order = false;
  bool asserts_on_unversioned_provider = false;
  bool reports_truncation = false;
  bool checks_abi_tag = false;
  bool checks_segment_alignment = false;
  bool checks_isa_level = false;
  bool knows_relr = false;
  bool refuses_executable_stack = false;
  bool checks_gaps_between_segments = false;
  bool checks_own_isa_level = false;
  bool asserts_on_opened_filter = false;
  bool honours_visibility = false;
  bool accepts_absolute_zero = false;
  bool lazy_tls_descriptors = false;
  bool keeps_half_loaded = false;  // NODELETE libraries, after a failed dlopen
};

struct CacheEntry {
  std::string name;
  std::string path;
  uint32_t flags = 0;
  std::string hwcaps_folder;  // "x86-64-v3", or empty
  bool legacy_hwcap = false;
};

struct LoaderConfig {
  Libc libc = Libc::kGlibc;
  std::string version;
  const Architecture* architecture = nullptr;
  std::string path;  // as PT_INTERP spells it
  GlibcBehaviours behaviours;
  bool debian_layout = false;  // with it come Debian's patches

  Strings default_folders;
  std::string lib_token;  // $LIB
  std::string platform;   // $PLATFORM
  Strings hwcaps;         // the glibc-hwcaps folders that the CPU supports, best first
  Strings subfolders;     // tried in every folder, in order; the last is empty
  std::multimap<std::string, CacheEntry, VersionLess> cache;
  Strings system_preloads;  // /etc/ld.so.preload

  Environment environment;
  std::string working_folder = "/";
  uint64_t page_size = 4096;
  std::optional<int> x86_level;  // nothing when the target has no CPU
  std::string kernel;            // empty when the target has none
  MountPermissions may_execute;
  bool unseen_may_hide = false;  // a library is in doubt when an unseen place is searched before it

  bool at_least(std::string_view release) const { return compare_versions(version, release) >= 0; }
  std::string libc_name() const { return std::string(name_of(libc)) + " " + version; }
};

}  // namespace hostfit
