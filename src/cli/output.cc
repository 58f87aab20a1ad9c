#include "cli/output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "render/page.h"

namespace hostfit {

int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return errno;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return 0;
}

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

}  // namespace hostfit
