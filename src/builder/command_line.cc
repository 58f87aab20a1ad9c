#include "builder/command_line.h"

#include <span>

#include "base/data.h"
#include "base/path.h"

namespace hostfit::builder {
namespace {

using Arguments = std::span<const std::string>;

// "pip3.12" is pip.
std::string plain_name(std::string_view path) {
  const std::string_view name = base_name(path),
                         stem = name.substr(0, name.find_last_not_of("0123456789.") + 1);
  return std::string(stem == "pip" || stem == "python" ? stem : name);
}

// `named` is how many of its operands belong to its name.
void read_options(Arguments rest, const Table::Row& row, size_t named, CommandLine& line) {
  const auto flags = words(row["flags"]), valued = words(row["valued"]);
  const bool passes_on = contains(words("env shell run"), row["role"]);
  bool has_ended = false;
  for (size_t at = 0; at < rest.size(); ++at) {
    const std::string& word = rest[at];
    const auto add = [&](const std::string& name, std::optional<std::string> value) {
      if (contains(valued, name)) {
        line.options.emplace(name, value ? *value : at + 1 < rest.size() ? rest[++at] : "");
      } else if (contains(flags, name) || row["flags"] == "*") {
        line.options.emplace(name, value.value_or(""));
      } else if (line.unknown_option.empty()) {
        line.unknown_option = name;
      }
    };
    const bool is_mode = row["role"] == "chmod" && word.find_first_not_of("-rwx") == std::string::npos;
    // tar's first word is options, with or without a dash.
    const bool is_bundle = row["role"] == "tar" && at == 0 && !word.starts_with('-');
    if (has_ended || word.size() < 2 || (word[0] != '-' && !is_bundle) || is_mode) {
      line.operands.push_back(word);
      has_ended |= passes_on && line.operands.size() > named;
    } else if (word == "--") {
      has_ended = true;
    } else if (word.starts_with("--") || contains(flags, word) || contains(valued, word) ||
               row["role"] == "find") {
      const auto [name, value] = cut(word, "=");
      add(std::string(name), name == word ? std::nullopt : std::optional(std::string(value)));
      // The command of find's -exec.
      for (; word == "-exec" && at + 1 < rest.size() && rest[at] != "+" && rest[at] != ";"; ++at)
        line.options.emplace(word, rest[at + 1]);
    } else {
      for (size_t letter = is_bundle ? 0 : 1; letter < word.size(); ++letter) {
        const std::string name{'-', word[letter]};
        const bool has_value = contains(valued, name) && letter + 1 < word.size() && !is_bundle;
        add(name, has_value ? std::optional(word.substr(letter + 1)) : std::nullopt);
        if (has_value || !line.unknown_option.empty()) break;
      }
    }
  }
}

// What the table cannot say.
void refuse_rare_forms(CommandLine& line) {
  const Strings run = line.all("-exec");
  if (line.role == "find" && !run.empty() && run[0] != "rm") line.unknown_option = "-exec";
  if (line.role == "find" && line.has("-o") && line.has("-type")) line.unknown_option = "-o";
  if (line.role == "tar" && !line.has("-x --extract")) line.role.clear();
}

}  // namespace

Strings CommandLine::all(std::string_view spellings) const {
  Strings values;
  for (const std::string_view spelling : words(spellings)) {
    for (auto [each, end] = options.equal_range(std::string(spelling)); each != end; ++each)
      values.push_back(each->second);
  }
  return values;
}

std::string CommandLine::value(std::string_view spellings, const std::string& otherwise) const {
  const Strings values = all(spellings);
  return values.empty() ? otherwise : values.back();
}

const Table::Row* installer_at(const std::string& address) {
  static const Table table(data_file("dockerfile/installers.tsv"));
  const auto row = std::ranges::find_if(
      table, [&](const Table::Row& each) { return matches_pattern(each["pattern"], address); });
  return row == table.end() ? nullptr : &*row;
}

CommandLine read_command_line(const Strings& command) {
  static const Table table(data_file("dockerfile/commands.tsv"));
  CommandLine plain{.program = command.at(0), .name = plain_name(command[0])};
  Arguments rest = Arguments(command).subspan(1);
  while (plain.name == "python" && !rest.empty() && contains(words("-u -B -I -s -E -O -OO"), rest[0]))
    rest = rest.subspan(1);
  if (plain.name == "python" && rest.size() > 1 && rest[0] == "-m") {
    plain.name = rest[1];
    plain.is_module = true;
    rest = rest.subspan(2);
  }
  const bool asks_version = rest.size() == 1 && (rest[0] == "--version" || rest[0] == "-V");
  if (asks_version) plain.role = "quiet";
  std::string subcommand;
  for (const Table::Row& row : table) {
    for (const std::string_view name : words(asks_version ? "" : row["names"], ",")) {
      if (cut(name, " ").first != plain.name) continue;
      const auto further = words(cut(name, " ").second);
      CommandLine line = plain;
      read_options(rest, row, further.size(), line);
      if (line.operands.size() < further.size() ||
          !std::equal(further.begin(), further.end(), line.operands.begin())) {
        // A subcommand of such a tool is no secret.
        if (!rest.empty() && std::ranges::all_of(rest[0], in_word)) subcommand = " " + rest[0];
        continue;
      }
      line.operands.erase(line.operands.begin(), line.operands.begin() + std::ssize(further));
      line.name = name;
      line.role = row["role"];
      refuse_rare_forms(line);
      return line;
    }
  }
  plain.name += subcommand;
  plain.operands.assign(rest.begin(), rest.end());
  return plain;
}

}  // namespace hostfit::builder
