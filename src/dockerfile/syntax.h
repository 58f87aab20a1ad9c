// The syntax of a Dockerfile, as BuildKit reads it.
#pragma once

#include <functional>

#include "base/text.h"

namespace hostfit::dockerfile {

constexpr size_t kLongestFile = size_t{1} << 20;
constexpr size_t kLongestValue = size_t{128} << 10;
constexpr size_t kMostInstructions = 2000;
constexpr size_t kMostStages = 127;

struct HereDocument {
  std::string name;
  std::string text;
  bool expands = true;  // its name is not quoted
};

struct Instruction {
  std::string keyword;  // in lower case
  int line = 0;
  int last_line = 0;
  std::vector<std::pair<std::string, std::string>> flags;  // without their dashes
  std::string text;                                        // what follows those, on one line
  std::optional<Strings> list;                             // if the text is a JSON array
  std::vector<HereDocument> documents;

  std::optional<std::string> flag(std::string_view name) const;
};

struct StageText {
  Instruction from;
  std::string base;  // as it is written
  std::string name;  // in lower case; its number if it has none
  std::vector<Instruction> instructions;
};

struct Dockerfile {
  char escape = '\\';
  std::vector<Instruction> arguments;  // before the first stage
  std::vector<StageText> stages;
};

// parser.cc. These throw Error, with the line.
Dockerfile parse_dockerfile(std::string_view text);
// Of an ONBUILD trigger.
Instruction parse_instruction(std::string_view text);
// What RUN, CMD or ENTRYPOINT starts. `shell` is that of a SHELL line, if any.
Strings command_of(const Instruction& instruction, Strings shell);
// By its name, or else by its first instructions.
bool looks_like_dockerfile(std::string_view path, std::string_view start);

// words.cc

// Splits at blanks outside quotes, and keeps the quotes.
Strings raw_words(std::string_view text, char escape);

// The builder's own expansion of variables, which is not a shell's. These throw Error.
struct Expander {
  // Nothing when it is not set.
  std::function<std::optional<std::string>(const std::string& name)> variable;
  char escape = '\\';

  // Quotes are taken away.
  std::string word(std::string_view text) const;
  Strings words(std::string_view text) const;
  // Quotes stay.
  std::string document(std::string_view text) const;
  // The names and values of ENV or ARG. A name alone has no value.
  std::vector<std::pair<std::string, std::optional<std::string>>> settings(
      const Instruction& instruction) const;
};

}  // namespace hostfit::dockerfile
