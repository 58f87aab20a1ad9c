// What following an import found.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/method_call.h"
#include "python/compiled_import.h"

namespace hostfit::python {

struct Place {
  std::string file;
  uint32_t line = 0;
  Strings through;  // the modules that were being imported, outermost first
  std::string
      uncalled;  // the function of the application's that leads here, and that the start does not call
};

// What makes an import fail: the loader, something that is not there, or the code itself.
struct Failure {
  enum class Kind {
    kLoad,         // `attempt` failed
    kSymbol,       // the library of `attempt` lacks the symbol `name`
    kLibrary,      // find_library(`name`) found nothing
    kModule,       // no module is called `name`
    kOtherPython,  // the same, but `file` is that module built for another Python
    kRaise,        // an exception of the class `name`
    kExit,
    kRefusal,         // the extension module of `attempt` loads, and refuses an installed package
    kStandardModule,  // the interpreter was built or installed without `name`
    kRead,            // of the path `name` is refused, for the mode of `file`
    kWrite,           // the same; `file` is empty on a read-only machine
  };
  Kind kind = Kind::kLoad;
  size_t attempt = 0;
  std::string name;
  std::string file;
  std::string message;  // the loader's or CPython's
  Place place;
  bool is_from_import = false;  // `from package import name` found no submodule, which is a plain ImportError
  bool is_expected = false;     // of an absent module: the metadata says that it should be there
  bool is_lack_of_name = false;  // Python raises it, and no `raise` statement
  bool is_reworded = false;  // of a refused write: `message` is a library's whole line, and not an OSError's
  bool is_in_branch = false;
  Strings functions;  // that were running, by the places of their definitions
};

// Something that could not be decided.
struct Doubt {
  enum class Kind {
    kSource,       // a source cannot be read or parsed, or takes too much work
    kLibraryName,  // the name of a library is computed in a way that was not followed
    kModuleName,
    kDependency,        // the module `name` is absent, but may be installed by other means
    kCondition,         // `failure` ends the import under a condition that is not known
    kRaise,             // the package itself seems to refuse this host
    kAbsentVariable,    // the application insists on `name`
    kWithheldVariable,  // it raises or not by the value of one
    kVersionCheck,      // the package `name` may raise, which matters if its requirements are not met
  };
  Kind kind = Kind::kSource;
  std::string name;
  std::string reason;
  Place place;
  std::optional<Failure> failure;
  bool guarded = false;  // as for a Load

  bool is_about_name() const { return kind == Kind::kLibraryName || kind == Kind::kModuleName; }
};

// One dlopen.
struct Load {
  size_t attempt = 0;
  bool certain = true;   // false under a condition that is not known
  bool guarded = false;  // a handler waits for its error, and may or may not raise it again
  Place place;
  Strings swallowed;  // which of a few classes a handler catches, and may not raise again
  bool precedes_compiled_call =
      false;  // it failed, and the import went on to call compiled code of that package
};

struct CompiledCall {
  std::string module;
  std::optional<size_t> library;  // the attempt that opened it
  MethodCall call;

  bool operator==(const CompiledCall&) const = default;
};

struct Outcome {
  std::optional<Failure> failure;  // it certainly ends the import
  std::vector<Doubt> doubts;
  std::vector<Load> loads;
  std::vector<CompiledCall> calls;
  Strings guessed_packages;  // that nothing but compiled code is taken to import, by its strings
  Strings missed_libraries;  // the names of shared objects whose paths were tested in vain
  Strings written;           // the files and folders that a program makes
  Strings packages;          // that a program has imported
  Strings failed_modules;    // their import raised, whether or not that was caught
};

}  // namespace hostfit::python
