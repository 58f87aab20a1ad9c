#pragma once

#include <llvm/ADT/BitVector.h>

#include <functional>
#include <map>
#include <mutex>

#include "model/object_facts.h"

namespace hostfit {

// Which of a file's references each other file has a definition for. Targets have most of their files in
// common, so their loaders need not look the same symbols up again. Threads may share it.
class BindingMemo {
 public:
  using Serves = std::function<bool(const ObjectFacts& provider, const Reference& reference)>;

  // For each reference, whether a file of the scope serves it. Calls with equal `rules` must have a `serves`
  // that answers alike. Empty the first time that a file is asked about, since most are asked about once.
  llvm::BitVector served(const FactsPointer& requester, const std::vector<const FactsPointer*>& scope,
                         unsigned rules, const Serves& serves);

 private:
  struct Provider {
    std::weak_ptr<const ObjectFacts> facts;  // a fleet's profiles are not all kept
    llvm::BitVector references;              // empty when it serves none
  };
  struct Requester {
    std::mutex lock;
    std::vector<uint32_t> hashes;  // of its references, which are slower to pass through
    std::map<std::pair<const ObjectFacts*, unsigned>, Provider> providers;
  };

  std::mutex lock_;
  std::map<std::weak_ptr<const ObjectFacts>, Requester, std::owner_less<>> requesters_;
};

}  // namespace hostfit
