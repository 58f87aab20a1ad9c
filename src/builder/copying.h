// COPY, ADD and the mounts of RUN.
#pragma once

#include "builder/stage.h"
#include "dockerfile/context.h"

namespace hostfit::builder {

struct CopySource {
  TreePointer files;
  const Stage* stage = nullptr;  // null for the context
  std::function<std::string(const std::string& path)> why_absent;
};

struct Copy {
  std::optional<User> owner;  // without, root for the context's files, and their own for a stage's
  std::string mode;           // as chmod takes it
  dockerfile::IgnoreRules excluded;
  bool keeps_parents = false;
  bool unpacks = false;  // archives
};

// `pattern` starts at the top of the source. `destination` is absolute, and ends in a slash if it is meant as
// a folder. Throws CommandFails or NotFollowed.
void copy_files(const CopySource& source, const std::string& pattern, const std::string& destination,
                const Copy& copy, Stage& stage);
// Unpacks a tar archive, less the first parts of its names. False when the file is none.
bool unpack_archive(const File& file, const std::string& folder, size_t left_out, Stage& stage);

}  // namespace hostfit::builder
