// What the start-up code of an extension module does to Python.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

namespace hostfit::python {

// A call of CPython's import machinery, or of dlopen, that the start-up code was seen to make.
struct InitImport {
  std::string module;                // an absolute name; or what dlopen is given
  std::vector<std::string> members;  // of `from module import ...`
  std::optional<int> dlopen_flags;

  auto operator<=>(const InitImport&) const = default;
};

struct FailedImport {
  enum class Error { kNotFound, kImportError, kOther };

  InitImport import;
  Error error = Error::kOther;

  auto operator<=>(const FailedImport&) const = default;
};

using NameSet = std::set<std::string, std::less<>>;

// One way through the init function and the exec slots: that in which given imports fail, and no others.
struct InitWalk {
  struct Step {
    InitImport import;
    bool is_certain = false;

    auto operator<=>(const Step&) const = default;
  };
  // What comes of the last of the failures.
  enum class Ending {
    kGoesOn,
    kFails,
    kProbablyFails,  // unless the code first looks for something, and passes over the import without it
    kUndecided,
  };

  // Where the names of the module's attributes are to be found.
  enum class Naming {
    kAnywhere,
    kMostlyListed,    // in `names`, unless Python code that was compiled makes more
    kListedOrInFile,  // in `names`, or as text in the file
  };

  std::vector<Step> steps;  // in order
  Ending ending = Ending::kGoesOn;
  // Of an exception that it raises in place of the import's own.
  std::string exception;
  std::string message;
  std::vector<std::string> made_modules;  // that it puts into sys.modules itself
  std::map<std::string, std::variant<std::string, int64_t>> constants;
  NameSet names;  // every string that it makes or gives as a key
  Naming naming = Naming::kAnywhere;
};

// Whether a failure is cleared or returned takes a walk of its own, which is made only when it matters.
// Equal objects give equal answers, and threads may share one.
class InitCode {
 public:
  virtual ~InitCode() = default;
  // The result lasts as long as this.
  virtual const InitWalk& walk(const std::vector<FailedImport>& failures) const = 0;
};

// A module that the strings of the file name, and that it may import where no walk sees it.
struct CompiledImport {
  enum class Kind {
    kIfInstalled,  // one that is neither installed nor declared is evidently wanted only later
    kPossible,
    kIfNamed,  // a dependency, which is tried only if it could fail and the file has its name
  };

  Kind kind = Kind::kPossible;
  std::string module;

  auto operator<=>(const CompiledImport&) const = default;
};

struct CompiledStartup {
  const InitCode* code = nullptr;  // the session's; null when there is nothing to walk
  std::string source;              // the file that it was compiled from, when that is a true model of it
  std::vector<CompiledImport> imports;
  std::string refusal;  // the exception that it raises for the installed NumPy, when it is guarded

  auto operator<=>(const CompiledStartup&) const = default;
};

}  // namespace hostfit::python
