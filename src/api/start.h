// The pipeline of a start: a command → the processes that it launches → a check of each → one assessment.
#pragma once

#include "api/each_target.h"
#include "start/trace.h"

namespace hostfit {

// Of one process. The program is a native one, or empty for the artifact's Python.
using ProcessCheck = std::function<Assessment(const Artifact&, const Target&, const std::string& program)>;

// `line` is what was given with --run; without it, the target's own start is judged. An artifact without
// inputs stands for what the target holds.
Assessment check_start(const Artifact& artifact, const Target& target, const std::string& line,
                       bool ignore_tags, const ProcessCheck& check, Session& session);

}  // namespace hostfit
