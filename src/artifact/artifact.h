#pragma once

#include <string>
#include <vector>

#include "artifact/input.h"
#include "artifact/installation.h"
#include "model/python_program.h"

namespace hostfit {

// Inputs that are installed together.
struct Artifact {
  std::string subject;
  std::vector<InputPointer> inputs;
  Installation installation;
  std::optional<PythonProgram> program;  // that a command runs with them
  bool is_judged_whole = false;          // even when a command was named

  std::vector<const Distribution*> distributions() const;
  // Those that an installer has yet to accept.
  std::vector<const Distribution*> wheels() const;
  const Input* environment() const;
  // Whether a solver took the input, with all that it needs.
  bool is_solved(const Input& input) const {
    return input.needs_conda_prefix && installation.is_conda_environment;
  }
  // Whether a Python process is what loads it.
  bool needs_python() const;
};

// One artifact of all inputs, unless some wheels are alternatives: builds of one project for several Pythons
// or platforms. Each of those gets its own artifact, with the matching builds of the other projects.
std::vector<Artifact> group_inputs(const std::vector<InputPointer>& inputs);

void add_linked_inputs(Artifact& artifact);

// Equal for artifacts of the same inputs, and for no others, until the call ends. For the keys of memos.
const void* identity_of(const Artifact& artifact, Session& session);

}  // namespace hostfit
