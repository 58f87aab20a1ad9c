// The steps of `fix`, for a person.
#include <fmt/format.h>

#include "render/formats.h"
#include "render/page.h"
#include "render/wording.h"

namespace hostfit {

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
    if (!step.command.empty()) page.line("       " + step.command);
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
