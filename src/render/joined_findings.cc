#include "render/joined_findings.h"

#include <fmt/format.h>

#include "render/fix_text.h"

namespace hostfit {
namespace {

// The file that was being loaded when a library was missed; empty for any other finding.
std::string file_in_need(const Diagnostic& finding) {
  if (!finding.installable || finding.fixes.empty()) return "";
  const auto file = std::ranges::find_if(
      finding.through, [](const ChainStep& step) { return step.kind != ChainStep::Kind::kImport; });
  return finding.through.end() - file > 1 ? file->name : "";
}

// A finding has room for one cause and one waiver.
bool go_together(const Diagnostic& first, const Diagnostic& other) {
  return first.rule == other.rule && first.severity == other.severity && first.excuse == other.excuse &&
         first.cause == other.cause && file_in_need(first) == file_in_need(other);
}

// The first keeps its error line, chain and search, since the loader stops there.
void absorb(JoinedFinding& joined, const Diagnostic& other) {
  Diagnostic& first = joined.diagnostic;
  joined.libraries.push_back(other.installable.value());
  for (const std::string& file : other.files) add_once(first.files, file);
  for (const std::string& owner : other.owners) add_once(first.owners, owner);
  Strings names;
  for (const fix::InstallLibrary& library : joined.libraries) names.push_back(library.soname);
  const bool is_missing = first.rule == "library-missing";
  first.message = fmt::format(
      "needs {}, {}", list_in_words(names, names.size()),
      is_missing ? "which the loader does not find" : "and hostfit cannot see whether this target has them");
  if (is_missing) first.fixes.front() = fix::on_target(text_of(joined.libraries));
}

}  // namespace

std::vector<JoinedFinding> join_missing_libraries(const Diagnostics& diagnostics) {
  std::vector<JoinedFinding> all;
  for (const Diagnostic& finding : diagnostics) {
    const auto takes_it = [&](const JoinedFinding& each) { return go_together(each.diagnostic, finding); };
    const auto first = file_in_need(finding).empty() ? all.end() : std::ranges::find_if(all, takes_it);
    if (first != all.end()) {
      absorb(*first, finding);
      continue;
    }
    all.push_back({finding});
    if (finding.installable) all.back().libraries = {*finding.installable};
  }
  return all;
}

}  // namespace hostfit
