// How a user comes to a file, and what hangs on it.
#pragma once

#include <string>
#include <vector>

namespace hostfit {

// What is done with the files under test.
enum class Action { kImport, kLoad, kStart, kAudit, kPolicy, kHost, kWhy };

// "import", "audit"
std::string name_of(Action action);

struct ChainStep {
  enum class Kind {
    kImport,    // of the module that the user names
    kModule,    // imported on the way
    kFile,      // by its path, or by the name under which it is needed
    kFunction,  // in native code
  };

  Kind kind = Kind::kFile;
  std::string name;

  static ChainStep file(std::string name) { return {Kind::kFile, std::move(name)}; }
  static ChainStep import(std::string module) { return {Kind::kImport, std::move(module)}; }

  std::string text() const { return kind == Kind::kImport ? "import " + name : name; }
  bool operator==(const ChainStep&) const = default;
};

// From what the user does down to the place at fault.
using Chain = std::vector<ChainStep>;

// What stops working when an optional file fails.
struct Loss {
  enum class Kind { kModule, kProgram, kUsersOfLibrary, kCallersOfComponent, kHeaders, kGpu };

  Kind kind = Kind::kModule;
  std::string name;

  // "the module pkg.fast"
  std::string text() const;
  bool operator==(const Loss&) const = default;
};

}  // namespace hostfit
