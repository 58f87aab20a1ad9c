#include "render/matrix.h"

#include <fmt/format.h>

#include <map>
#include <ranges>
#include <set>
#include <span>

#include "base/path.h"
#include "render/grid.h"
#include "render/names.h"

namespace hostfit {
namespace {

struct TargetGroup {
  const Result* first;
  Strings names;
};

// Equal for machines that are of one kind and fare alike.
std::string outcome_key(const Result& result) {
  const TargetSummary& target = result.target;
  std::string key = join(Strings{target.system, target.libc, target.architecture, target.python, target.cpu,
                                 join(target.gpus, ", "), target.driver},
                         "\n");
  for (const Finding& finding : result.findings)
    key += fmt::format("\n{} {} {}", static_cast<int>(finding.severity), finding.message,
                       finding.loader_message);
  return key;
}

std::vector<TargetGroup> group_targets(std::span<const Result> results) {
  std::vector<TargetGroup> groups;
  std::map<std::string, size_t> positions;
  for (const Result& result : results) {
    const auto [position, is_new] = positions.try_emplace(outcome_key(result), groups.size());
    if (is_new) groups.push_back({&result});
    groups[position->second].names.push_back(result.target.name);
  }
  return groups;
}

// What goes wrong at the import tells more than the installer's refusal that it shares a cause with.
const Finding* leading_finding(const Result& result) {
  const Finding* leading = nullptr;
  for (const Finding& finding : result.findings) {
    if (finding.severity == Severity::kNote) break;
    if (!leading || (leading->stage == Stage::kInstall && finding.stage != Stage::kInstall &&
                     finding.severity == leading->severity))
      leading = &finding;
  }
  return leading;
}

// The C library, and the hardware in which the machines differ. Where a row does not load, a star marks what
// no machine that loads has.
std::vector<Strings> rows_of(const std::vector<TargetGroup>& groups) {
  std::vector<Strings> rows;
  for (const TargetGroup& group : groups) {
    const size_t others = group.names.size() - 1;
    const TargetSummary& target = group.first->target;
    rows.push_back({group.names[0] + (others == 0 ? "" : fmt::format(" and {} more", others)), target.libc,
                    target.cpu, join(target.gpus, ", "),
                    target.driver.empty() ? "" : "driver " + target.driver});
  }
  for (size_t column = rows[0].size() - 1; column > 0; --column) {
    std::set<std::string> all, loading;
    for (size_t row = 0; row < rows.size(); ++row) {
      all.insert(rows[row][column]);
      if (groups[row].first->verdict == Verdict::kLoads) loading.insert(rows[row][column]);
    }
    for (Strings& row : rows) {
      if (all.size() == 1 && column > 1) {
        row.erase(row.begin() + static_cast<ptrdiff_t>(column));
      } else if (row.size() > 2 && !loading.empty() && !loading.contains(row[column])) {
        row[column] = (row[column].empty() ? "none" : row[column]) + "*";
      }
    }
  }
  return rows;
}

void write_matrix(std::span<const Result> results, const std::vector<TargetGroup>& groups, Page& page) {
  const auto count = [&](Verdict verdict) { return std::ranges::count(results, verdict, &Result::verdict); };
  Strings totals = {
      fmt::format("will {} on {} of {} targets", results[0].action, count(Verdict::kLoads), results.size())};
  if (count(Verdict::kFails) != 0) totals.push_back(fmt::format("fails on {}", count(Verdict::kFails)));
  if (count(Verdict::kUnknown) != 0)
    totals.push_back(fmt::format("is unknown on {}", count(Verdict::kUnknown)));
  page.blank();
  page.paragraph(results[0].subject + " ", Page::Style::kBold, list_in_words(totals));
  page.blank();

  const Strings lines = aligned_lines(rows_of(groups), 0);
  const size_t width = std::ranges::max(lines, {}, &std::string::size).size();
  for (size_t index = 0; index < groups.size(); ++index) {
    const Result& result = *groups[index].first;
    const auto [mark, style] = result.verdict == Verdict::kFails     ? std::pair("✗", Page::Style::kRed)
                               : result.verdict == Verdict::kUnknown ? std::pair("?", Page::Style::kYellow)
                                                                     : std::pair("✓", Page::Style::kGreen);
    if (const Finding* finding = leading_finding(result)) {
      page.paragraph(fmt::format("  {} {:{}}  ", mark, lines[index], width), style,
                     (finding->severity == Severity::kWarning ? "warning: " : "") + finding->message,
                     std::min<size_t>(width + 6, 40));
    } else {
      page.line(fmt::format("  {} {}", mark, lines[index]), style);
    }
    const Strings others(groups[index].names.begin() + 1, groups[index].names.end());
    if (!others.empty() && (page.verbose() || result.verdict != Verdict::kLoads))
      page.paragraph("      also ", Page::Style::kDim, page.some(others, 4));
  }
  if (std::ranges::any_of(results, [](const Result& result) { return result.target.kind == "built-in"; })) {
    page.blank();
    page.paragraph("  ", Page::Style::kDim,
                   "Answers for built-in targets rest on a table, not on a capture.");
  }
}

}  // namespace

std::string list_of_targets(const std::vector<Result>& results, std::string_view verdict) {
  Strings names;
  StringMap<Verdict> gravest;
  for (const Result& result : results) {
    const auto [known, is_new] = gravest.try_emplace(result.target.name, result.verdict);
    if (is_new) names.push_back(result.target.name);
    if (known->second == Verdict::kLoads || result.verdict == Verdict::kFails) known->second = result.verdict;
  }
  std::string text;
  for (const std::string& name : names) {
    if (name_of(gravest.at(name)) == verdict) text += printable(name) + "\n";
  }
  return text;
}

std::vector<const Result*> write_matrices(const std::vector<Result>& results, bool shows_tree, Page& page) {
  std::vector<const Result*> to_tell;
  for (auto first = results.begin(); first != results.end();) {
    const auto last = std::find_if(first, results.end(), [&](const Result& each) {
      return each.inputs != first->inputs || each.action != first->action;
    });
    const std::span<const Result> of_subject(std::exchange(first, last), last);
    if (of_subject.size() == 1) {
      to_tell.push_back(&of_subject.front());
      continue;
    }
    const std::vector<TargetGroup> groups = group_targets(of_subject);
    write_matrix(of_subject, groups, page);
    std::set<std::string> shown;
    // From the end: of a distribution's releases that fail, the newest is the nearest miss.
    for (const TargetGroup& group : std::views::reverse(groups)) {
      const Finding* finding = leading_finding(*group.first);
      const bool is_new = finding && shown.insert(finding->rule).second;
      if (is_new || page.verbose() || (shows_tree && !group.first->tree.empty()))
        to_tell.push_back(group.first);
    }
  }
  std::ranges::sort(to_tell);
  return to_tell;
}

}  // namespace hostfit
