#include "render/matrix.h"

#include <fmt/format.h>

#include <ranges>
#include <set>
#include <span>

#include "base/path.h"
#include "render/grid.h"
#include "render/names.h"
#include "render/target_table.h"
#include "render/wording.h"

namespace hostfit {
namespace {

using Row = TargetTable::Row;

// The C library alone needs no star.
Strings lines_of(const TargetTable& table) {
  std::vector<Strings> rows;
  for (const Row& row : table.rows) {
    Strings& cells = rows.emplace_back(Strings{row.label});
    for (size_t index = 0; index < row.cells.size(); ++index) {
      std::string text = row.cells[index].text;
      if (table.columns[index] == TargetTable::Column::kDriver && !text.empty()) text.insert(0, "driver ");
      if (row.cells[index].differs && row.cells.size() > 1) text = (text.empty() ? "none" : text) + "*";
      cells.push_back(std::move(text));
    }
  }
  return aligned_lines(rows, 0);
}

Page::Style style_of(Verdict verdict) {
  return verdict == Verdict::kFails     ? Page::Style::kRed
         : verdict == Verdict::kUnknown ? Page::Style::kYellow
                                        : Page::Style::kGreen;
}

std::string reason_of(const Finding& finding) {
  return (finding.severity == Severity::kWarning ? "warning: " : "") + finding.message;
}

void write_unnamed(const Row& row, Page& page) {
  if (!row.unnamed.empty() && (page.verbose() || row.first->verdict != Verdict::kLoads))
    page.paragraph("      also ", Page::Style::kDim, page.some(row.unnamed, 4));
}

void write_targets(const TargetTable& table, Page& page) {
  const Strings lines = lines_of(table);
  const size_t width = columns_of(std::ranges::max(lines, {}, columns_of));
  for (size_t index = 0; index < lines.size(); ++index) {
    const Row& row = table.rows[index];
    const Verdict verdict = row.first->verdict;
    if (row.finding != nullptr) {
      page.paragraph(fmt::format("  {} {}  ", mark_of(verdict), padded(lines[index], width)),
                     style_of(verdict), reason_of(*row.finding), std::min<size_t>(width + 6, 40));
    } else {
      page.line(fmt::format("  {} {}", mark_of(verdict), lines[index]), style_of(verdict));
    }
    write_unnamed(row, page);
  }
  const auto is_built_in = [](const Result& result) { return result.target.kind == "built-in"; };
  if (std::ranges::any_of(table.results, is_built_in)) {
    page.blank();
    page.paragraph("  ", Page::Style::kDim,
                   "Answers for built-in targets rest on a table, not on a capture.");
  }
}

// Under the rows that share a reason: that, what is lost, and for a failure the first way out.
void write_fleet(const TargetTable& table, Page& page) {
  const Strings lines = lines_of(table);
  const auto reason = [](const Row& row) { return row.finding != nullptr ? reason_of(*row.finding) : ""; };
  for (size_t index = 0; index < lines.size(); ++index) {
    const Row& row = table.rows[index];
    const Verdict verdict = row.first->verdict;
    page.line(fmt::format("  {} {}", mark_of(verdict), lines[index]), style_of(verdict));
    write_unnamed(row, page);
    if (index + 1 < lines.size() && reason(table.rows[index + 1]) == reason(row)) continue;
    if (const Finding* finding = row.finding) {
      const bool names_owner = row.first->packages.size() > 1 && !finding->packages.empty();
      page.paragraph("      ", Page::Style::kPlain,
                     (names_owner ? list_in_words(finding->packages, 3) + ": " : "") +
                         without_sites(reason(row), page.verbose()));
      if (!finding->lost.empty()) page.paragraph("      lost: ", Page::Style::kDim, finding->lost);
      if (verdict != Verdict::kLoads && !finding->fixes.empty())
        page.paragraph("      fix: ", Page::Style::kDim, finding->fixes.front());
    }
    page.blank();
  }
  const auto has_star = [](const std::string& line) { return has_text(line, "*"); };
  if (std::ranges::any_of(lines, has_star)) page.line("  * no node that passes has this", Page::Style::kDim);
  if (!page.verbose() && std::ranges::any_of(table.rows, &Row::finding))
    page.line("  --verbose tells each row in full, and --list fails names the nodes.", Page::Style::kDim);
}

}  // namespace

std::string list_of_targets(const CheckReport& report, std::string_view verdicts) {
  Strings names;
  StringMap<Verdict> gravest;
  std::set<std::string_view> profile_folders;
  for (const Result& result : report.results) {
    if (result.target.kind == "profile") profile_folders.insert(parent_path(result.target.name));
    const auto [known, is_new] = gravest.try_emplace(result.target.name, result.verdict);
    if (is_new) names.push_back(result.target.name);
    if (known->second == Verdict::kLoads || result.verdict == Verdict::kFails) known->second = result.verdict;
  }
  // A node whose profile cannot be read must not look as if it had passed.
  for (const InputError& error : report.errors) {
    if (profile_folders.contains(parent_path(error.path)) &&
        gravest.try_emplace(error.path, Verdict::kUnknown).second)
      names.push_back(error.path);
  }
  std::string text;
  for (const std::string& name : names) {
    if (contains(split(verdicts, ","), name_of(gravest.at(name)))) text += printable(name) + "\n";
  }
  return text;
}

std::vector<const Result*> write_matrices(const std::vector<Result>& results, bool shows_tree, Page& page) {
  std::vector<const Result*> to_tell;
  for (const std::span<const Result> of_subject : by_subject(results)) {
    if (of_subject.size() == 1) {
      to_tell.push_back(&of_subject.front());
      continue;
    }
    // With fewer, there is room to tell each cause in full.
    constexpr size_t kSmallestFleet = 5;
    const TargetTable table = target_table(of_subject, kSmallestFleet);
    page.blank();
    page.paragraph(of_subject[0].subject + " ", Page::Style::kBold, table.totals(), 2);
    page.blank();
    table.is_fleet ? write_fleet(table, page) : write_targets(table, page);
    std::set<std::string> shown;
    // From the end: of a distribution's releases that fail, the newest is the nearest miss.
    for (const Row& row : std::views::reverse(table.rows)) {
      const bool is_new = !table.is_fleet && row.finding && shown.insert(row.finding->rule).second;
      if (is_new || page.verbose() || (shows_tree && !row.first->tree.empty())) to_tell.push_back(row.first);
    }
  }
  std::ranges::sort(to_tell);
  return to_tell;
}

}  // namespace hostfit
