// The ways out of a failure, as data that a command can act on. render/fix_text.cc puts them into words.
#pragma once

#include <optional>
#include <variant>

#include "base/text.h"
#include "model/architecture.h"
#include "model/cpu.h"
#include "model/python_abi.h"
#include "model/search.h"

namespace hostfit {

namespace fix {

// Packages of the system.

enum class PackageManager { kUnknown, kApt, kDnf, kMicrodnf, kYum, kApk, kZypper, kConda };

struct InstallLibrary {
  std::string soname;
  std::optional<PackageManager> manager;  // nothing when no package is to be named
  std::string package;                    // as that manager takes it; empty when none is known
  std::string installed_soname;           // that the package brings
  std::string companion;                  // a package without which the library does not start
  bool lacks_manager = false;             // the target has no program to install it with
};
// One that defines a symbol version.
struct UpgradeLibrary {
  std::string soname;
  std::string version;
};
struct UpgradeCppRuntime {
  std::string gcc;  // empty when any newer one may do
  bool is_from_conda = false;
};
struct InstallPython {
  PythonVersion version;
};

// Python distributions.

struct InstallRequirement {
  std::string project;
  std::string specifier;
  bool is_declared = false;   // by another distribution
  std::string optional_part;  // that would bring it: "the extra excel of pandas"
};
// From whichever project has it.
struct InstallModule {
  std::string name;
};
// The release of a project, or of a library, that the failing file was built against.
struct MatchVersion {
  std::string project;
};

// Another project that publishes the same modules.
struct UseSibling {
  std::string project;
  std::string sibling;
};

// NVIDIA's software.

struct UpgradeDriver {
  std::string version;  // empty when it is not known
};
struct InstallCudaWheel {
  std::string requirement;
};
struct InstallCudaComponent {
  std::string component;
  std::string number;  // of its soname, where that tells releases apart
  std::optional<int> cuda_major;
};
struct InstallCudnn {
  std::string version;
  std::string wheel;  // may be empty
};

// The environment in which the program starts.

struct AddSearchFolder {
  enum class Place { kLibraryPath, kAheadOfOldCopy, kSystemCache };

  std::string folder;
  Place place = Place::kLibraryPath;
};
// Keeps the loader from the copy of a library that it found by this rule.
struct AvoidCopy {
  std::string path;
  SearchRule rule;
};
struct Preload {
  std::string path;
  bool into_python = false;
};
struct SetVariable {
  std::string name;
  std::optional<std::string> value;  // nothing to unset it
};
struct ReorderImports {
  std::string first;
  std::string second;
};

// Another target.

struct UseRelease {
  std::string name;  // of a built-in target
};
struct UseLibc {
  Libc libc = Libc::kGlibc;
  std::string least_version;  // empty for any
};
struct UsePython {
  enum class Range { kExactly, kOrNewer, kOrOlder };

  PythonVersion version;
  Range range = Range::kExactly;
};
struct UseCpu {
  std::vector<const Cpu*> oldest;
};

// For hostfit to see more.
struct ScanFolders {
  Strings folders;
};

// What only a person can do. Its kind tells whom it is for.
struct Advice {
  enum class Kind {
    kRebuild,     // for whoever builds or packages the file
    kOtherBuild,  // install another build or release of it
    kTarget,      // change the machine, or choose another
    kRequest,     // ask hostfit differently, or change the policy
  };

  Kind kind = Kind::kRebuild;
  std::string text;
  bool is_repair = false;  // auditwheel does it
  std::string builder;     // the manylinux image to rebuild in, if that is the way
};

inline Advice rebuild(std::string text) { return {Advice::Kind::kRebuild, std::move(text)}; }
inline Advice other_build(std::string text) { return {Advice::Kind::kOtherBuild, std::move(text)}; }
inline Advice on_target(std::string text) { return {Advice::Kind::kTarget, std::move(text)}; }
inline Advice in_request(std::string text) { return {Advice::Kind::kRequest, std::move(text)}; }

}  // namespace fix

using Fix = std::variant<fix::Advice, fix::InstallLibrary, fix::UpgradeLibrary, fix::UpgradeCppRuntime,
                         fix::InstallPython, fix::InstallRequirement, fix::InstallModule, fix::MatchVersion,
                         fix::UseSibling, fix::UpgradeDriver, fix::InstallCudaWheel,
                         fix::InstallCudaComponent, fix::InstallCudnn, fix::AddSearchFolder, fix::AvoidCopy,
                         fix::Preload, fix::SetVariable, fix::ReorderImports, fix::UseRelease, fix::UseLibc,
                         fix::UsePython, fix::UseCpu, fix::ScanFolders>;

// Alternatives, the best first.
using Fixes = std::vector<Fix>;

}  // namespace hostfit
