#include <fmt/format.h>

#include "base/error.h"
#include "hostfit/hostfit.h"
#include "model/rule.h"
#include "render/page.h"

namespace hostfit {
namespace {

std::string rule_as_markdown(const Rule& rule) {
  return fmt::format("## {}\n\n**{}.** {}\n\n*Cure:* {}\n", rule.id, rule.title, rule.cause, rule.cure);
}

}  // namespace

std::string explain(const std::string& rule, const RenderOptions& options) {
  if (options.format == "markdown") {
    if (!rule.empty()) return rule_as_markdown(find_rule(rule));
    std::string text =
        "# Rules\n\nMade by `hostfit explain --format markdown` from the tables in `data/rules`.\n";
    for (const Rule& each : all_rules()) text += "\n" + rule_as_markdown(each);
    return text;
  }
  if (options.format != "text") fail("--format {}: choose text or markdown", options.format);

  Page page(options);
  if (rule.empty()) {
    page.set_margin(0, 26);
    for (const Rule& each : all_rules()) page.field(each.id, each.title);
    return page.finish();
  }
  const Rule& found = find_rule(rule);
  page.paragraph(fmt::format("{}: ", found.id), Page::Style::kBold, found.title);
  page.blank();
  page.set_margin(2, 7);
  page.field("cause", found.cause);
  page.field("cure", found.cure);
  return page.finish();
}

}  // namespace hostfit
