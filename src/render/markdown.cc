// For a job summary or a pull request.
#include <fmt/format.h>

#include "render/formats.h"
#include "render/markup.h"
#include "render/names.h"
#include "render/wording.h"

namespace hostfit {
namespace {

std::string markdown_grid(const ResultGrid& grid) {
  std::string header = "| |";
  std::string rule = "|---|";
  for (const std::string& column : grid.columns) {
    header += fmt::format(" {} |", as_markdown(column));
    rule += "---|";
  }
  std::string table = header + "\n" + rule + "\n";
  for (size_t row = 0; row < grid.subjects.size(); ++row) {
    table += fmt::format("| {} |", as_markdown(grid.subjects[row]));
    for (const Result* cell : grid.cells[row])
      table += cell ? fmt::format(" {} {} |", mark_of(cell->verdict), cell_text(*cell)) : " |";
    table += "\n";
  }
  return table + "\n";
}

std::string markdown_finding(const Finding& finding, const Result& result, bool verbose) {
  std::string text = fmt::format("**{}** `{}`: {}\n\n", name_of(finding.severity), finding.rule,
                                 as_markdown(headline(finding, result, verbose)));
  if (!finding.loader_message.empty()) text += fmt::format("> {}\n\n", as_markdown(error_line(finding)));
  const auto all = details(finding, verbose);
  for (const Detail& detail : all) {
    text += fmt::format("- *{}:* {}\n", detail.label,
                        as_markdown(join(detail.lines, detail.label == "fix" ? " " : "; ")));
  }
  return text + (all.empty() ? "" : "\n");
}

}  // namespace

std::string check_as_markdown(const CheckReport& report, const RenderOptions& options) {
  std::string text = report.results.size() > 1 ? markdown_grid(grid_of(report)) : "";
  for (const InputError& error : report.errors) {
    text += fmt::format("**could not read** {}: {}\n\n", as_markdown(error.path), as_markdown(error.message));
  }
  for (const Result& result : report.results) {
    // The table says all there is about a clean result.
    if (report.results.size() > 1 && result.findings.empty()) continue;
    text += fmt::format("### {} {}\n\n", mark_of(result.verdict), as_markdown(headline(result)));
    for (const std::string& line : context_lines(result, options.verbose))
      text += fmt::format("*{}*\n\n", as_markdown(line));
    for (const Finding& finding : result.findings) text += markdown_finding(finding, result, options.verbose);
  }
  return text;
}

}  // namespace hostfit
