// The output of `diff`.
#include "hostfit/diff.h"

#include <span>

#include "base/path.h"
#include "elf/object_reader.h"
#include "render/format_table.h"
#include "render/json.h"
#include "render/markup.h"
#include "render/names.h"
#include "render/page.h"
#include "render/wording.h"

namespace hostfit {
namespace {

using Words = std::array<std::string_view, 5>;
constexpr Words kChangeNames = {"missing", "older", "extra", "newer", "other"};
constexpr Words kHostWords = {"lacks", "older:", "also has", "newer:", "other:"};
constexpr Words kWheelWords = {"dropped", "fell:", "added", "rose:", "changed:"};

std::string describe_difference(const Difference& difference) {
  const auto shown = [](const std::string& value) { return value.empty() ? "unstated" : value; };
  if (difference.section == "symbols")
    return fmt::format("{} of {}", demangle(difference.name), difference.first);
  if (difference.section == "wheels" && difference.worse)
    return fmt::format("{} (of {})", difference.first, difference.name);
  if (difference.change == Change::kMissing || difference.change == Change::kExtra)
    return std::string(trim(difference.name + " " + difference.first + difference.second));
  return fmt::format("{} {} → {}", difference.name, shown(difference.first), shown(difference.second));
}

// All formats for people tell the same things in the same words.
struct DiffRow {
  std::string section;  // empty where it is that of the row above
  std::string text;
};

struct DiffPart {
  std::string_view title;
  std::vector<DiffRow> rows;
};

struct DiffStory {
  Verdict verdict;
  std::string headline;
  std::string not_compared;
  std::vector<DiffPart> parts;
};

// One row for each section and kind of change.
std::vector<DiffRow> diff_rows(std::span<const Difference> differences, const Words& words,
                               const Page& page) {
  std::vector<DiffRow> rows;
  while (!differences.empty()) {
    std::string section = differences.front().section;
    std::array<Strings, 5> by_change;
    for (; !differences.empty() && differences.front().section == section;
         differences = differences.subspan(1))
      by_change.at(static_cast<size_t>(differences.front().change))
          .push_back(describe_difference(differences.front()));
    for (size_t change = 0; change < by_change.size(); ++change) {
      if (!by_change[change].empty())
        rows.push_back({std::exchange(section, {}),
                        fmt::format("{} {}", words[change], page.some(by_change[change], 6))});
    }
  }
  return rows;
}

DiffStory story_of(const DiffReport& report, const Comparison& comparison, const Page& page) {
  // A build machine has thousands of headers, and nothing that runs needs them.
  const auto is_for_running = [](const Difference& each) {
    return each.section != "toolchain" && each.section != "headers";
  };
  std::vector<Difference> ordered = comparison.differences;
  const size_t worse = std::ranges::count_if(ordered, &Difference::worse);
  const size_t for_building =
      std::ranges::stable_partition(std::span(ordered).first(worse), is_for_running).size();
  const size_t for_running = worse - for_building;
  const std::span<const Difference> all = ordered;
  const auto is_gone = [&](const Difference& each) {
    return report.of_wheels && each.worse && each.change == Change::kMissing;
  };
  const size_t gone = std::ranges::find_if_not(all, is_gone) - all.begin();
  const std::string_view of_release = worse == 0      ? "needs no more than"
                                      : gone == 0     ? "needs more than"
                                      : gone == worse ? "has lost part of"
                                                      : "has lost part of, and needs more than,";
  const std::string first = report.of_wheels           ? std::string(base_name(report.first.front()))
                            : report.first.size() == 1 ? report.first.front()
                                                       : "the usual machine";
  const std::string second =
      report.of_wheels ? std::string(base_name(comparison.names.front())) : page.some(comparison.names, 4);
  const char* const alike =
      comparison.not_compared.empty() ? "no difference from" : "no difference that can be seen from";
  const std::string outcome = all.empty()        ? alike
                              : report.of_wheels ? std::string(of_release)
                              : worse == 0       ? "nothing missing or older than on"
                              : for_running == 0
                                  ? "only things for building are missing or older than on"
                                  : counted(for_running, "thing") + " missing or older than on";
  const Words& words = report.of_wheels ? kWheelWords : kHostWords;
  DiffStory story{.verdict = worse == 0 ? Verdict::kLoads : Verdict::kFails,
                  .headline = fmt::format("{}: {} {}", second, outcome, first),
                  .parts = {{"Gone", diff_rows(all.first(gone), words, page)},
                            {report.of_wheels ? "Needs more" : "Missing or older",
                             diff_rows(all.subspan(gone, for_running - gone), words, page)},
                            {"Missing or older, for building only",
                             diff_rows(all.subspan(for_running, for_building), words, page)},
                            {"Other differences", diff_rows(all.subspan(worse), words, page)}}};
  std::erase_if(story.parts, [](const DiffPart& part) { return part.rows.empty(); });
  if (!comparison.not_compared.empty())
    story.not_compared =
        "not compared, as one side does not show them: " + join(comparison.not_compared, ", ");
  return story;
}

// Empty unless several machines are alike.
std::string census_of(const DiffReport& report, const Page& page) {
  const size_t alike = report.first.size();
  if (alike < 2) return "";
  size_t all = alike;
  for (const Comparison& comparison : report.comparisons) all += comparison.names.size();
  return fmt::format("{} {} machines are alike: {}", all == alike ? "All" : fmt::format("{} of", alike), all,
                     page.some(report.first, 2));
}

std::string diff_as_text(const DiffReport& report, const RenderOptions& options) {
  Page page(options);
  page.set_margin(4, 19);
  if (const std::string census = census_of(report, page); !census.empty())
    page.paragraph("", Page::Style::kPlain, census, 2);
  for (const Comparison& comparison : report.comparisons) {
    const DiffStory story = story_of(report, comparison, page);
    page.blank();
    page.paragraph(fmt::format("{} ", mark_of(story.verdict)),
                   story.verdict == Verdict::kLoads ? Page::Style::kGreen : Page::Style::kRed,
                   story.headline);
    if (!story.not_compared.empty()) page.paragraph("  ", Page::Style::kPlain, story.not_compared);
    for (const DiffPart& part : story.parts) {
      page.blank();
      page.line(fmt::format("  {}", part.title), Page::Style::kBold);
      for (const DiffRow& row : part.rows) page.field(row.section, row.text);
    }
  }
  return page.finish();
}

std::string diff_as_markdown(const DiffReport& report, const RenderOptions& options) {
  const Page page(options);
  std::string text;
  const auto add_paragraph = [&](const std::string& words) {
    text += words.empty() ? "" : as_markdown(words) + "\n\n";
  };
  for (const InputError& error : report.errors)
    add_paragraph(fmt::format("could not read {}: {}", error.path, error.message));
  add_paragraph(census_of(report, page));
  for (const Comparison& comparison : report.comparisons) {
    const DiffStory story = story_of(report, comparison, page);
    text += fmt::format("### {} {}\n\n", mark_of(story.verdict), as_markdown(story.headline));
    add_paragraph(story.not_compared);
    for (const DiffPart& part : story.parts) {
      text += fmt::format("| {} | |\n|---|---|\n", part.title);
      for (const DiffRow& row : part.rows)
        text += fmt::format("| {} | {} |\n", as_markdown(row.section), as_markdown(row.text));
      text += "\n";
    }
  }
  return text;
}

std::string diff_as_html(const DiffReport& report, const RenderOptions& options) {
  const Page page(options);
  std::string html = "<h1>hostfit diff</h1>\n";
  const auto add_paragraph = [&](const std::string& words) {
    if (!words.empty()) html += fmt::format("<p class=\"context\">{}</p>\n", as_xml(words));
  };
  for (const InputError& error : report.errors)
    add_paragraph(fmt::format("could not read {}: {}", error.path, error.message));
  add_paragraph(census_of(report, page));
  for (const Comparison& comparison : report.comparisons) {
    const DiffStory story = story_of(report, comparison, page);
    html += fmt::format("<h2 class=\"{}\"><span class=\"mark\">{}</span> {}</h2>\n", name_of(story.verdict),
                        mark_of(story.verdict), as_xml(story.headline));
    add_paragraph(story.not_compared);
    for (const DiffPart& part : story.parts) {
      html += fmt::format("<table>\n<tr><th colspan=\"2\">{}</th></tr>\n", part.title);
      for (const DiffRow& row : part.rows)
        html += fmt::format("<tr><td>{}</td><td>{}</td></tr>\n", as_xml(row.section), as_xml(row.text));
      html += "</table>\n";
    }
  }
  return html_page("hostfit diff", html);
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
  return render_with(std::to_array<Format<DiffReport>>({{"text", diff_as_text},
                                                        {"json", diff_as_json},
                                                        {"markdown", diff_as_markdown},
                                                        {"html", diff_as_html}}),
                     report, options);
}

}  // namespace hostfit
