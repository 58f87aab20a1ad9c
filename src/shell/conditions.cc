// `test`, `[` and `[[`.
#include "shell/interpreter.h"

namespace hostfit::shell {
namespace {

using Truth = std::optional<bool>;

Truth negated(Truth truth) { return truth ? Truth(!*truth) : truth; }

// With `decisive` true this is "or", and otherwise "and".
Truth combined(Truth left, Truth right, bool decisive) {
  if (left == decisive || right == decisive) return decisive;
  return left && right ? Truth(!decisive) : std::nullopt;
}

Truth is_filled(const Text& text) {
  return text.is_known() || !text.text.empty() ? Truth(!text.text.empty()) : std::nullopt;
}

Truth compared(const Text& left, std::string_view operation, const Text& right) {
  if (!left.is_known() || !right.is_known()) return std::nullopt;
  if (operation == "=" || operation == "==" || operation == "!=")
    return (left.text == right.text) == (operation != "!=");
  if (operation == "matches") return matches_pattern(right.text, left.text);
  const auto one = parse_number(left.text), other = parse_number(right.text);
  if (!one || !other) return std::nullopt;
  const std::string_view holding = *one < *other    ? "-lt -le -ne"
                                   : *one == *other ? "-eq -le -ge"
                                                    : "-gt -ge -ne";
  if (!contains(words("-lt -le -eq -ne -ge -gt"), operation)) return std::nullopt;
  return has_text(holding, operation);
}

}  // namespace

Truth Interpreter::test_file(char letter, const Text& path) {
  const Text absolute = state_.context.absolute(path);
  const FileSystem& files = system_.files();
  const Resolved found = files.resolve(absolute.text);
  // An image holds only the places where the kernel's file systems and its secrets will be.
  const bool is_mounted = std::ranges::any_of(words("/proc/ /sys/ /dev/ /run/"), [&](std::string_view top) {
    return absolute.text.starts_with(top);
  });
  if (!absolute.is_known() || found.is_unseen() || is_mounted) return std::nullopt;
  if (letter == 'L' || letter == 'h') return !files.link_at(absolute.text).empty();
  if (found.error != 0) {
    hangs_on_settings_ = true;
    return false;
  }
  switch (letter) {
    case 'e': return true;
    case 'f': return found.is_file();
    case 'd': return found.is_folder();
    case 'r': return files.allows(found.entry, Access::kRead);
    case 'x': return files.allows(found.entry, Access::kExecute);
    // The file system may be read-only.
    case 'w': return files.allows(found.entry, Access::kWrite) ? std::nullopt : Truth(false);
    default: return std::nullopt;
  }
}

Truth Interpreter::test(Operands operands) {
  // More than any person writes.
  constexpr size_t kMostOperands = 64;
  if (operands.size() > kMostOperands) return std::nullopt;
  for (const auto& [word, symbol] : {std::pair("-o", "||"), {"-a", "&&"}}) {
    for (size_t at = 1; at + 1 < operands.size(); ++at) {
      if (operands[at].is("(")) return std::nullopt;
      if (operands[at].is(word) || operands[at].is(symbol))
        return combined(test(operands.first(at)), test(operands.subspan(at + 1)), word[1] == 'o');
    }
  }
  if (operands.empty()) return false;
  if (operands.size() == 1) return is_filled(operands[0]);
  if (operands[0].is("!")) return negated(test(operands.subspan(1)));
  if (operands.size() == 3) return compared(operands[0], operands[1].text, operands[2]);
  if (operands.size() != 2 || operands[0].text.size() != 2) return std::nullopt;
  if (operands[0].is("-n")) return is_filled(operands[1]);
  if (operands[0].is("-z")) return negated(is_filled(operands[1]));
  return test_file(operands[0].text[1], operands[1]);
}

// What follows = or != is a pattern here.
Truth Interpreter::test(const Node& node) {
  Words operands;
  for (const Word& word : node.words) {
    const bool differs = !operands.empty() && operands.back().is("!=");
    const bool is_pattern =
        differs || (!operands.empty() && (operands.back().is("=") || operands.back().is("==")));
    if (is_pattern && operands.size() > 1) {
      operands.back().text = "matches";
      if (differs) operands.insert(operands.end() - 2, {"!"});
    }
    operands.push_back(expand(word, is_pattern));
  }
  return test(operands);
}

}  // namespace hostfit::shell
