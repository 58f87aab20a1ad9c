// The steps of a loader's search for a library.
#pragma once

#include <string>
#include <string_view>

namespace hostfit {

// Why the loader looked in a place, or took a file without looking.
struct SearchRule {
  enum class Kind {
    kNone,
    kAlreadyLoaded,
    kOwnPath,
    kRpath,
    kLibraryPath,
    kRunpath,
    kCache,
    kDefaultFolders,
    kPreload,
    kPartOfMusl,
    kStaticProgram
  };

  Kind kind = Kind::kNone;
  std::string owner;  // the name of the file whose RPATH or RUNPATH it is

  // Someone put the folder on a list, as against the system's own places.
  bool is_search_path() const {
    return kind == Kind::kRpath || kind == Kind::kLibraryPath || kind == Kind::kRunpath;
  }
  // "RUNPATH of libfoo.so", "ld.so.cache"
  std::string text() const;
};

enum class SearchOutcome {
  kAbsent,
  kUnseen,
  kLinkLoop,
  kOtherClass,
  kOtherArchitecture,
  kNeedsNewerKernel,
  kRefused,
  kFound
};

// "absent", "other architecture"
std::string_view name_of(SearchOutcome outcome);

// One place where the loader looked.
struct SearchStep {
  std::string path;
  SearchRule rule;
  SearchOutcome outcome = SearchOutcome::kAbsent;
};

}  // namespace hostfit
