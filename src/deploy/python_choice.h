#pragma once

#include <string>
#include <vector>

#include "artifact/artifact.h"
#include "target/python_probe.h"

namespace hostfit {

struct PythonChoice {
  Interpreter interpreter;
  // Set when the target has Pythons and an installer would accept the wheels on none of them. The interpreter
  // is then an assumed one that fits, so that the other faults show too.
  std::vector<PythonVersion> unfit;
  std::string assumption;
};

// The Python that is named; else the environment's own, which lies at `environment_prefix`; else one on the
// target that fits the files; else an assumed one. Throws Error when --python names nothing.
PythonChoice choose_python(const Artifact& artifact, const Target& target, const FileSystem& files,
                           const std::string& environment_prefix, bool ignore_tags);

}  // namespace hostfit
