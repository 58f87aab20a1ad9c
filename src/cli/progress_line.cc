#include "cli/progress_line.h"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>

namespace hostfit {
namespace {

void paint(const std::stop_token& stop, const Session& session, std::chrono::steady_clock::time_point start) {
  using namespace std::chrono_literals;
  std::mutex unshared;
  std::unique_lock lock(unshared);
  std::condition_variable_any alarm;
  const auto is_over = [&] { return stop.stop_requested(); };
  if (alarm.wait_until(lock, stop, start + 1s, is_over)) return;
  do {
    const auto seconds = (std::chrono::steady_clock::now() - start) / 1s;
    std::fputs(fmt::format("\rhostfit: {} ({} s)\033[K", session.progress(), seconds).c_str(), stderr);
  } while (!alarm.wait_for(lock, stop, 200ms, is_over));
  std::fputs("\r\033[K", stderr);
}

}  // namespace

ProgressLine::ProgressLine(const Session& session) {
  const char* terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) != 0 && (terminal == nullptr || terminal != std::string_view("dumb")))
    painter_ = std::jthread(paint, std::cref(session), std::chrono::steady_clock::now());
}

}  // namespace hostfit
