#include "imports/better_copies.h"

#include "base/error.h"
#include "base/path.h"

namespace hostfit {
namespace {

// Where else such a library might be: where the requester expects it, among the inputs, in the system.
Strings places_for(const Deployment& deployment, const Fault& fault, std::string_view name) {
  Strings paths;
  if (const FactsPointer& requester = fault.requester.facts) {
    const std::string tag =
        replace_all(requester->runpath.value_or(requester->rpath.value_or("")), "${ORIGIN}", "$ORIGIN");
    for (const std::string_view folder : words(tag, ":")) {
      paths.push_back(join_path(replace_all(folder, "$ORIGIN", parent_path(fault.requester.path)), name));
    }
  }
  try {
    for (const InstalledFile& file : deployment.native_files()) {
      if (base_name(file.path) == name || file.facts->soname == name) paths.push_back(file.path);
    }
  } catch (const Error&) {
    paths.clear();  // an unreadable folder costs only this hint
  }
  const LoaderConfig& config = deployment.loader();
  const auto [first, last] = config.cache.equal_range(name);
  for (auto entry = first; entry != last; ++entry) paths.push_back(entry->second.path);
  for (const std::string& folder : config.default_folders) paths.push_back(join_path(folder, name));
  if (const auto& python = deployment.python(); python && !python->interpreter.is_assumed()) {
    const std::string program = deployment.files().resolve(python->interpreter.path).path;
    paths.push_back(join_path(join_path(parent_path(parent_path(program)), "lib"), name));
  }
  for (const std::string& folder :
       {deployment.prefix() + "/lib", std::string("/usr/local/lib"), std::string("/usr/local/lib64")}) {
    paths.push_back(join_path(folder, name));
  }
  return paths;
}

bool would_serve(const ObjectFacts& copy, const Fault& fault) {
  if (fault.kind == Fault::Kind::kLibraryMissing) return true;
  const bool has_version =
      fault.version.empty() ||
      std::ranges::count(copy.version_definitions, fault.version, &SymbolVersion::name) != 0;
  return has_version && std::ranges::all_of(fault.symbols, [&](const std::string& symbol) {
           return copy.exports.has(symbol);
         });
}

void find_better_copy(const Deployment& deployment, const LoadResult& result, Fault& fault) {
  // An unversioned symbol does not name its library, so any direct dependency may be the wrong copy.
  std::vector<std::pair<std::string, LoadedFile>> suspects;
  for (const Resolution& edge : result.resolutions) {
    const bool suspect = fault.kind == Fault::Kind::kLibraryMissing
                             ? edge.name == fault.name
                             : !fault.provider.facts || edge.path == fault.provider.path;
    if (edge.requester != fault.requester.path || !suspect) continue;
    const auto taken = std::ranges::find(result.scope, edge.path, &LoadedFile::path);
    suspects.emplace_back(edge.name, taken == result.scope.end() ? LoadedFile() : *taken);
  }
  for (const auto& [name, taken] : suspects) {
    for (const std::string& path : places_for(deployment, fault, base_name(name))) {
      const FactsPointer copy = deployment.files().object(path);
      if (!copy || copy == taken.facts || copy->architecture != deployment.loader().architecture ||
          !would_serve(*copy, fault))
        continue;
      fault.better_copy = normal_path(path);
      fault.provider = taken;
      return;
    }
  }
}

}  // namespace

void find_better_copies(const Deployment& deployment, LoadResult& result) {
  for (Fault& fault : result.faults) {
    using enum Fault::Kind;
    if (fault.kind == kLibraryMissing || fault.kind == kVersionMissing || fault.kind == kSymbolMissing)
      find_better_copy(deployment, result, fault);
  }
}

}  // namespace hostfit
