// The machine on which a simulated shell runs. It knows programs by data/commands.tsv.
#pragma once

#include "base/data.h"
#include "start/exec.h"

namespace hostfit::start {

constexpr const char* kNoSuchFile = "No such file or directory";

class Tracer : public shell::System {
 public:
  Tracer(const Deployment& deployment, const Judge& judge);

  Trace follow(const Command& command);

 private:
  using Status = shell::Status;
  using Context = shell::Context;
  using Caller = shell::Caller;
  using Text = shell::Text;
  using Words = shell::Words;
  using Operands = std::span<const Text>;

  // A command's options, each with its value, and what follows them.
  struct Options {
    std::multimap<std::string, Text> given;
    Operands rest;
  };

  // tracer.cc
  const FileSystem& files() const override { return files_; }
  Text find_program(const Text& name, const Context& context) override;
  Status run(const Words& command, const Context& context, const Caller& caller) override;
  Status write(const Text& path, const Text& name, const Caller& caller) override;
  Status read(const Text& path, const Text& name, const Caller& caller) override;
  Status report(const shell::Trouble& trouble) override;
  Context first_context(const Command& command) const;
  Status run_found(const Executable& executable, const Context& context, const Caller& caller);
  Status launch(Launch process, const Text& called, const Context& context);
  Status fail_with(decltype(Step::event) event);
  Status give_up(std::string reason, std::string advice = "name the command that it ends in with --run");
  void note_doubt(std::string reason, bool is_only_for_packages = false);
  std::optional<Status> refusal_to_read(const Text& path, const Context& context, std::string_view line);

  // wrappers.cc
  static Options options_of(Operands operands, std::string_view valued);
  Status run_known(const Table::Row& row, const Executable& executable, const Context& context);
  Status pass_on(Operands command, const Context& context, const Table::Row& row, const std::string& self);
  Status run_shell(const Executable& executable, const Context& context);
  std::optional<std::string> text_of(const shell::Feed& feed) const;
  Status run_runtime(const Table::Row& row, const Words& command, const Context& context);
  Status run_env(const Table::Row& row, const Words& command, Context context);
  Status run_as_user(const Table::Row& row, const Words& command, Context context);
  Status run_poetry(Operands command, Context context);
  Status run_uv(const Table::Row& row, const Words& command, Context context);

  // utilities.cc
  Status print(std::string_view name, Operands operands, const Context& context);
  Status change_files(const Table::Row& row, const Words& command, const Context& context);
  Status change(const Text& path, FileUse use, const std::string& lead, const char* absence = kNoSuchFile);
  void note_change(const Text& path, Strings FileChanges::* kind);

  // absent_files.cc
  bool lacks(const Text& path) const;
  Status fail_for(AbsentFile file);
  std::optional<Status> lack_of_folder(const Text& path, const std::string& line);
  std::optional<Status> lack_of_operand(const Executable& executable, const Context& context);
  void note_maker(const std::string& program);

  // python_command.cc
  bool is_artifacts_python(const std::string& path) const;
  std::optional<std::string> console_script(std::string_view name) const;
  Status run_python(const std::string& interpreter, const Words& command, Context context);

  const Deployment& deployment_;
  const Judge& judge_;
  FileSystem files_;
  Kernel kernel_{deployment_, files_};
  FileChanges changes_;
  Trace trace_;
  std::string place_;
  Caller shell_;       // the innermost, at the line that is followed
  std::string maker_;  // the first program that may have made any file
  std::optional<Step::Doubt> doubt_;
  std::string_view wrapper_line_;
  std::vector<std::pair<Launch, Status>> launches_;
  size_t steps_ = shell::kSteps;
  int depth_ = 0;
};

// The name of the shell that reads what was given with --run.
constexpr std::string_view kTypedCommand = "--run";

// For a chain in a report. Empty for the typed command.
std::string place_of(const shell::Caller& caller);
// Text that is to stand in a format.
std::string literal_format(std::string_view text);
// Null for a program that is not listed.
const Table::Row* command_called(std::string_view name);
const Table::Row* row_with_name(const Table& table, std::string_view name);

}  // namespace hostfit::start
