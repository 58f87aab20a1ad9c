// The man page and shell completions, made from the parser's own definitions so that they never go stale.
#pragma once

#include <string>
#include <vector>

namespace hostfit {

struct OptionHelp {
  std::string name;    // without dashes
  std::string letter;  // may be empty
  std::string value;   // "FILE"; empty for a flag
  std::string text;
  bool repeats = false;
};

struct CommandHelp {
  std::string name;
  std::string text;
  OptionHelp operand;
  bool needs_operand = false;
  std::vector<OptionHelp> options;
};

// `kind` is "man", "bash", "zsh" or "fish". The first of `commands` is the program itself. Throws Error.
std::string generate_manual(const std::string& kind, const std::vector<CommandHelp>& commands);

}  // namespace hostfit
