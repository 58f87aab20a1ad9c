#include "start/python_template.h"

#include "base/error.h"
#include "python/syntax/lexer.h"

namespace hostfit::start {

std::optional<std::string> code_of_template(const shell::Words& pieces) {
  using enum python::Token::Kind;
  constexpr std::string_view kHole = "_from_the_shell_";
  std::string text;
  for (const shell::Text& piece : pieces)
    text += piece.is_known() && piece.withheld.empty() ? piece.text : kHole;
  if (!has_text(text, kHole)) return text;
  std::string code;
  size_t copied = 0;
  try {
    python::Lexer lexer(text, 1);
    for (python::Token before, token = lexer.next(); token.kind != kEnd;
         before = std::exchange(token, lexer.next())) {
      if (!has_text(token.text, kHole)) continue;
      const bool is_value =
          token.text == kHole && contains(words("= == != < <= > >= + - * / ( [ ,"), before.text);
      if (token.kind != kString && !is_value) return std::nullopt;
      const size_t start = token.text.data() - text.data();
      code += text.substr(copied, start - copied) + "(_host.unknown" +
              std::string(std::ranges::count(token.text, '\n'), '\n') + ")";
      copied = start + token.text.size();
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return code + text.substr(copied);
}

}  // namespace hostfit::start
