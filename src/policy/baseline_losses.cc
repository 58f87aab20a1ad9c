// What the baseline gave its users, and the release does not.
#include <fmt/format.h>

#include "diff/losses.h"
#include "elf/object_reader.h"
#include "policy/judgement.h"

namespace hostfit {

void judge_losses(const Needs& before, const Input& input, Assessment& result) {
  // A baseline from before these facts were saved says nothing of them.
  if (!before.provides || !input.awaits_installer) return;
  constexpr std::array kNouns = {"module", "extension", "entry point", "library", "symbol"};
  for (const Gone& gone : gone_from(input, *before.provides)) {
    const bool of_symbols = gone.kind == Gone::Kind::kSymbols;
    const std::string count = counted(gone.names.size(), kNouns.at(static_cast<size_t>(gone.kind)),
                                      gone.kind == Gone::Kind::kLibraries ? "libraries" : "");
    Diagnostic finding{.rule = "baseline-lost",
                       .stage = Stage::kRisk,
                       .message = of_symbols ? fmt::format("{} lacks {} that it had in {}", gone.library,
                                                           count, before.label)
                                             : fmt::format("lacks {} that {} had: {}", count, before.label,
                                                           list_in_words(gone.names)),
                       .files = of_symbols ? Strings{gone.library} : gone.names,
                       .fixes = {fix::rebuild("ship it again"),
                                 fix::in_request("accept the change by renewing the baseline")}};
    if (of_symbols) {
      for (const std::string& name : gone.names) finding.symbols.push_back({name, demangle(name)});
    }
    result.diagnostics.push_back(std::move(finding));
  }
}

Diagnostic lost_builds_finding(const Needs& before, Strings tags) {
  return {.rule = "baseline-build-lost",
          .stage = Stage::kInstall,
          .message = fmt::format("has no build for {}, and {} had", list_in_words(tags), before.label),
          .files = std::move(tags),
          .fixes = {fix::rebuild("build the wheels that are missing"),
                    fix::in_request("accept the change by renewing the baseline")}};
}

}  // namespace hostfit
