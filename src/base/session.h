// The inner side of a Session. Whatever needs a limit, a thread or a memo is handed the session.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <typeindex>
#include <vector>

#include "hostfit/session.h"

namespace hostfit {

class Progress;

struct Session::State {
  std::atomic<bool> is_cancelled = false;
  std::atomic<bool> is_in_call = false;
  // A program that is about to end has no time to free memos. Those of its calls then stay here.
  std::optional<std::vector<std::shared_ptr<void>>> spent_memos;

  std::mutex lock;                       // for the rest
  std::vector<const Progress*> running;  // the innermost last
  std::map<std::type_index, std::shared_ptr<void>> memos;
};

// Cancelled is no Error, so no handler takes it for bad input.
inline void throw_if_cancelled(const Session& session) {
  if (session.state().is_cancelled.load(std::memory_order_relaxed)) throw Cancelled();
}

// The session's one object of this type, which lasts until the call ends. It does its own locking.
template <typename Memo>
Memo& memo_of(Session& session) {
  const std::scoped_lock lock(session.state().lock);
  std::shared_ptr<void>& memo = session.state().memos[typeid(Memo)];
  if (!memo) memo = std::make_shared<Memo>();
  return *static_cast<Memo*>(memo.get());
}

// One call of the public interface, in the request's session or else in one of its own. Memos are dropped
// when it ends, since files may change before the next.
class SessionCall {
 public:
  // Throws Error when that session is in another call.
  explicit SessionCall(Session* given);
  SessionCall(const SessionCall&) = delete;
  ~SessionCall();

  Session& session() const { return *session_; }

 private:
  std::optional<Session> own_;
  Session* session_;
};

}  // namespace hostfit
