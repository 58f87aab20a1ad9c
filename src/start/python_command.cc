// Python's own command line, and the console scripts that an installer would write.
#include "base/path.h"
#include "packaging/entry_points.h"
#include "start/python_template.h"
#include "start/tracer.h"

namespace hostfit::start {
namespace {

// A value that cannot be shown is split from its option, which then still means what it does.
void add_argument(const shell::Text& word, PythonProgram& program) {
  const bool is_shown = word.is_known() && word.withheld.empty();
  const std::string_view option = cut(word.text, "=").first;
  if (!is_shown && option.starts_with("--") &&
      option.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == std::string_view::npos) {
    program.arguments.emplace_back(option);
    if (word.is(option)) return;
  }
  program.arguments.push_back(is_shown ? std::optional(word.text) : std::nullopt);
}

}  // namespace

// The files under test are installed for one Python, which need not be among the target's files.
bool Tracer::is_artifacts_python(const std::string& path) const {
  if (!deployment_.python()) return false;
  const std::string_view name = base_name(path);
  const std::string_view folder = parent_path(path);
  const bool has_its_name = name == "python" || name == "python3" ||
                            name == "python" + deployment_.python()->interpreter.version.text();
  return has_its_name && (folder.empty() || files_.resolve(folder).path == deployment_.prefix() + "/bin" ||
                          deployment_.artifact().environment() == nullptr);
}

// The code of one that no file holds, since its wheel is not really installed.
std::optional<std::string> Tracer::console_script(std::string_view name) const {
  if (!deployment_.python() || files_.resolve(join_path(deployment_.prefix() + "/bin", name)).is_file())
    return std::nullopt;
  for (const std::string& site : deployment_.site_packages()) {
    for (const std::string& folder : files_.list(site)) {
      if (!folder.ends_with(".dist-info")) continue;
      const std::string text = files_.read_text(fmt::format("{}/{}/entry_points.txt", site, folder));
      for (const EntryPoint& point : read_entry_points(text)) {
        if (point.is_command() && point.name == name)
          return fmt::format("import sys; from {} import {}; sys.exit({}())", point.module,
                             cut(point.attribute, ".").first, point.attribute);
      }
    }
  }
  return std::nullopt;
}

shell::Status Tracer::run_python(const std::string& interpreter, const Words& command, Context context) {
  PythonProgram program{.working_folder = context.folder.is_known() ? context.folder.text : ""};
  Operands rest = Operands(command).subspan(1);
  std::string switches;
  std::optional<Text> source;
  while (!source && !rest.empty() && rest[0].text.size() > 1 && rest[0].text[0] == '-') {
    const Text word = rest[0];
    rest = rest.subspan(1);
    if (word.is("--version") || word.text.starts_with("--help")) switches += 'V';
    if (word.text[1] == '-') continue;
    const size_t valued = std::min(word.text.find_first_of("cmWX"), word.text.size());
    switches += word.text.substr(0, valued);
    if (valued == word.text.size() || (valued + 1 == word.text.size() && rest.empty())) continue;
    const Text value = valued + 1 < word.text.size() ? word.with(word.text.substr(valued + 1)) : rest[0];
    if (valued + 1 == word.text.size()) rest = rest.subspan(1);
    if (word.text[valued] == 'm') program.kind = PythonProgram::Kind::kModule;
    if (word.text[valued] == 'm' || word.text[valued] == 'c') source = value;
  }
  const auto has = [&](const char* letters) { return switches.find_first_of(letters) != std::string::npos; };
  if (has("\r")) return report({shell::Trouble::Kind::kBadOption, {"-\r"}, {.name = command[0].shown()}});
  if (has("S")) return give_up("where Python looks with -S is not followed");
  if (has("EI"))
    std::erase_if(context.variables, [](const auto& each) { return each.first.starts_with("PYTHON"); });
  if (has("sI")) context.variables["PYTHONNOUSERSITE"] = {"1"};
  program.first_folder = program.working_folder;
  if (source) {
    if (!source->is_known() || !source->withheld.empty())
      return give_up("what Python runs comes from a variable whose value is not known");
    if (program.working_folder.empty()) note_doubt(context.folder.unknown_from, true);
    program.source = source->text;
    program.arguments = {program.kind == PythonProgram::Kind::kModule ? program.source : "-c"};
  } else if (!rest.empty() && !rest[0].is("-") && !rest[0].is("/dev/stdin") && !has("Vh")) {
    const std::string line =
        literal_format(command[0].shown()) + ": can't open file '{path}': [Errno {number}] {error}";
    if (auto refusal = refusal_to_read(rest[0], context, line)) return *refusal;
    if (!rest[0].withheld.empty())
      return give_up("the script's name comes from a variable whose value is withheld");
    program.kind = PythonProgram::Kind::kScript;
    program.source = context.absolute(rest[0]).text;
    if (files_.resolve(program.source).is_folder()) program.source += "/__main__.py";
    program.first_folder = parent_path(files_.resolve(program.source).path);
    program.arguments = {rest[0].text};
    rest = rest.subspan(1);
  } else if (context.feed && !has("Vh")) {
    const auto code = context.feed->file ? text_of(*context.feed) : code_of_template(context.feed->pieces);
    if (!code) return give_up("the code that Python reads from its input is not known");
    if (has("i")) return give_up("Python's prompt is not followed");
    if (program.working_folder.empty()) note_doubt(context.folder.unknown_from, true);
    // Unlike the code after -c, it has a __file__.
    program.source = (has_text(*code, "__file__") ? "__file__ = '<stdin>'\n" : "") + *code;
    if (rest.empty()) program.arguments = {""};
  }
  if (has("PI") || !context.value_of("PYTHONSAFEPATH").text.empty()) program.first_folder.clear();
  for (const Text& word : rest) add_argument(word, program);
  const Table::Row* row = command_called(
      program.kind == PythonProgram::Kind::kScript ? base_name(program.source) : program.source);
  if (row != nullptr && (*row)["role"] == "launcher")
    return give_up(
        fmt::format("{} starts programs in a way that is not followed", base_name(program.source)));
  if (program.kind != PythonProgram::Kind::kText) trace_.last_program = base_name(program.source);
  Status status = launch({interpreter, std::move(program)}, command[0], context);
  if (row != nullptr && (*row)["role"] == "installs") note_doubt("what pip installs");
  return status;
}

}  // namespace hostfit::start
