#pragma once

#include <string>
#include <vector>

#include "packaging/requirement.h"
#include "packaging/wheel_tag.h"
#include "tree/file_tree.h"

namespace hostfit {

// No release of Python has come near it.
constexpr int kLastPatch = 50;

// A Python project, in a wheel or installed.
struct Distribution {
  std::string name;  // as its metadata spells it
  std::string version;
  std::string requires_python;
  std::vector<Requirement> requirements;
  std::vector<WheelTag> tags;           // those that an installer goes by
  std::vector<WheelTag> declared_tags;  // in WHEEL
  bool is_pure = false;                 // Root-Is-Purelib
  FilePointer record;                   // may be null
  bool is_from_index = false;           // an installer put it there, and was not given its file

  std::string key() const { return normal_project_name(name); }
  std::string label() const { return version.empty() ? name : name + " " + version; }
  bool has_tag_for(PythonVersion python) const;
  // By Requires-Python, at some patch level.
  bool allows(PythonVersion python) const;
};

// The distributions whose .dist-info or .egg-info folders lie directly in `site`.
std::vector<Distribution> read_distributions(const FileTree& tree, const std::string& site);

// A line of a RECORD file.
struct RecordedFile {
  std::string path;  // relative to site-packages
  std::string hash;
};
std::vector<RecordedFile> recorded_files(const Distribution& distribution, const Limits& limits);

// The paths that end in .so. Much faster than reading every line.
Strings recorded_shared_objects(const Distribution& distribution);

}  // namespace hostfit
