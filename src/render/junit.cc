// One test case for each result. An unknown is an error, not a skip, so that it cannot be taken for a pass.
#include <fmt/format.h>

#include "render/formats.h"
#include "render/markup.h"
#include "render/wording.h"

namespace hostfit {
namespace {

std::string junit_case(const Result& result) {
  std::string blocking;
  std::string others;
  for (const Finding& finding : result.findings) {
    const std::string text = plain_text(finding);
    for (const std::string_view line : split(text, "\n"))
      (finding.severity < Severity::kWarning ? blocking : others) += as_xml(line) + "\n";
  }
  std::string body;
  if (result.verdict != Verdict::kLoads) {
    body += fmt::format("      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>\n",
                        result.verdict == Verdict::kFails ? "failure" : "error", result.findings.front().rule,
                        as_xml(headline(result)), blocking);
  }
  if (!others.empty()) body += fmt::format("      <system-out>{}</system-out>\n", others);
  return fmt::format("    <testcase classname=\"{}\" name=\"{}\">\n{}    </testcase>\n",
                     as_xml(result.subject), as_xml(column_of(result)), body);
}

}  // namespace

std::string check_as_junit(const CheckReport& report, const RenderOptions&) {
  std::string cases;
  for (const Result& result : report.results) cases += junit_case(result);
  for (const InputError& error : report.errors) {
    cases += fmt::format(
        "    <testcase classname=\"{}\" name=\"read\">\n      <error type=\"unreadable\" message=\"{}\"/>\n  "
        "  </testcase>\n",
        as_xml(error.path), as_xml(error.message));
  }
  const auto count = [&](Verdict verdict) {
    return static_cast<size_t>(std::ranges::count(report.results, verdict, &Result::verdict));
  };
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="hostfit {}" tests="{}" failures="{}" errors="{}">
{}  </testsuite>
</testsuites>
)",
                     report.command, report.results.size() + report.errors.size(), count(Verdict::kFails),
                     count(Verdict::kUnknown) + report.errors.size(), cases);
}

}  // namespace hostfit
