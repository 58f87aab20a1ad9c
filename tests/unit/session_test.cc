#include "base/session.h"

#include <chrono>
#include <future>
#include <thread>

#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "catch.h"
#include "elf_builder.h"
#include "hostfit/hostfit.h"
#include "temporary_folder.h"

namespace hostfit::test::sessions {
namespace {

constexpr Limits kLittleWork = {.work = 5};
// Only so that a fault fails the test rather than hangs it.
constexpr std::chrono::seconds kPatience(120);

// A pure Python package that takes more than kLittleWork to import.
class SmallPackage {
 public:
  SmallPackage() {
    write_init("from . import part\n");
    folder_.write("site/small/part.py", "total = 0\nfor number in (1, 2, 3, 4):\n  total += number\n");
  }

  void write_init(const std::string& source) const { folder_.write("site/small/__init__.py", source); }
  Verdict verdict(Session* session) const {
    return check({.paths = {folder_.path() + "/site"},
                  .targets = {"debian:12"},
                  .overrides = {.python = "3.11"},
                  .imports = {"small"},
                  .session = session})
        .verdict();
  }

 private:
  TemporaryFolder folder_;
};

// A `check` on another thread that has begun, and cannot end before `release`: it needs the session's lock to
// show its progress. So calls overlap for certain, however the threads are scheduled.
class HeldCheck {
 public:
  HeldCheck(const SmallPackage& package, Session& session) : hold_(session.state().lock) {
    verdict_ = std::async(std::launch::async, [&] { return package.verdict(&session); });
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (!session.state().is_in_call && std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
    REQUIRE(session.state().is_in_call.load());
  }

  void release() { hold_.unlock(); }
  Verdict verdict() {
    if (hold_) release();
    return verdict_.get();
  }

 private:
  std::future<Verdict> verdict_;  // first, so that it is waited for after the lock is given up
  std::unique_lock<std::mutex> hold_;
};

}  // namespace

TEST_CASE("two sessions that run at once each keep to their own limits") {
  const SmallPackage package;
  Session tight(kLittleWork, 2);
  Session roomy(Limits(), 2);
  HeldCheck first(package, tight);
  HeldCheck second(package, roomy);
  first.release();
  second.release();
  CHECK(first.verdict() == Verdict::kUnknown);
  CHECK(second.verdict() == Verdict::kLoads);
}

TEST_CASE("a session's limits do not outlast its call") {
  const SmallPackage package;
  Session tight(kLittleWork);
  CHECK(package.verdict(&tight) == Verdict::kUnknown);
  CHECK(package.verdict(nullptr) == Verdict::kLoads);
}

TEST_CASE("cancelling ends a session's call and its later ones, and leaves another session alone") {
  const SmallPackage package;
  Session cancelled;
  Session other;
  HeldCheck first(package, cancelled);
  HeldCheck second(package, other);
  cancelled.cancel();
  CHECK_THROWS_AS(first.verdict(), Cancelled);
  CHECK(second.verdict() == Verdict::kLoads);
  CHECK_THROWS_AS(package.verdict(&cancelled), Cancelled);
}

TEST_CASE("cancelling from another thread ends work that would go on for ever") {
  Session session(3);
  std::promise<void> begun;
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  auto endless = std::async(std::launch::async, [&] {
    parallel_for(session, SIZE_MAX / 2, [&](size_t index) {
      if (index == 100) begun.set_value();
      if (std::chrono::steady_clock::now() > deadline) fail("it was not cancelled");
    });
  });
  begun.get_future().wait_until(deadline);
  session.cancel();
  CHECK_THROWS_AS(endless.get(), Cancelled);
}

TEST_CASE("a busy session refuses another call, and is free once its own has ended") {
  const SmallPackage package;
  Session session;
  {
    const SessionCall busy(&session);
    CHECK_THROWS_AS(package.verdict(&session), Error);
    // A refused call must not free the session on its way out.
    CHECK_THROWS_AS(inspect({.session = &session}), Error);
    CHECK_THROWS_AS(audit({.session = &session}), Error);
  }
  // Nor may a call that throws leave it busy.
  CHECK_THROWS_AS(check({.targets = {"debian:12"}, .overrides = {.cpu = "no such CPU"}, .session = &session}),
                  Error);
  CHECK(package.verdict(&session) == Verdict::kLoads);
}

TEST_CASE("a memo lasts for one call of one session") {
  Session session;
  Session other;
  {
    const SessionCall call(&session);
    memo_of<int>(session) = 7;
    CHECK(memo_of<int>(session) == 7);
    CHECK(memo_of<int>(other) == 0);
  }
  CHECK(memo_of<int>(session) == 0);
}

TEST_CASE("a session's next call sees a file that has changed") {
  const SmallPackage package;
  Session session;
  CHECK(package.verdict(&session) == Verdict::kLoads);
  package.write_init("import small.absent\n");
  CHECK(package.verdict(&session) == Verdict::kFails);

  // A library's facts are kept by its inode, which writing over it does not change.
  const TemporaryFolder folder;
  const CheckRequest request{
      .paths = {folder.path() + "/libx.so"}, .targets = {"debian:12"}, .session = &session};
  folder.write("libx.so", ElfBuilder::build({.format = kElfFormats[0], .needed = {"libc.so.6"}}));
  CHECK(check(request).verdict() == Verdict::kLoads);
  folder.write("libx.so", ElfBuilder::build({.format = kElfFormats[0], .needed = {"libq.so.6"}}));
  CHECK(check(request).verdict() == Verdict::kUnknown);
}

TEST_CASE("progress shows the innermost work of its own session") {
  Session session;
  const Session other;
  std::optional<Progress> outer(std::in_place, session, "checking", 4);
  outer->advance(1);
  CHECK(session.progress() == "checking 25%");
  {
    const Progress inner(session, "reading", 1);
    outer->advance(2);
    CHECK(session.progress() == "reading");
    CHECK(other.progress() == "working");
  }
  CHECK(session.progress() == "checking 75%");
  {
    // Work on several threads need not end in the reverse order of its start.
    const Progress later(session, "decoding", 10);
    outer.reset();
    CHECK(session.progress() == "decoding 0%");
  }
  CHECK(session.progress() == "working");
}

TEST_CASE("a limit that is out of range is refused") {
  const Limits largest = {.size = uint64_t{1} << 40, .ratio = uint64_t{1} << 20, .nesting = 4000};
  for (const auto limit : {&Limits::size, &Limits::ratio, &Limits::nesting}) {
    Limits over = largest;
    ++(over.*limit);
    CAPTURE(over.*limit);
    CHECK_THROWS_AS(Session(over).jobs(), std::runtime_error);
    CHECK(Session(largest).limits().*limit == largest.*limit);
  }
}

}  // namespace hostfit::test::sessions
