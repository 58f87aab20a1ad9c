#include "model/search.h"

namespace hostfit {

std::string SearchRule::text() const {
  switch (kind) {
    case Kind::kNone: break;
    case Kind::kAlreadyLoaded: return "already loaded";
    case Kind::kOwnPath: return "its path";
    case Kind::kRpath: return "RPATH of " + owner;
    case Kind::kLibraryPath: return "LD_LIBRARY_PATH";
    case Kind::kRunpath: return "RUNPATH of " + owner;
    case Kind::kCache: return "ld.so.cache";
    case Kind::kDefaultFolders: return "default folders";
    case Kind::kPreload: return "preload";
    case Kind::kPartOfMusl: return "part of musl";
    case Kind::kStaticProgram: return "static program";
  }
  return "";
}

std::string_view name_of(SearchOutcome outcome) {
  switch (outcome) {
    case SearchOutcome::kAbsent: break;
    case SearchOutcome::kUnseen: return "unseen";
    case SearchOutcome::kLinkLoop: return "link loop";
    case SearchOutcome::kOtherClass: return "other class";
    case SearchOutcome::kOtherArchitecture: return "other architecture";
    case SearchOutcome::kNeedsNewerKernel: return "needs a newer kernel";
    case SearchOutcome::kRefused: return "refused";
    case SearchOutcome::kFound: return "found";
  }
  return "absent";
}

}  // namespace hostfit
