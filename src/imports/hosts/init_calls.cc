#include "imports/hosts/init_calls.h"

#include "base/path.h"
#include "imports/compiled/lazy_calls.h"

namespace hostfit {
namespace {

constexpr const char* kOpenFunction = "dlopen";

std::string_view unversioned(std::string_view library) { return cut(base_name(library), ".so").first; }

}  // namespace

std::set<std::string, std::less<>> risky_functions(const LoadResult& load) {
  auto functions = unbound_functions(load);
  if (load.failure() == nullptr && !load.unknown() && !load.added.empty() &&
      load.added.front().facts->refers_to(kOpenFunction))
    functions.insert(kOpenFunction);
  return functions;
}

void settle_init_calls(const EntryWalk& walk, const HostProcess& process, Loader& loader, LoadResult& load) {
  constexpr size_t kMostLibraries = 64;
  settle_lazy_calls(walk, EntryWalk::Call::Certainty::kPossible, process.program(), load);
  std::set<std::string_view> tried;
  std::set<std::string_view> found;
  std::vector<Fault> faults;
  for (const EntryWalk::Call& call : walk.calls()) {
    if (call.function != kOpenFunction || call.text.empty() || tried.size() >= kMostLibraries ||
        !tried.insert(call.text).second)
      continue;
    const LoadResult opened = loader.open(call.text, {.lazy = true}, load.handle);
    const Fault* failure = opened.failure();
    if (failure == nullptr && !opened.unknown()) {
      found.insert(unversioned(call.text));
    } else if (failure == nullptr || failure->kind == Fault::Kind::kLibraryMissing) {
      faults.push_back(failure != nullptr ? *failure : opened.faults.front());
    }
  }
  for (Fault& fault : faults) {
    // Code often tries several releases of a library in turn.
    if (found.contains(unversioned(fault.name))) continue;
    fault.effect = Fault::Effect::kUnknown;
    if (!fault.requester.facts) fault.requester = load.added.front();
    fault.chain.insert(fault.chain.begin(), load.added.front().path);
    load.faults.push_back(std::move(fault));
  }
}

}  // namespace hostfit
