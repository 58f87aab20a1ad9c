#include "imports/compiled/lazy_calls.h"

#include <fmt/format.h>

namespace hostfit {

std::set<std::string, std::less<>> unbound_functions(const LoadResult& load) {
  std::set<std::string, std::less<>> functions;
  if (load.failure() != nullptr || load.unknown()) return functions;
  for (const Fault& fault : load.faults) {
    if (fault.kind == Fault::Kind::kLazySymbol) functions.insert(fault.symbols.begin(), fault.symbols.end());
  }
  return functions;
}

void settle_lazy_calls(const EntryWalk& walk, EntryWalk::Call::Certainty least, const std::string& program,
                       LoadResult& load) {
  for (const EntryWalk::Call& call : walk.calls()) {
    const auto fault = std::ranges::find_if(load.faults, [&](const Fault& each) {
      return each.kind == Fault::Kind::kLazySymbol && each.requester.path == call.caller &&
             contains(each.symbols, call.function);
    });
    if (call.certainty < least || fault == load.faults.end()) continue;
    fault->effect = call.certainty == EntryWalk::Call::Certainty::kProved ? Fault::Effect::kDeath
                                                                          : Fault::Effect::kUnknown;
    // The line names the first symbol, and after dlopen not the program.
    const std::string_view text = cut(fault->line, call.caller + ": undefined symbol: ").second;
    if (!text.empty()) {
      fault->line =
          fmt::format("{}: symbol lookup error: {}: undefined symbol: {}{}", program, call.caller,
                      call.function, text.substr(std::min(text.size(), fault->symbols.front().size())));
    }
    std::iter_swap(fault->symbols.begin(), std::ranges::find(fault->symbols, call.function));
    return;
  }
}

void settle_lazy_calls_of_main(const Deployment& deployment, LoadResult& load) {
  auto functions = unbound_functions(load);
  if (functions.empty() || load.added.empty() || !load.added.front().facts->is_program()) return;
  EntryWalk walk(deployment, load, std::move(functions));
  walk.run_main();
  // One that is merely possible may hang on arguments that are never given.
  settle_lazy_calls(walk, EntryWalk::Call::Certainty::kLikely, load.added.front().path, load);
}

}  // namespace hostfit
