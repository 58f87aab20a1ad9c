#include "fetch/program.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/bytes.h"
#include "base/data.h"
#include "base/error.h"
#include "base/path.h"
#include "fetch/cache.h"
#include "packaging/locked_package.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

std::string real_path_or_empty(const std::string& path) {
  std::error_code absent;
  return std::filesystem::canonical(path, absent);
}

// A relative folder would be the input's too.
Strings absolute_folders_in(const char* variable) {
  const char* value = std::getenv(variable);
  Strings folders;
  for (const std::string_view folder : words(value != nullptr ? value : "", ":")) {
    if (folder.starts_with('/')) folders.emplace_back(folder);
  }
  return folders;
}

// The program starts in another folder, so a relative path would lose its meaning.
std::string passed_value(std::string_view value, std::string_view kind) {
  if (kind.empty() || value.empty()) return std::string(value);
  if (kind == "path") return std::filesystem::absolute(value);
  Strings places;
  for (const std::string_view place : words(value)) {
    std::error_code absent;
    places.push_back(std::filesystem::exists(place, absent) ? local_path_of(place, "") : std::string(place));
  }
  return join(places, " ");
}

Strings environment_for(const Command& command, const ScratchFolder& scratch, const Fetcher& fetcher) {
  static const Table passed(data_file("fetch/variables.tsv"));
  std::map<std::string, std::string> variables = command.variables;
  variables.insert({{"TMPDIR", scratch.path()}, {"LC_ALL", "C.UTF-8"}, {"NO_COLOR", "1"}});
  for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) {
    Strings folders = absolute_folders_in(name);
    std::erase_if(folders, [&](const std::string& folder) { return !fetcher.trusts(folder); });
    if (!folders.empty()) variables.emplace(name, join(folders, ":"));
  }
  for (char** each = environ; *each != nullptr; ++each) {
    const auto [name, value] = cut(*each, "=");
    for (const Table::Row& row : passed) {
      if ((row["program"] == "*" || row["program"] == command.settings) &&
          matches_pattern(row["pattern"], name))
        variables.emplace(name, passed_value(value, row["kind"]));
    }
  }
  Strings settings;
  for (const auto& [name, value] : variables) settings.push_back(fmt::format("{}={}", name, value));
  return settings;
}

// Above those that a child is given, so that moving one into place cannot close another.
class Descriptor {
 public:
  explicit Descriptor(int opened) : number_(fcntl(opened, F_DUPFD_CLOEXEC, 32)) {
    const int error = errno;
    close(opened);
    if (number_ < 0) fail("cannot start a program: {}", std::strerror(error));
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() { close(number_); }

  int number() const { return number_; }
  std::string path() const { return fmt::format("/proc/self/fd/{}", number_); }

 private:
  int number_;
};

Descriptor nameless_file(const ScratchFolder& scratch) {
  std::string name = scratch.path() + "/XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  unlink(name.c_str());
  return file;
}

// A child shares the position, and so goes on at the start.
void replace_text(const Descriptor& file, std::string_view text) {
  if (ftruncate(file.number(), 0) != 0 || lseek(file.number(), 0, SEEK_SET) != 0 ||
      pwrite(file.number(), text.data(), text.size(), 0) != static_cast<ssize_t>(text.size()))
    fail("cannot write in {}: {}", scratch_parent(), std::strerror(errno));
}

std::pair<Descriptor, Descriptor> open_sockets() {
  std::array ends = {-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail("cannot start a program: {}", std::strerror(errno));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::pair<Descriptor, Descriptor> open_pipe() {
  std::array ends = {-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot start a program: {}", std::strerror(errno));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// In a session of its own: it has no terminal to ask at, and its children can be killed with it.
// llvm::sys::ExecuteNoWait can set neither that, nor the working folder, nor a descriptor above 2.
pid_t spawn(Strings words, Strings environment, const std::string& folder,
            const std::vector<int>& descriptors) {
  const auto pointers_to = [](Strings& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
  };
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (size_t index = 0; index < descriptors.size(); ++index)
    posix_spawn_file_actions_adddup2(&actions, descriptors[index], static_cast<int>(index));
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t child = 0;
  const int error = posix_spawn(&child, words[0].c_str(), &actions, &attributes, pointers_to(words).data(),
                                pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot run {}: {}", words[0], std::strerror(error));
  return child;
}

// Waits for the end of a pipe that only hostfit writes to, which the kernel closes even after SIGKILL.
class Watcher {
 public:
  explicit Watcher(const ScratchFolder& scratch) : pipe_(open_pipe()) {
    const Descriptor nothing(open("/dev/null", O_WRONLY | O_CLOEXEC));
    constexpr const char* kScript =
        R"(read group; read done || { kill -KILL "-$group"; sleep 0.1; rm -rf "$0"; })";
    process_ = spawn({"/bin/sh", "-c", kScript, scratch.path()}, {"PATH=/usr/bin:/bin"}, "/",
                     {pipe_.first.number(), nothing.number(), nothing.number()});
  }
  Watcher(const Watcher&) = delete;
  ~Watcher() {
    dprintf(pipe_.second.number(), "\n\n");
    waitpid(process_, nullptr, 0);
  }

  void watch(pid_t group) const { dprintf(pipe_.second.number(), "%d\n", group); }

 private:
  std::pair<Descriptor, Descriptor> pipe_;
  pid_t process_ = 0;
};

// The child is left for last, so that its number cannot have gone to another group.
int end_group(pid_t child) {
  int status = 0;
  kill(-child, SIGKILL);
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool has_ended(pid_t child) {
  siginfo_t state{};
  return waitid(P_PID, child, &state, WEXITED | WNOHANG | WNOWAIT) != 0 || state.si_pid != 0;
}

}  // namespace

bool Fetcher::trusts(const std::string& path) const {
  const std::string real = real_path_or_empty(path);
  return !real.empty() &&
         std::ranges::none_of(untrusted, [&](const std::string& folder) { return is_within(real, folder); });
}

ScratchFolder::ScratchFolder() : ScratchFolder(scratch_parent()) {}

ScratchFolder::ScratchFolder(const std::string& parent) : path_(join_path(parent, "XXXXXX")) {
  std::error_code ignored;
  std::filesystem::create_directories(parent, ignored);
  if (mkdtemp(path_.data()) == nullptr) fail("cannot write in {}: {}", parent, std::strerror(errno));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::write(std::string_view name, std::string_view text) const {
  const std::string file = join_path(path_, name);
  std::error_code ignored;
  std::filesystem::create_directories(parent_path(file), ignored);
  if (!(std::ofstream(file) << text << std::flush)) fail("cannot write {}", file);
  return file;
}

std::string ProgramResult::complaint() const {
  constexpr size_t kLongest = 700;
  if (errors.empty()) return fmt::format("it ended with status {}, and gave no reason", status);
  return errors.size() <= kLongest ? errors
                                   : "..." + errors.substr(errors.find(' ', errors.size() - kLongest) + 1);
}

Strings find_programs(std::string_view name, const Fetcher& fetcher) {
  Strings found;
  for (const std::string& folder : absolute_folders_in("PATH")) {
    const std::string path = join_path(folder, name);
    // A link of the input's may lead to a program that is sound, but not to just any.
    if (access(path.c_str(), X_OK) == 0 && fetcher.trusts(path) &&
        (fetcher.trusts(folder) || base_name(real_path_or_empty(path)) == name))
      found.push_back(fetcher.trusts(folder) ? path : real_path_or_empty(path));
  }
  return found;
}

std::string find_program(std::string_view name, const Fetcher& fetcher) {
  const Strings found = find_programs(name, fetcher);
  return found.empty() ? "" : found.front();
}

class RunningProgram {
 public:
  RunningProgram(const Command& command, const ScratchFolder& scratch, const Fetcher& fetcher, bool converses)
      : fetcher_(fetcher), environment_(environment_for(command, scratch, fetcher)), watcher_(scratch) {
    std::string folder = scratch.path() + "/XXXXXX";
    if (mkdtemp(folder.data()) == nullptr)
      fail("cannot write in {}: {}", scratch.path(), std::strerror(errno));
    for (size_t count = 0; count < kStandardFiles + command.files.size(); ++count)
      files_.push_back(nameless_file(scratch));
    fill_files(command);
    std::vector<int> numbers(files_.size());
    std::ranges::transform(files_, numbers.begin(), &Descriptor::number);
    if (converses) numbers[0] = sockets_.emplace(open_sockets()).second.number();
    child_ = spawn(words_of(command), environment_, folder, numbers);
    watcher_.watch(child_);
  }
  RunningProgram(const RunningProgram&) = delete;
  ~RunningProgram() {
    if (child_ != 0) end_group(child_);
  }

  bool is_over() const { return child_ == 0 || has_ended(child_); }

  void ask_again(const Command& command) {
    fill_files(command);
    send(sockets_->first.number(), "", 1, MSG_NOSIGNAL);
  }

  // Waits until it has answered or ended.
  ProgramResult result(const Command& command, const std::function<void()>& while_waiting = {}) {
    const int status = wait_for_status(while_waiting);
    Strings secrets = secrets_in(join(words_of(command), " ") + " " + join(environment_, " ") + " " +
                                 join(command.files, " "));
    append_to(secrets, fetcher_.secrets);
    // It may still know those of an earlier question.
    for (const std::string& secret : secrets) add_once(secrets_, secret);
    return {status, std::string(Bytes::of_file(files_[1].path()).view()),
            without_secrets(join(words(Bytes::of_file(files_[2].path()).view()), " "), secrets_)};
  }

 private:
  static constexpr size_t kStandardFiles = 3;

  static Strings words_of(const Command& command) {
    Strings line = {command.program};
    append_to(line, command.arguments);
    return line;
  }

  void fill_files(const Command& command) const {
    for (size_t index = 0; index < files_.size(); ++index)
      replace_text(files_[index], index < kStandardFiles ? "" : command.files.at(index - kStandardFiles));
  }

  int wait_for_status(const std::function<void()>& while_waiting) {
    pollfd answer{.fd = sockets_ ? sockets_->first.number() : -1, .events = POLLIN};
    for (int waited = 0; !has_ended(child_); ++waited) {
      throw_if_cancelled(fetcher_.session);
      if (while_waiting && waited % 50 == 0) while_waiting();
      if (uint8_t status = 0; poll(&answer, 1, 3) > 0 && read(answer.fd, &status, 1) == 1) return status;
    }
    return end_group(std::exchange(child_, 0));
  }

  const Fetcher& fetcher_;
  Strings environment_;
  Watcher watcher_;
  std::vector<Descriptor> files_;
  std::optional<std::pair<Descriptor, Descriptor>> sockets_;  // this end, and the program's
  Strings secrets_;
  pid_t child_ = 0;
};

ProgramResult run_program(const Command& command, const ScratchFolder& scratch, const Fetcher& fetcher,
                          const std::function<void()>& while_waiting) {
  return RunningProgram(command, scratch, fetcher, false).result(command, while_waiting);
}

Conversation::Conversation(const Fetcher& fetcher) : fetcher_(fetcher) {}

Conversation::~Conversation() = default;

ProgramResult Conversation::ask(const Command& command) {
  // One that is interrupted by an exception ends with this call.
  std::unique_ptr<RunningProgram> program = std::move(program_);
  if (program && !program->is_over()) {
    program->ask_again(command);
  } else {
    program = std::make_unique<RunningProgram>(command, scratch_, fetcher_, true);
  }
  ProgramResult result = program->result(command);
  program_ = std::move(program);
  return result;
}

}  // namespace hostfit
