// What the start-up code of an extension module does to Python.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/search.h"
#include "base/text.h"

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

// A module makes thousands of names, and is asked about a few.
class NameSet {
 public:
  void insert(std::string_view name) { joined_.append(name) += '\n'; }
  bool contains(std::string_view name) const { return has_bytes(joined_, '\n' + std::string(name) + '\n'); }
  std::vector<std::string_view> all() const { return words(joined_, "\n"); }

 private:
  std::string joined_ = "\n";
};

// An exception that start-up code certainly raises.
struct InitError {
  std::string type;
  std::string message;

  auto operator<=>(const InitError&) const = default;
};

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
  std::optional<InitError> error;         // with no failure to cause it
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
  // The imports of modules that seem not to be installed, if the code does without them all. The walk with
  // these failures is made first, and is most often the only one.
  virtual const std::vector<FailedImport>& likely_failures() const = 0;
  // The result lasts as long as this.
  virtual const InitWalk& walk(const std::vector<FailedImport>& failures) const = 0;
};

// A module that the strings of the file name, and that it may import where no walk sees it.
struct CompiledImport {
  enum class Kind {
    kIfMarked,  // surely, if it is installed or declared, and the file has `mark`
    kPossible,
    kIfNamed,  // a dependency, which is tried only if it could fail and the file has its name
  };

  Kind kind = Kind::kPossible;
  std::string module;
  std::string mark;

  auto operator<=>(const CompiledImport&) const = default;
};

struct CompiledStartup {
  const InitCode* code = nullptr;  // the session's; null when there is nothing to walk
  std::string source;              // the file that it was compiled from, when that is a true model of it
  std::vector<CompiledImport> imports;
  std::optional<InitError> refusal;  // of an installed package that it was not built for, when it is guarded

  auto operator<=>(const CompiledStartup&) const = default;
};

}  // namespace hostfit::python
