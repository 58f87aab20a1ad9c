#pragma once

#include <string>
#include <vector>

#include "artifact/artifact.h"
#include "target/python_probe.h"

namespace hostfit {

// The Python that is named; else the environment's own, which lies at `environment_prefix`, or the project's;
// else one on the target that fits the files; else an assumed one. Throws Error when --python names nothing.
PythonChoice choose_python(const Artifact& artifact, const Target& target, const FileSystem& files,
                           const std::string& environment_prefix, bool ignore_tags);

// Of the releases that are known.
int newest_patch(PythonVersion version);

}  // namespace hostfit
