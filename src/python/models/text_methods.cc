// Methods of str and bytes.
#include <cctype>

#include "python/models/natives.h"

namespace hostfit::python {
namespace {

constexpr std::string_view kSpace = " \t\r\n\f\v";

bool is_absent(const Value& argument) { return !argument.is_set() || argument.is(Type::kNone); }

Value part_of(const Value& whole, std::string_view part) { return text_view(part, whole.type); }

template <bool AtStart>
Value has_affix(Evaluator&, Arguments& arguments) {
  const Value wanted = arguments[1];
  if (arguments[2].is_set() || (wanted.is_sequence() && !wanted.list->exact())) return kUnknown;
  for (const Value& affix :
       wanted.is_sequence() ? std::span<const Value>(wanted.list->items) : std::span(&wanted, 1)) {
    if (!affix.is_text()) return kUnknown;
    const std::string_view text = arguments[0].text();
    if (AtStart ? text.starts_with(affix.text()) : text.ends_with(affix.text())) return boolean(true);
  }
  return boolean(false);
}

template <bool AtStart>
Value remove_affix(Evaluator& evaluator, Arguments& arguments) {
  if (!arguments[1].is_text()) return kUnknown;
  if (!identical(has_affix<AtStart>(evaluator, arguments), boolean(true))) return arguments[0];
  const size_t size = arguments[1].size;
  return part_of(arguments[0], arguments[0].text().substr(AtStart ? size : 0, arguments[0].size - size));
}

template <bool Left, bool Right>
Value strip(Evaluator&, Arguments& arguments) {
  if (!is_absent(arguments[1]) && !(arguments[1].is_text() && arguments[1].counts_bytes())) return kUnknown;
  const std::string_view characters = is_absent(arguments[1]) ? kSpace : arguments[1].text();
  std::string_view text = arguments[0].text();
  if (Left) text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  if (Right) text = text.substr(0, text.find_last_not_of(characters) + 1);
  return part_of(arguments[0], text);
}

template <bool FromEnd>
size_t place_of(std::string_view text, std::string_view part) {
  return FromEnd ? text.rfind(part) : text.find(part);
}

template <bool FromEnd>
Value split_text(Evaluator& evaluator, Arguments& arguments) {
  const Value whole = arguments[0];
  const Value separator = arguments.at(1, "sep");
  const Value most = arguments.at(2, "maxsplit");
  const Value list = evaluator.heap().sequence(Type::kList);
  if (is_absent(separator) && !most.is_set()) {
    for (const auto word : words(whole.text(), kSpace)) evaluator.heap().append(list, part_of(whole, word));
    return list;
  }
  if (!separator.is_text() || separator.size == 0 || (most.is_set() && !most.is_number())) return kUnknown;
  std::string_view rest = whole.text();
  for (int64_t count = 0; !most.is_set() || count != most.number; ++count) {
    const size_t at = place_of<FromEnd>(rest, separator.text());
    if (at == std::string_view::npos) break;
    const std::string_view before = rest.substr(0, at);
    const std::string_view after = rest.substr(at + separator.size);
    evaluator.heap().append(list, part_of(whole, FromEnd ? after : before));
    rest = FromEnd ? before : after;
  }
  evaluator.heap().append(list, part_of(whole, rest));
  if (FromEnd) std::ranges::reverse(list.list->items);
  return list;
}

Value split_lines(Evaluator& evaluator, Arguments& arguments) {
  if (arguments[1].is_set() || !arguments.keywords.empty() || has_text(arguments[0].text(), "\r"))
    return kUnknown;
  arguments.positional.push_back(text_view("\n"));
  const Value lines = split_text<false>(evaluator, arguments);
  if (lines.list->exact() && lines.list->items.back().size == 0) lines.list->items.pop_back();
  return lines;
}

template <bool FromEnd>
Value partition(Evaluator& evaluator, Arguments& arguments) {
  if (!arguments[1].is_text()) return kUnknown;
  const Value whole = arguments[0];
  const Value empty = part_of(whole, "");
  std::array parts = {FromEnd ? empty : whole, empty, FromEnd ? whole : empty};
  if (const size_t at = place_of<FromEnd>(whole.text(), arguments[1].text()); at != std::string_view::npos) {
    parts = {part_of(whole, whole.text().substr(0, at)), arguments[1],
             part_of(whole, whole.text().substr(at + arguments[1].size))};
  }
  return evaluator.heap().sequence(Type::kTuple, parts);
}

template <bool FromEnd>
Value find_text(Evaluator&, Arguments& arguments) {
  if (!arguments[1].is_text() || arguments[2].is_set() || !arguments[0].counts_bytes()) return kUnknown;
  return integer(static_cast<int64_t>(place_of<FromEnd>(arguments[0].text(), arguments[1].text())));
}

Value join_texts(Evaluator& evaluator, Arguments& arguments) {
  const List& list = *evaluator.items(arguments[1]);
  if (!list.exact()) return kUnknown;
  evaluator.note_order_read(list);
  std::string joined;
  for (const Value& item : list.items) {
    if (!item.is_text() || joined.size() > Heap::kTextBytes) return kUnknown;
    if (&item != list.items.data()) joined += arguments[0].text();
    joined += item.text();
  }
  return evaluator.heap().text(joined, arguments[0].type);
}

Value replace_text(Evaluator& evaluator, Arguments& arguments) {
  if (!arguments[2].is_text()) return kUnknown;
  Arguments splitting{.positional = {arguments[0], arguments[1]}};
  if (arguments[3].is_set()) splitting.positional.push_back(arguments[3]);
  Arguments joining{.positional = {arguments[2], split_text<false>(evaluator, splitting)}};
  return join_texts(evaluator, joining);
}

template <int (*Change)(int)>
Value change_case(Evaluator& evaluator, Arguments& arguments) {
  if (!arguments[0].counts_bytes()) return kUnknown;
  std::string text(arguments[0].text());
  for (char& c : text) c = static_cast<char>(Change(static_cast<unsigned char>(c)));
  return evaluator.heap().text(text, arguments[0].type);
}

Value is_decimal(Evaluator&, Arguments& arguments) {
  if (!arguments[0].counts_bytes()) return kUnknown;
  return boolean(arguments[0].size > 0 && std::ranges::all_of(arguments[0].text(), is_digit));
}

// Fields may be automatic, numbered or named, with !r or !s but no format.
Value format_fields(Evaluator& evaluator, Arguments& arguments) {
  std::string text;
  std::string_view rest = arguments[0].text();
  size_t next = 1;
  for (size_t at = 0; (at = rest.find_first_of("{}")) != std::string_view::npos;) {
    const bool doubled = at + 1 < rest.size() && rest[at + 1] == rest[at];
    text += rest.substr(0, doubled ? at + 1 : at);
    rest.remove_prefix(at + (doubled ? 2 : 1));
    if (doubled) continue;
    const auto [field, after] = cut(rest, "}");
    const auto [name, conversion] = cut(field, "!");
    const auto number = parse_number(name);
    const Value given = arguments.at(name.empty() ? next++ : number ? *number + 1 : SIZE_MAX, name);
    const Value shown = conversion == "r" ? evaluator.to_repr(given) : evaluator.to_text(given);
    if (!shown.is_text() || conversion.size() > 1 || text.size() > Heap::kTextBytes) return kUnknown;
    text += shown.text();
    rest = after;
  }
  return evaluator.heap().text(text.append(rest));
}

// Text is kept as UTF-8, with which a few other encodings agree on ASCII.
template <Type Result>
Value recode(Evaluator& evaluator, Arguments& arguments) {
  const Value given = arguments.at(1, "encoding");
  if (given.is_set() && !given.is(Type::kStr)) return evaluator.guess();
  const std::string encoding = given.is_set() ? replace_all(lower_case(given.text()), "-", "") : "utf8";
  const bool is_same = arguments[0].as(Type::kStr).counts_bytes()
                           ? contains(std::array{"utf8", "ascii", "usascii", "latin1", "iso88591"}, encoding)
                           : encoding == "utf8" && Result == Type::kBytes;
  return is_same ? arguments[0].as(Result) : evaluator.guess();
}

// What stands for %d.
Value as_digits(Evaluator& evaluator, const Value& value) {
  return value.is_number() ? evaluator.to_text(value.as(Type::kInt)) : evaluator.operate_unseen(value);
}

constexpr Native kTextMethods[] = {
    {"startswith", has_affix<true>},
    {"endswith", has_affix<false>},
    {"format", format_fields},
    {"join", join_texts},
    {"split", split_text<false>},
    {"rsplit", split_text<true>},
    {"splitlines", split_lines},
    {"replace", replace_text},
    {"strip", strip<true, true>},
    {"lstrip", strip<true, false>},
    {"rstrip", strip<false, true>},
    {"lower", change_case<std::tolower>},
    {"casefold", change_case<std::tolower>},
    {"upper", change_case<std::toupper>},
    {"partition", partition<false>},
    {"rpartition", partition<true>},
    {"removeprefix", remove_affix<true>},
    {"removesuffix", remove_affix<false>},
    {"find", find_text<false>},
    {"rfind", find_text<true>},
    {"isdigit", is_decimal},
    {"isdecimal", is_decimal},
    {"isnumeric", is_decimal},
    {"encode", recode<Type::kBytes>},
    {"decode", recode<Type::kStr>},
};

}  // namespace

const Native* text_method(std::string_view name) {
  const Native* found = std::ranges::find(kTextMethods, name, &Native::name);
  return found != std::end(kTextMethods) ? found : nullptr;
}

Value percent_format(Evaluator& evaluator, std::string_view pattern, const Value& values) {
  Arguments arguments{.positional = {values}};
  if (values.is(Type::kTuple)) {
    if (!values.list->exact()) return kUnknown;
    arguments.positional.assign(values.list->items.begin(), values.list->items.end());
  }
  std::string text;
  size_t next = 0;
  for (size_t at = 0; (at = pattern.find('%')) != std::string_view::npos; pattern.remove_prefix(at + 2)) {
    const char letter = at + 1 < pattern.size() ? pattern[at + 1] : '\0';
    const Value shown = letter == '%'                    ? text_view("%")
                        : letter == 'r'                  ? evaluator.to_repr(arguments[next++])
                        : letter == 's'                  ? evaluator.to_text(arguments[next++])
                        : letter == 'd' || letter == 'i' ? as_digits(evaluator, arguments[next++])
                                                         : kUnknown;
    if (!shown.is_text() || text.size() > Heap::kTextBytes) return kUnknown;
    text.append(pattern.substr(0, at)).append(shown.text());
  }
  return evaluator.heap().text(text.append(pattern));
}

}  // namespace hostfit::python
