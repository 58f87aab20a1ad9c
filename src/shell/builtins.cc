// The commands that a shell carries out itself.
#include <cerrno>

#include "base/path.h"
#include "base/scoped.h"
#include "shell/interpreter.h"

namespace hostfit::shell {
namespace {

std::span<const Text> after_options(std::span<const Text> operands) {
  while (!operands.empty() && operands[0].is_known() && operands[0].text.size() > 1 &&
         operands[0].text[0] == '-')
    operands = operands.subspan(1);
  return operands;
}

Text joined(std::span<const Text> operands) {
  Text all;
  for (const Text& each : operands) {
    all.text += (&each == operands.data() ? "" : " ") + each.text;
    if (!each.withheld.empty()) all.withheld = each.withheld;
    if (!each.is_known()) return each.with("");
  }
  return all;
}

Status printing(const Text& line) { return {.output = line.with(line.text + "\n")}; }

// Nothing when it has a rarer escape.
std::optional<Text> unescaped(const Text& line) {
  const std::string text = replace_all(replace_all(line.text, "\\n", "\n"), "\\t", "\t");
  return has_text(text, "\\") ? std::nullopt : std::optional(line.with(text));
}

// dash takes only -n, and always reads escapes.
std::optional<Text> echoed(std::span<const Text> operands, bool is_dash) {
  std::string letters;
  if (!operands.empty() && contains(words(is_dash ? "-n" : "-n -e -ne -en"), operands[0].text))
    letters = operands[0].text;
  Text line = joined(operands.subspan(letters.empty() ? 0 : 1));
  if (!has_text(letters, "n")) line.text += '\n';
  return is_dash || has_text(letters, "e") ? unescaped(line) : line;
}

// Of formats with no conversion, or one %s.
std::optional<Text> formatted(std::span<const Text> operands) {
  auto format = operands.empty() || operands[0].text.starts_with('-') ? std::nullopt : unescaped(operands[0]);
  if (!format || !has_text(format->text, "%")) return format;
  const auto [before, after] = cut(format->text, "%s");
  Text all = joined(operands);
  if (has_text(before, "%") || has_text(after, "%") || operands.size() == 1 || !all.is_known())
    return std::nullopt;
  all.text.clear();
  for (const Text& each : operands.subspan(1)) {
    if (all.text.append(before).append(each.text).append(after).size() > kLongestValue) return std::nullopt;
  }
  return all;
}

}  // namespace

std::optional<Interpreter::Flow> Interpreter::run_builtin(const std::string& name, Operands operands) {
  const auto is = [&](std::string_view names) { return contains(words(names), name); };
  const bool is_dash = caller_.dialect == Dialect::kDash;
  if (is(": true trap umask unalias ulimit") || (name == "shopt" && !is_dash)) return settle({});
  if (name == "wait") return wait(operands);
  if (name == "hash" && after_options(operands).empty()) return settle({});
  if (name == "printf" && operands.size() > 1 && operands[0].is("-v")) set(operands[1].text, unknown());
  if (name == "printf") return settle({.kind = Status::Kind::kStarted, .output = formatted(operands)});
  if (is("kill jobs")) return settle({.kind = Status::Kind::kStarted, .output = std::nullopt});
  if (name == "false") return settle(Status::of(false));
  if (name == "alias") return settle(Status::of(std::nullopt));
  if (name == "echo") return settle({.output = echoed(operands, is_dash)});
  if (name == "pwd") return settle(printing(state_.context.folder));
  if (name == "test") return settle(Status::of(test(operands)));
  if (name == "[") {
    const bool is_closed = !operands.empty() && operands.back().is("]");
    return settle(Status::of(is_closed ? test(operands.first(operands.size() - 1)) : std::nullopt));
  }
  if (name == "cd" || (name == "pushd" && !is_dash)) return change_folder(after_options(operands));
  if (is("export readonly local") || (is("declare typeset") && !is_dash))
    return declare(operands, name == "export" || (!operands.empty() && operands[0].is("-x")));
  if (name == "set") return set_options(operands);
  if (name == "." || (name == "source" && !is_dash)) return source(operands);
  if (name == "eval") return evaluate(operands);
  if (is("exit return")) return leave(operands, name == "return");
  if (is("break continue")) return name == "break" ? Flow::kBreak : Flow::kContinue;
  if (is("type hash") || (name == "command" && !operands.empty() && operands[0].text.starts_with('-')))
    return look_up(after_options(operands));
  if (is("command builtin time"))
    return operands.empty() ? settle({}) : run_command({operands.begin(), operands.end()}, true);
  if (name == "exec") {
    if (operands.empty()) return settle({});
    const Scoped replaces(caller_.is_exec, true);
    const Operands command =
        operands.subspan(operands[0].is("--") && operands.size() > 1 && !is_dash ? 1 : 0);
    return end(start({command.begin(), command.end()}));
  }
  if (name == "shift") {
    Words& arguments = state_.arguments;
    const auto count = operands.empty() ? 1 : parse_number(operands[0].text);
    if (!count || !variable("#").value_or(Text()).is_known()) {
      arguments = {arguments[0], unknown()};
    } else if (*count < arguments.size()) {
      arguments.erase(arguments.begin() + 1, arguments.begin() + 1 + static_cast<ptrdiff_t>(*count));
    }
    return settle({});
  }
  if (name == "unset") {
    for (const Text& each : after_options(operands)) {
      if (!operands[0].is("-f")) state_.context.variables.erase(each.text);
      if (operands[0].is("-f")) state_.functions.erase(each.text);
    }
    return settle({});
  }
  if (is("read getopts let popd mapfile readarray")) {
    for (const Text& each : after_options(operands)) set(std::string(cut(each.text, "=").first), unknown());
    for (const std::string_view each : words(name == "getopts" ? "OPTARG OPTIND" : ""))
      set(std::string(each), unknown());
    if (is("read mapfile readarray")) take_feed();
    if (name == "popd") state_.context.folder = unknown();
    return settle(Status::of(std::nullopt));
  }
  return std::nullopt;
}

Interpreter::Flow Interpreter::change_folder(Operands operands) {
  const Text given = operands.empty()      ? state_.context.value_of("HOME")
                     : operands[0].is("-") ? unknown()
                                           : operands[0];
  if (given.is("")) return settle({});
  const Text folder = state_.context.absolute(given);
  const Resolved found = system_.files().resolve(normal_path(folder.text) + "/.");
  if (folder.is_known() && !found.is_unseen()) {
    const int error = found.error != 0                                        ? found.error
                      : system_.files().allows(found.entry, Access::kExecute) ? 0
                                                                              : EACCES;
    if (error != 0) return settle(report(Trouble::Kind::kNoFolder, given, error));
  }
  state_.context.folder = folder.with(normal_path(folder.text));
  return settle({});
}

Interpreter::Flow Interpreter::declare(Operands operands, bool exports) {
  for (const Text& each : after_options(operands)) {
    const auto [name, value] = cut(each.text, "=");
    if (name.size() < each.text.size()) {
      set(std::string(name), each.with(std::string(value)));
    } else if (!each.is_known()) {
      // As in `export $(cat .env)`, which adds settings and seldom replaces those that are there.
      state_.context.open_from = each.unknown_from;
    }
    if (exports) state_.exported.emplace(name);
  }
  return settle({});
}

Interpreter::Flow Interpreter::set_options(Operands operands) {
  for (; !operands.empty(); operands = operands.subspan(1)) {
    const Text& word = operands[0];
    if (!word.is_known() || word.is("--") || !has_text("-+", word.text.substr(0, 1)) || word.text.empty()) {
      state_.arguments.resize(1);
      state_.arguments.insert(state_.arguments.end(), operands.begin() + (word.is("--") ? 1 : 0),
                              operands.end());
      break;
    }
    std::string letters = word.text.substr(1);
    if (letters.ends_with('o') && operands.size() > 1) {
      operands = operands.subspan(1);
      const std::string& named = operands[0].text;
      if (named.ends_with('\r') || (named == "pipefail" && !has_pipefail_))
        return end(report(Trouble::Kind::kBadOption, operands[0].with("-o " + named)));
      letters.back() = named == "errexit"     ? 'e'
                       : named == "nounset"   ? 'u'
                       : named == "allexport" ? 'a'
                       : named == "pipefail"  ? 'p'
                                              : 'o';
    }
    if (letters.ends_with('\r') && caller_.dialect != Dialect::kBash)
      return end(report(Trouble::Kind::kBadOption, {"-\r"}));
    for (const char letter : letters.ends_with('\r') ? "" : letters) {
      state_.options.erase(letter);
      if (word.text[0] == '-') state_.options.insert(letter);
    }
  }
  return settle({});
}

Interpreter::Flow Interpreter::source(Operands operands) {
  if (operands.empty()) return settle({});
  const FileSystem& files = system_.files();
  Text path = state_.context.absolute(operands[0]);
  if (!has_text(operands[0].text, "/")) {
    if (caller_.dialect == Dialect::kDash) path.text.clear();
    const Text folders = state_.context.value_of("PATH");
    for (const std::string_view folder : words(folders.text, ":")) {
      if (std::string there = join_path(folder, operands[0].text); files.open(there).is_file())
        path.text = there;
    }
  }
  const Resolved found = files.open(path.text);
  if (path.is_known() && found.error != 0) {
    const Status status = report(Trouble::Kind::kNoFile, operands[0], found.error);
    return caller_.dialect == Dialect::kBash ? settle(status) : end(status);
  }
  const std::optional<Bytes> script = path.is_known() ? files.read(path.text) : std::nullopt;
  if (!script) return evaluate({{unknown()}});
  const Scoped caller(caller_, {.dialect = caller_.dialect,
                                .name = operands[0].shown(),
                                .is_doubtful = caller_.is_doubtful,
                                .may_wait = caller_.may_wait});
  const Text outer = state_.context.value_of("BASH_SOURCE");
  if (caller_.dialect == Dialect::kBash) set("BASH_SOURCE", operands[0]);
  const Flow flow = run_text(script->view(), 1);
  if (caller_.dialect == Dialect::kBash) set("BASH_SOURCE", outer);
  return flow == Flow::kReturn ? Flow::kNext : flow;
}

Interpreter::Flow Interpreter::evaluate(Operands operands) {
  const Text text = joined(operands);
  if (text.is_known() && text.withheld.empty()) return run_text(text.text, caller_.line);
  for (auto& [name, value] : state_.context.variables) value = unknown();
  state_.context.open_from = caller_.place();
  return settle({.kind = Status::Kind::kStarted, .output = std::nullopt});
}

Interpreter::Flow Interpreter::leave(Operands operands, bool is_return) {
  const bool keeps_status = operands.empty() || !operands[0].is_known();
  Status status = keeps_status ? Status{status_.kind, status_.causes} : Status::of(operands[0].is("0"));
  if (status.is_failure() && status.causes.empty()) {
    status.causes = blamed_;
    last_failure_ = caller_;
  }
  if (!is_return) return end(status);
  status_ = status;
  return Flow::kReturn;
}

// Which process a number stands for is not known, so it is sure only when there is one.
Interpreter::Flow Interpreter::wait(Operands operands) {
  Status status{.kind = Status::Kind::kStarted};
  for (const Status& each : operands.empty() ? std::vector<Status>() : in_background_) {
    if (each.is_failure() && (in_background_.size() == 1 || operands[0].is("-n"))) return settle(each);
    append_to(status.causes, each.causes);
  }
  return settle(status);
}

// `command -v`, `type` and `hash`.
Interpreter::Flow Interpreter::look_up(Operands operands) {
  if (operands.empty() || state_.functions.contains(operands[0].text))
    return settle({.output = std::nullopt});
  const Text path = system_.find_program(operands[0], state_.context);
  if (path.is("")) return settle(Status::of(false));
  return settle(path.is_known() ? printing(path)
                                : Status{.kind = Status::Kind::kUnknown, .output = std::nullopt});
}

}  // namespace hostfit::shell
