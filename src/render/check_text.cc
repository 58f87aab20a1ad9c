// The report of `check` for a person: the answer, then the line met in production, the cause and the way out.
#include <fmt/format.h>

#include "base/path.h"
#include "render/formats.h"
#include "render/matrix.h"
#include "render/names.h"
#include "render/page.h"

namespace hostfit {
namespace {

using Style = Page::Style;

void write_headline(const Result& result, Page& page) {
  const auto fails_at = [&](auto is_stage) {
    return std::ranges::any_of(result.findings, [&](const Finding& each) {
      return each.severity == Severity::kError && is_stage(each.stage);
    });
  };
  const std::string where = " on " + result.target.name;
  if (result.verdict == Verdict::kFails) {
    Strings failures;
    if (fails_at([](Stage stage) { return stage == Stage::kInstall; })) failures.emplace_back("install");
    if (fails_at([](Stage stage) { return stage != Stage::kInstall; })) failures.push_back(result.action);
    page.paragraph("✗ ", Style::kRed, result.subject + " will not " + join(failures, " or ") + where);
  } else if (result.verdict == Verdict::kUnknown) {
    page.paragraph("? ", Style::kYellow,
                   fmt::format("unknown whether {} will {}{}", result.subject, result.action, where));
  } else {
    page.paragraph("✓ ", Style::kGreen, fmt::format("{} will {}{}", result.subject, result.action, where));
  }

  const TargetSummary& target = result.target;
  Strings facts = {
      target.system, target.libc, target.architecture, target.python.empty() ? "" : "Python " + target.python,
      result.verdict == Verdict::kFails ? "" : counted(result.files_loaded, "native file") + " loaded"};
  std::erase(facts, "");
  page.paragraph("  ", Style::kPlain, join(facts, ", "));
  for (const std::string& assumption : result.assumptions)
    page.paragraph("  assumes ", Style::kDim, assumption);
}

// One line for each rule, with its folders.
void write_search(const Finding& finding, Page& page) {
  std::vector<std::pair<std::string, Strings>> rules;
  for (const SearchedPlace& place : finding.searched) {
    if (place.rule == "its path") continue;
    if (rules.empty() || rules.back().first != place.rule) rules.emplace_back(place.rule, Strings());
    const std::string folder = normal_path(parent_path(place.path));
    if (place.path == "/etc/ld.so.cache") continue;
    const bool plain = place.outcome == "absent" || place.outcome == "unseen";
    add_once(rules.back().second,
             (folder.empty() ? "." : folder) + (plain ? "" : " (" + place.outcome + ")"));
  }
  const char* label = "looked in";
  for (const auto& [rule, folders] : rules) {
    page.field(std::exchange(label, ""), folders.empty() ? rule : rule + ": " + page.some(folders, 4));
  }
}

void write_finding(const Finding& finding, Page& page) {
  page.blank();
  const Style style = finding.severity == Severity::kError  ? Style::kRed
                      : finding.severity == Severity::kNote ? Style::kBold
                                                            : Style::kYellow;
  page.paragraph(fmt::format("  {}[{}]: ", name_of(finding.severity), finding.rule), style, finding.message,
                 4);
  if (!finding.loader_message.empty()) {
    page.paragraph("    ", Style::kPlain,
                   (finding.exception.empty() ? "" : finding.exception + ": ") + finding.loader_message);
    page.blank();
  }
  page.field("cause", finding.cause);
  page.field("lost", finding.lost);
  if (finding.through.size() > 1) page.field("through", join(finding.through, " → "));

  Strings symbols;
  for (const Symbol& symbol : finding.symbols) symbols.push_back(symbol.demangled);
  const bool long_names =
      std::ranges::any_of(symbols, [](const std::string& name) { return name.size() > 50; });
  page.field("because", page.some(symbols, long_names ? 2 : 8));
  if (finding.files.size() > 1) page.field("in", page.some(finding.files, 2));
  write_search(finding, page);
  for (size_t index = 0; index < finding.fixes.size(); ++index) {
    page.field(index == 0 ? "fix" : "",
               finding.fixes[index] + (index + 1 < finding.fixes.size() ? ", or" : ""));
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
    page.line(fmt::format("  {}{}{}{}", join(rails, ""), branch, node.name, outcome),
              node.path.empty() ? Style::kRed : Style::kPlain);
    rails.emplace_back(node.depth == 0 ? "" : continues[index] ? "│  " : "   ");
  }
}

}  // namespace

std::string check_as_text(const CheckReport& report, const RenderOptions& options) {
  Page page(options);
  for (const Result* told : write_matrices(report.results, page)) {
    const Result& result = *told;
    page.blank();
    write_headline(result, page);
    // Warnings must not bury the answer.
    constexpr size_t kMostWarnings = 5;
    size_t warnings = 0;
    for (const Finding& finding : result.findings) {
      if (finding.severity < Severity::kWarning || ++warnings <= kMostWarnings || options.verbose)
        write_finding(finding, page);
    }
    if (warnings > kMostWarnings && !options.verbose) {
      page.blank();
      page.line(
          fmt::format("  and {} (--verbose shows them)", counted(warnings - kMostWarnings, "more warning")));
    }
    if (!result.tree.empty()) write_tree(result.tree, page);
  }
  return page.finish();
}

}  // namespace hostfit
