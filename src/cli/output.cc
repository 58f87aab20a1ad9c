#include "cli/output.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "base/error.h"
#include "render/page.h"

namespace hostfit {
namespace {

// Gives errno, or 0.
int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return errno;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return 0;
}

int write_file(const std::string& path, int flags, std::string_view bytes) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
  if (descriptor < 0) return errno;
  const int error = write_all(descriptor, bytes);
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

// Signals wait until the file has its name or is gone. No other thread runs by now.
int replace_file(const std::string& path, std::string_view bytes) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  const std::string partial = fmt::format("{}.{}.partial", path, getpid());
  pthread_sigmask(SIG_BLOCK, &all, &before);
  int error = write_file(partial, O_CREAT | O_EXCL, bytes);
  if (error == 0 && std::rename(partial.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) unlink(partial.c_str());
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error;
}

}  // namespace

void explain_fatal_signals() {
  // A write past `ulimit -f` then fails like one to a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGBUS, [](int) {
    constexpr std::string_view kLine =
        "hostfit: a file shrank, or its disk failed, while it was being read\n";
    write_all(STDERR_FILENO, kLine);
    _exit(static_cast<int>(Verdict::kError));
  });
}

void print_error(std::string_view message) {
  write_all(STDERR_FILENO, "hostfit: " + printable(message) + "\n");
}

RenderOptions render_options(const Arguments& arguments) {
  RenderOptions options = arguments.render;
  const bool terminal = arguments.output == "-" && isatty(STDOUT_FILENO) != 0;
  const char* no_color = std::getenv("NO_COLOR");
  options.color = arguments.color == "always" ||
                  (arguments.color == "auto" && terminal && (no_color == nullptr || *no_color == 0));
  winsize size{};
  if (terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col >= 40)
    options.width = std::min<size_t>(size.ws_col, 120);
  return options;
}

void write_output(const std::string& path, std::string_view bytes) {
  int error = 0;
  struct stat status{};
  if (path == "-") {
    error = write_all(STDOUT_FILENO, bytes);
  } else if (path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
             (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))) {
    // A rename would replace the device or pipe itself, or part a file from a descriptor that is open on it.
    error = write_file(path, O_TRUNC, bytes);
  } else {
    std::error_code absent;
    const std::string real = std::filesystem::canonical(path, absent);
    error = replace_file(absent ? path : real, bytes);
  }
  if (error != 0) fail("cannot write {}: {}", path == "-" ? "the output" : path, std::strerror(error));
}

}  // namespace hostfit
