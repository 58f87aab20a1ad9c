// Lock files and requirements files: what they say to install, before any platform is known.
#pragma once

#include "base/bytes.h"
#include "packaging/requirement.h"

namespace hostfit {

struct LockedWheel {
  std::string name;  // of the file
  std::string url;   // may hold a password. Without this or a path, the index is asked
  std::string path;  // on this machine
  std::string sha256;
  uint64_t size = 0;  // zero when it is not known
};

struct LockedPackage {
  struct Edge {
    std::string name;
    std::string version;  // empty when the name is locked once
    std::string marker;
    Strings extras;
  };

  std::string name;     // normalised
  std::string version;  // or the specifier of one that was not resolved
  std::string marker;
  std::string index;
  std::vector<LockedWheel> wheels;
  bool has_source = false;
  std::string complaint;  // of a resolver that found no wheel
  // uv.lock is a graph, which starts at the project. The project itself is not installed.
  bool is_project = false;
  std::map<std::string, std::vector<Edge>> dependencies;  // by extra; "" for those always needed
};

// A line of a requirements file.
struct LooseRequirement : Requirement {
  Strings hashes;  // SHA-256
};

struct Lock {
  std::string requires_python;
  std::vector<LockedPackage> packages;
  bool is_graph = false;
  // These still have to be resolved.
  std::vector<LooseRequirement> requirements;
  std::vector<Requirement> constraints;
  Strings index_options;  // whole lines, which may hold a password

  // Those that an installer takes there: without the project's extras and development groups.
  std::vector<const LockedPackage*> packages_for(MarkerValues values) const;
};

// Nothing for a file that is neither a lock nor requirements. Throws Error for a damaged one.
std::optional<Lock> read_lock(const std::string& path, const Bytes& bytes, bool is_nameless = false);
// pylock.toml, uv.lock or poetry.lock; nothing for other TOML. Relative paths start at `folder`.
std::optional<Lock> parse_lock(std::string_view text, const std::string& folder);
// Follows -r and -c.
Lock parse_requirements(std::string_view text, const std::string& path);

// A wheel at a URL or a path. Throws Error for a name or URL that could mean more than that to a fetcher.
LockedWheel wheel_at(std::string_view place, const std::string& folder);
// Takes the user and password out of each URL in the text.
std::string without_passwords(std::string_view text);

}  // namespace hostfit
