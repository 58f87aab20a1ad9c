// The Pythons of a stage, and the places where packages are installed for them.
#pragma once

#include "builder/stage.h"
#include "install/refusals.h"
#include "packaging/entry_points.h"
#include "target/python_probe.h"

namespace hostfit::builder {

// One whose files are not at hand. Its standard library is that of the tables.
struct NamedPython {
  std::string prefix;
  PythonVersion version;
  int patch = 0;
  bool has_pip = false;
  bool is_standalone = false;  // it needs only the C library, in any release
};
void add_named_python(Stage& stage, const NamedPython& python);

struct PythonPlace {
  std::string interpreter;  // that its scripts name
  std::string prefix;
  std::string site;
  std::string scripts;
  Strings other_sites;  // whose packages count as installed
  InstallTarget platform;
  bool is_venv = false;
  bool is_managed = false;  // by the distribution, so that installers refuse it

  // The same Python, for another prefix.
  void move_to(const std::string& other);
};
// Throws NotFollowed unless it leads to a CPython.
PythonPlace place_of_python(const Stage& stage, const std::string& path);

struct VenvOptions {
  bool has_pip = true;
  bool sees_system = false;
  bool copies = false;
  bool is_relocatable = false;
};
void write_venv(Stage& stage, const std::string& prefix, const PythonPlace& from, const VenvOptions& options,
                const User& owner);
// As ensurepip does. Their files are not known.
void seed_pip(Stage& stage, const PythonPlace& place, const User& owner);
void write_script(Stage& stage, const PythonPlace& place, const EntryPoint& command, const User& owner);

}  // namespace hostfit::builder
