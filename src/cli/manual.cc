#include "cli/manual.h"

#include <span>

#include "base/error.h"
#include "hostfit/hostfit.h"
#include "model/cpu.h"
#include "model/rule.h"
#include "target/releases.h"

namespace hostfit {
namespace {

using Commands = std::span<const CommandHelp>;

// What a value may be.
struct Choices {
  Strings words;
  bool files = false;
};

Choices choices_of(const OptionHelp& option) {
  const std::string& kind = option.value.empty() ? option.name : option.value;
  Choices choices{.files = kind == "T" || kind == "FILE" || kind == "DIR" || kind.ends_with("PATH")};
  if (kind == "FORMAT" || kind == "WHEN" || kind == "KIND") {
    // Their help lists them: "text, json or html".
    for (const std::string_view word : words(cut(option.text, ";").first, ", ")) {
      if (word != "or") choices.words.emplace_back(word);
    }
  } else if (kind == "T") {
    choices.words = {"host"};
    for (const Release& release : releases()) add_once(choices.words, release.name);
  } else if (kind == "RULE") {
    for (const Rule& rule : all_rules()) choices.words.emplace_back(rule.id);
  } else if (option.name == "cpu") {
    for (const Cpu& cpu : known_cpus()) choices.words.push_back(cpu.name);
  }
  return choices;
}

Strings flags_of(const OptionHelp& option) {
  Strings flags = {"--" + option.name};
  if (!option.letter.empty()) flags.insert(flags.begin(), "-" + option.letter);
  return flags;
}

std::string shell_quoted(std::string_view text) { return "'" + replace_all(text, "'", "'\\''") + "'"; }

std::string man_page(const CommandHelp& program, Commands commands) {
  const auto roff = [](std::string_view text) { return replace_all(text, "-", "\\-"); };
  std::string page = fmt::format(
      ".TH HOSTFIT 1 \"\" \"hostfit {}\"\n.SH NAME\n"
      "hostfit \\- predict import and load failures before deployment\n.SH SYNOPSIS\n",
      version());
  for (const CommandHelp& command : commands) {
    const std::string operand = command.operand.name + (command.operand.repeats ? "..." : "");
    page += fmt::format(".B hostfit {}\n[\\fIOPTION\\fR]... {}\n.br\n", command.name,
                        command.needs_operand ? operand : "[" + operand + "]");
  }
  page += fmt::format(".SH DESCRIPTION\n{}\n.SH COMMANDS\n", program.text);
  for (const CommandHelp& command : commands) {
    page += fmt::format(".SS {}\n{}.\n.TP\n.I {}\n{}\n", command.name, roff(command.text),
                        command.operand.name, roff(command.operand.text));
    for (const OptionHelp& option : command.options) {
      if (option.name == "help") continue;
      page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(join(flags_of(option), ", ")),
                          option.value, roff(option.text));
    }
  }
  return page + R"(.SH EXIT STATUS
Where several apply, 1 goes before 2, and 2 before 3.
.IP 0
It loads everywhere asked, or the audit or gate passed.
.IP 1
It will fail somewhere, or the audit or gate failed.
.IP 2
There is no answer: bad usage, unreadable input, or a limit exceeded.
.IP 3
The answer hangs on something that hostfit names and cannot see.
.SH ENVIRONMENT
.IP TMPDIR
Where large members are inflated, into nameless files. The default is /tmp.
.IP NO_COLOR
Turns colour off.
.SH SEE ALSO
.BR ld.so (8),
and the manual in share/doc/hostfit.
)";
}

std::string bash_completions(const CommandHelp& program, Commands commands) {
  std::string values;
  std::string operands;
  Strings first_words;
  const auto offer = [](const Choices& choices) {
    return fmt::format("words={} files={} ;;\n", shell_quoted(join(choices.words, " ")),
                       choices.files ? "1" : "");
  };
  for (const CommandHelp& command : commands) {
    Strings flags;
    for (const OptionHelp& option : command.options) {
      flags.push_back("--" + option.name);
      if (option.value.empty()) continue;
      const std::string prefix = command.name + ",";
      values += fmt::format("    {}{},*) {}", prefix, join(flags_of(option), ",*|" + prefix),
                            offer(choices_of(option)));
    }
    operands += fmt::format("    {0},*,-*) {1}    {0},*) {2}", command.name, offer({flags}),
                            offer(choices_of(command.operand)));
    first_words.push_back(command.name);
  }
  for (const OptionHelp& option : program.options) first_words.push_back("--" + option.name);
  return fmt::format(R"(# shellcheck shell=bash
_hostfit() {{
  # The words are split here, since bash would split ubuntu:22.04 at its colon.
  local line=${{COMP_LINE:0:COMP_POINT}} typed words files
  read -ra typed <<<"$line"
  [[ $line == *" " ]] && typed+=("")
  local current=${{typed[-1]}} command=${{typed[1]}}
  ((${{#typed[@]}} > 2)) || command=
  case $command,${{typed[-2]}},$current in
    ,*) {}{}{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current"; [[ -z $files ]] || compgen -f -- "$current")
  [[ $current == *:* && $COMP_WORDBREAKS == *:* ]] && COMPREPLY=("${{COMPREPLY[@]#"${{current%:*}}":}}")
  [[ $words == *:* && $current != */* || -z $files ]] || compopt -o filenames 2>/dev/null
  return 0
}}
complete -F _hostfit hostfit
)",
                     offer({first_words}), values, operands);
}

std::string zsh_completions(const CommandHelp& /*program*/, Commands commands) {
  const auto action = [](const OptionHelp& option) -> std::string {
    const Choices choices = choices_of(option);
    if (choices.words.empty()) return choices.files ? "_files" : " ";
    return fmt::format("{{compadd {}{}}}", replace_all(join(choices.words, " "), ":", "\\:"),
                       choices.files ? "; _files" : "");
  };
  std::string names;
  std::string cases;
  for (const CommandHelp& command : commands) {
    names += fmt::format("    {}\n", shell_quoted(command.name + ":" + command.text));
    cases += fmt::format("  {}) _arguments", command.name);
    for (const OptionHelp& option : command.options) {
      const std::string value =
          option.value.empty() ? "" : fmt::format(":{}:{}", option.value, action(option));
      for (const std::string& flag : flags_of(option)) {
        cases += " \\\n    " + shell_quoted(fmt::format("{}{}[{}]{}", option.repeats ? "*" : "", flag,
                                                        replace_all(option.text, ":", "\\:"), value));
      }
    }
    cases += fmt::format(" \\\n    {} ;;\n",
                         shell_quoted(fmt::format("{}:{}:{}", command.operand.repeats ? "*" : "1",
                                                  command.operand.name, action(command.operand))));
  }
  return fmt::format(
      "#compdef hostfit\nif ((CURRENT == 2)); then\n  local -a names=(\n{}  )\n"
      "  _describe command names\n  return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n{}esac\n",
      names, cases);
}

std::string fish_completions(const CommandHelp& /*program*/, Commands commands) {
  const auto offer = [](const OptionHelp& option) {
    const Choices choices = choices_of(option);
    return fmt::format("{} -a {}", choices.files ? "-F" : "-f", shell_quoted(join(choices.words, " ")));
  };
  std::string script;
  for (const CommandHelp& command : commands) {
    const std::string start =
        fmt::format("complete -c hostfit -n '__fish_seen_subcommand_from {}'", command.name);
    script += fmt::format("complete -c hostfit -n __fish_use_subcommand -f -a {} -d {}\n{} {}\n",
                          command.name, shell_quoted(command.text), start, offer(command.operand));
    for (const OptionHelp& option : command.options) {
      script += fmt::format("{} -l {}{}{} -d {}\n", start, option.name,
                            option.letter.empty() ? "" : " -s " + option.letter,
                            option.value.empty() ? "" : " -r " + offer(option), shell_quoted(option.text));
    }
  }
  return script;
}

}  // namespace

std::string generate_manual(const std::string& kind, const std::vector<CommandHelp>& commands) {
  const Commands rest = std::span(commands).subspan(1);
  if (kind == "man") return man_page(commands[0], rest);
  if (kind == "bash") return bash_completions(commands[0], rest);
  if (kind == "zsh") return zsh_completions(commands[0], rest);
  if (kind == "fish") return fish_completions(commands[0], rest);
  fail("cannot generate {}; give man, bash, zsh or fish", kind);
}

}  // namespace hostfit
