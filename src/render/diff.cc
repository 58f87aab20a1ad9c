// The output of `diff`.
#include "hostfit/diff.h"

#include <span>

#include "base/path.h"
#include "render/format_table.h"
#include "render/json.h"
#include "render/page.h"

namespace hostfit {
namespace {

using Words = std::array<std::string_view, 5>;
constexpr Words kChangeNames = {"missing", "older", "extra", "newer", "other"};
constexpr Words kHostWords = {"lacks", "older:", "also has", "newer:", "other:"};
constexpr Words kWheelWords = {"dropped", "fell:", "added", "rose:", "changed:"};

std::string describe_difference(const Difference& difference) {
  const auto shown = [](const std::string& value) { return value.empty() ? "unstated" : value; };
  if (difference.change == Change::kMissing || difference.change == Change::kExtra)
    return std::string(trim(difference.name + " " + difference.first + difference.second));
  return fmt::format("{} {} → {}", difference.name, shown(difference.first), shown(difference.second));
}

// One field for each section and kind of change.
void write_differences(std::string_view title, std::span<const Difference> differences, const Words& words,
                       Page& page) {
  if (differences.empty()) return;
  page.blank();
  page.line(fmt::format("  {}", title), Page::Style::kBold);
  while (!differences.empty()) {
    const std::string& section = differences.front().section;
    std::array<Strings, 5> by_change;
    for (; !differences.empty() && differences.front().section == section;
         differences = differences.subspan(1))
      by_change.at(static_cast<size_t>(differences.front().change))
          .push_back(describe_difference(differences.front()));
    std::string_view label = section;
    for (size_t change = 0; change < by_change.size(); ++change) {
      if (by_change[change].empty()) continue;
      page.field(std::exchange(label, ""),
                 fmt::format("{} {}", words[change], page.some(by_change[change], 6)));
    }
  }
}

void write_comparison(const DiffReport& report, const Comparison& comparison, Page& page) {
  const std::span<const Difference> all = comparison.differences;
  const size_t worse = std::ranges::count_if(all, &Difference::worse);
  const std::string first = report.of_wheels           ? std::string(base_name(report.first.front()))
                            : report.first.size() == 1 ? report.first.front()
                                                       : "the usual machine";
  const std::string second =
      report.of_wheels ? std::string(base_name(comparison.names.front())) : page.some(comparison.names, 4);
  const std::string outcome = all.empty()        ? "no difference from"
                              : report.of_wheels ? (worse == 0 ? "needs no more than" : "needs more than")
                              : worse == 0       ? "nothing missing or older than on"
                                                 : counted(worse, "thing") + " missing or older than on";
  page.blank();
  page.paragraph(worse == 0 ? "✓ " : "✗ ", worse == 0 ? Page::Style::kGreen : Page::Style::kRed,
                 fmt::format("{}: {} {}", second, outcome, first));
  if (!comparison.not_compared.empty())
    page.paragraph("  not compared ", Page::Style::kDim,
                   join(comparison.not_compared, ", ") + " (one side does not show them)");
  const Words& words = report.of_wheels ? kWheelWords : kHostWords;
  write_differences(report.of_wheels ? "Needs more" : "Missing or older", all.first(worse), words, page);
  write_differences("Other differences", all.subspan(worse), words, page);
}

std::string diff_as_text(const DiffReport& report, const RenderOptions& options) {
  Page page(options);
  page.set_margin(4, 19);
  if (report.first.size() > 1) {
    size_t odd = 0;
    for (const Comparison& comparison : report.comparisons) odd += comparison.names.size();
    page.paragraph(odd == 0 ? fmt::format("All {} machines are alike: ", report.first.size())
                            : fmt::format("{} of {} machines are alike: ", report.first.size(),
                                          report.first.size() + odd),
                   Page::Style::kBold, page.some(report.first, 2), 2);
  }
  for (const Comparison& comparison : report.comparisons) write_comparison(report, comparison, page);
  return page.finish();
}

std::string diff_as_json(const DiffReport& report, const RenderOptions&) {
  Json comparisons = Json::array();
  for (const Comparison& comparison : report.comparisons) {
    Json differences = Json::array();
    for (const Difference& each : comparison.differences) {
      differences.push_back({{"section", each.section},
                             {"name", each.name},
                             {"change", kChangeNames.at(static_cast<size_t>(each.change))},
                             {"first", or_null(each.first)},
                             {"second", or_null(each.second)},
                             {"worse", each.worse}});
    }
    comparisons.push_back({{"names", comparison.names},
                           {"differences", differences},
                           {"not_compared", comparison.not_compared}});
  }
  return json_document("diff", report.errors,
                       {{"kind", report.of_wheels ? "wheels" : "hosts"},
                        {"worse", report.is_worse()},
                        {"first", report.first},
                        {"comparisons", comparisons}});
}

}  // namespace

std::string render(const DiffReport& report, const RenderOptions& options) {
  return render_with(std::to_array<Format<DiffReport>>({{"text", diff_as_text}, {"json", diff_as_json}}),
                     report, options);
}

}  // namespace hostfit
