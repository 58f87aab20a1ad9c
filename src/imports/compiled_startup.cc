#include "imports/compiled_startup.h"

#include "base/path.h"

namespace hostfit {

bool CompiledStartupFollower::is_extension_module(const std::string& name) const {
  for (const std::string& site : platform_.site_packages) {
    for (const std::string& suffix : platform_.extension_suffixes) {
      if (deployment_.files().resolve(join_path(site, replace_all(name, ".", "/")) + suffix).is_file())
        return true;
    }
  }
  return false;
}

// Guessed from the names in the file's strings.
python::CompiledStartup CompiledStartupFollower::follow(const std::string& path, std::string_view module,
                                                        const LoadResult&) {
  using enum python::CompiledImport::Kind;
  python::CompiledStartup startup;
  const FactsPointer facts = deployment_.files().object(path);
  if (!facts) return startup;
  const std::string_view package = cut(module, ".").first;
  for (const std::string& name : facts->dotted_names) {
    if (name == module) continue;
    if (name == "_cffi_backend" || (name.starts_with("numpy.") && name.ends_with("core._multiarray_umath"))) {
      if (package != "numpy")
        add_once(startup.imports, python::CompiledImport{kIfInstalled, std::string(cut(name, ".").first)});
    } else if (cut(name, ".").first == package && is_extension_module(name)) {
      startup.imports.push_back({kPossible, name});
    }
  }
  std::ranges::stable_sort(startup.imports, {}, &python::CompiledImport::kind);
  return startup;
}

}  // namespace hostfit
