#include "imports/compiled/compiled_startup.h"

#include "base/data.h"
#include "base/path.h"
#include "elf/constant_strings.h"
#include "imports/projects/mypyc.h"
#include "python/module_name.h"

namespace hostfit {
namespace {

bool is_seen_in(const python::InitWalk& walk, const python::CompiledImport& guess) {
  using enum python::CompiledImport::Kind;
  return std::ranges::any_of(walk.steps, [&](const python::InitWalk::Step& step) {
    return guess.kind == kPossible ? step.import.module == guess.module
                                   : (step.is_certain || guess.kind == kIfNamed) &&
                                         python::top_level(step.import.module) == guess.module;
  });
}

bool may_name(const python::InitWalk& walk, std::string_view name) {
  return walk.naming != python::InitWalk::Naming::kMostlyListed || walk.names.contains(name);
}

}  // namespace

const std::vector<python::CompiledImport>& marked_imports() {
  static const auto imports = [] {
    std::vector<python::CompiledImport> rows;
    for (const Table::Row& row : Table(data_file("c-interfaces.tsv")))
      rows.push_back(
          {python::CompiledImport::Kind::kIfMarked, std::string(row["module"]), std::string(row["mark"])});
    return rows;
  }();
  return imports;
}

bool CompiledStartups::is_extension_module(const std::string& name) const {
  const FileSystem& files = deployment_.files();
  for (const std::string& site : platform_.site_packages) {
    const std::string stem = join_path(site, replace_all(name, ".", "/"));
    const auto listing = files.shared_list(parent_path(stem));
    for (const std::string& suffix : platform_.extension_suffixes) {
      if (std::ranges::binary_search(*listing, std::string(base_name(stem)) + suffix) &&
          files.resolve(stem + suffix).is_file())
        return true;
    }
  }
  return false;
}

// The largest modules are their package's only one, and so their strings need not be read.
bool CompiledStartups::has_other_extensions(std::string_view package) {
  if (recorded_extensions_.empty()) {
    recorded_extensions_[""] = 0;
    for (const std::string& path : deployment_.records().extensions())
      ++recorded_extensions_[std::string(cut(cut(path, "/").first, ".").first)];
  }
  const auto recorded = recorded_extensions_.find(package);
  return recorded == recorded_extensions_.end() || recorded->second > 1;
}

Strings CompiledStartups::own_modules_named(const LoadedFile& file, std::string_view module,
                                            const WalkedInitCode* code) {
  const std::string_view package = python::top_level(module);
  if (package == module || !has_other_extensions(package)) return {};
  // Its other strings name types, and what its functions import when they are called.
  if (code != nullptr && code->is_walked_to_the_end() && code->is_cython()) return {};
  Strings names = code != nullptr
                      ? code->own_names()
                      : names_within(deployment_.files().read(file.path).value_or(Bytes()).view(), package);
  // These include a table of strings that was packed.
  if (code != nullptr && !code->is_walked_to_the_end()) {
    for (const std::string_view name : code->likely_walk().names.all()) {
      if (name != package && python::top_level(name) == package) add_once(names, name);
    }
  }
  std::erase_if(names, [&](const std::string& name) {
    return name.starts_with(std::string(module) + ".") || name == module || name.ends_with(".__init__") ||
           (!is_extension_module(name) && !contains(platform_.lost_modules, name));
  });
  return names;
}

std::vector<python::CompiledImport> CompiledStartups::guess_imports(const LoadedFile& file,
                                                                    std::string_view module,
                                                                    const WalkedInitCode* code) {
  using enum python::CompiledImport::Kind;
  std::vector<python::CompiledImport> imports = marked_imports();
  std::erase_if(imports, [&](const auto& each) { return each.module == python::top_level(module); });
  for (std::string& name : own_modules_named(file, module, code))
    imports.push_back({kPossible, std::move(name)});
  if (const Distribution* owner = deployment_.owner_of(file.path)) {
    for (const Requirement& requirement : owner->requirements) {
      std::string name = replace_all(requirement.name, "-", "_");
      if (!has_text(requirement.marker, "extra") && (code == nullptr || may_name(code->likely_walk(), name)))
        add_once(imports, python::CompiledImport{kIfNamed, std::move(name)});
    }
  }
  if (code != nullptr)
    std::erase_if(
        imports, [&](const python::CompiledImport& guess) { return is_seen_in(code->likely_walk(), guess); });
  return imports;
}

const WalkedInitCode* CompiledStartups::code_of(const std::string& path, std::string_view module,
                                                const LoadResult& load) const {
  const FileSystem& files = deployment_.files();
  const LoadedFile file{path, files.object(path)};
  if (!file.facts) return {};
  std::vector<LoadedFile> libraries;
  for (const Resolution& needed : load.resolutions) {
    if (needed.requester != path || !deployment_.is_under_test(needed.path)) continue;
    if (FactsPointer facts = files.object(needed.path)) libraries.push_back({needed.path, std::move(facts)});
  }
  return codes_.of(files, file, module, libraries);
}

python::CompiledStartup CompiledStartups::of(const std::string& path, std::string_view module,
                                             const WalkedInitCode* code) {
  const FileSystem& files = deployment_.files();
  const LoadedFile file{path, files.object(path)};
  if (!file.facts) return {};
  python::CompiledStartup startup{.code = code};
  if (code != nullptr) startup.source = mypyc_source(files, path, code->likely_walk());
  if (code == nullptr || !code->is_seen_whole()) startup.imports = guess_imports(file, module, code);
  return startup;
}

}  // namespace hostfit
