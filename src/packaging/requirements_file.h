// pip's requirements files. Only what is understood here goes on to a resolver.
#pragma once

#include <functional>

#include "packaging/hashes.h"
#include "packaging/requirement.h"

namespace hostfit {

// Its `url` is a URL or an absolute path. A source that is given by its place alone has no name.
struct RequiredLine : Requirement {
  FileHashes hashes;  // one must match
};

// "--index-url" and its URL, which may hold a password. A flag has no value.
using IndexOption = std::pair<std::string, std::string>;

// What one run of an installer is asked for.
struct RequirementSet {
  std::vector<RequiredLine> requirements;
  std::vector<RequiredLine> constraints;
  std::vector<IndexOption> options;  // in order
  bool with_dependencies = true;
  bool is_for_newest_pip = false;  // which Pipenv carries, whatever pip is on PATH
  Strings files;                   // that were included
  Strings secrets;                 // the values of its variables

  bool has_hashes() const;
  // The URLs and folders that its options name.
  Strings indexes() const;
  void add(const RequirementSet& other);
};

struct RequirementsContext {
  std::string working_folder;  // from which the installer would be run
  // For -r and -c.
  std::function<std::string(const std::string& url, const RequirementSet& so_far)> read_url;
  // Where the installer is not run on this machine: its files by their paths, and its variables.
  std::function<std::string(const std::string& path)> read_file;
  const std::map<std::string, std::string>* variables = nullptr;
};

// Follows -r and -c. Throws Error, which names the line and does not quote it.
RequirementSet parse_requirements(std::string_view text, const std::string& path,
                                  const RequirementsContext& context);
// One requirement, URL or path, without options. Throws Error.
RequiredLine parse_required_line(std::string_view text, const std::string& folder);
// A path or a file: URL becomes an absolute path. Any other URL stays as it is.
std::string absolute_place(std::string_view place, const std::string& folder);
// Puts the value of each ${NAME} that is set in its place, and notes those that may be secret.
std::string with_variables(std::string_view text, Strings& secrets,
                           const std::map<std::string, std::string>* variables = nullptr);

// Whether uv wrote the file, by its header.
bool is_written_by_uv(std::string_view text);
// Throws Error, with the command that gives a usable file, for what `pip list` or `conda list` prints.
void refuse_listing(std::string_view text);

}  // namespace hostfit
