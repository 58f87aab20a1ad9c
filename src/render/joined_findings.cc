#include "render/joined_findings.h"

#include <fmt/format.h>

#include <map>

#include "base/text.h"

namespace hostfit {
namespace {

std::string installation_of_all(const std::vector<MissingLibrary>& libraries) {
  Strings packages;
  Strings others;
  std::string installer;
  for (const MissingLibrary& library : libraries) {
    add_once(library.package.empty() ? others : packages,
             library.package.empty() ? library.name : library.package);
    if (!library.package.empty()) installer = library.installer;
  }
  const std::string rest = "the packages that provide " + list_in_words(others, others.size());
  if (packages.empty()) return "install " + rest;
  return fmt::format("install them: {} {}{}", installer, join(packages, " "),
                     others.empty() ? "" : ", and " + rest);
}

// The first keeps its error line, chain and search, since the loader stops there.
void absorb(Finding& first, const Finding& other) {
  first.libraries.push_back(other.libraries.front());
  for (const std::string& file : other.files) add_once(first.files, file);
  for (const std::string& package : other.packages) add_once(first.packages, package);
}

void reword(Finding& finding) {
  Strings names;
  for (const MissingLibrary& library : finding.libraries) names.push_back(library.name);
  const bool is_missing = finding.rule == "library-missing";
  finding.message = fmt::format(
      "needs {}, {}", list_in_words(names, names.size()),
      is_missing ? "which the loader does not find" : "and hostfit cannot see whether this target has them");
  if (is_missing) finding.fixes.front() = installation_of_all(finding.libraries);
}

}  // namespace

std::vector<Result> join_missing_libraries(std::vector<Result> results) {
  for (Result& result : results) {
    std::map<std::tuple<std::string, Severity, std::string, std::string, std::string>, size_t> positions;
    std::vector<Finding> joined;
    for (Finding& finding : result.findings) {
      const std::string file =
          finding.libraries.empty() || finding.fixes.empty() ? "" : finding.libraries.front().needed_for;
      const auto [known, is_new] = positions.try_emplace(
          {finding.rule, finding.severity, file, finding.waiver, finding.cause}, joined.size());
      if (is_new || file.empty()) {
        joined.push_back(std::move(finding));
      } else {
        absorb(joined[known->second], finding);
      }
    }
    for (Finding& finding : joined) {
      if (finding.libraries.size() > 1) reword(finding);
    }
    result.findings = std::move(joined);
  }
  return results;
}

}  // namespace hostfit
