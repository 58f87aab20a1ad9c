// Words to values: variables, the output of commands, splitting into fields, and names of files.
#include "base/error.h"
#include "base/path.h"
#include "base/patterns.h"
#include "base/scoped.h"
#include "shell/interpreter.h"

namespace hostfit::shell {
namespace {

constexpr size_t kMostFields = 4096;
// Taking off a pattern tries each length.
constexpr size_t kLongestTrimmed = 4096;

void append(Text& text, const Text& more) {
  if (!text.is_known()) return;
  if (text.text.size() + more.text.size() > kLongestValue) fail("a value in it is too long");
  text = {text.text + more.text, more.withheld.empty() ? text.withheld : more.withheld, more.unknown_from};
}

std::string escaped(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    pattern += has_text("*?[", {&c, 1}) ? std::string{'[', c, ']'} : std::string{c};
  }
  return pattern;
}

}  // namespace

void Interpreter::set(const std::string& name, Text value) {
  steps_ -= std::min(steps_, value.text.size() / 64);
  state_.context.variables[name] = std::move(value);
  if (state_.options.contains('a')) state_.exported.insert(name);
}

// Nothing when it is not set.
std::optional<Text> Interpreter::variable(const std::string& name) {
  const Words& arguments = state_.arguments;
  // One that is not known may stand for any number.
  const bool has_count = arguments.size() != 2 || arguments[1].is_known();
  if (const auto index = parse_number(name))
    return *index < arguments.size() ? arguments[*index] : has_count ? std::optional<Text>() : arguments[1];
  if (name == "#") return has_count ? Text{std::to_string(arguments.size() - 1)} : arguments[1];
  if (name == "@" || name == "*") {
    Text all;
    for (size_t index = 1; index < arguments.size(); ++index) {
      if (index > 1) append(all, {" "});
      append(all, arguments[index]);
    }
    return all;
  }
  if (name == "?" && status_.kind <= Status::Kind::kStarted) return Text{"0"};
  if (name == "-") return Text{{state_.options.begin(), state_.options.end()}};
  if (name == "PWD") return state_.context.folder;
  const auto& variables = state_.context.variables;
  if (variables.contains(name) || !state_.context.open_from.empty()) return state_.context.value_of(name);
  if (contains(words("? $ ! RANDOM HOSTNAME SECONDS LINENO PPID"), name)) return unknown();
  return std::nullopt;
}

Text Interpreter::expand_variable(const Part& part) {
  std::optional<Text> value = variable(part.text);
  if (part.is_indirect && value && value->is_known()) value = variable(value->text);
  const std::string_view operation = part.operation;
  hangs_on_settings_ |= !value && is_condition_;
  const auto insist = [&] {
    end(report(Trouble::Kind::kUnset, {part.text}));
    return Ended();
  };
  if (operation.empty()) {
    if (!value && state_.options.contains('u')) throw insist();
    return value.value_or(Text());
  }
  if (value && !value->is_known()) return value->with("");
  if (operation[0] == '#' || operation[0] == '%') {
    const Text whole = value.value_or(Text()), pattern = expand(part.operand, true);
    if (!pattern.is_known() || whole.text.size() + pattern.text.size() > kLongestTrimmed) return unknown();
    steps_ -= std::min(steps_, whole.text.size() / 4);
    return whole.with(without_match(whole.text, pattern.text, operation));
  }
  if (operation == ":") {
    const Text bounds = expand(part.operand), whole = value.value_or(Text());
    const auto [first, count] = cut(bounds.text, ":");
    const auto start = parse_number(first), length = count.empty() ? whole.text.size() : parse_number(count);
    if (!bounds.is_known() || !start || !length || part.text == "@") return unknown();
    return whole.with(whole.text.substr(std::min(*start, whole.text.size()), *length));
  }
  const bool is_set = value && (operation[0] != ':' || !value->text.empty());
  if (operation.ends_with('+')) return is_set ? expand(part.operand) : Text();
  if (is_set) return *value;
  if (operation.ends_with('?')) throw insist();
  Text otherwise = expand(part.operand);
  if (operation.ends_with('=')) set(part.text, otherwise);
  return otherwise;
}

Text Interpreter::expand(const Part& part) {
  switch (part.kind) {
    case Part::Kind::kText: return {part.text};
    case Part::Kind::kVariable: return expand_variable(part);
    case Part::Kind::kOpaque:
      if (part.operation.empty() || caller_.dialect != Dialect::kDash) return unknown();
      end(report(Trouble::Kind::kParenthesis, {}));
      throw Ended();
    case Part::Kind::kCommand: break;
  }
  const Scoped caller(caller_, caller_);
  status_ = in_subshell(*part.command);
  if (!status_.output) return unknown();
  const std::string& text = status_.output->text;
  return status_.output->with(text.substr(0, text.find_last_not_of('\n') + 1));
}

Text Interpreter::expand(const Word& word, bool is_pattern) {
  Text whole;
  for (const Part& part : word) {
    Text piece = expand(part);
    if (&part == word.data() && part.kind == Part::Kind::kText && !part.is_quoted &&
        (piece.text == "~" || piece.text.starts_with("~/"))) {
      whole = state_.context.value_of("HOME");
      piece.text.erase(0, 1);
    }
    append(whole, is_pattern && part.is_quoted ? piece.with(escaped(piece.text)) : piece);
  }
  return whole;
}

bool Interpreter::is_unset(const Part& part) {
  return part.kind == Part::Kind::kVariable && part.operation.empty() && !variable(part.text);
}

std::string Interpreter::first_unset(std::span<const Word> words) {
  for (const Word& word : words) {
    for (const Part& part : word) {
      if (is_unset(part)) return part.text;
    }
  }
  return "";
}

// The commands in it are not followed, and the deployment may give the variables that are not set.
FeedPointer Interpreter::expand_document(const Word& document) {
  Feed feed;
  size_t size = 0;
  for (const Part& part : document) {
    const Text piece = part.kind == Part::Kind::kCommand ? unknown() : expand(part);
    size += feed.pieces.emplace_back(is_unset(part) ? unknown() : piece).text.size() + 1;
    if (size > 2 * kLongestScript) fail("a here-document in it is too long");
  }
  steps_ -= std::min(steps_, size / 256 + document.size() / 16);
  return std::make_shared<const Feed>(std::move(feed));
}

void Interpreter::add_fields(const Word& word, Words& fields) {
  std::optional<Text> field;
  bool is_pattern = false;
  const auto add = [&](const Text& piece) { append(field ? *field : field.emplace(), piece); };
  const auto finish = [&] {
    if (fields.size() > kMostFields) fail("a command in it has too many words");
    if (field && is_pattern && field->is_known()) {
      add_matches(*field, fields);
    } else if (field) {
      steps_ -= std::min(steps_, field->text.size() / 64);
      fields.push_back(*field);
    }
    field.reset();
    is_pattern = false;
  };
  const Text separators = state_.context.value_of("IFS");
  for (const Part& part : word) {
    if (part.kind == Part::Kind::kVariable && part.text == "@" && part.is_quoted && part.operation.empty()) {
      for (size_t index = 1; index < state_.arguments.size(); ++index) {
        if (index > 1) finish();
        add(state_.arguments[index]);
      }
      continue;
    }
    const Text piece = &part == word.data() ? expand(Word{part}) : expand(part);
    if (part.is_quoted || part.kind == Part::Kind::kText || !piece.is_known()) {
      add(piece);
      is_pattern |= !part.is_quoted && piece.text.find_first_of("*?") != std::string::npos;
      continue;
    }
    bool is_first = true;
    for (const std::string_view each : split(piece.text, separators.is_known() ? separators.text : " \t\n")) {
      if (!std::exchange(is_first, false)) finish();
      if (!each.empty()) add(piece.with(std::string(each)));
    }
  }
  finish();
}

// Only the last part of a path is matched.
void Interpreter::add_matches(Text pattern, Words& fields) {
  const std::string folder(parent_path(pattern.text));
  const Text place = state_.context.absolute({folder.empty() ? "." : folder});
  if (!place.is_known() || folder.find_first_of("*?") != std::string::npos ||
      system_.files().resolve(place.text).is_unseen())
    return fields.push_back(unknown());
  const size_t count = fields.size();
  const Strings names = system_.files().list(place.text);
  steps_ -= std::min(steps_, names.size() / 4);
  for (const std::string& name : names) {
    if (!name.starts_with('.') && matches_pattern(base_name(pattern.text), name))
      fields.push_back(pattern.with(join_path(folder, name)));
  }
  if (fields.size() == count) fields.push_back(std::move(pattern));
}

}  // namespace hostfit::shell
