// The one door to other programs. hostfit itself opens no connection, so it asks uv, pip, conda, apt and
// skopeo, and none of them may run anything of the input's.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "base/session.h"
#include "base/text.h"

namespace hostfit {

// What one call may fetch, and what it must not run or show.
struct Fetcher {
  Session& session;
  Strings find_links;  // absolute folders
  bool offline = false;
  Strings untrusted;  // real paths of the folders that the input lies in
  Strings secrets;    // beyond those that a URL shows to be such

  bool trusts(const std::string& path) const;
};

// A folder in the cache that is gone with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  explicit ScratchFolder(const std::string& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }
  // Makes the folders on the way, and gives the file's path.
  std::string write(std::string_view name, std::string_view text) const;

 private:
  std::string path_;
};

struct Command {
  std::string program;   // from find_program
  Strings arguments;     // no shell reads them
  std::string settings;  // whose rows of data/fetch/variables.tsv are passed on: "pip", "uv" and so on
  std::map<std::string, std::string> variables;  // besides those
  // Texts that it can read as /dev/fd/3 and so on. They have no name on disk, so they may hold passwords.
  Strings files;
};

struct ProgramResult {
  int status = 0;  // as a shell gives it
  std::string output;
  std::string errors;  // its standard error on one line, without secrets

  // The end of `errors`, for a message.
  std::string complaint() const;
};

// Each program of that name on PATH that is not the input's, in order.
Strings find_programs(std::string_view name, const Fetcher& fetcher);
// The first. Empty when there is none.
std::string find_program(std::string_view name, const Fetcher& fetcher);

// Runs it in an empty folder below `scratch`, which also holds its temporary files. If hostfit ends first, in
// whatever way, the program and its children are killed and `scratch` is removed. `while_waiting` is called a
// few times a second.
ProgramResult run_program(const Command& command, const ScratchFolder& scratch, const Fetcher& fetcher,
                          const std::function<void()>& while_waiting = {});

class RunningProgram;

// As run_program, for one that is slow to start and can take one question after another. Its standard input
// is a socket. It sends a byte there, its status, to say that it has answered, and gets one when its files
// hold the next question.
class Conversation {
 public:
  explicit Conversation(const Fetcher& fetcher);
  ~Conversation();

  // It lasts as long as this object, and so may the program.
  const ScratchFolder& scratch() const { return scratch_; }
  // Starts the program unless it is still there. If it is, only the texts of the command's files may be new.
  ProgramResult ask(const Command& command);

 private:
  const Fetcher& fetcher_;
  ScratchFolder scratch_;
  std::unique_ptr<RunningProgram> program_;
};

}  // namespace hostfit
