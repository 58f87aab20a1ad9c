#include "start/tracer.h"

#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/path.h"
#include "base/scoped.h"
#include "imports/process.h"

namespace hostfit::start {
namespace {

constexpr size_t kMostLaunches = 32;
constexpr size_t kMostSteps = 256;
constexpr int kMostNestedPrograms = 16;
// They decide what a process finds.
constexpr std::string_view kSearchVariables =
    "LD_LIBRARY_PATH LD_PRELOAD PYTHONPATH PYTHONHOME PYTHONUSERBASE";

const shell::Status kStarted{.kind = shell::Status::Kind::kStarted, .output = std::nullopt};

}  // namespace

std::string place_of(const shell::Caller& caller) {
  return caller.name == kTypedCommand ? "" : caller.place();
}

std::string literal_format(std::string_view text) {
  return replace_all(replace_all(text, "{", "{{"), "}", "}}");
}

const Table::Row* command_called(std::string_view name) {
  static const Table table(data_file("commands.tsv"));
  return row_with_name(table, name);
}

const Table::Row* row_with_name(const Table& table, std::string_view name) {
  const auto row = std::ranges::find_if(
      table, [&](const Table::Row& each) { return contains(words(each["names"]), name); });
  return row == table.end() ? nullptr : &*row;
}

Trace follow_command(const Deployment& deployment, const Command& command, const Judge& judge) {
  return Tracer(deployment, judge).follow(command);
}

Tracer::Tracer(const Deployment& deployment, const Judge& judge)
    : deployment_(deployment), judge_(judge), files_(deployment.files().with_same_mounts()) {}

shell::Context Tracer::first_context(const Command& command) const {
  const Target& target = deployment_.target();
  Context context{.folder = {command.folder, "", target.start.unknown_folder}};
  for (const auto& [name, value] : target.environment)
    context.variables[name] = {value, target.may_show(name) ? "" : name,
                               value_in(target.unknown_variables, name)};
  Text& path = context.variables.try_emplace("PATH", Text{std::string(shell::kUsualPath)}).first->second;
  path.withheld.clear();
  // As if its environment were active.
  if (deployment_.python()) path.text = fmt::format("{}/bin:{}", deployment_.prefix(), path.text);
  return context;
}

Trace Tracer::follow(const Command& command) {
  const Context context = first_context(command);
  Words words;
  for (const std::string& word : command.words) words.push_back({word});
  if (words.empty() && command.line.empty()) return {};
  Status status;
  try {
    if (const std::string& user = deployment_.target().start.absent_user; !user.empty())
      return {.steps = {{AbsentUser{user}}}};
    status = command.line.empty()
                 ? run(words, context, {})
                 : shell::run_script(command.line,
                                     {.shell = {shell::Dialect::kBash, std::string(kTypedCommand)},
                                      .arguments = {{"sh"}},
                                      .context = context},
                                     *this, steps_)
                       .status;
  } catch (const Error& error) {
    status = give_up(error.what());
  }
  for (const size_t cause : status.causes)
    trace_.steps[cause].weight = status.is_failure() ? Step::Weight::kFatal : Step::Weight::kPossible;
  return std::move(trace_);
}

// Until the end shows otherwise, the script is taken to go on after it.
shell::Status Tracer::fail_with(decltype(Step::event) event) {
  if (trace_.steps.size() > kMostSteps) fail("too many of its commands fail");
  trace_.steps.push_back({std::move(event), place_, Step::Weight::kTolerated, doubt_});
  return {Status::Kind::kFailure, {trace_.steps.size() - 1}};
}

shell::Status Tracer::give_up(std::string reason, std::string advice) {
  if (trace_.steps.size() <= kMostSteps)
    trace_.steps.push_back({Undecided{std::move(reason), std::move(advice)}, place_});
  note_doubt("what is not followed there");
  return kStarted;
}

void Tracer::note_doubt(std::string reason, bool is_only_for_packages) {
  if (!doubt_ || (doubt_->is_only_for_packages && !is_only_for_packages))
    doubt_ = {place_.empty() ? std::move(reason) : fmt::format("{} ({})", reason, place_),
              is_only_for_packages};
}

shell::Status Tracer::report(const shell::Trouble& trouble) {
  const Scoped place(place_, place_of(trouble.caller));
  if (trouble.kind == shell::Trouble::Kind::kNotUnderstood) return give_up(trouble.subject.shown());
  // The words before a syntax error were never meant as programs.
  if (trace_.last_program.empty() || trouble.kind == shell::Trouble::Kind::kParenthesis)
    trace_.last_program = trouble.caller.name;
  return fail_with(trouble);
}

shell::Text Tracer::find_program(const Text& name, const Context& context) {
  const Text path = context.value_of("PATH");
  if (!name.is_known() || !path.is_known()) return name.is_known() ? path.with("") : name;
  for (const std::string& candidate : kernel_.candidates(name, context)) {
    const Resolved found = files_.resolve(candidate);
    if (kernel_.is_unseen(candidate)) return {.unknown_from = candidate};
    if (found.is_file() && files_.allows(found.entry, Access::kExecute)) return name.with(candidate);
  }
  return {.unknown_from = doubt_ ? doubt_->reason : ""};
}

shell::Status Tracer::run(const Words& command, const Context& context, const Caller& given_caller) {
  // What a person types as one command is started as an engine would start it.
  const bool is_typed = given_caller.name == kTypedCommand;
  const Caller caller = !is_typed ? given_caller
                        : deployment_.target().kind == Target::Kind::kImage
                            ? Caller()
                            : Caller{shell::Dialect::kBash, "bash", 1};
  const Scoped place(place_, given_caller.dialect != shell::Dialect::kNone ? place_of(given_caller) : place_);
  const Scoped asker(shell_, given_caller.dialect != shell::Dialect::kNone ? given_caller : shell_);
  const Scoped deeper(depth_, depth_ + 1);
  if (depth_ > kMostNestedPrograms) fail("its programs start each other too often");
  if (!given_caller.lacking.empty())
    note_doubt("a value for " + given_caller.lacking + ", which --env gives,");
  const Text& name = command[0];
  if (name.is_known()) trace_.last_program = name.shown();
  const bool is_path = has_text(name.text, "/");
  const Text needed = !name.is_known() ? name : is_path ? context.absolute(name) : context.value_of("PATH");
  if (!needed.is_known())
    return give_up(fmt::format("which program {} depends on {}",
                               name.is_known() ? name.shown() + " is" : "it starts", needed.unknown_from));
  if (is_artifacts_python(name.text)) return run_python("", command, context);
  if (const auto code = is_path ? std::nullopt : console_script(name.text)) {
    Words as_text = {{"python"}, {"-P"}, {"-c"}, {*code}};
    as_text.insert(as_text.end(), command.begin() + 1, command.end());
    return run_python("", as_text, context);
  }
  auto result = kernel_.execute(command, context, caller);
  // Of an image whose programs are known by name, those that it lists count.
  const Strings places = kernel_.candidates(name, context);
  const auto listed =
      std::ranges::find_if(places, [&](const std::string& path) { return is_listed(files_, path); });
  const auto* refusal = std::get_if<ExecFailure>(&result);
  const bool is_there =
      refusal == nullptr || (refusal->kind == ExecFailure::Kind::kUnseen && listed != places.end());
  if (is_there && base_name(name.text) == "poetry" && command.size() > 2 && command[1].is("run") &&
      !deployment_.python())
    return run_poetry(Operands(command).subspan(2), context);
  if (const auto* executable = std::get_if<Executable>(&result)) {
    // Some utilities are scripts, such as Debian's `which`.
    const Table::Row* row =
        executable->command.size() > command.size() && !is_path ? command_called(name.text) : nullptr;
    if (row != nullptr && contains(words("prints quiet test"), (*row)["role"]))
      return run_known(*row, {executable->path, nullptr, command}, context);
    return run_found(*executable, context, caller);
  }
  auto& failure = std::get<ExecFailure>(result);
  if (failure.kind == ExecFailure::Kind::kUnseen) {
    if (command_called(base_name(name.text)) != nullptr)
      return run_found({is_there ? *listed : failure.file, nullptr, command}, context, caller);
    if (is_path || !deployment_.python())
      return give_up(fmt::format("the target does not show whether it has {}", name.shown()));
    return give_up(
        fmt::format("no installed package has the command {}, and the target does not show whether it has",
                    name.shown()),
        "if a Python package has it, add that to the requirements");
  }
  failure.line = error_line_of(failure, wrapper_line_);
  return fail_with(std::move(failure));
}

shell::Status Tracer::run_found(const Executable& executable, const Context& context, const Caller& caller) {
  const std::string& path = executable.path;
  const Words& command = executable.command;
  if (is_artifacts_python(path)) return run_python("", command, context);
  const Table::Row* row = command_called(base_name(path));
  if (row == nullptr) row = command_called(base_name(files_.resolve(path).path));
  if (!executable.facts && kernel_.is_unseen(path)) {
    // Any machine has the usual programs, but an image has only those that it lists.
    return row != nullptr && (!deployment_.target().build || is_listed(files_, path))
               ? run_known(*row, executable, context)
               : give_up(fmt::format("the target does not show whether it has {}", path));
  }
  if (!executable.facts) {
    if (caller.name.empty()) {
      ExecFailure failure{.kind = ExecFailure::Kind::kBadFormat, .command = command[0], .file = path};
      failure.line = error_line_of(failure, "");
      return fail_with(std::move(failure));
    }
    Words with_shell = {{caller.dialect == shell::Dialect::kBash ? "bash" : "/bin/sh"},
                        command[0].with(path)};
    with_shell.insert(with_shell.end(), command.begin() + 1, command.end());
    return run(with_shell, context, caller);
  }
  if (probe_interpreter(files_, path)) return run_python(path, command, context);
  // The many small programs of a script are only worth a whole check if they do not load.
  const bool is_small = row != nullptr && (*row)["role"] != "runtime";
  if (!is_small || Process::start_program(deployment_, {path, executable.facts}).failure() != nullptr) {
    if (Status status = launch({path}, command[0], context); status.is_failure()) return status;
  }
  if (row != nullptr) return run_known(*row, executable, context);
  if (auto lack = lack_of_operand(executable, context)) return *lack;
  note_doubt(command[0].shown());
  return kStarted;
}

shell::Status Tracer::launch(Launch process, const Text& called, const Context& context) {
  Target& target = process.target = deployment_.target();
  target.environment.clear();
  target.unknown_variables.clear();
  target.user = files_.user();
  target.changes = changes_;
  target.earlier_program = maker_;
  if (context.folder.is_known()) target.working_folder = context.folder.text;
  const Scoped kept(doubt_, doubt_);
  if (!context.open_from.empty()) note_doubt("the variables set at " + context.open_from);
  for (const auto& [name, value] : context.variables) {
    target.environment[name] = value.text;
    if (!value.withheld.empty()) target.secret_variables.insert(name);
    if (value.is_known()) continue;
    target.unknown_variables[name] = value.unknown_from;
    if (contains(words(kSearchVariables), name))
      note_doubt(fmt::format("the value of {} from {}", name, value.unknown_from));
  }
  for (const auto& [earlier, status] : launches_) {
    if (earlier.program == process.program && earlier.python == process.python &&
        earlier.target.facts() == target.facts())
      return status;
  }
  if (launches_.size() == kMostLaunches) fail("it starts too many programs to follow");
  const auto [fails, written] = judge_(process);
  if (process.python) note_maker(called.shown());
  for (const std::string& path : written) note_change({path}, &FileChanges::contents);
  Status status = fail_with(Launched{launches_.size(), process.program, called.shown()});
  if (!fails) {
    trace_.steps.back().weight = Step::Weight::kFatal;
    status = kStarted;
  }
  return launches_.emplace_back(std::move(process), status).second;
}

// `line` is the interpreter's form for the error.
std::optional<shell::Status> Tracer::refusal_to_read(const Text& path, const Context& context,
                                                     std::string_view line) {
  const Text absolute = context.absolute(path);
  if (!absolute.is_known()) return give_up("the script that it runs depends on " + absolute.unknown_from);
  if (kernel_.is_unseen(absolute.text))
    return give_up(fmt::format("the target does not show {}", path.shown()));
  const Resolved found = files_.open(absolute.text);
  if (found.error == 0) return std::nullopt;
  return fail_with(FileFailure{
      absolute, FileUse::kRead, found.error, found.error == EACCES ? found.path : "", files_.user(),
      fmt::format(fmt::runtime(line), fmt::arg("name", path.shown()), fmt::arg("path", absolute.shown()),
                  fmt::arg("number", found.error), fmt::arg("error", std::strerror(found.error)))});
}

}  // namespace hostfit::start
