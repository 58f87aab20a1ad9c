#pragma once

#include "isa/image/code_loads.h"
#include "model/chain.h"
#include "model/fix.h"
#include "model/load_result.h"

namespace hostfit {

// What was seen of how the program comes to make a load.
enum class Reach {
  kCertain,    // an import or start surely makes it; or it fails for a cause that surely ends one
  kPossible,   // only under a condition that is not known; or its error was caught
  kUnreached,  // no import made it, but a user could: an extension module, or a library that is all there is
  kUnused,     // nothing was seen to need it: a plug-in, a variant, a program that comes with modules
};

// What Python raises when a load fails.
enum class PythonError {
  kNone,
  kImportError,
  kModuleNotFoundError,
  kOsError,
  kAttributeError,
  kPermissionError
};

// "ImportError"; empty for kNone.
std::string name_of(PythonError error);

// Why a failure that seems certain may not happen.
struct LoadDoubt {
  enum class Kind {
    kCondition,       // that leads to the load cannot be decided
    kUnknownPreload,  // a library of unknown name is opened, and may supply what is missing
    kUsedLater,       // its error is caught, but the import may then need what it would have registered
    kUntracedCall,    // could write what the failure hangs on
  };

  Kind kind = Kind::kCondition;
  std::string source_line;
};

// One load that the simulated program makes, and how it came to. It has no role yet.
struct ObservedLoad {
  std::string path;  // or the bare name that was opened
  Chain through;
  PythonError exception = PythonError::kNone;
  std::string_view thrown;  // in its place, by node or the JVM
  Reach reach = Reach::kCertain;
  Strings swallowed;         // see python::Load
  bool is_guessed = false;   // only the strings of compiled code tell of the import that leads to it
  std::optional<Loss> lost;  // if it is optional, and fails
  std::string source_line;   // "pkg/__init__.py:12", where Python code makes it
  std::string uncalled;      // see python::Place
  std::optional<LoadDoubt> doubt;
  std::vector<MethodCall> calls;  // that Python code makes into it
  Fixes fixes;                    // those that only the simulation can tell
  LoadResult result;

  // Whether a handler may put an end to an exception of that class from it.
  bool may_swallow(std::string_view type) const {
    // What a class that is not listed derives from is not known here.
    const bool is_listed = type == "ImportError" || type == "RuntimeError" || type == "OSError";
    return is_listed ? contains(swallowed, type) : !type.empty() && !swallowed.empty();
  }
};

// Of a library that nothing was seen to need.
ObservedLoad later_load(std::string path, LoadResult result);

class Summaries;

struct Observations {
  Action action = Action::kImport;
  std::vector<ObservedLoad> loads;       // in the order in which a user would meet them
  std::shared_ptr<Summaries> summaries;  // of named imports, whose other threads are still at work
  std::vector<LoadedFile> together;      // what shares one process once everything is imported
  Strings written;                       // the sources that a program makes
  Strings assumptions;
};

}  // namespace hostfit
