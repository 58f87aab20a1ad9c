// Writes pins into requirements files and pyproject.toml, as edits.
#pragma once

#include "remedy/patch.h"

namespace hostfit {

struct ProjectPin {
  std::string project;    // normalised
  std::string specifier;  // "==1.26.4"
  std::string replaced;   // the project that it stands in for, if any
  bool is_new = false;    // no release of it was installed
};

struct PinEdits {
  FileEdits edits;
  Strings written;  // the projects whose pins those hold
};

// `files` are those of one install: a pyproject.toml, and requirements with all that they include. Each line
// that names a project is changed, and keeps its extras, marker and comment. A project that none requires is
// added to the first requirements file, or else to the dependencies. Nothing is written among hashes, which
// only a new compile can give; nor is a sibling, if what it replaces is not named.
PinEdits write_pins(const std::vector<TextFile>& files, const std::vector<ProjectPin>& pins);

}  // namespace hostfit
