// One self-contained page: the answer, the matrix, then each result with the failures first.
#include <fmt/format.h>

#include <ranges>

#include "render/disassembly.h"
#include "render/formats.h"
#include "render/graph_svg.h"
#include "render/markup.h"
#include "render/names.h"
#include "render/target_table.h"
#include "render/wording.h"

namespace hostfit {
namespace {

std::string marked(std::string_view tag, Verdict verdict, std::string_view text,
                   std::string_view id = "top") {
  return fmt::format("<{0} id=\"{4}\" class=\"{1}\"><span class=\"mark\">{2}</span> {3}</{0}>\n", tag,
                     name_of(verdict), mark_of(verdict), as_xml(text), id);
}

std::string anchor_of(const CheckReport& report, const Result& result) {
  return fmt::format("result-{}", &result - report.results.data());
}

ResultGrid transposed(const ResultGrid& grid) {
  ResultGrid turned{grid.columns, grid.subjects, {grid.columns.size(), std::vector<const Result*>()}};
  for (const auto& row : grid.cells) {
    for (size_t column = 0; column < row.size(); ++column) turned.cells[column].push_back(row[column]);
  }
  return turned;
}

std::string html_grid(const CheckReport& report) {
  ResultGrid grid = grid_of(report);
  // A page can grow downwards only.
  constexpr size_t kMostColumns = 5;
  if (grid.columns.size() > std::max(kMostColumns, grid.subjects.size())) grid = transposed(grid);
  std::string table = "<div class=\"wide\"><table>\n<tr><td></td>";
  for (const std::string& column : grid.columns) table += fmt::format("<th>{}</th>", as_xml(column));
  for (size_t row = 0; row < grid.subjects.size(); ++row) {
    table += fmt::format("</tr>\n<tr><th>{}</th>", as_xml(grid.subjects[row]));
    for (const Result* cell : grid.cells[row]) {
      table += !cell ? "<td></td>"
                     : fmt::format(R"(<td class="{}"><a href="#{}">{} {}</a></td>)", name_of(cell->verdict),
                                   anchor_of(report, *cell), mark_of(cell->verdict), cell_text(*cell));
    }
  }
  return table + "</tr>\n</table></div>\n";
}

std::string html_finding(const Finding& finding, const Result& result, bool verbose) {
  std::string html =
      fmt::format("<article class=\"{0}\">\n<h3>{1} <span class=\"rule\">{0}[{2}]</span></h3>\n",
                  name_of(finding.severity), as_xml(headline(finding, result, verbose)), finding.rule);
  if (!finding.loader_message.empty()) html += fmt::format("<pre>{}</pre>\n", as_xml(error_line(finding)));
  html += "<dl>";
  for (Detail& detail : details(finding, verbose)) {
    for (std::string& line : detail.lines) line = as_xml(line);
    html += fmt::format("<dt>{}</dt><dd>{}</dd>\n", detail.label, join(detail.lines, "<br>"));
  }
  if (Strings lines = disassembly_lines(finding.disassembly); !lines.empty()) {
    for (std::string& line : lines) line = as_xml(line);
    html += fmt::format("<dt>code</dt><dd><pre>{}</pre></dd>\n", join(lines, "\n"));
  }
  return html + "</dl>\n</article>\n";
}

std::string folded(std::string_view summary, const std::string& html) {
  return html.empty() ? "" : fmt::format("<details><summary>{}</summary>\n{}</details>\n", summary, html);
}

// Those that have something wrong, and a count of the rest.
std::string html_packages(const std::vector<PackageVerdict>& packages) {
  const size_t sound = std::ranges::count(packages, Verdict::kLoads, &PackageVerdict::verdict);
  if (!lists_packages(packages)) return "";
  std::string rows;
  for (const PackageVerdict& package : packages) {
    if (package.verdict == Verdict::kLoads) continue;
    rows += fmt::format("<tr><th>{} {}</th><td class=\"{}\">{} {}</td></tr>\n", as_xml(package.name),
                        as_xml(package.version), name_of(package.verdict), mark_of(package.verdict),
                        package.rule);
  }
  return fmt::format("<table>\n{}<tr><th>{}</th><td class=\"loads\">✓</td></tr>\n</table>\n", rows,
                     counted(sound, "other package"));
}

std::string html_result(const Result& result, bool verbose) {
  std::string html;
  for (const std::string& line : context_lines(result, verbose))
    html += fmt::format("<p class=\"context\">{}</p>\n", as_xml(line));
  html += html_packages(result.packages);
  // The first failure, its picture, then the other failures. Beside a failure, lesser findings are folded.
  const bool passes = result.verdict == Verdict::kLoads;
  std::string graph = graph_svg(result);
  std::string lesser;
  size_t lesser_count = 0;
  for (const Finding& finding : result.findings) {
    if (!passes && finding.severity >= Severity::kWarning) {
      lesser += html_finding(finding, result, verbose);
      ++lesser_count;
      continue;
    }
    html += html_finding(finding, result, verbose);
    if (!passes && finding.through.size() > 1 && !graph.empty()) {
      html += fmt::format(
          "<figure>{}<figcaption>The failing path is red. A dashed box is not there.</figcaption></figure>\n",
          std::exchange(graph, ""));
    }
  }
  return html + folded(counted(lesser_count, "warning or note", "warnings and notes"), lesser) +
         folded("Dependency graph", graph);
}

std::string html_chips(std::string_view label, const std::vector<HardwareSupport>& kinds) {
  constexpr auto kLooks = std::to_array<std::pair<const char*, const char*>>(
      {{"native", "✓"}, {"partial", "~"}, {"unknown", "?"}, {"none", "✗"}});
  std::string chips;
  for (const HardwareSupport& kind : kinds) {
    const auto [style, mark] = kLooks.at(static_cast<size_t>(kind.support));
    chips += fmt::format("<li class=\"{}\">{} {}{}</li>", style, mark, as_xml(kind.name),
                         kind.note.empty() ? "" : " (" + kind.note + ")");
  }
  return chips.empty() ? "" : fmt::format("<dt>{}</dt><dd><ul class=\"chips\">{}</ul></dd>\n", label, chips);
}

std::string html_coverage(const std::vector<HardwareCoverage>& coverage) {
  std::string html = coverage.empty() ? "" : "<h2>CPU and GPU coverage</h2>\n";
  for (const HardwareCoverage& each : coverage) {
    html += fmt::format("<article class=\"note\"><h3>{}</h3><dl>{}{}</dl></article>\n", as_xml(each.subject),
                        html_chips("CPUs", each.cpus), html_chips("GPUs", each.gpus));
  }
  return html;
}

std::string html_fleet(const CheckReport& report, const TargetTable& table) {
  constexpr std::array kTitles = {"C library", "CPU", "GPU", "Driver"};
  std::string html = "<div class=\"wide\"><table class=\"fleet\">\n<tr><th>Nodes</th><th>Count</th>";
  for (const TargetTable::Column column : table.columns)
    html += fmt::format("<th>{}</th>", kTitles.at(static_cast<size_t>(column)));
  html += "<th>Answer</th></tr>\n";
  bool has_mark = false;
  for (const TargetTable::Row& row : table.rows) {
    const Result& result = *row.first;
    html += fmt::format("<tr><th>{}{}</th><td>{}</td>", as_xml(row.label),
                        folded("names", as_xml(join(row.unnamed, ", "))), row.count);
    for (const TargetTable::Cell& cell : row.cells) {
      const std::string text = cell.text.empty() ? "none" : as_xml(cell.text);
      html +=
          cell.differs ? fmt::format("<td><mark>{}*</mark></td>", text) : fmt::format("<td>{}</td>", text);
      has_mark |= cell.differs;
    }
    html += fmt::format(R"(<td class="{}"><a href="#{}">{} {}</a>)", name_of(result.verdict),
                        anchor_of(report, result), mark_of(result.verdict), cell_text(result));
    if (const Finding* finding = row.finding) {
      html += fmt::format("<p>{}{}</p>", as_xml(without_sites(finding->message, false)),
                          finding->lost.empty() ? "" : "; lost: " + as_xml(finding->lost));
    }
    html += "</td></tr>\n";
  }
  return html + "</table></div>\n" +
         (has_mark ? "<p class=\"context\">* No node that passes has this.</p>\n" : "");
}

// Empty unless each subject was checked on profiles, or on targets that differ in their hardware.
std::vector<TargetTable> fleets_of(const CheckReport& report) {
  std::vector<TargetTable> tables;
  for (const std::span<const Result> results : by_subject(report.results)) {
    const TargetTable& table = tables.emplace_back(target_table(results, 2));
    if (!table.is_fleet && table.columns.size() == 1) return {};
  }
  return tables;
}

std::string answer_for(const TargetTable& fleet) { return fleet.results[0].subject + " " + fleet.totals(); }

// Each table, then one node of each row in full.
std::string html_fleets(const CheckReport& report, const std::vector<TargetTable>& fleets, bool verbose) {
  std::string tables, results;
  for (const TargetTable& fleet : fleets) {
    if (fleets.size() > 1) tables += fmt::format("<h2>{}</h2>\n", as_xml(answer_for(fleet)));
    tables += html_fleet(report, fleet);
    for (const TargetTable::Row& row : std::views::reverse(fleet.rows)) {
      const std::string others = row.count == 1 ? "" : fmt::format(" ({} like it)", row.count - 1);
      results +=
          marked("h2", row.first->verdict, headline(*row.first) + others, anchor_of(report, *row.first)) +
          html_result(*row.first, verbose);
    }
  }
  return tables + results;
}

std::string overall_line(const CheckReport& report) {
  if (report.results.size() == 1) return headline(report.results[0]);
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(report.results, verdict, &Result::verdict);
  };
  switch (report.verdict()) {
    case Verdict::kFails:
      return fmt::format("{} of {} checks fail", count(Verdict::kFails), report.results.size());
    case Verdict::kUnknown:
      return fmt::format("{} of {} checks are unknown", count(Verdict::kUnknown), report.results.size());
    case Verdict::kLoads: return fmt::format("All {} checks pass", report.results.size());
    case Verdict::kError: break;
  }
  return "Not everything could be read";
}

}  // namespace

std::string check_as_html(const CheckReport& report, const RenderOptions& options) {
  const std::vector<TargetTable> fleets = fleets_of(report);
  const std::string title = fleets.size() == 1 ? answer_for(fleets[0]) : overall_line(report);
  std::string body = marked("h1", report.verdict(), title);
  for (const InputError& error : report.errors) {
    body += fmt::format("<article class=\"error\"><h3>Could not read {}</h3>{}</article>\n",
                        as_xml(error.path), as_xml(error.message));
  }
  if (!fleets.empty())
    return html_page(title,
                     body + html_fleets(report, fleets, options.verbose) + html_coverage(report.coverage));
  if (report.results.size() > 1) body += html_grid(report);
  for (const Verdict verdict : {Verdict::kFails, Verdict::kUnknown, Verdict::kLoads}) {
    for (const Result& result : report.results) {
      if (result.verdict != verdict) continue;
      if (report.results.size() > 1)
        body += marked("h2", verdict, headline(result), anchor_of(report, result));
      body += html_result(result, options.verbose);
    }
  }
  return html_page(title, body + html_coverage(report.coverage));
}

}  // namespace hostfit
