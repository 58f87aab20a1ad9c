// Which RUN lines hold only commands that are known, whatever the files are.
#include "base/error.h"
#include "builder/build.h"
#include "builder/command_line.h"
#include "shell/syntax.h"

namespace hostfit::builder {
namespace {

constexpr std::string_view kShellsOwn =
    ": true false echo printf cd set export unset test [ . source exit umask pwd command type hash alias "
    "shopt";

class CommandSurvey {
 public:
  // Empty when all are known.
  std::string first_unknown;

  void script(std::string_view text, int depth) {
    try {
      shell::Parser parser(text, 1, depth);
      while (const auto command = parser.next()) node(*command, depth);
    } catch (const Error&) {
      note("its syntax");
    } catch (const shell::UnexpectedParenthesis&) {
      note("its syntax");
    }
  }

  void command(const Strings& words, int depth) {
    if (words.empty() || contains(hostfit::words(kShellsOwn), words[0])) return;
    const CommandLine line = read_command_line(words);
    const bool is_installer =
        std::exchange(follows_installer_, false) && (line.role == "shell" || line.name == "python");
    if (is_installer) return;
    if (!line.is_understood()) return note(line.shown());
    follows_installer_ =
        (line.role == "curl" || line.role == "wget") && std::ranges::any_of(line.operands, installer_at);
    if (line.role == "shell")
      return line.has("-c") && !line.operands.empty() ? script(line.operands[0], depth + 1)
                                                      : note("a script");
    const auto first =
        std::ranges::find_if(line.operands, [](const std::string& word) { return !has_text(word, "="); });
    if ((line.role == "env" || line.role == "run") && depth < shell::kDeepestNesting)
      command({first, line.operands.end()}, depth + 1);
  }

 private:
  void note(std::string what) {
    if (first_unknown.empty()) first_unknown = std::move(what);
  }

  void node(const shell::Node& whole, int depth) {
    Strings words;
    for (const shell::Word& word : whole.words) {
      std::string text;
      for (const shell::Part& part : word) {
        if (part.command) node(*part.command, depth);
        // A variable is known by then. What a program prints seldom is.
        if (part.command && !words.empty() && read_command_line(words).role != "quiet" &&
            !contains(hostfit::words(kShellsOwn), words[0]))
          note("$(...)");
        text += part.kind == shell::Part::Kind::kText ? part.text : "$" + part.text;
      }
      if (!words.empty() || !has_text(text, "=")) words.push_back(std::move(text));
    }
    if (whole.kind == shell::Node::Kind::kSimple) command(words, depth);
    for (const shell::Node& part : whole.parts) node(part, depth);
  }

  bool follows_installer_ = false;
};

}  // namespace

DockerfileOutline outline_of(const Recipe& recipe) {
  DockerfileOutline outline{recipe.path};
  for (const dockerfile::StageText& stage : dockerfile::parse_dockerfile(recipe.text).stages) {
    outline.stages.push_back({stage.name, stage.base, stage.from.line});
    for (const dockerfile::Instruction& each : stage.instructions) {
      if (each.keyword != "run") continue;
      CommandSurvey survey;
      survey.command(dockerfile::command_of(each, {}), 0);
      outline.run_lines.push_back({each.line, survey.first_unknown.empty(), survey.first_unknown});
    }
  }
  return outline;
}

}  // namespace hostfit::builder
