#include "base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

namespace hostfit {
namespace {

// Takes the digits off the front of `text`, and returns them without leading zeros.
std::string_view take_digits(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  while (digits.starts_with('0')) digits.remove_prefix(1);
  return digits;
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  llvm::SmallVector<std::string_view, 32> parts;
  while (true) {
    // The standard's find_first_of calls memchr for each character.
    const size_t end =
        separators.size() == 1 ? text.find(separators[0]) : llvm::StringRef(text).find_first_of(separators);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return {parts.begin(), parts.end()};
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> words(std::string_view text, std::string_view separators) {
  auto parts = split(text, separators);
  std::erase(parts, std::string_view());
  return parts;
}

std::pair<std::string_view, std::string_view> cut(std::string_view text, std::string_view separator) {
  const size_t at = separator.size() == 1 ? text.find(separator[0]) : text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + separator.size())};
}

std::string_view trim(std::string_view text, std::string_view characters) {
  const size_t first = text.find_first_not_of(characters);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(characters) - first + 1);
}

std::string lower_case(std::string_view text) { return llvm::StringRef(text).lower(); }

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

bool has_line_starting(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) {
    for (size_t at = 0; (at = text.find(start, at)) != std::string_view::npos; ++at) {
      const size_t before = text.substr(0, at).find_last_not_of(" \t");
      if (before == std::string_view::npos || text[before] == '\n' || text[before] == '\r') return true;
    }
    return false;
  });
}

std::optional<uint64_t> parse_number(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x");
  if (hexadecimal) text.remove_prefix(2);
  uint64_t value = 0;
  if (llvm::StringRef(text).getAsInteger(hexadecimal ? 16 : 10, value)) return std::nullopt;
  return value;
}

bool matches_pattern(std::string_view pattern, std::string_view text) {
  return fnmatch(std::string(pattern).c_str(), std::string(text).c_str(), 0) == 0;
}

int compare_versions(std::string_view left, std::string_view right) {
  while (!left.empty() && !right.empty()) {
    if (is_digit(left[0]) && is_digit(right[0])) {
      const std::string_view a = take_digits(left);
      const std::string_view b = take_digits(right);
      if (a.size() != b.size()) return a.size() < b.size() ? -1 : 1;
      if (const int order = a.compare(b)) return order;
    } else if (left[0] != right[0]) {
      return left[0] < right[0] ? -1 : 1;
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return static_cast<int>(!left.empty()) - static_cast<int>(!right.empty());
}

std::string list_in_words(const Strings& items, size_t most, std::string_view last_joint) {
  if (items.size() <= 1) return join(items, "");
  const bool shortened = items.size() > most;
  const auto shown = static_cast<std::ptrdiff_t>(shortened ? most : items.size() - 1);
  return fmt::format("{} {} {}", fmt::join(items.begin(), items.begin() + shown, ", "), last_joint,
                     shortened ? fmt::format("{} more", items.size() - most) : items.back());
}

std::string counted(size_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", noun);
  return plural.empty() ? fmt::format("{} {}s", count, noun) : fmt::format("{} {}", count, plural);
}

std::optional<std::string> closest_spelling(std::string_view typed, const Strings& candidates) {
  std::optional<std::string> best;
  size_t best_distance = std::clamp<size_t>(typed.size() / 3, 1, 3) + 1;
  for (const std::string& candidate : candidates) {
    const size_t distance = llvm::StringRef(typed).edit_distance(candidate);
    if (distance < best_distance) {
      best_distance = distance;
      best = candidate;
    }
  }
  return best;
}

}  // namespace hostfit
