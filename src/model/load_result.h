// What one dlopen or program start did.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "model/object_facts.h"
#include "model/search.h"

namespace hostfit {

struct LoadedFile {
  std::string path;  // as the loader writes it
  FactsPointer facts;

  bool operator==(const LoadedFile&) const = default;
};

// One edge of the dependency graph.
struct Resolution {
  std::string requester;  // empty for the file that was asked for
  std::string name;
  std::string path;  // empty when it was not found
  SearchRule rule;
};

struct Fault {
  enum class Kind {
    kLibraryMissing,
    kLibraryUnseen,  // the search left what the target shows, or a file could not be read
    kLibraryInvalid,
    kWrongArchitecture,
    kInterpreterMissing,
    kVersionMissing,
    kSymbolMissing,
    kRelocationUnsupported,
    kStaticTls,
    kExecutableStack,
    kPageAlignment,
    kIsaLevel,
    kRelr,
    kLoaderCrash,
    kHalfLoaded,  // `provider` was left so by a dlopen that failed
    kInitMissing,
    kSuffixMismatch,
    kPreloadIgnored,
    kLazySymbol,
    kNoexecMount,
    // These come of what node, the JVM or PyInstaller's launcher does around a load.
    kBuildMissing,  // the JAR or npm package `name` has none for this machine
    kNodeAbi,
    kAddonUnregistered,
    kFrozenModuleMissing,
    kByteCodeUnread,
    // The rest come of following Python code, not of the loader.
    kLibraryNotSupplied,  // missing, but a declared dependency may bring it
    kModuleNotSupplied,
    kModuleMissing,
    kStandardModuleMissing,
    kFunctionMissing,
    kRaises,  // an exception of the class `name`
    kExits,
    kNeedsSettings,   // either of those, in a project's file that reads variables or arguments
    kDenied,          // of the path `name`, for the mode of `provider`
    kWriteForbidden,  // the same; there is no provider on a read-only file system
    kUndecided,
  };
  enum class Effect {
    kError,    // dlopen returns it
    kDeath,    // the process dies, so nothing can catch it
    kUnknown,  // hangs on something that cannot be seen
    kRisk,     // the load goes on
  };
  Kind kind = Kind::kLibraryMissing;
  Effect effect = Effect::kError;
  std::string line;      // the loader's own words
  std::string name;      // the library asked for, when the fault is about one
  LoadedFile requester;  // the file whose need is not met
  LoadedFile provider;   // the file that fails to meet it, or is itself at fault
  std::string version;
  Strings symbols;
  std::string detail;  // for a sentence; nothing is decided by it, but for whether there is one
  Strings chain;       // paths, from the file asked for down to the requester
  std::vector<SearchStep> searched;
  bool is_lack_of_name = false;   // of a raise: a module lacks what is taken from it
  bool involves_filter = false;   // of a crash: a DT_FILTER entry causes it
  bool is_called_absent = false;  // of a foreign file: the loader says that there is no such file
  std::string better_copy;  // a copy of the library that would have served, and that the loader did not take
};

struct LoadResult {
  // In the loader's order. The loader stops at the first error; the later ones would be met after fixing it.
  std::vector<Fault> faults;
  std::vector<Resolution> resolutions;
  std::vector<LoadedFile> added;  // the files that it brought into the process, in load order
  std::vector<LoadedFile> scope;  // where symbols were looked for; filled only when there are faults
  size_t handle = 0;              // for Loader::defines, when it loaded

  // The fault that ends the load, or null.
  const Fault* failure() const {
    for (const Fault& fault : faults) {
      if (fault.effect == Fault::Effect::kError || fault.effect == Fault::Effect::kDeath) return &fault;
    }
    return nullptr;
  }
  bool unknown() const {
    return std::ranges::any_of(faults,
                               [](const Fault& fault) { return fault.effect == Fault::Effect::kUnknown; });
  }
};

}  // namespace hostfit
