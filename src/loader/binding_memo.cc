#include "loader/binding_memo.h"

namespace hostfit {

llvm::BitVector BindingMemo::served(const FactsPointer& requester,
                                    const std::vector<const FactsPointer*>& scope, unsigned rules,
                                    const Serves& serves) {
  constexpr size_t kLargestScope = 192, kMostProviders = 512;
  const std::vector<Reference>& references = requester->references;
  if (references.empty() || scope.size() > kLargestScope) return {};
  std::unique_lock outer(lock_);
  const auto [entry, is_new] = requesters_.try_emplace(requester);
  outer.unlock();
  if (is_new) return {};

  auto& [lock, hashes, providers] = entry->second;
  const std::scoped_lock inner(lock);
  if (providers.size() > kMostProviders) providers.clear();
  while (hashes.size() < references.size()) hashes.push_back(references[hashes.size()].hash);
  llvm::BitVector found(references.size());
  for (const FactsPointer* facts : scope) {
    Provider& provider = providers[{facts->get(), rules}];
    if (provider.facts.expired()) {
      provider = {*facts};
      for (size_t index = 0; index < references.size(); ++index) {
        if (!(*facts)->exports.may_have(hashes[index]) || !serves(**facts, references[index])) continue;
        provider.references.resize(references.size());
        provider.references.set(index);
      }
    }
    found |= provider.references;
  }
  return found;
}

}  // namespace hostfit
