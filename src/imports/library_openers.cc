#include "imports/library_openers.h"

#include <array>

#include "imports/source_index.h"
#include "python/module_name.h"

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

bool is_about_host_library(const PythonProcess& python, const python::Failure& failure) {
  using enum python::Failure::Kind;
  if (failure.kind != kLoad) return failure.kind == kLibrary;
  const PythonProcess::Record& record = python.record(failure.attempt);
  return !record.is_extension && has_text(record.name, ".so");
}

}  // namespace

std::optional<std::string> find_failing_opener(const Deployment& deployment, const Package& package,
                                               PythonProcess& python, Strings guarded) {
  constexpr size_t kSourcesSearched = 200, kModulesTried = 16;
  SourceIndex sources(deployment, package, kSourcesSearched);
  Strings modules;
  for (const char* call : {"find_library(", "CDLL(", "LoadLibrary(", "dlopen("}) {
    for (const std::string& module : sources.holders_of(call, package.module)) add_once(modules, module);
  }
  Strings failing;
  for (size_t index = 0; index < std::min(modules.size(), kModulesTried); ++index) {
    const std::string module = modules[index];
    if (is_for_another_system(module)) continue;
    const python::Outcome outcome = python.import(module);
    if (!outcome.failure) {
      guarded.insert(guarded.end(), outcome.failed_modules.begin(), outcome.failed_modules.end());
    } else if (is_public_module(module) && is_about_host_library(python, *outcome.failure)) {
      failing.push_back(module);
    }
    // The call may lie in a function, which another module calls as it is imported.
    for (const std::string& outer : sources.importers_of(python::last_component(module), module)) {
      if (outer != package.module) add_once(modules, outer);
    }
  }
  std::erase_if(failing, [&](const std::string& module) { return contains(guarded, module); });
  return failing.empty() ? std::nullopt : std::optional(failing.front());
}

}  // namespace hostfit
