#pragma once

#include <map>
#include <mutex>

#include "base/session.h"

namespace hostfit {

// What `compute` gave for that key earlier in the call, or else gives now. Each lambda has a memo of its own.
// Threads that ask at once may both compute it.
template <typename Key, typename Compute>
auto remembered(Session& session, const Key& key, const Compute& compute) {
  struct Memo {
    std::mutex lock;
    std::map<Key, decltype(compute())> known;
  };
  auto& memo = memo_of<Memo>(session);
  std::unique_lock lock(memo.lock);
  if (const auto found = memo.known.find(key); found != memo.known.end()) return found->second;
  lock.unlock();
  auto value = compute();
  lock.lock();
  return memo.known.try_emplace(key, std::move(value)).first->second;
}

}  // namespace hostfit
