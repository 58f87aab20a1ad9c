// What runc, dash, bash and BusyBox print when a program cannot be started.
#include <fmt/format.h>

#include <cerrno>

#include "start/exec.h"

namespace hostfit::start {
namespace {

std::string engine_line(const ExecFailure& failure, const std::string& name) {
  using enum ExecFailure::Kind;
  const bool is_path = has_text(failure.command.text, "/");
  switch (failure.kind) {
    case kNotOnPath: break;
    case kAbsent: return fmt::format("exec: \"{0}\": stat {0}: no such file or directory", name);
    case kFolder: return fmt::format("exec: \"{}\": is a directory", name);
    case kDenied:
      if (!failure.script.empty()) return fmt::format("exec {}: permission denied", failure.script);
      if (failure.has_x_bit) return fmt::format("exec {}: permission denied", is_path ? name : failure.file);
      if (is_path) return fmt::format("exec: \"{}\": permission denied", name);
      break;
    default: {
      const bool is_format = failure.kind == kBadFormat || failure.kind == kOtherArchitecture;
      return fmt::format("exec {}: {}",
                         is_path                  ? name
                         : failure.script.empty() ? failure.file
                                                  : failure.script,
                         is_format ? "exec format error" : "no such file or directory");
    }
  }
  return fmt::format("exec: \"{}\": executable file not found in $PATH", name);
}

}  // namespace

std::string lead_of(const shell::Caller& caller) {
  return fmt::format("{}: {}{}: ", caller.name, caller.dialect == shell::Dialect::kDash ? "" : "line ",
                     caller.line);
}

std::string error_line_of(const ExecFailure& failure, std::string_view wrapper_line) {
  using enum ExecFailure::Kind;
  const shell::Caller& caller = failure.caller;
  const std::string name = replace_all(failure.command.shown(), "\r", "\\r");
  if (caller.name.empty()) return engine_line(failure, name);
  const bool is_denied = failure.kind == kDenied || failure.kind == kFolder;
  const bool is_format = failure.kind == kBadFormat || failure.kind == kOtherArchitecture;
  const char* error = is_denied   ? "Permission denied"
                      : is_format ? "Exec format error"
                                  : "No such file or directory";
  if (caller.dialect == shell::Dialect::kNone) {
    return fmt::format(fmt::runtime(wrapper_line.empty() ? "{self}: {name}: {error}" : wrapper_line),
                       fmt::arg("self", caller.name), fmt::arg("name", name), fmt::arg("error", error),
                       fmt::arg("number", is_denied   ? EACCES
                                          : is_format ? ENOEXEC
                                                      : ENOENT));
  }
  const std::string lead = lead_of(caller), exec = caller.is_exec ? "exec: " : "";
  if (caller.dialect != shell::Dialect::kBash)
    return fmt::format("{}{}{}: {}", lead, exec, name, is_denied || is_format ? error : "not found");
  if (failure.kind == kNotOnPath)
    return fmt::format("{}{}{}: {}not found", lead, exec, name, caller.is_exec ? "" : "command ");
  const std::string& found = failure.script.empty() ? failure.file : failure.script;
  return fmt::format("{}{}: {}", lead, has_text(failure.command.text, "/") ? name : found,
                     is_format ? "cannot execute binary file: Exec format error"
                     : failure.kind == kNoInterpreter || failure.kind == kNoLoader
                         ? "cannot execute: required file not found"
                     : failure.kind == kFolder ? "Is a directory"
                                               : error);
}

}  // namespace hostfit::start
