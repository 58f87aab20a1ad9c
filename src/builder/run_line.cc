// The machine on which the shell of a RUN line runs.
#include "builder/run_line.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/path.h"
#include "base/scoped.h"
#include "builder/call.h"
#include "packaging/debian_control.h"
#include "packaging/url.h"
#include "start/exec.h"
#include "start/poetry.h"

namespace hostfit::builder {
namespace {

using shell::Caller;
using shell::Context;
using shell::Status;
using shell::Text;

constexpr int kMostNestedPrograms = 16;
constexpr size_t kEntriesOfAStep = 8;
const Status kWorks{.kind = Status::Kind::kStarted, .output = std::nullopt};

const std::map<std::string_view, void (*)(Call&)> kEffects = {{"mkdir", make_folders},
                                                              {"touch", touch_files},
                                                              {"rm", remove_files},
                                                              {"ln", link_files},
                                                              {"cp", copy_or_move},
                                                              {"mv", copy_or_move},
                                                              {"install", copy_or_move},
                                                              {"chmod", change_modes},
                                                              {"chown", change_modes},
                                                              {"chgrp", change_modes},
                                                              {"find", find_files},
                                                              {"cat", print_files},
                                                              {"sed", edit_files},
                                                              {"dos2unix", edit_files},
                                                              {"tee", write_output},
                                                              {"gpg", write_output},
                                                              {"curl", download_file},
                                                              {"wget", download_file},
                                                              {"tar", unpack_files},
                                                              {"unzip", unpack_files},
                                                              {"clone", unpack_files},
                                                              {"compile", compile_file},
                                                              {"useradd", add_user},
                                                              {"adduser", add_user},
                                                              {"groupadd", add_group},
                                                              {"usermod", change_user},
                                                              {"apt-update", update_lists},
                                                              {"apt-forget", update_lists},
                                                              {"apt-install", change_packages},
                                                              {"apt-remove", change_packages},
                                                              {"packages", change_packages},
                                                              {"packages-remove", change_packages},
                                                              {"ldconfig", run_ldconfig},
                                                              {"pip-install", pip_install},
                                                              {"uv-pip", pip_install},
                                                              {"pip-wheel", pip_wheel},
                                                              {"pip-uninstall", pip_uninstall},
                                                              {"pip-config", pip_config},
                                                              {"venv", make_venv},
                                                              {"ensurepip", make_venv},
                                                              {"build", build_project},
                                                              {"tool", install_tool},
                                                              {"uv-sync", uv_sync},
                                                              {"uv-export", uv_export},
                                                              {"uv-venv", uv_venv},
                                                              {"uv-python", uv_python},
                                                              {"poetry-install", poetry_install},
                                                              {"poetry-export", poetry_export},
                                                              {"poetry-config", poetry_config}};

class RunLine : public shell::System {
 public:
  RunLine(const Account& account, Stage& stage, Supplies& supplies)
      : account_(account), stage_(stage), supplies_(supplies), files_(stage.files()) {}

  void follow(const Strings& command) {
    Context context{.folder = {stage_.image.working_folder}};
    context.variables["HOME"] = {account_.home};
    for (const Environment* variables : {&stage_.arguments, &stage_.image.environment}) {
      for (const auto& [name, value] : *variables) context.variables[name] = {value};
    }
    shell::Words words;
    for (const std::string& word : command) words.push_back({word});
    const Status status = words.empty() ? Status() : run(words, context, {});
    stage_.count_entries((shell::kSteps - steps_) * kEntriesOfAStep);
    if (status.causes.empty()) return;
    Diagnostic& cause = failures_.at(status.causes.front());
    if (status.is_failure()) throw CommandFails{std::move(cause)};
    note_gap(cause.message + ", under a condition that is not known");
  }

 private:
  const FileSystem& files() const override { return files_; }

  Call call_of(const CommandLine& line, const Context& context) {
    return {stage_, supplies_, line, context, account_.user};
  }

  // One is enough for a line.
  Status note_gap(const std::string& reason) {
    if (!std::exchange(has_gap_, true)) stage_.remark(Remark::Kind::kChanged, "/", not_followed(reason));
    return kWorks;
  }

  template <typename Work>
  Status attempt(const Work& work) {
    Status status;
    try {
      status = work();
    } catch (const NotFollowed& gap) {
      status = note_gap(gap.reason);
    } catch (const Error& error) {
      status = note_gap(without_secrets(error.what(), supplies_.fetcher().secrets));
    } catch (CommandFails& failure) {
      // It may well work, and then so may what follows.
      if (const Remark* doubt = stage_.doubt()) {
        status = note_gap(fmt::format("{}, unless line {} changes that", failure.finding.message,
                                      doubt->finding.source.line));
      } else {
        failures_.push_back(std::move(failure.finding));
        status = {Status::Kind::kFailure, {failures_.size() - 1}};
      }
    }
    files_ = stage_.files();
    return status;
  }

  Text find_program(const Text& name, const Context& context) override {
    if (!name.is_known() || !context.value_of("PATH").is_known() || !context.folder.is_known())
      return {.unknown_from = "PATH"};
    const std::string path = call_of({}, context).find_program(name.text);
    const bool is_sure = path.empty() ? stage_.doubt() == nullptr : start::is_listed(files_, path);
    return is_sure ? Text{path} : Text{.unknown_from = name.text};
  }

  Status write(const Text& path, const Text& /*name*/, const Caller& caller) override {
    if (is_within(path.text, "/dev")) return {};
    return attempt([&] {
      if (!path.is_known() || caller.is_doubtful) throw NotFollowed{"which file it writes is not known"};
      const Context context;
      call_of({.name = "a redirection"}, context).need_to_write(path.text);
      if (files_.resolve(parent_path(path.text)).error != 0 && stage_.is_surely_absent(path.text))
        fail_build(fmt::format("it writes {}, whose folder is not there", path.text), "",
                   "make the folder first");
      return Status();
    });
  }

  Status read(const Text& path, const Text& /*name*/, const Caller& /*caller*/) override {
    return attempt([&] {
      if (path.is_known() && !is_within(path.text, "/dev") && !is_within(path.text, "/proc") &&
          files_.resolve(path.text).error != 0 && stage_.is_surely_absent(path.text))
        fail_build(fmt::format("the shell is to read {}, which is not there", path.text), "",
                   "if the < belongs to a requirement, put that in quotes");
      return Status();
    });
  }

  void fill(const Text& path, const std::optional<Text>& output, bool appends) override {
    if (is_within(path.text, "/dev") || !path.is_known()) return;
    const Resolved found = files_.resolve(path.text);
    const std::string place = found.is_file() ? found.path : path.text;
    const std::optional<Bytes> before = appends && found.error == 0 ? files_.read(place) : Bytes();
    const Permissions own =
        found.entry.permissions.value_or(Permissions{0644, account_.user.id, account_.user.group});
    if (output && before && before->size() < shell::kLongestScript) {
      stage_.write(place, std::string(before->view()) + output->text, {own.owner, own.group}, own.mode);
    } else {
      stage_.put_unseen(place, {own.owner, own.group}, own.mode);
      if (!download_.empty()) stage_.downloads[stage_.real_place(place)] = download_;
    }
    stage_.note_origin(place);
    files_ = stage_.files();
  }

  Status report(const shell::Trouble& trouble) override {
    using enum shell::Trouble::Kind;
    return attempt([&]() -> Status {
      if ((trouble.kind == kNoFolder || trouble.kind == kNoFile) &&
          stage_.is_surely_absent(join_path("/", trouble.subject.text)))
        fail_build(fmt::format("{} is not there", trouble.subject.shown()), "",
                   "copy it before this line, or correct the path");
      if (trouble.kind == kBadOption)
        fail_build(
            fmt::format("the shell refuses the option {}", replace_all(trouble.subject.shown(), "\r", "\\r")),
            "",
            trouble.subject.text.ends_with('\r') ? "save the file with LF line ends"
                                                 : "name bash in a SHELL line");
      throw NotFollowed{trouble.kind == kNotUnderstood
                            ? "the shell's text is not followed: " + trouble.subject.shown()
                            : "the shell may end with an error"};
    });
  }

  Status run(const shell::Words& command, const Context& context, const Caller& caller) override {
    const Scoped deeper(depth_, depth_ + 1);
    throw_if_cancelled(supplies_.session());
    return attempt([&] {
      if (depth_ > kMostNestedPrograms) throw NotFollowed{"its programs start each other too often"};
      if (!command[0].is_known()) throw NotFollowed{"which program it runs is not known"};
      Strings words;
      for (const Text& word : command) words.push_back(word.text);
      const CommandLine line = read_command_line(words);
      Call call = call_of(line, context);
      call.input = std::exchange(printed_, std::nullopt);
      call.program = located(call, caller);
      const bool is_known = std::ranges::all_of(command, &Text::is_known);
      if (line.role == "quiet" && line.is_understood()) return kWorks;
      if (line.role == "test" || (line.role == "prints" && !is_known))
        return Status{.kind = Status::Kind::kUnknown, .output = std::nullopt};
      if (line.role == "prints" && line.is_understood()) return print(call);
      if (!is_known) throw NotFollowed{fmt::format("an argument of {} is not known", line.name)};
      if (const auto status = pass_on(call, command, caller)) return *status;
      if (!line.is_understood()) return not_understood(call);
      if (caller.is_doubtful)
        throw NotFollowed{fmt::format("{} runs under a condition that is not known", line.name)};
      kEffects.at(line.role)(call);
      printed_ = call.output;
      download_ = call.download;
      return call.output ? Status{.output = Text{*call.output}} : kWorks;
    });
  }

  std::string located(const Call& call, const Caller& caller) const {
    const std::string& name = call.line.program;
    std::string path = call.find_program(name);
    const Resolved found = files_.resolve(path);
    const std::string lead = caller.dialect == shell::Dialect::kNone ? "" : start::lead_of(caller);
    if (found.error != 0) {
      const bool is_bashs =
          caller.dialect == shell::Dialect::kDash && contains(words("source [[ declare shopt pushd"), name);
      fail_build(fmt::format("{} is not {}", replace_all(name, "\r", "\\r"),
                             has_text(name, "/") ? "there" : "on PATH"),
                 lead.empty() ? ""
                              : fmt::format("{}{}: {}not found", lead, name,
                                            caller.dialect == shell::Dialect::kBash ? "command " : ""),
                 name.ends_with('\r') ? "save the file with LF line ends"
                 : is_bashs           ? "only bash has it: name that in a SHELL line"
                                      : "install it before this line, or put its folder on PATH");
    }
    if (!account_.user.may(Access::kExecute, found.entry.permissions.value_or(Permissions{0755}), false))
      fail_build(path + " may not be run", lead + name + ": Permission denied",
                 "give it the x bit, as with COPY --chmod=755");
    if (found.is_unseen() && !start::is_listed(files_, path))
      add_once(stage_.image.assumptions, fmt::format("the build has {} at line {}", name, stage_.at.line));
    return path;
  }

  Status not_understood(const Call& call) {
    const std::string& name = call.line.name;
    if (contains(words("make cmake ninja meson cargo go"), cut(name, " ").first) ||
        has_text(call.program, "configure"))
      note_compiling(stage_, "/");
    return note_gap(fmt::format("what `{}` does is not known", call.line.shown()));
  }

  // Nothing for a program that starts no other.
  std::optional<Status> pass_on(Call& call, const shell::Words& command, const Caller& caller) {
    const CommandLine& line = call.line;
    const bool reads_script = line.name == "python" || (line.role == "shell" && !line.has("-c"));
    if (reads_script) {
      const bool is_piped = line.operands.empty() || line.operands[0] == "-" || line.has("-s");
      if (run_installer(
              call, is_piped ? download_
                             : value_in(stage_.downloads, stage_.real_place(call.path(line.operands[0])))))
        return kWorks;
    }
    if (line.role.empty()) {
      if (run_installer(call, value_in(stage_.downloads, stage_.real_place(call.program)))) return kWorks;
      return run_script_file(call, command, caller);
    }
    if (!line.is_understood()) return std::nullopt;
    if (line.role == "shell") return run_shell(call, caller);
    if (line.role != "env" && line.role != "run") return std::nullopt;
    Context context = call.context;
    shell::Words rest;
    for (const std::string& word : line.operands) {
      if (rest.empty() && line.role == "env" && has_text(word, "=")) {
        context.variables[std::string(cut(word, "=").first)] = {std::string(cut(word, "=").second)};
      } else {
        rest.push_back({word});
      }
    }
    if (line.name == "uv run" && !call.is_on("--no-sync", "UV_NO_SYNC")) uv_sync(call);
    if (line.role == "run") {
      const std::string venv = line.name == "uv run"
                                   ? call.path(call.variable("UV_PROJECT_ENVIRONMENT", ".venv"))
                                   : start::poetry_environment(stage_.files(), context).venv;
      if (!venv.empty()) context.variables["PATH"].text.insert(0, venv + "/bin:");
    }
    return rest.empty() ? kWorks : run(rest, context, {.is_doubtful = caller.is_doubtful});
  }

  std::optional<Status> run_script_file(const Call& call, const shell::Words& command, const Caller& caller) {
    const std::optional<Bytes> bytes = files_.read(call.program);
    if (!bytes || !bytes->view().starts_with("#!")) return std::nullopt;
    shell::Words whole;
    for (const std::string_view word : words(cut(bytes->view().substr(2, 255), "\n").first, " \t"))
      whole.push_back({std::string(word)});
    if (whole.empty() || has_text(whole.back().text, "python") || has_text(whole.back().text, "perl"))
      return std::nullopt;
    whole.push_back({call.program});
    whole.insert(whole.end(), command.begin() + 1, command.end());
    return run(whole, call.context, caller);
  }

  Status run_shell(const Call& call, const Caller& caller) {
    using enum shell::Dialect;
    const CommandLine& line = call.line;
    if (line.operands.empty() || line.has("-s") || line.operands[0] == "-")
      throw NotFollowed{"a script on a shell's input is not followed"};
    const std::string real = files_.resolve(call.program).path;
    const shell::Dialect dialect = base_name(real) == "dash"      ? kDash
                                   : base_name(real) == "busybox" ? kBusybox
                                                                  : kBash;
    shell::Invocation invocation{
        .shell = {.dialect = dialect,
                  .name = line.has("-c") ? line.program : line.operands[0],
                  .is_doubtful = caller.is_doubtful},
        .has_pipefail = dialect != kDash || start::dash_has_pipefail(files_, real, stage_.image),
        .options = fmt::format("{}{}{}", line.has("-e") ? "e" : "", line.has("-u") ? "u" : "",
                               contains(line.all("-o"), "pipefail") ? "p" : ""),
        .context = call.context};
    for (const std::string& word : line.operands) invocation.arguments.push_back({word});
    if (line.has("-c")) invocation.arguments[0] = {line.program};
    const std::string script = line.has("-c") ? line.operands[0] : call.read(call.path(line.operands[0]));
    return shell::run_script(script, invocation, *this, steps_).status;
  }

  Status print(const Call& call) {
    const CommandLine& line = call.line;
    const std::string operand = line.operands.empty() ? "" : line.operands.back();
    const auto printing = [](const std::string& text) { return Status{.output = Text{text + "\n"}}; };
    if (line.name == "arch" || (line.name == "uname" && line.has("-m")))
      return printing(stage_.image.start.architecture);
    if (line.name == "basename" && line.operands.size() == 1)
      return printing(std::string(base_name(operand)));
    if (line.name == "dirname")
      return printing(has_text(operand, "/") ? std::string(parent_path(operand)) : ".");
    if (line.name == "which") {
      const Text path = find_program({operand}, call.context);
      if (path.is_known()) return path.text.empty() ? Status::of(false) : printing(path.text);
    }
    const bool asks_for_group =
        line.name == "getent" && line.operands.size() == 2 && line.operands[0] == "group";
    if ((line.name == "id" || line.name == "getent") && stage_.doubt() == nullptr && !operand.empty()) {
      const std::string table = "\n" + files_.read_text(asks_for_group ? "/etc/group" : "/etc/passwd");
      const bool has_it = has_text(table, "\n" + operand + ":") || has_text(table, ":x:" + operand + ":");
      return {.kind = has_it ? Status::Kind::kSuccess : Status::Kind::kFailure, .output = std::nullopt};
    }
    if (line.name == "id" && line.has("-u") && operand.empty())
      return printing(std::to_string(account_.user.id));
    return kWorks;
  }

  const Account& account_;
  Stage& stage_;
  Supplies& supplies_;
  FileSystem files_;
  Diagnostics failures_;
  std::optional<std::string> printed_;  // by the last program, for a pipe
  std::string download_;
  bool has_gap_ = false;
  size_t steps_ = shell::kSteps;
  int depth_ = 0;
};

}  // namespace

void follow_run_line(const Strings& command, const Account& account, Stage& stage, Supplies& supplies) {
  RunLine(account, stage, supplies).follow(command);
}

void note_compiling(Stage& stage, const std::string& path) {
  std::string libc = stage.libc_version();
  if (libc.empty()) return;
  stage.remark(Remark::Kind::kCompiled, path, {}, std::move(libc));
  // A package of headers depends on the very release of its library.
  const std::string status = stage.files().read_text("/var/lib/dpkg/status");
  for (const std::string_view stanza : control_stanzas(status)) {
    const std::string name = control_field(stanza, "package");
    if (!name.ends_with("-dev") || has_text(name, "python") || !contains(stage.named_packages, name))
      continue;
    const std::string relations = control_field(stanza, "depends");
    for (const std::string_view relation : words(relations, ",")) {
      const std::string other = related_package(relation);
      if (has_text(relation, "(=") && other.starts_with("lib") && !has_text(other, "-dev") &&
          !other.ends_with("-bin"))
        add_once(stage.remarks.back().libraries, other);
    }
  }
}

}  // namespace hostfit::builder
