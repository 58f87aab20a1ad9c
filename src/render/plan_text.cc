// The steps of `fix`, for a person.
#include <fmt/format.h>

#include "render/formats.h"
#include "render/page.h"
#include "render/wording.h"

namespace hostfit {

namespace {

// It stays one command to paste: lines are continued, and only at a blank outside quotes.
void write_command(std::string_view command, size_t width, Page& page) {
  Strings parts(1);
  bool is_quoted = false;
  for (size_t at = 0; at < command.size(); ++at) {
    if (command[at] == '\'' && (is_quoted || at == 0 || command[at - 1] != '\\')) is_quoted = !is_quoted;
    if (command[at] == ' ' && !is_quoted) {
      parts.emplace_back();
    } else {
      parts.back() += command[at];
    }
  }
  std::string line = "      ";
  for (const std::string& part : parts) {
    if (!trim(line).empty() && line.size() + part.size() + 3 > width)
      page.line(std::exchange(line, "        ") + " \\");
    line += " " + part;
  }
  page.line(line);
}

}  // namespace

std::string plan_as_text(const FixPlan& plan, const RenderOptions& options) {
  Page page(options);
  if (plan.results.empty()) return "";
  const std::string& subject = plan.results.front().subject;
  if (!plan.passes()) {
    page.paragraph("✗ ", Page::Style::kRed, fmt::format("no steps were found that make {} pass", subject));
  } else {
    page.paragraph("✓ ", Page::Style::kGreen,
                   plan.steps.empty()
                       ? subject + " passes as it is"
                       : fmt::format("{} passes after {}", subject, counted(plan.steps.size(), "step")));
  }
  size_t number = 0;
  for (const FixStep& step : plan.steps) {
    page.blank();
    page.paragraph(fmt::format("  {}. ", ++number), Page::Style::kBold,
                   step.description + (step.verified ? " (verified)" : " (not verified)"));
    if (!step.command.empty()) write_command(step.command, options.width, page);
  }
  for (const Result& result : plan.results) {
    if (result.verdict == Verdict::kLoads) continue;
    page.blank();
    page.paragraph("  ", Page::Style::kPlain, fmt::format("What remains on {}:", result.target.name));
    for (const Finding& finding : result.findings) {
      if (finding.severity < Severity::kWarning)
        page.paragraph(fmt::format("    [{}] ", finding.rule), Page::Style::kYellow, finding.message, 6);
    }
  }
  return page.finish();
}

}  // namespace hostfit
