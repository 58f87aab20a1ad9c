// SARIF 2.1.0, for code scanning. Each result carries its own level, since a policy can change a rule's.
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "base/path.h"
#include "base/sha256.h"
#include "model/rule.h"
#include "packaging/requirement.h"
#include "packaging/url.h"
#include "render/formats.h"
#include "render/json.h"
#include "render/names.h"
#include "render/page.h"
#include "render/wording.h"

namespace hostfit {
namespace {

// In a message, [text](target) is a link and {0} a placeholder.
Json message_of(std::string text) {
  for (const auto& [from, to] :
       {std::pair("\\", "\\\\"), {"[", "\\["}, {"]", "\\]"}, {"{", "{{"}, {"}", "}}"}})
    text = replace_all(text, from, to);
  return {{"text", std::move(text)}};
}

Json location_of(const std::string& input, const Strings& files, int line = 1) {
  Json location;
  location["physicalLocation"]["artifactLocation"]["uri"] = file_url(input);
  // GitHub shows no result without a region.
  location["physicalLocation"]["region"]["startLine"] = line;
  for (const std::string& file : files)
    location["logicalLocations"].push_back({{"name", printable(file)}, {"kind", "module"}});
  return Json::array({location});
}

// Of several wheels, that of a distribution which has this finding.
const std::string& input_at_fault(const Result& result, const Finding& finding) {
  for (const std::string& input : result.inputs) {
    const std::string project = normal_project_name(cut(base_name(input), "-").first);
    if (contains(finding.files, input) || contains(finding.packages, project)) return input;
  }
  return result.inputs.front();
}

// The same in a later release, as long as the same files fail in the same way on the same target.
std::string fingerprint_of(const Result& result, const Finding& finding) {
  const std::string digest = sha256_of(fmt::format("{}\n{}\n{}\n{}", finding.rule, column_of(result),
                                                   finding.message, join(finding.files, "\n")));
  return llvm::toHex(digest.substr(0, 16), true);
}

Json sarif_result(const Result& result, const Finding& finding) {
  const char* level = finding.severity == Severity::kError  ? "error"
                      : finding.severity == Severity::kNote ? "note"
                                                            : "warning";
  Json json = {{"ruleId", finding.rule},
               {"level", level},
               {"message", message_of(printable(headline(result)) + "\n" + plain_text(finding))},
               {"locations", finding.source.file.empty()
                                 ? location_of(input_at_fault(result, finding), finding.files)
                                 : location_of(finding.source.file, finding.files, finding.source.line)},
               {"partialFingerprints", {{"primaryLocationLineHash", fingerprint_of(result, finding)}}},
               {"properties",
                {{"severity", name_of(finding.severity)},
                 {"stage", name_of(finding.stage)},
                 {"target", printable(column_of(result))}}}};
  if (!finding.waiver.empty())
    json["suppressions"].push_back({{"kind", "external"}, {"justification", finding.waiver}});
  return json;
}

Json sarif_rule(const Rule& rule) {
  Json json = {{"id", rule.id}};
  json["shortDescription"]["text"] = rule.title;
  json["fullDescription"]["text"] = rule.cause;
  json["help"]["text"] = rule.cure;
  return json;
}

}  // namespace

std::string check_as_sarif(const CheckReport& report, const RenderOptions& options) {
  Json results = Json::array();
  Strings used;
  for (const Result& result : report.results) {
    for (const Finding& finding : result.findings) {
      // GitHub ignores suppressions.
      if (!finding.waiver.empty() && !options.verbose) continue;
      results.push_back(sarif_result(result, finding));
      add_once(used, finding.rule);
    }
  }
  Json driver = {{"name", "hostfit"}, {"version", version()}, {"rules", Json::array()}};
  for (const std::string& id : used) driver["rules"].push_back(sarif_rule(find_rule(id)));
  Json invocation = {{"executionSuccessful", report.errors.empty()}};
  for (const InputError& error : report.errors) {
    invocation["toolExecutionNotifications"].push_back({{"level", "error"},
                                                        {"message", message_of(printable(error.message))},
                                                        {"locations", location_of(error.path, {})}});
  }
  Json run;
  run["tool"]["driver"] = std::move(driver);
  run["invocations"].push_back(std::move(invocation));
  run["results"] = std::move(results);
  return json_text(
      {{"$schema",
        "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"},
       {"version", "2.1.0"},
       {"runs", Json::array({run})}});
}

}  // namespace hostfit
