// Small string helpers. Views in a result point into the argument.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace hostfit {

using Strings = std::vector<std::string>;

struct StringHash {
  using is_transparent = void;
  // Most keys are short names, for which calling std::hash takes longer than the whole search.
  [[gnu::always_inline]] size_t operator()(std::string_view text) const {
    const auto word_at = [&]<typename Word>(size_t at, Word word) -> uint64_t {
      std::memcpy(&word, text.data() + at, sizeof word);
      return word;
    };
    const auto mixed = [](uint64_t bits) {
      const auto product = static_cast<unsigned __int128>(bits) * 0x9E3779B97F4A7C15U;
      return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
    };
    const size_t size = text.size();
    uint64_t hash = size;
    if (size < 4) {
      for (const char c : text) hash = hash << 8 | static_cast<uint8_t>(c);
      return mixed(hash);
    }
    if (size < 8) return mixed((word_at(0, uint32_t{}) << 32 | word_at(size - 4, uint32_t{})) + hash);
    for (size_t at = 0; at + 8 < size; at += 8) hash = mixed(hash + word_at(at, uint64_t{}));
    return mixed(hash + word_at(size - 8, uint64_t{}));
  }
};
// A hash map that can be searched with a string_view.
template <typename Value>
using StringMap = std::unordered_map<std::string, Value, StringHash, std::equal_to<>>;

// Splits at any of `separators`, keeping empty parts.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
// The same, without empty parts.
std::vector<std::string_view> words(std::string_view text, std::string_view separators = " \t\r\n");
// What stands before and after the first `separator`; all of the text and nothing when there is none.
std::pair<std::string_view, std::string_view> cut(std::string_view text, std::string_view separator);
std::string_view trim(std::string_view text, std::string_view characters = " \t\r\n");
std::string lower_case(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// Whether a line begins with one of these, after its blanks.
bool has_line_starting(std::string_view text, std::initializer_list<std::string_view> starts);
// A whole decimal or 0x number.
std::optional<uint64_t> parse_number(std::string_view text);
// Shell-style matching with *, ? and [...].
bool matches_pattern(std::string_view pattern, std::string_view text);

// Orders runs of digits as numbers, so that 2.9 < 2.28. Negative, zero or positive.
int compare_versions(std::string_view left, std::string_view right);
struct VersionLess {
  using is_transparent = void;
  bool operator()(std::string_view left, std::string_view right) const {
    return compare_versions(left, right) < 0;
  }
};

// "a, b and c", or "a, b and 7 more" past `most`.
std::string list_in_words(const Strings& items, size_t most = 4, std::string_view last_joint = "and");
// "1 file", "2 files".
std::string counted(size_t count, std::string_view noun, std::string_view plural = "");
// The candidate that `typed` is a likely typo of.
std::optional<std::string> closest_spelling(std::string_view typed, const Strings& candidates);

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
// Of an ASCII identifier.
inline bool in_word(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
inline bool has_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  return std::ranges::any_of(range, [&](const auto& each) { return each == value; });
}

// For a constant array of words in a hot loop: the compiler sees each, and calls nothing.
template <const auto& kWords>
bool is_among(std::string_view word) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return ((word.size() == kWords[kIndex].size() &&
             // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the sizes are equal
             std::memcmp(word.data(), kWords[kIndex].data(), kWords[kIndex].size()) == 0) ||
            ...);
  }(std::make_index_sequence<kWords.size()>());
}

template <typename Item, typename Value>
void add_once(std::vector<Item>& items, const Value& value) {
  if (!contains(items, value)) items.emplace_back(value);
}

template <typename Item>
void append_to(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

template <typename Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& part : parts) {
    if (!std::exchange(first, false)) text += separator;
    text += part;
  }
  return text;
}

}  // namespace hostfit
