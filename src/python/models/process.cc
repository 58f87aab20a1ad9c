// The part of `_host` that is about a running program: its arguments, its folder and what it may write.
#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "base/path.h"
#include "python/importing/modules.h"
#include "python/models/natives.h"

namespace hostfit::python {
namespace {

Value application(Evaluator& evaluator, Arguments& arguments) {
  const Value name = arguments[0];
  if (name.is(Type::kStr))
    return evaluator.modules().import_application(name.text(),
                                                  arguments[1].is_text() ? arguments[1].text() : "");
  if (evaluator.modules().is_running_program())
    evaluator.doubt(name.withheld != Withheld::kNo ? Doubt::Kind::kWithheldVariable : Doubt::Kind::kSource,
                    "the name of the application that it serves is not known");
  return kUnknown;
}

// (arguments, switches, aliases, those known to take a value). Any other option takes one if one follows.
// Gives each option's values, and the other arguments.
Value options(Evaluator& evaluator, Arguments& arguments) {
  Heap& heap = evaluator.heap();
  const Value found = value_of(heap.dict()), operands = heap.sequence(Type::kList);
  const List& given = *evaluator.items(arguments[0]);
  if (!given.exact()) heap.append(operands, kUnknown);
  const auto switches = words(arguments[1].is_text() ? arguments[1].text() : "");
  for (size_t index = 0; index < given.items.size(); ++index) {
    const Value word = given.items[index];
    if (!word.is_text() || word.size < 2 || word.text()[0] != '-') {
      heap.append(operands, word);
      continue;
    }
    const bool is_long = word.text().starts_with("--");
    auto [name, attached] =
        is_long ? cut(word.text(), "=") : std::pair(word.text().substr(0, 2), word.text().substr(2));
    Value value = text_view(attached);
    if (name.size() == word.size && !contains(switches, name) && index + 1 < given.items.size())
      value = given.items[++index];
    else if (name.size() == word.size && given.exact() && arguments[3].is_text() &&
             contains(words(arguments[3].text()), name))
      evaluator.raise_for(Certainty::kCertain, "SystemExit",
                          fmt::format("Option '{}' requires an argument.", name));
    if (const Value alias = arguments[2].is(Type::kDict) ? arguments[2].dict->get(name) : Value();
        alias.is_text())
      name = alias.text();
    if (!found.dict->get(name).is_set()) found.dict->put(name, heap.sequence(Type::kList));
    heap.append(found.dict->get(name), value);
  }
  return heap.sequence(Type::kTuple, std::array{found, operands});
}

Value change_folder(Evaluator& evaluator, Arguments& arguments) {
  const Value path = fspath(evaluator, arguments[0]);
  Modules& modules = evaluator.modules();
  std::string& folder = modules.working_folder();
  const std::string next =
      path.is_text() && !folder.empty() ? normal_path(modules.absolute(path.text())) : "";
  if (next != folder) folder = evaluator.is_surely_reached() ? next : "";
  return kNone;
}

Value working_folder(Evaluator& evaluator, Arguments& arguments) {
  const std::string& folder = evaluator.modules().working_folder();
  if (!folder.empty()) return evaluator.heap().text(folder);
  if (arguments[0].is_set()) evaluator.assume();
  return arguments[0].is_set() ? arguments[0] : kUnknown;
}

// Where nothing is forbidden, it is as well not to know it: the home of a deployment may be another.
Value home(Evaluator& evaluator, Arguments&) {
  const Value folder =
      evaluator.modules().checks_writes() ? evaluator.modules().environment().get("HOME") : Value();
  return folder.is_text() ? folder : kUnknown;
}

// What comes later in the start can then no longer rely on that file, or on its absence.
void note_made(Evaluator& evaluator, std::string_view given) {
  Modules& modules = evaluator.modules();
  const std::string path = modules.absolute(given);
  const bool is_source = given.ends_with(".py");
  if (is_source) modules.note_generated(cut(base_name(given), ".").first);
  if (is_source ||
      (path.starts_with('/') && !is_within(path, "/dev") && !is_within(path, "/proc") &&
       !is_within(path, kTemporaryFolder) && evaluator.machine().kind_of(path) != PathKind::kFolder))
    evaluator.note_written(path);
}

// (path) A call that is not modelled may make it, as a file or a package.
Value may_make(Evaluator& evaluator, Arguments& arguments) {
  const Value given = fspath(evaluator, arguments[0]);
  Modules& modules = evaluator.modules();
  if (!given.is_text() || !modules.is_running_program() ||
      evaluator.machine().kind_of(modules.absolute(given.text())) != PathKind::kAbsent)
    return kNone;
  if (!has_text(base_name(given.text()), ".")) modules.note_generated(base_name(given.text()));
  note_made(evaluator, given.text());
  return kNone;
}

// (path, and as `line` what the caller's own error says, if it raises one in the place of the OSError)
template <FileUse Use>
Value write(Evaluator& evaluator, Arguments& arguments) {
  const Value own_line = arguments.at(SIZE_MAX, "line");
  const Value given = fspath(evaluator, arguments[0]);
  Modules& modules = evaluator.modules();
  if (!given.is_text()) return evaluator.guess();
  if (parent_path(given.text()) == kTemporaryFolder && given.text().ends_with(".py"))
    modules.note_generated(cut(base_name(given.text()), ".").first);
  // The name of a folder that is only assumed is no proof.
  if (modules.checks_writes() && !evaluator.speculating() && !evaluator.heap().hangs_on_stale() &&
      !is_within(given.text(), kTemporaryFolder))
    modules.raise_if_refused(Use, given.text(), own_line.is_text() ? own_line.text() : "");
  // Writing a file makes no folder.
  if (modules.is_running_program() &&
      (Use != FileUse::kWrite || given.text().ends_with(".py") ||
       evaluator.machine().kind_of(parent_path(modules.absolute(given.text()))) != PathKind::kAbsent))
    note_made(evaluator, given.text());
  return evaluator.guess();
}

// With ENOENT if it is surely absent, and this program has not been seen to make it.
Denial absence_of(Evaluator& evaluator, std::string_view given) {
  const std::string path = evaluator.modules().absolute(given);
  const auto makes_it = [&](const std::string& made) {
    return is_within(path, made) || is_within(made, path);
  };
  if (!path.starts_with('/') || is_within(path, kTemporaryFolder) ||
      std::ranges::any_of(evaluator.written(), makes_it))
    return {};
  const Denial denial = evaluator.machine().denial_of(FileUse::kRead, path, false);
  return denial.error == ENOENT ? denial : Denial();
}

// `maker` is what may have made the file that is absent.
Value raise_for_absence(Evaluator& evaluator, std::string_view type, std::string_view line,
                        std::string_view maker) {
  if (maker.empty()) return evaluator.raise_for(Certainty::kCertain, type, line);
  if (evaluator.is_surely_reached() && !evaluator.would_be_caught(evaluator.exception(type, "")))
    evaluator.doubt(Doubt::Kind::kRaise,
                    fmt::format("unless {} prevents it, it stops with: {}", maker, line));
  return kUnknown;
}

// (folder, the line with which the program exits without it, what else may have made it or "")
Value need_folder(Evaluator& evaluator, Arguments& arguments) {
  if (!std::ranges::all_of(std::array{0, 1, 2}, [&](int index) { return arguments[index].is_text(); }))
    return kUnknown;
  const Denial absence = absence_of(evaluator, arguments[0].text());
  if (absence.error == 0) return kNone;
  return raise_for_absence(evaluator, "SystemExit", arguments[1].text(),
                           absence.obstacle.empty() ? arguments[2].text() : absence.obstacle);
}

// (whether it is the first that this process starts, then the arguments of subprocess.Popen)
// Only an image has all its programs in place: the commands of a wheel are in no folder.
Value need_program(Evaluator& evaluator, Arguments& arguments) {
  const Value command = arguments.at(1, "args");
  const Value name =
      command.is_sequence() && command.list->exact() && !command.list->stale && !command.list->items.empty()
          ? command.list->items[0]
          : command;
  const Dict& variables = evaluator.modules().environment();
  const Value folders = variables.get("PATH");
  const auto changes_search = [](const auto& keyword) {
    return contains(words("shell executable env"), keyword.first);
  };
  if (!evaluator.machine().platform().reads_any_source || !name.is(Type::kStr) || name.size == 0 ||
      arguments.open || arguments.positional.size() > 2 ||
      std::ranges::any_of(arguments.keywords, changes_search) || !folders.is_text() || variables.stale ||
      variables.is_entry_stale("PATH"))
    return kNone;
  std::string maker = evaluator.truth(arguments[0]) == true ? "" : "an earlier subprocess";
  // Code that was not followed may have fetched a program that it names by its path.
  if (has_text(name.text(), "/")) return kNone;
  for (const std::string_view folder : split(folders.text(), ":")) {
    const Denial absence =
        folder.starts_with('/') ? absence_of(evaluator, join_path(folder, name.text())) : Denial();
    if (absence.error == 0) return kNone;
    if (!absence.obstacle.empty()) maker = absence.obstacle;
  }
  return raise_for_absence(evaluator, "FileNotFoundError",
                           fmt::format("[Errno 2] No such file or directory: '{}'", name.text()), maker);
}

constexpr Native kProcessFunctions[] = {
    {"application", application},
    {"chdir", change_folder},
    // (reason, and True if it is that something is lacking)
    {"doubt",
     [](Evaluator& evaluator, Arguments& arguments) {
       if (evaluator.modules().is_running_program() && evaluator.is_surely_reached() &&
           arguments[0].is_text())
         evaluator.doubt(arguments[1].is_set() ? Doubt::Kind::kRaise : Doubt::Kind::kSource,
                         std::string(arguments[0].text()));
       return kUnknown;
     }},
    {"getcwd", working_folder},
    {"home", home},
    {"is_withheld",
     [](Evaluator&, Arguments& arguments) { return boolean(arguments[0].withheld == Withheld::kText); }},
    {"make_read_only",
     [](Evaluator& evaluator, Arguments&) {
       evaluator.modules().make_read_only();
       return kNone;
     }},
    {"makedirs", write<FileUse::kMakeFolders>},
    {"may_make", may_make},
    {"mkdir", write<FileUse::kMakeFolder>},
    {"need_folder", need_folder},
    {"need_program", need_program},
    {"options", options},
    {"write", write<FileUse::kWrite>},
};

}  // namespace

std::span<const Native> process_functions() { return kProcessFunctions; }

bool Modules::checks_writes() {
  return is_read_only_ || evaluator_.machine().platform().is_read_only ||
         evaluator_.machine().platform().has_user;
}

void Modules::raise_if_refused(FileUse use, std::string_view given, std::string_view own_line) {
  const std::string path = absolute(given);
  if (!path.starts_with('/')) return;
  Machine& machine = evaluator_.machine();
  const Denial denial = machine.denial_of(use, path, is_read_only_ || machine.platform().is_read_only);
  if (denial.error == 0 || denial.error == ENOENT) return;
  const std::string_view named = denial.path == path ? given
                                 : given == path     ? std::string_view(denial.path)
                                                     : path_below(denial.path, working_folder_);
  const std::string message =
      fmt::format("[Errno {}] {}: '{}'", denial.error, std::strerror(denial.error), named);
  const char* type = denial.error == EACCES ? "PermissionError" : "OSError";
  const Value error = evaluator_.exception(
      type, message,
      evaluator_.note_failure({.kind = use == FileUse::kRead ? Failure::Kind::kRead : Failure::Kind::kWrite,
                               .name = path,
                               .file = denial.obstacle,
                               .message = own_line.empty() ? message : std::string(own_line),
                               .is_reworded = !own_line.empty()}));
  error.object->attributes->put("errno", integer(denial.error));
  throw Raised{error};
}

}  // namespace hostfit::python
