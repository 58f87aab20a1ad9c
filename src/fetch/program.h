// Runs uv or pip. hostfit itself opens no connection.
#pragma once

#include <functional>

#include "base/session.h"
#include "base/text.h"

namespace hostfit {

struct ProgramResult {
  bool succeeded = false;
  std::string output;
  std::string complaint;  // the end of its standard error, on one line and without passwords
};

// A folder that is gone with this object.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }
  // Gives the file's path.
  std::string write(std::string_view name, const Strings& lines) const;

 private:
  std::string path_;
};

// Empty when it is not on PATH.
std::string find_program(std::string_view name);
// The words that start pip. Throws Error, saying how to get it.
Strings pip_command();
// No shell reads the words. `while_waiting` is called a few times a second.
ProgramResult run_program(const Strings& command, const ScratchFolder& scratch, const Session& session,
                          const std::function<void()>& while_waiting = {});

}  // namespace hostfit
