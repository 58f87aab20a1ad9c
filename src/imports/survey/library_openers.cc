#include "imports/survey/library_openers.h"

#include <array>

#include <deque>
#include <set>
#include "imports/survey/source_index.h"

namespace hostfit {
namespace {

bool is_for_another_system(std::string_view module) {
  constexpr std::array kSystems = {"darwin", "mac",     "macos",   "macosx", "osx",     "cocoa",
                                   "ios",    "android", "win",     "win32",  "windows", "nt",
                                   "bsd",    "freebsd", "solaris", "aix"};
  const std::string name = lower_case(module);
  return std::ranges::any_of(words(name, "._"),
                             [&](std::string_view word) { return contains(kSystems, word); });
}

bool is_about_host_library(const PythonProcess& python, const python::Outcome& outcome,
                           const Strings& openers) {
  using enum python::Failure::Kind;
  const python::Failure& failure = *outcome.failure;
  // One that raises before it has tried any library is for another system.
  if (failure.kind == kRaise || failure.kind == kSymbol)
    return (failure.kind == kSymbol || !outcome.loads.empty()) && !failure.place.through.empty() &&
           contains(openers, failure.place.through.back());
  if (failure.kind != kLoad) return failure.kind == kLibrary;
  const PythonProcess::Record& record = python.record(failure.attempt);
  return !record.is_extension && has_text(record.name, ".so");
}

}  // namespace

std::optional<std::string> find_failing_opener(const Deployment& deployment, const Package& package,
                                               PythonProcess& python) {
  constexpr size_t kSourcesSearched = 200, kModulesTried = 24;
  SourceIndex sources(deployment, package, kSourcesSearched);
  Strings openers;
  for (const char* call : {"find_library", "CDLL", "LoadLibrary", "dlopen"}) {
    for (const std::string& module : sources.callers_of(call, package.module)) add_once(openers, module);
  }
  std::deque<std::string> pending(openers.begin(), openers.end());
  std::set<std::string> tried;
  Strings failing;
  Strings working = {package.module};
  while (!pending.empty() && tried.size() < kModulesTried) {
    const std::string module = pending.front();
    pending.pop_front();
    if (is_for_another_system(module) || !tried.insert(module).second) continue;
    const python::Outcome outcome = python.import(module);
    const auto& failure = outcome.failure;
    if (!failure) working.push_back(module);
    if (failure && is_public_module(module) && is_about_host_library(python, outcome, openers))
      failing.push_back(module);
    // The call may lie in a function, which another module calls as it is imported. A failure leads upwards
    // first.
    const Strings outer = sources.importers_of(module);
    pending.insert(failure ? pending.begin() : pending.end(), outer.begin(), outer.end());
  }
  // What a working module imports is a back end, which the package can do without.
  std::erase_if(failing, [&](const std::string& module) {
    return std::ranges::any_of(sources.sure_importers_of(module),
                               [&](const std::string& outer) { return contains(working, outer); });
  });
  return failing.empty() ? std::nullopt : std::optional(failing.front());
}

}  // namespace hostfit
