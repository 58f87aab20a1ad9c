// The report of check, audit and gate for a person: the answer, then the line met in production, the cause
// and the way out.
#include <fmt/format.h>

#include <set>
#include "render/disassembly.h"
#include "render/formats.h"
#include "render/matrix.h"
#include "render/names.h"
#include "render/page.h"
#include "render/wording.h"

namespace hostfit {
namespace {

using Style = Page::Style;

void write_headline(const Result& result, Page& page) {
  const Style style = result.verdict == Verdict::kFails     ? Style::kRed
                      : result.verdict == Verdict::kUnknown ? Style::kYellow
                                                            : Style::kGreen;
  page.paragraph(fmt::format("{} ", mark_of(result.verdict)), style, headline(result));
  for (const std::string& line : context_lines(result, page.verbose()))
    page.paragraph("  ", Style::kPlain, line, 4);
}

// A row for each distribution that has something wrong, and a count of the rest.
void write_packages(const std::vector<PackageVerdict>& packages, Page& page) {
  const size_t sound = std::ranges::count(packages, Verdict::kLoads, &PackageVerdict::verdict);
  if (!lists_packages(packages)) return;
  page.blank();
  for (const PackageVerdict& package : packages) {
    if (package.verdict != Verdict::kLoads)
      page.line(fmt::format("  {} {:<40} {}", mark_of(package.verdict), package.name + " " + package.version,
                            package.rule));
  }
  if (sound != 0)
    page.line(fmt::format("  {} {} with no failure of {} own", mark_of(Verdict::kLoads),
                          counted(sound, "other package"), sound == 1 ? "its" : "their"));
}

// A brief one has only what it takes to act.
void write_finding(const Finding& finding, const Result& result, Page& page, bool is_brief = false) {
  page.blank();
  const Style style = finding.severity == Severity::kError  ? Style::kRed
                      : finding.severity == Severity::kNote ? Style::kBold
                                                            : Style::kYellow;
  page.paragraph(fmt::format("  {}[{}]: ", name_of(finding.severity), finding.rule), style,
                 headline(finding, result, page.verbose()), 4);
  if (!finding.loader_message.empty()) {
    page.paragraph("    ", Style::kPlain, error_line(finding));
    if (!is_brief) page.blank();
  }
  for (const Detail& detail : details(finding, page.verbose())) {
    if (is_brief && detail.label != "fix" && detail.label != "cause") continue;
    std::string_view label = detail.label;
    for (const std::string& line : detail.lines) page.field(std::exchange(label, ""), line);
  }
  if (!is_brief) write_disassembly("code", finding.disassembly, page);
}

// Of several broken packages, the first finding of each.
void write_brief_findings(const Result& result, Page& page) {
  std::set<std::string> shown;
  size_t others = 0;
  for (const Finding& finding : result.findings) {
    if (finding.severity < Severity::kWarning &&
        (finding.packages.empty() || shown.insert(finding.packages.front()).second)) {
      write_finding(finding, result, page, true);
    } else {
      ++others;
    }
  }
  page.blank();
  page.paragraph("  ", Style::kPlain,
                 fmt::format("--verbose shows {}each chain, and hostfit fix gives the steps.",
                             others == 0 ? "" : counted(others, "more finding") + " and "));
}

void write_findings(const Result& result, Page& page) {
  const size_t sound = std::ranges::count(result.packages, Verdict::kLoads, &PackageVerdict::verdict);
  if (!page.verbose() && result.packages.size() > sound + 2) return write_brief_findings(result, page);
  // Warnings must not bury the answer.
  constexpr size_t kMostWarnings = 5;
  size_t warnings = 0;
  for (const Finding& finding : result.findings) {
    if (finding.severity < Severity::kWarning || ++warnings <= kMostWarnings || page.verbose())
      write_finding(finding, result, page);
  }
  if (warnings > kMostWarnings && !page.verbose()) {
    page.blank();
    page.line(
        fmt::format("  and {} (--verbose shows them)", counted(warnings - kMostWarnings, "more warning")));
  }
}

void write_tree(const std::vector<LoadNode>& nodes, Page& page) {
  // Whether a later sibling follows each node.
  std::vector<bool> continues(nodes.size());
  std::vector<bool> open;
  for (size_t index = nodes.size(); index-- > 0;) {
    open.resize(nodes[index].depth + 1);
    continues[index] = open.back();
    open.back() = true;
  }
  page.blank();
  Strings rails;
  for (size_t index = 0; index < nodes.size(); ++index) {
    const LoadNode& node = nodes[index];
    rails.resize(node.depth);
    const std::string branch = node.depth == 0 ? "" : continues[index] ? "├─ " : "└─ ";
    const std::string outcome = node.path.empty()        ? " not found"
                                : node.path == node.name ? ""
                                                         : fmt::format(" → {} [{}]", node.path, node.rule);
    const std::string lead = fmt::format("  {}{}", join(rails, ""), branch);
    if (node.path.empty()) {
      page.line(fmt::format("{}{}{}", lead, node.name, outcome), Style::kRed);
    } else {
      page.paragraph(lead, Style::kPlain, node.name + outcome, 3 * node.depth + 4);
    }
    rails.emplace_back(node.depth == 0 ? "" : continues[index] ? "│  " : "   ");
  }
}

}  // namespace

std::string check_as_text(const CheckReport& report, const RenderOptions& options) {
  Page page(options);
  for (const Result* shown : write_matrices(report.results, options.shows_tree, page)) {
    const Result& result = *shown;
    page.blank();
    write_headline(result, page);
    write_packages(result.packages, page);
    write_findings(result, page);
    if (options.shows_tree && !result.tree.empty()) write_tree(result.tree, page);
  }
  if (report.command == "gate" && !report.results.empty()) {
    const Verdict verdict = report.verdict();
    page.blank();
    page.line(verdict == Verdict::kLoads ? "The gate passes."
              : verdict == Verdict::kFails
                  ? "The gate fails."
                  : "The gate cannot be passed while something is unknown or unread.",
              Style::kBold);
  }
  return page.finish();
}

}  // namespace hostfit
