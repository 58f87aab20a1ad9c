#include "diff/losses.h"

#include <set>

#include "inspect/provided.h"
#include "python/module_name.h"

namespace hostfit {

std::vector<Gone> gone_from(const Input& after, const Provided& before) {
  std::vector<Gone> all;
  const auto add = [&](Gone::Kind kind, Strings names, const auto& is_excused, std::string library = "") {
    std::erase_if(names, is_excused);
    if (!names.empty()) all.push_back({kind, std::move(names), std::move(library)});
  };
  const Provided now = names_provided_by(after);

  // A package that has lost only its __init__ still imports.
  std::set<std::string_view> lost(before.modules.begin(), before.modules.end());
  for (std::string_view name : now.modules) {
    for (; !name.empty(); name = python::parent_module(name)) lost.erase(name);
  }
  const auto is_within_lost = [&](std::string_view name) {
    while (!name.empty() && !lost.contains(name)) name = python::parent_module(name);
    return !name.empty();
  };
  add(Gone::Kind::kModules, {lost.begin(), lost.end()},
      [&](const std::string& name) { return is_within_lost(python::parent_module(name)); });
  add(Gone::Kind::kExtensions, before.extensions, [&](const std::string& name) {
    return std::ranges::binary_search(now.extensions, name) || is_within_lost(name);
  });
  add(Gone::Kind::kEntryPoints, before.entry_points,
      [&](const std::string& name) { return std::ranges::binary_search(now.entry_points, name); });

  const auto libraries = own_libraries_of(after);
  Strings names;
  for (const auto& [name, symbols] : before.exports) names.push_back(name);
  add(Gone::Kind::kLibraries, names, [&](const std::string& name) { return libraries.contains(name); });
  for (const auto& [name, symbols] : before.exports) {
    if (!libraries.contains(name)) continue;
    // The loader finds a symbol that has moved to a library which this one needs.
    std::vector<const ObjectFacts*> scope = {libraries.at(name)->facts.get()};
    for (size_t next = 0; next < scope.size(); ++next) {
      for (const Dependency& needed : scope[next]->dependencies) {
        if (const auto own = libraries.find(needed.name); own != libraries.end())
          add_once(scope, own->second->facts.get());
      }
    }
    const auto is_found = [&](const std::string& symbol) {
      return std::ranges::any_of(scope, [&](const ObjectFacts* each) { return each->exports.has(symbol); });
    };
    add(Gone::Kind::kSymbols, symbols, is_found, name);
  }
  return all;
}

}  // namespace hostfit
