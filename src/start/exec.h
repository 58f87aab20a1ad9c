// execve and execvp, as Linux and its C libraries do them.
#pragma once

#include <variant>

#include "start/trace.h"

namespace hostfit::start {

// What the kernel ends up running.
struct Executable {
  std::string path;      // as it was found, so with its links
  FactsPointer facts;    // null for a script without a #! line, which only a shell runs
  shell::Words command;  // with the interpreters of any #! lines in front
};

class Kernel {
 public:
  Kernel(const Deployment& deployment, const FileSystem& files) : deployment_(deployment), files_(files) {}

  // The paths that a search for it tries.
  Strings candidates(const shell::Text& name, const shell::Context& context) const;
  std::variant<Executable, ExecFailure> execute(const shell::Words& command, const shell::Context& context,
                                                const shell::Caller& caller) const;
  bool is_unseen(const std::string& path) const;

 private:
  std::variant<Executable, ExecFailure> execute_file(const std::string& path, shell::Words command,
                                                     const shell::Context& context, int depth) const;
  std::optional<ExecFailure> refusal_to_open(const std::string& path) const;
  std::optional<ExecFailure> refusal_of_program(const std::string& path, const ObjectFacts& facts) const;

  const Deployment& deployment_;
  const FileSystem& files_;
};

// Whether something is there, though it may be known only by its name.
bool is_listed(const FileSystem& files, const std::string& path);
// Only its later releases have it.
bool dash_has_pipefail(const FileSystem& files, const std::string& path, const Target& target);

// What the caller prints. `wrapper_line` is the form that a wrapper has for it.
std::string error_line_of(const ExecFailure& failure, std::string_view wrapper_line);
// "/app/start.sh: 3: "
std::string lead_of(const shell::Caller& caller);

}  // namespace hostfit::start
