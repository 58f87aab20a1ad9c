// Finds a target's Python interpreters, without running them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/python_abi.h"
#include "target/target.h"

namespace hostfit {

struct Interpreter {
  PythonVersion version;
  std::string path;  // empty for one that is only assumed

  bool is_assumed() const { return path.empty(); }
};

struct PythonChoice {
  Interpreter interpreter;
  // Set when the target has Pythons and an installer would accept the wheels on none of them. The interpreter
  // is then an assumed one that fits, so that the other faults show too.
  std::vector<PythonVersion> unfit;
  std::string assumption;
  bool is_open = false;  // nobody asked for it: it is what a built-in distribution comes with
  int patch = 0;
  bool is_patch_known = false;  // or else it is the likeliest that fits
};

// Nothing unless the path leads to a CPython 3 executable.
std::optional<Interpreter> probe_interpreter(const FileSystem& files, const std::string& path);
// As its file or its libpython has it.
std::optional<int> patch_level(const FileSystem& files, const Interpreter& interpreter);

// Where a command may lie: the active environment, PATH, then the usual places.
Strings program_folders(const Target& target, const FileSystem& files);
// The paths that are named like an interpreter, the likeliest to be used first: the active environment's,
// those on PATH, then the usual places. It looks only at names: an interpreter is megabytes to read.
Strings interpreter_paths(const Target& target, const FileSystem& files);
// The version that the path, or the file that it leads to, has in its name.
std::optional<PythonVersion> version_by_name(const FileSystem& files, const std::string& path);

}  // namespace hostfit
