// Regular expressions, with which most packages take a version apart.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <memory>

#include "python/models/natives.h"

namespace hostfit::python {
namespace {

// Versions and file names are short. Anything longer is not worth the time.
constexpr size_t kLongestPattern = 2000, kLongestSubject = 256;
constexpr uint32_t kMostBacktracks = 2000, kStepsPerSearch = 40;

template <auto Free>
struct Release {
  void operator()(auto* pointer) const { Free(pointer); }
};

// Python's flags, and bits 1 and 2 of `anchors` for the start and the end.
uint32_t options_for(int64_t flags, int64_t anchors) {
  constexpr int64_t kIgnoreCase = 2, kMultiline = 8, kDotAll = 16, kVerbose = 64;
  const auto when = [](int64_t bits, uint32_t option) { return bits != 0 ? option : 0; };
  return PCRE2_NEVER_UTF | when(flags & kIgnoreCase, PCRE2_CASELESS) |
         when(flags & kMultiline, PCRE2_MULTILINE) | when(flags & kDotAll, PCRE2_DOTALL) |
         when(flags & kVerbose, PCRE2_EXTENDED) | when(anchors & 1, PCRE2_ANCHORED) |
         when(anchors & 2, PCRE2_ENDANCHORED);
}

// The two dialects differ beyond ASCII, and in a few constructs.
bool means_the_same(std::string_view pattern, std::string_view text) {
  const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
  return std::ranges::all_of(pattern, is_ascii) && std::ranges::all_of(text, is_ascii) &&
         !has_text(pattern, "{,") && !has_text(pattern, "(*") &&
         !(has_text(pattern, "\\Z") && text.ends_with('\n'));
}

Dict* group_numbers(const pcre2_code& code, Heap& heap) {
  uint32_t count = 0;
  uint32_t size = 0;
  const char* table = nullptr;
  pcre2_pattern_info(&code, PCRE2_INFO_NAMECOUNT, &count);
  pcre2_pattern_info(&code, PCRE2_INFO_NAMEENTRYSIZE, &size);
  pcre2_pattern_info(&code, PCRE2_INFO_NAMETABLE, static_cast<void*>(&table));
  Dict* numbers = heap.dict();
  for (const char* entry = table; count-- > 0; entry += size)
    heap.store(*numbers, heap.text(entry + 2),
               integer(static_cast<uint8_t>(entry[0]) << 8 | static_cast<uint8_t>(entry[1])));
  return numbers;
}

}  // namespace

Value search_pattern(Evaluator& evaluator, Arguments& arguments) {
  const Value pattern = arguments[0];
  const Value text = arguments[2];
  const Value start = arguments[3];
  if (!pattern.is_text() || !arguments[1].is_number() || !text.is_text() || !start.is_number() ||
      !arguments[4].is_number() || pattern.size > kLongestPattern || text.size > kLongestSubject ||
      start.number < 0 || start.number > text.size || !means_the_same(pattern.text(), text.text()))
    return evaluator.guess();
  evaluator.charge(kStepsPerSearch + pattern.size / 16);

  int error = 0;
  size_t offset = 0;
  const std::string source(pattern.text());
  const std::unique_ptr<pcre2_code, Release<pcre2_code_free>> code(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                    options_for(arguments[1].number, arguments[4].number), &error, &offset, nullptr));
  const std::unique_ptr<pcre2_match_context, Release<pcre2_match_context_free>> context(
      pcre2_match_context_create(nullptr));
  if (!code || !context) return evaluator.guess();
  pcre2_set_match_limit(context.get(), kMostBacktracks);
  const std::unique_ptr<pcre2_match_data, Release<pcre2_match_data_free>> match(
      pcre2_match_data_create_from_pattern(code.get(), nullptr));
  const std::string subject(text.text());
  const int result = pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(subject.data()), subject.size(),
                                 start.number, 0, match.get(), context.get());
  if (result == PCRE2_ERROR_NOMATCH) return kNone;
  if (result <= 0) {
    evaluator.charge(kMostBacktracks);
    return evaluator.guess();
  }

  Heap& heap = evaluator.heap();
  const Value ends = heap.sequence(Type::kTuple);
  for (const size_t end :
       std::span(pcre2_get_ovector_pointer(match.get()), 2 * size_t{pcre2_get_ovector_count(match.get())}))
    heap.append(ends, integer(end == PCRE2_UNSET ? -1 : static_cast<int64_t>(end)));
  return heap.sequence(Type::kTuple, std::array{ends, value_of(group_numbers(*code, heap))});
}

}  // namespace hostfit::python
