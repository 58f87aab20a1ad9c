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
  char quote = 0;
  for (size_t at = 0; at < command.size(); ++at) {
    const char c = command[at];
    // Double quotes are only put around "$(PROGRAM '...')".
    if (quote == '"' ? c == '"' && command[at - 1] == ')' && command[at - 2] == '\'' : c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'') && (at == 0 || command[at - 1] != '\\')) {
      quote = c;
    }
    if (c == ' ' && quote == 0) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  std::string line = "      ";
  for (const std::string& part : parts) {
    if (!trim(line).empty() && trim(line) != "export" && line.size() + part.size() + 3 > width)
      page.line(std::exchange(line, "        ") + " \\");
    line += " " + part;
  }
  page.line(line);
}

// With its targets, unless the plan has only one.
std::string heading_of(const FixStep& step, const FixPlan& plan) {
  Strings all;
  for (const Result& result : plan.results) add_once(all, result.target.name);
  const bool is_for_all = step.targets == all && (all.size() == 1 || step.kind == FixStep::Kind::kPin);
  return (is_for_all ? "" : fmt::format("on {}: ", list_in_words(step.targets, step.targets.size()))) +
         step.description;
}

}  // namespace

std::string plan_as_patch(const FixPlan& plan, const RenderOptions&) {
  // Whatever stands before a diff is passed over when it is applied.
  std::string notes;
  const auto note = [&](const std::string& text) { notes += "# " + printable(text) + "\n"; };
  for (const FixStep& step : plan.steps) {
    note(fmt::format("{}: {} ({})", step.is_in_patch ? "In this patch" : "NOT in this patch",
                     heading_of(step, plan), step.verified ? "verified" : "not verified: " + step.caveat));
    if (!step.is_in_patch && !step.command.empty()) note("  " + step.command);
  }
  const auto is_lock = [](const std::string& file) {
    return file.ends_with(".lock") || file.ends_with("pylock.toml");
  };
  if (!plan.patch.empty() && plan.results.front().install) {
    for (const std::string& file : plan.results.front().install->files) {
      if (is_lock(file)) note(fmt::format("Then lock again, so that {} follows.", file));
    }
  }
  if (!plan.results.empty() && !plan.passes()) note("The check does not pass after these steps.");
  return notes + plan.patch;
}

std::string plan_as_text(const FixPlan& plan, const RenderOptions& options) {
  Page page(options);
  if (plan.results.empty()) return "";
  const std::string& subject = plan.results.front().subject;
  if (!plan.passes()) {
    page.paragraph("✗ ", Page::Style::kRed, fmt::format("no steps were found that make {} pass", subject));
  } else {
    page.paragraph(
        "✓ ", Page::Style::kGreen,
        plan.steps.empty()
            ? subject + " passes as it is"
            : fmt::format("{} {} after {}", subject,
                          std::ranges::all_of(plan.steps, &FixStep::verified) ? "passes" : "should pass",
                          counted(plan.steps.size(), "step")));
  }
  size_t number = 0;
  for (const FixStep& step : plan.steps) {
    page.blank();
    page.paragraph(fmt::format("  {}. ", ++number), Page::Style::kBold,
                   heading_of(step, plan) + (step.verified ? " (verified)" : " (not verified)"));
    if (!step.command.empty()) write_command(step.command, options.width, page);
    if (!step.verified) page.paragraph("     ", Page::Style::kPlain, step.caveat);
  }
  // Where no command does a step, the patch shows what it is.
  if (std::ranges::any_of(plan.steps,
                          [](const FixStep& step) { return step.is_in_patch && step.command.empty(); })) {
    page.blank();
    page.line("  The patch (--format patch, for git apply):");
    for (const std::string_view line : words(plan.patch, "\r\n")) {
      if ((line[0] == '+' || line[0] == '-' || line[0] == '@') && !line.starts_with("--- "))
        page.line(fmt::format("    {}", line), line[0] == '+'   ? Page::Style::kGreen
                                               : line[0] == '-' ? Page::Style::kRed
                                                                : Page::Style::kDim);
    }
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
