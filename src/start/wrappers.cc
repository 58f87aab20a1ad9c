// Programs that go on to run a command: shells, `env`, `gosu`, `uv run` and init processes.
#include "base/path.h"
#include "base/scoped.h"
#include "start/node_modules.h"
#include "start/poetry.h"
#include "start/tracer.h"
#include "target/accounts.h"

namespace hostfit::start {

Tracer::Options Tracer::options_of(Operands operands, std::string_view valued) {
  Options options;
  while (!operands.empty() && operands[0].text.starts_with('-')) {
    const Text& word = operands[0];
    operands = operands.subspan(1);
    if (word.is("--")) break;
    const bool takes_next = contains(words(valued), word.text) && !operands.empty();
    options.given.emplace(cut(word.text, "=").first,
                          takes_next ? operands[0] : word.with(std::string(cut(word.text, "=").second)));
    if (takes_next) operands = operands.subspan(1);
  }
  options.rest = operands;
  return options;
}

shell::Status Tracer::run_known(const Table::Row& row, const Executable& executable, const Context& context) {
  const std::string_view role = row["role"];
  const Words& command = executable.command;
  const Operands operands = Operands(command).subspan(1);
  const std::string name(base_name(command[0].shown()));
  if (auto lack = lack_of_operand(executable, context)) return *lack;
  if (role == "shell") return run_shell(executable, context);
  if (role == "env") return run_env(row, command, context);
  if (role == "user") return run_as_user(row, command, context);
  if (role == "uv") return run_uv(row, command, context);
  if (role == "prints") return print(name, operands, context);
  if (const auto text =
          name == "cat" && operands.empty() && context.feed ? context.feed->text() : std::nullopt;
      text && text->size() < shell::kLongestValue)
    return {.kind = Status::Kind::kStarted, .output = Text{*text}};
  // With no command, it only prints.
  if (name == "xargs" && options_of(operands, "-n -d -I").rest.empty())
    return {.kind = Status::Kind::kStarted, .output = std::nullopt};
  if (role == "launcher") return give_up(name + " starts programs in a way that is not followed");
  if (contains(words("modes creates copies moves"), role)) return change_files(row, command, context);
  if (role == "wrapper") {
    const Operands rest = options_of(operands, row["valued"]).rest;
    return pass_on(rest.subspan(std::min(rest.size(), parse_number(row["operands"]).value_or(0))), context,
                   row, name);
  }
  if (role == "runtime") return run_runtime(row, command, context);
  if (role == "installs") note_doubt(name);
  return {.kind = role == "test" ? Status::Kind::kUnknown : Status::Kind::kStarted, .output = std::nullopt};
}

shell::Status Tracer::run_runtime(const Table::Row& row, const Words& command, const Context& context) {
  const std::string name(base_name(command[0].shown()));
  const auto [given, rest] = options_of(Operands(command).subspan(1), row["valued"]);
  // Without its ending, a name may stand for several files.
  const auto has_ending = [&, rest = rest](std::string_view ending) {
    return rest[0].is_known() && rest[0].text.ends_with(ending);
  };
  if (!row["line"].empty() && !rest.empty() && std::ranges::any_of(words(".js .mjs .cjs .jar"), has_ending)) {
    if (auto refusal = refusal_to_read(rest[0], context, row["line"])) return *refusal;
    const auto absent =
        &row == command_called("node") && rest[0].withheld.empty()
            ? first_absent_module(context.absolute(rest[0]).text, context, deployment_.target(), files_)
            : std::nullopt;
    if (absent) {
      const Scoped kept(doubt_, doubt_);
      if (!maker_.empty()) note_doubt(maker_);
      if (!absent->earlier.empty()) note_doubt(absent->earlier);
      if (may_hook_modules(Operands(command).subspan(1, command.size() - 1 - rest.size()), context))
        note_doubt("an option of node");
      return fail_with(absent->module);
    }
  }
  add_once(trace_.unfollowed, name);
  note_doubt(name);
  return {.kind = Status::Kind::kStarted, .output = std::nullopt};
}

// Nothing unless all of it is known.
std::optional<std::string> Tracer::text_of(const shell::Feed& feed) const {
  if (!feed.file || !feed.file->is_known() || !feed.file->withheld.empty()) return feed.text();
  if (feed.file->is("/dev/null")) return "";
  const std::optional<Bytes> bytes = files_.read(feed.file->text);
  return bytes ? std::optional(std::string(bytes->view())) : std::nullopt;
}

shell::Status Tracer::pass_on(Operands command, const Context& context, const Table::Row& row,
                              const std::string& self) {
  if (command.empty()) return {.output = std::nullopt};
  const Scoped line(wrapper_line_, row["line"]);
  return run({command.begin(), command.end()}, context, {.name = row["line"] == "engine" ? "" : self});
}

shell::Status Tracer::run_shell(const Executable& executable, const Context& context) {
  using enum shell::Dialect;
  const Words& command = executable.command;
  const std::string real = files_.resolve(executable.path).path;
  const shell::Dialect dialect = base_name(real) == "dash"      ? kDash
                                 : base_name(real) == "busybox" ? kBusybox
                                                                : kBash;
  shell::Invocation invocation{.shell = {dialect, command[0].shown()}, .context = context};
  invocation.shell.may_wait = shell_.may_wait;
  invocation.has_pipefail = dialect != kDash || dash_has_pipefail(files_, real, deployment_.target());
  Operands rest = Operands(command).subspan(1);
  for (; !rest.empty() && rest[0].text.starts_with('-'); rest = rest.subspan(1)) {
    if (rest[0].text.ends_with('\r'))
      return report({shell::Trouble::Kind::kBadOption, rest[0], invocation.shell});
    invocation.options += rest[0].is("--login") ? "l" : rest[0].text.starts_with("--") ? "" : rest[0].text;
    if (rest[0].text.ends_with('o') && rest.size() > 1) rest = rest.subspan(1);
  }
  const bool reads_feed =
      !has_text(invocation.options, "c") && (rest.empty() || has_text(invocation.options, "s"));
  if (reads_feed ? !context.feed : rest.empty())
    return {.kind = Status::Kind::kStarted, .output = std::nullopt};
  // What it reads first may set PATH anew.
  std::string files = has_text(invocation.options, "l") ? "/etc/profile ~/.bash_profile ~/.profile" : "";
  if (dialect == kBash)
    files += has_text(invocation.options, "i") ? " /etc/bash.bashrc ~/.bashrc" : " ${BASH_ENV-}";
  const std::string profiles = fmt::format("for _ in {}; do if [ -r $_ ]; then . $_; fi; done; ", files);
  if (reads_feed) {
    const auto text = text_of(*context.feed);
    if (!text)
      return give_up(fmt::format("the script that {} reads from its input is not known", command[0].shown()));
    invocation.arguments = {command[0]};
    invocation.arguments.insert(invocation.arguments.end(), rest.begin(), rest.end());
    // Its commands may read the rest of it.
    invocation.context.feed =
        std::make_shared<const shell::Feed>(shell::Feed{.pieces = {{.unknown_from = command[0].shown()}}});
    return shell::run_script(profiles + *text, invocation, *this, steps_).status;
  }
  if (has_text(invocation.options, "c")) {
    if (!rest[0].is_known() || !rest[0].withheld.empty())
      return give_up(fmt::format("the script for {} comes from a variable", command[0].shown()));
    invocation.arguments = rest.size() > 1 ? Words(rest.begin() + 1, rest.end()) : Words{command[0]};
    invocation.shell.name = invocation.arguments[0].shown();
    return shell::run_script(profiles + rest[0].text, invocation, *this, steps_).status;
  }
  Text script = rest[0];
  if (dialect == kBash && files_.resolve(context.absolute(script).text).error != 0 &&
      !has_text(script.text, "/")) {
    if (const Text found = find_program(script, context); !found.is("")) script = found;
  }
  const std::string line = literal_format(command[0].shown()) +
                           (dialect == kDash ? ": 0: cannot open {name}: {error}" : ": {name}: {error}");
  if (auto refusal = refusal_to_read(script, context, line)) return *refusal;
  const std::optional<Bytes> text = files_.read(context.absolute(script).text);
  if (!text) return give_up(fmt::format("{} cannot be read", script.shown()));
  invocation.shell.name = script.shown();
  invocation.arguments = {rest.begin(), rest.end()};
  return shell::run_script(profiles + std::string(text->view()), invocation, *this, steps_).status;
}

shell::Status Tracer::run_env(const Table::Row& row, const Words& command, Context context) {
  Words words = command;
  // A #! line gives all its words as one.
  if (words.size() > 1 && words[1].text.starts_with("-S")) {
    const Text whole = words[1];
    auto at = words.erase(words.begin() + 1);
    for (const std::string_view word : hostfit::words(std::string_view(whole.text).substr(2), " \t"))
      at = words.insert(at, whole.with(std::string(word))) + 1;
  }
  auto [given, rest] = options_of(Operands(words).subspan(1), row["valued"]);
  if (given.contains("-i") || given.contains("-")) context.variables = {{"PATH", {"/bin:/usr/bin"}}};
  for (const auto& [option, value] : given) {
    if (option == "-u" || option == "--unset") context.variables.erase(value.text);
    if (option == "-C" || option == "--chdir") context.folder = context.absolute(value);
  }
  for (; !rest.empty() && has_text(rest[0].text, "="); rest = rest.subspan(1)) {
    const auto [name, value] = cut(rest[0].text, "=");
    context.variables[std::string(name)] = rest[0].with(std::string(value));
  }
  return pass_on(rest, context, row, command[0].shown());
}

shell::Status Tracer::run_as_user(const Table::Row& row, const Words& command, Context context) {
  const std::string self(base_name(command[0].shown()));
  auto [given, rest] = options_of(Operands(command).subspan(1), row["valued"]);
  // setpriv and runuser name the user by an option, and the others by an operand.
  const auto option = given.find(given.contains("-u") ? "-u" : "--reuid");
  const bool is_operand = !row["operands"].empty();
  if (is_operand ? rest.size() < 2 : option == given.end())
    return is_operand ? Status{.output = std::nullopt}
                      : give_up(self + " starts programs in a way that is not followed");
  const Text who = is_operand ? rest[0] : option->second;
  const auto account = who.is_known() ? find_account(who.text, files_) : std::nullopt;
  if (!files_.user().is_root() && (is_operand || (account && account->user.id != files_.user().id)))
    return fail_with(NeedsRoot{self, files_.user().id,
                               self == "gosu" ? "operation not permitted" : "Operation not permitted"});
  // An earlier command may have added the account.
  if (!account && who.is_known() && !doubt_) return fail_with(AbsentUser{who.shown()});
  const User own = files_.user();
  files_.set_user(account ? account->user : User());
  if (is_operand) context.variables["HOME"] = account ? Text{account->home} : Text{.unknown_from = place_};
  Status status = pass_on(rest.subspan(is_operand ? 1 : 0), context, row, self);
  files_.set_user(own);
  return status;
}

shell::Status Tracer::run_poetry(Operands command, Context context) {
  const auto [project, venv] = poetry_environment(files_, context);
  if (project.empty()) return give_up("Poetry finds no pyproject.toml to run it for");
  if (!venv.empty() && !files_.resolve(venv + "/bin/python").is_file())
    return give_up(fmt::format("Poetry makes the environment {} when it runs", venv));
  if (!venv.empty()) {
    context.variables["VIRTUAL_ENV"] = {venv};
    context.variables["PATH"].text.insert(0, venv + "/bin:");
  }
  return pass_on(command, context, *command_called("poetry"), "poetry");
}

// It runs the command in the project's environment, which it first brings up to date unless told not to.
shell::Status Tracer::run_uv(const Table::Row& row, const Words& command, Context context) {
  Options options = options_of(Operands(command).subspan(1), row["valued"]);
  if (options.rest.empty() || !options.rest[0].is("run")) {
    if (!options.rest.empty() && options.rest[0].is("tool"))
      return give_up("uv installs the tool when it runs");
    note_doubt("uv");
    return {.kind = Status::Kind::kStarted, .output = std::nullopt};
  }
  Options own = options_of(options.rest.subspan(1), row["valued"]);
  auto& given = own.given;
  given.merge(options.given);
  if (const auto folder = given.find("--directory"); folder != given.end())
    context.folder = context.absolute(folder->second);
  Text project =
      given.contains("--project") ? context.absolute(given.find("--project")->second) : context.folder;
  if (own.rest.empty() || !project.is_known()) return give_up("what uv runs is not known");
  const auto is_project = [&] { return files_.resolve(project.text + "/pyproject.toml").is_file(); };
  while (!is_project() && project.text != "/") project.text = parent_path(normal_path(project.text));
  const bool has_project = is_project() && !given.contains("--no-project");
  const Text named =
      context.value_of(has_project && !given.contains("--active") ? "UV_PROJECT_ENVIRONMENT" : "VIRTUAL_ENV");
  const std::string venv = Context{.folder = has_project ? project : context.folder}
                               .absolute({named.text.empty() ? ".venv" : named.text})
                               .text;
  const bool syncs =
      has_project && !given.contains("--no-sync") && context.value_of("UV_NO_SYNC").text.empty();
  const bool has_venv = files_.resolve(venv + "/bin/python").is_file();
  // The files under test are installed already.
  if (!deployment_.python()) {
    // It makes its cache before all else.
    const auto folder_in = [&](const char* name, const std::string& otherwise) {
      const Text value = context.value_of(name);
      return value.is("") ? Text{otherwise} : value;
    };
    const Text home = context.value_of("HOME");
    Text cache = folder_in("XDG_CACHE_HOME", join_path(home.text, ".cache"));
    cache = folder_in("UV_CACHE_DIR",
                      cache.is_known() && home.is_known() && !home.text.empty() ? cache.text + "/uv" : "");
    if (!given.contains("--no-cache") && !given.contains("-n") && !given.contains("--cache-dir") &&
        context.value_of("UV_NO_CACHE").is("") &&
        !has_text(
            files_.read_text(project.text + "/pyproject.toml") + files_.read_text(project.text + "/uv.toml"),
            "cache")) {
      if (Status status = change(context.absolute(cache), FileUse::kMakeFolders,
                                 fmt::format("failed to create directory `{}`: ", cache.shown()));
          status.is_failure())
        return status;
    }
    if (has_project && !has_venv && (syncs || files_.resolve(venv).error != 0))
      return give_up(fmt::format("uv makes the environment {} when it runs", venv));
    if (has_project || has_venv) {
      context.variables["VIRTUAL_ENV"] = {venv};
      context.variables["PATH"].text.insert(0, venv + "/bin:");
    }
    if (syncs || given.contains("--with") || given.contains("--with-requirements"))
      note_doubt("what uv installs", true);
  }
  if (given.contains("--env-file")) context.open_from = "uv's --env-file";
  Words rest(own.rest.begin(), own.rest.end());
  const bool is_module = given.contains("-m") || given.contains("--module");
  if (is_module) rest.insert(rest.begin(), {"-m"});
  if (is_module || rest[0].text.ends_with(".py")) {
    if (has_text(files_.read_text(context.absolute(rest[0]).text), "# /// script"))
      note_doubt("what uv installs", true);
    rest.insert(rest.begin(), {has_venv || deployment_.python() ? "python" : "python3"});
  }
  return pass_on(rest, context, row, "uv");
}

}  // namespace hostfit::start
