// Lines to instructions and stages.
#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "dockerfile/syntax.h"

namespace hostfit::dockerfile {
namespace {

constexpr std::string_view kKeywords =
    "add arg cmd copy entrypoint env expose from healthcheck label maintainer onbuild run shell stopsignal "
    "user "
    "volume workdir";
constexpr std::string_view kFlags =
    "checksum chmod chown device exclude from interval keep-git-dir link mount network parents platform "
    "retries "
    "security start-interval start-period timeout unpack";
constexpr std::string_view kBlanks = " \t\r\v\f";

// Takes the first word off.
std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(kBlanks));
  text = trim(text.substr(word.size()), kBlanks);
  return word;
}

std::optional<Strings> json_list(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
  const auto is_flat = [](int depth, nlohmann::json::parse_event_t, const nlohmann::json&) {
    if (depth > 1) fail("its list may hold only strings");
    return true;
  };
  const auto list = nlohmann::json::parse(text, is_flat, false);
  if (!list.is_array()) return std::nullopt;
  if (!std::ranges::all_of(list, &nlohmann::json::is_string)) fail("its list may hold only strings");
  return list.get<Strings>();
}

Instruction instruction_of(std::string_view text, char escape) {
  Instruction instruction{.keyword = lower_case(take_word(text))};
  if (!contains(words(kKeywords), instruction.keyword)) {
    const auto known = words(kKeywords);
    const auto meant = closest_spelling(instruction.keyword, {known.begin(), known.end()});
    // The word is not quoted, since it may be the rest of a secret.
    fail("this is no instruction{}", meant ? fmt::format("; did you mean {}?", *meant)
                                           : "; if it belongs to the line before, end that with a backslash");
  }
  for (const std::string& flag : text.starts_with("--") ? raw_words(text, escape) : Strings()) {
    if (!flag.starts_with("--")) break;
    text = trim(text.substr(flag.size()), kBlanks);
    if (flag == "--") break;
    const auto [name, value] = cut(std::string_view(flag).substr(2), "=");
    if (!contains(words(kFlags), name))
      fail("the instruction has no such option as --{}", name.substr(0, 20));
    instruction.flags.emplace_back(name, value);
  }
  instruction.text = text;
  if (contains(words("add cmd copy entrypoint run shell volume"), instruction.keyword))
    instruction.list = json_list(text);
  if (text.empty() && !contains(words("cmd entrypoint run"), instruction.keyword))
    fail("the instruction needs an argument");
  return instruction;
}

class Reader {
 public:
  explicit Reader(std::string_view text) : lines_(split(text, "\n")) {}

  Dockerfile read() {
    read_directives();
    for (size_t count = 0; skip_comments(); ++count) {
      const int line = static_cast<int>(next_) + 1;
      try {
        if (count == kMostInstructions) fail("it has over {} instructions", kMostInstructions);
        Instruction instruction = instruction_of(trim(joined_line(), kBlanks), file_.escape);
        read_documents(instruction);
        instruction.line = line;
        instruction.last_line = static_cast<int>(next_);
        add(std::move(instruction));
      } catch (const Error& error) {
        fail("line {}: {}", line, error.what());
      }
    }
    if (file_.stages.empty()) fail("it has no FROM line");
    return std::move(file_);
  }

 private:
  void read_directives() {
    for (const std::string_view line : lines_) {
      const auto [key, value] = cut(trim(line, kBlanks), "=");
      const std::string name = lower_case(trim(key, "# \t"));
      if (!key.starts_with('#') || !contains(words("syntax escape check"), name)) return;
      if (name != "escape") continue;
      if (trim(value) != "\\" && trim(value) != "`") fail("its escape character must be \\ or `");
      file_.escape = trim(value)[0];
    }
  }

  // Whether a line is left.
  bool skip_comments() {
    for (; next_ < lines_.size(); ++next_) {
      if (const std::string_view line = trim(lines_[next_], kBlanks); !line.empty() && line[0] != '#')
        return true;
    }
    return false;
  }

  std::string joined_line() {
    std::string whole;
    do {
      const std::string_view raw = lines_[next_++], line = raw.substr(0, raw.find_last_not_of(kBlanks) + 1);
      if (!line.ends_with(file_.escape)) return whole.append(line);
      whole += line.substr(0, line.size() - 1);
    } while (skip_comments());
    return whole;
  }

  // Their lines keep a carriage return, as they do in a build.
  void read_documents(Instruction& instruction) {
    if (instruction.list || !has_text(instruction.text, "<<") ||
        !contains(words("add copy run onbuild"), instruction.keyword))
      return;
    const Strings all = raw_words(instruction.text, '\\');
    for (size_t index = 0; index < all.size(); ++index) {
      std::string_view word = all[index];
      word.remove_prefix(std::min(word.find_first_not_of("0123456789"), word.size()));
      if (!word.starts_with("<<")) continue;
      const bool drops_tabs = word.starts_with("<<-");
      word.remove_prefix(drops_tabs ? 3 : 2);
      if (word.empty() && index + 1 < all.size()) word = all[++index];
      if (word.empty() || has_text(word, "<")) continue;
      HereDocument& document = instruction.documents.emplace_back(
          HereDocument{.name = std::string(trim(word, "'\"")), .expands = trim(word, "'\"") == word});
      while (true) {
        if (next_ == lines_.size()) fail("a here-document has no line that ends it");
        std::string_view line = lines_[next_++];
        if (drops_tabs) line.remove_prefix(std::min(line.find_first_not_of('\t'), line.size()));
        if (line.substr(0, line.find_last_not_of('\r') + 1) == document.name) break;
        document.text.append(line).push_back('\n');
      }
    }
  }

  void add(Instruction instruction) {
    if (instruction.keyword != "from") {
      if (file_.stages.empty() && instruction.keyword != "arg")
        fail("only ARG may come before the first FROM");
      return (file_.stages.empty() ? file_.arguments : file_.stages.back().instructions)
          .push_back(std::move(instruction));
    }
    const auto parts = words(instruction.text, kBlanks);
    if (parts.size() != 1 && (parts.size() != 3 || lower_case(parts[1]) != "as"))
      fail("write FROM IMAGE, or FROM IMAGE AS NAME");
    if (file_.stages.size() == kMostStages) fail("it has over {} stages", kMostStages);
    file_.stages.push_back({instruction, std::string(parts[0]),
                            parts.size() == 3 ? lower_case(parts[2]) : std::to_string(file_.stages.size())});
  }

  std::vector<std::string_view> lines_;
  size_t next_ = 0;
  Dockerfile file_;
};

}  // namespace

std::optional<std::string> Instruction::flag(std::string_view name) const {
  const auto found = std::ranges::find(flags, name, &std::pair<std::string, std::string>::first);
  return found == flags.end() ? std::nullopt : std::optional(found->second);
}

Dockerfile parse_dockerfile(std::string_view text) {
  if (text.size() > kLongestFile) fail("it is longer than {} bytes", kLongestFile);
  const std::string plain = without_byte_order_mark(text);
  if (has_text(trim(plain), "\r") && !has_text(plain, "\n"))
    fail("its lines end in a carriage return alone, which no builder takes; save it with LF line ends");
  return Reader(plain).read();
}

Instruction parse_instruction(std::string_view text) { return instruction_of(trim(text), '\\'); }

Strings command_of(const Instruction& instruction, Strings shell) {
  if (instruction.list) return *instruction.list;
  std::string script = instruction.text;
  for (const HereDocument& document : instruction.documents) script += "\n" + document.text + document.name;
  // A here-document alone is the script itself, and may name its interpreter.
  if (instruction.documents.size() == 1 && raw_words(instruction.text, '\\').size() == 1) {
    script = instruction.documents[0].text;
    if (script.starts_with("#!")) {
      const auto interpreter = words(cut(script, "\n").first.substr(2), " \t");
      shell.assign(interpreter.begin(), interpreter.end());
      shell.emplace_back("-c");
    }
  }
  if (shell.empty()) shell = {"/bin/sh", "-c"};
  shell.push_back(std::move(script));
  return shell;
}

bool looks_like_dockerfile(std::string_view path, std::string_view start) {
  const std::string text = without_byte_order_mark(start), name = lower_case(base_name(path));
  if (text.find('\0') != std::string::npos || name.ends_with(".py") || name.ends_with("ignore")) return false;
  const auto parts = split(name, ".-_");
  for (const std::string_view ending : {parts.back(), parts.front()}) {
    if ((ending == "dockerfile" || ending == "containerfile") && !name.ends_with(".txt")) return true;
  }
  for (const std::string_view line : words(text, "\r\n")) {
    const auto first = words(line);
    if (first.empty() || first[0].starts_with('#') || lower_case(first[0]) == "arg") continue;
    return lower_case(first[0]) == "from" && first.size() > 1 && !contains(first, "import");
  }
  return false;
}

}  // namespace hostfit::dockerfile
