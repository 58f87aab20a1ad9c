#pragma once

#include "packaging/distribution.h"

namespace hostfit {

// What the RECORDs of installed distributions list, by paths within their sites. For one thread.
class RecordIndex {
 public:
  // The distributions must outlive it.
  RecordIndex(std::vector<const Distribution*> distributions, const Limits& limits);

  const Strings& shared_objects() const { return shared_objects_; }
  // Those of them that are named and placed as modules are.
  const Strings& extensions() const { return extensions_; }
  // Null when none lists it.
  const Distribution* owner_of(std::string_view path) const;

 private:
  std::vector<const Distribution*> distributions_;
  Limits limits_;
  Strings shared_objects_;
  Strings extensions_;
  StringMap<const Distribution*> native_owners_;
  // Of all files. Most checks ask about shared objects alone, and never make this.
  mutable std::optional<StringMap<const Distribution*>> owners_;
};

}  // namespace hostfit
