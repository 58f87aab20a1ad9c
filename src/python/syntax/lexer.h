// Python's tokens, on demand. There are no INDENT and DEDENT tokens: each token knows its line's indentation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace hostfit::python {

// A keyword or operator as one number, so that it can be a case label. Zero for longer words.
constexpr uint64_t pack_word(std::string_view text) {
  if (text.size() > 8) return 0;
  uint64_t packed = 0;
  for (const char c : text) packed = packed << 8 | static_cast<uint8_t>(c);
  return packed;
}
consteval uint64_t operator""_s(const char* text, size_t size) { return pack_word({text, size}); }

struct Token {
  enum class Kind : uint8_t { kName, kNumber, kString, kOperator, kNewline, kEnd };
  Kind kind = Kind::kEnd;
  int indent = -1;  // of its logical line; -1 at the end
  uint32_t line = 0;
  uint64_t packed = 0;    // of a name or operator
  std::string_view text;  // a string has its prefix and quotes
};

// Cheap to copy, which is how the parser looks ahead. Throws Error on text that is not Python.
class Lexer {
 public:
  Lexer(std::string_view text, uint32_t first_line) : text_(text), line_(first_line) {}

  // For text that starts within a line: a function's body, or the expression in an f-string's field.
  void start_within_line(int open_brackets) {
    brackets_ = open_brackets;
    at_line_start_ = false;
  }
  Token next();
  // Passes over the rest of this logical line and all that are indented by more than `indent`, and returns
  // them. Far faster than reading their tokens.
  std::string_view skip_block(int indent);

  // For the f-string field that starts after the brace before `at`: where its expression ends.
  size_t field_expression_end(size_t at, int nesting = 0) const;
  // And the place after its closing brace.
  size_t field_end(size_t at, int nesting = 0) const;

 private:
  char peek(size_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  size_t line_end(size_t at) const;
  void start_line();
  void skip_space();
  size_t string_end(size_t quote, int nesting) const;
  void pass_string();
  size_t number_end(size_t at) const;
  size_t operator_end(size_t at);
  [[noreturn]] void reject(const char* what) const;

  std::string_view text_;
  size_t at_ = 0;
  uint32_t line_;
  int indent_ = 0;
  int brackets_ = 0;
  bool at_line_start_ = true;
};

}  // namespace hostfit::python
