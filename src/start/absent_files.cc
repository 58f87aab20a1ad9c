// Basic tools and redirections that are given a file which is not there.
#include "base/path.h"
#include "base/scoped.h"
#include "start/tracer.h"
#include "target/denials.h"

namespace hostfit::start {
namespace {

const Table::Row* tool_called(std::string_view name) {
  static const Table table(data_file("file-operands.tsv"));
  return row_with_name(table, name);
}

// Options may stand anywhere. Nothing when one is not in the table, or a word is not known.
std::optional<shell::Words> plain_operands(const Table::Row& row, std::span<const shell::Text> words) {
  shell::Words operands;
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at].text;
    if (!words[at].is_known()) return std::nullopt;
    if (word.size() < 2 || word[0] != '-') {
      operands.push_back(words[at]);
    } else if (const size_t other = word.find_first_not_of(row["switches"], 1); other != std::string::npos) {
      if (!has_text(row["valued"], word.substr(other, 1))) return std::nullopt;
      if (other + 1 == word.size()) ++at;
    }
  }
  return operands;
}

// These the shell may have made into other names: braces, classes, homes and patterns for hidden files.
bool is_plain_name(const std::string& name) {
  const bool is_hidden_pattern =
      base_name(name).starts_with('.') && name.find_first_of("*?") != std::string::npos;
  return name.find_first_of("{[~") == std::string::npos && !is_hidden_pattern;
}

}  // namespace

void Tracer::note_maker(const std::string& program) {
  if (maker_.empty()) maker_ = place_.empty() ? program : fmt::format("{} ({})", program, place_);
}

// A script is trusted to know what its earlier programs make, and what it waits for.
bool Tracer::lacks(const Text& path) const {
  return path.is_known() && is_plain_name(path.text) && !doubt_ && maker_.empty() && !shell_.may_wait &&
         files_.link_at(path.text).empty() && is_surely_absent(path.text, deployment_.target(), files_) &&
         // Sockets and secrets are mounted anywhere there.
         !is_within(files_.resolve(path.text).path, "/run");
}

shell::Status Tracer::fail_for(AbsentFile file) {
  const Scoped kept(doubt_, doubt_);
  if (!shell_.unset.empty()) note_doubt("a value for " + shell_.unset + ", which --env gives,");
  Status status = fail_with(std::move(file));
  status.output.reset();
  return status;
}

std::optional<shell::Status> Tracer::lack_of_folder(const Text& path, const std::string& line) {
  const Text folder = path.with(std::string(parent_path(normal_path(path.text))));
  return lacks(folder) ? std::optional(fail_for({folder, true, line})) : std::nullopt;
}

std::optional<shell::Status> Tracer::lack_of_operand(const Executable& executable, const Context& context) {
  const std::string name(base_name(executable.command[0].text));
  const Table::Row* row = tool_called(name);
  if (row == nullptr) return std::nullopt;
  const auto operands = plain_operands(*row, Operands(executable.command).subspan(1));
  if ((*row)["last"] == "any" || (!operands && contains(words("sort install cp"), name))) note_maker(name);
  const size_t first = parse_number((*row)["leading"]).value_or(0), made = (*row)["last"] == "made" ? 1 : 0;
  if (!operands || operands->size() <= first + made) return std::nullopt;
  // BusyBox has its own words, but the same reason.
  const bool is_gnus = base_name(files_.resolve(executable.path).path) != "busybox";
  for (const Text& operand : Operands(*operands).subspan(first, operands->size() - first - made)) {
    if ((*row)["line"].empty() || operand.is("-") || !lacks(context.absolute(operand))) continue;
    const std::string form = fmt::format(fmt::runtime((*row)["line"]), fmt::arg("name", operand.shown()));
    return fail_for({context.absolute(operand), false,
                     is_gnus ? fmt::format("{}: {}: {}", name, form, kNoSuchFile) : kNoSuchFile});
  }
  // What it says first depends on what it was to make.
  return made != 0 ? lack_of_folder(context.absolute(operands->back()), kNoSuchFile) : std::nullopt;
}

}  // namespace hostfit::start
