#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hostfit/report.h"
#include "model/python_abi.h"
#include "packaging/distribution.h"
#include "tree/file_tree.h"
#include "tree/zip_archive.h"

namespace hostfit {

// A shared object or program, or a file that is named like an extension module and is something else.
struct NativeFile {
  enum class Kind { kExtension, kLibrary, kProgram };
  Kind kind = Kind::kLibrary;
  std::string path;  // in the input's tree
  FactsPointer facts;
};

// One PATH of the command line, or one wheel of a folder. It is read once, whatever the number of targets.
struct Input {
  enum class Kind {
    kWheel,
    kZip,           // a Lambda function, or any other archive
    kLayer,         // a Lambda layer: a zip with python/ at its top
    kFile,          // one ELF file, with its neighbours
    kFolder,        // of libraries and programs
    kSitePackages,  // or one package in it
    kEnvironment,   // a venv or conda prefix
  };
  Kind kind = Kind::kFile;
  std::string given;  // as typed

  // An archive's files, a wheel's as they are laid out in site-packages; or else all of this machine.
  TreePointer tree;
  // Paths in `tree`.
  std::string scope;   // the file or folder under test
  Strings sites;       // the folders that go on sys.path
  std::string prefix;  // of an environment
  // A wheel's scripts and data, as they are laid out in the prefix.
  TreePointer prefix_files;
  // A wheel's files under the names that they have in it.
  std::vector<std::shared_ptr<ZipMember>> members;
  // The tree shows these as unseen, so that they hide nothing about the others.
  std::vector<InputError> unread_members;

  std::vector<Distribution> distributions;
  std::optional<PythonVersion> python;  // an environment's

  bool is_archive() const { return kind == Kind::kWheel || kind == Kind::kZip || kind == Kind::kLayer; }
  std::string label() const { return kind == Kind::kWheel ? distributions.front().label() : given; }

  // These walk the scope on first use, and throw Error when a folder cannot be listed.
  const std::vector<NativeFile>& native_files() const { return contents().native_files; }
  // Those of `prefix_files`.
  const std::vector<NativeFile>& native_prefix_files() const { return contents().native_prefix_files; }
  bool has_python_sources() const { return contents().has_python_sources; }

  struct Contents {
    std::vector<NativeFile> native_files;
    std::vector<NativeFile> native_prefix_files;
    bool has_python_sources = false;
    std::vector<InputError> unread;
  };
  const Contents& contents() const;
  unsigned jobs = 0;
  mutable std::optional<Contents> walked;
  mutable std::optional<std::vector<CpuRequirements>> surveyed;
};

using InputPointer = std::shared_ptr<const Input>;

// One line about the first, and how many more there are.
std::string describe(const std::vector<InputError>& unread);

// Tells each path's kind by its content, and inflates all archives together on `jobs` threads.
// A path that cannot be read adds to `errors` and does not stop the others.
std::vector<InputPointer> read_inputs(const Strings& paths, unsigned jobs, std::vector<InputError>& errors);

}  // namespace hostfit
