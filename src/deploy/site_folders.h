#pragma once

#include "target/python_probe.h"

namespace hostfit {

// Where an interpreter finds installed packages, as real paths in the order of sys.path. `prefix` is its
// venv, or else the folder above its bin.
Strings site_folders(const Target& target, const FileSystem& files, const Interpreter& python,
                     const std::string& prefix);

// The prefix that holds its standard library. A venv's interpreter may be a copy, whose pyvenv.cfg then
// tells.
std::string home_of_interpreter(const FileSystem& files, const Interpreter& python);

// The same, unless PYTHONHOME names another.
std::string home_in_use(const Target& target, const FileSystem& files, const Interpreter& python);

}  // namespace hostfit
