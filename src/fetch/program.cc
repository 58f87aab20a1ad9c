#include "fetch/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/bytes.h"
#include "base/error.h"
#include "base/path.h"
#include "packaging/lock.h"

namespace hostfit {
namespace {

pid_t start_program(const Strings& command, const std::string& output, const std::string& errors) {
  Strings owned = command;
  std::vector<char*> arguments;
  arguments.reserve(owned.size() + 1);
  for (std::string& word : owned) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   0600);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot run {}: {}", command[0], std::strerror(error));
  return child;
}

}  // namespace

ScratchFolder::ScratchFolder(const std::string& parent) : path_(join_path(parent, "XXXXXX")) {
  std::error_code ignored;
  std::filesystem::create_directories(parent, ignored);
  if (mkdtemp(path_.data()) == nullptr) fail("cannot write in {}: {}", parent, std::strerror(errno));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::write(std::string_view name, const Strings& lines) const {
  const std::string file = join_path(path_, name);
  if (!(std::ofstream(file) << join(lines, "\n") << '\n' << std::flush)) fail("cannot write {}", file);
  return file;
}

std::string find_program(std::string_view name) {
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : words(folders != nullptr ? folders : "", ":")) {
    if (std::string path = join_path(folder, name); access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

Strings pip_command() {
  for (const char* name : {"pip", "pip3"}) {
    if (std::string pip = find_program(name); !pip.empty()) return {std::move(pip)};
  }
  // uv has no command that saves a wheel.
  if (std::string uv = find_program("uv"); !uv.empty())
    return {std::move(uv), "tool", "run", "--no-build", "pip"};
  fail(
      "this needs uv or pip, and neither is on PATH; install one, for example with apt-get install "
      "python3-pip, or give a folder of the wheels with --find-links");
}

ProgramResult run_program(const Strings& command, const ScratchFolder& scratch, const Session& session,
                          const std::function<void()>& while_waiting) {
  using namespace std::chrono_literals;
  const std::string output = join_path(scratch.path(), "output");
  const std::string errors = join_path(scratch.path(), "errors");
  const pid_t child = start_program(command, output, errors);
  int status = -1;
  try {
    for (auto pause = 2ms; waitpid(child, &status, WNOHANG) == 0; pause = std::min(2 * pause, 100ms)) {
      throw_if_cancelled(session);
      if (while_waiting) while_waiting();
      std::this_thread::sleep_for(pause);
    }
  } catch (...) {
    kill(child, SIGTERM);
    waitpid(child, nullptr, 0);
    throw;
  }
  constexpr size_t kLongest = 500;
  const std::string said = without_passwords(join(words(Bytes::of_file(errors).view()), " "));
  return {status == 0, std::string(Bytes::of_file(output).view()),
          said.substr(said.size() - std::min(said.size(), kLongest))};
}

}  // namespace hostfit
