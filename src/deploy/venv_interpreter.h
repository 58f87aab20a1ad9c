// A venv is only as good as the interpreter that it links to.
#pragma once

#include "target/python_probe.h"

namespace hostfit {

struct BrokenVenv {
  enum class Kind {
    kDangling,
    kOtherVersion,  // `found`
    kMoved,         // `link` is a script, whose #! line names `destination`
  };

  Kind kind = Kind::kDangling;
  std::string link;
  std::string destination;
  PythonVersion made_for;
  PythonVersion found;
};

// Where the venv's links lead once they have left it, which is a path on the target.
std::string interpreter_of_venv(const std::string& prefix, const FileSystem& files);
// Nothing for a folder that is no venv, and where the target does not show the interpreter's place.
std::optional<BrokenVenv> broken_interpreter(const std::string& prefix, const FileSystem& files);
// The first script that names an interpreter which is not there.
std::optional<BrokenVenv> moved_script(const std::string& prefix, const FileSystem& files);

}  // namespace hostfit
