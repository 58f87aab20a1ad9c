#include "imports/compiled/compiled_startup.h"

#include "base/background.h"
#include "base/error.h"
#include "base/path.h"
#include "imports/compiled/code_images.h"
#include "imports/compiled/init_code.h"
#include "python/module_name.h"

namespace hostfit {
namespace {

struct InitCodeMemo {
  std::mutex lock;
  std::map<WalkedInitCode::Key, std::unique_ptr<WalkedInitCode>> known;  // null for damaged files
  Background ahead;

  ~InitCodeMemo() {
    for (const auto& [key, code] : known) {
      if (code) code->give_up();
    }
  }
};

// Walking a large module takes longer than all the rest of a check.
constexpr size_t kSmallModule = size_t{256} << 10;

bool is_worth_walking(const ObjectFacts& facts) {
  // For the names that it has.
  if (!facts.python_modules.empty() && facts.size <= kSmallModule) return true;
  return std::ranges::any_of(facts.references, [&](const Reference& reference) {
    const std::string_view name = reference.name;
    return !reference.defined_here &&
           (name.starts_with("PyImport_Import") || name == "PyCapsule_Import" ||
            (name == "dlopen" && !facts.python_modules.empty()) || name == "PyModule_AddStringConstant");
  });
}

// A guess at the libraries of a file, from those that its neighbour was given.
LoadResult like_load(const LoadResult& load, const LoadedFile& file) {
  LoadResult like;
  for (const Dependency& dependency : file.facts->dependencies) {
    const auto found = std::ranges::find(load.resolutions, dependency.name, &Resolution::name);
    if (found != load.resolutions.end()) like.resolutions.push_back({file.path, found->name, found->path});
  }
  return like;
}

}  // namespace

bool CompiledStartupFollower::is_extension_module(const std::string& name) const {
  for (const std::string& site : platform_.site_packages) {
    for (const std::string& suffix : platform_.extension_suffixes) {
      if (deployment_.files().resolve(join_path(site, replace_all(name, ".", "/")) + suffix).is_file())
        return true;
    }
  }
  return false;
}

const WalkedInitCode* CompiledStartupFollower::init_code(const LoadedFile& file, std::string_view module,
                                                         const LoadResult& load) const {
  constexpr size_t kMostLibraries = 4;
  if (!isa::family_of(file.facts->architecture_name())) return nullptr;

  const auto is_affordable = [&](const ObjectFacts& facts) {
    return walks_large_files_ || facts.size <= kSmallModule;
  };
  if (!is_affordable(*file.facts)) return nullptr;
  // The init function may be a stub that calls a library of the package.
  std::vector<LoadedFile> files = {file};
  for (const Resolution& needed : load.resolutions) {
    if (needed.requester != file.path || files.size() > kMostLibraries ||
        !deployment_.is_under_test(needed.path))
      continue;
    const FactsPointer facts = deployment_.files().object(needed.path);
    if (facts && facts->machine == file.facts->machine && is_worth_walking(*facts) && is_affordable(*facts))
      files.push_back({needed.path, facts});
  }
  if (files.size() == 1 && !is_worth_walking(*file.facts)) return nullptr;

  const bool is_package = base_name(file.path).starts_with("__init__.");
  WalkedInitCode::Key key{.module = std::string(module),
                          .package = std::string(is_package ? module : python::parent_module(module)),
                          .build = {platform_.minor, platform_.free_threaded}};
  for (const std::string& name : deployment_.files().list(parent_path(file.path)))
    key.neighbours.emplace_back(cut(name, ".").first);
  for (const LoadedFile& each : files) key.files.push_back(each.facts);
  auto& memo = memo_of<InitCodeMemo>(deployment_.session());
  const std::scoped_lock lock(memo.lock);
  if (const auto known = memo.known.find(key); known != memo.known.end()) return known->second.get();
  std::unique_ptr<WalkedInitCode> code;
  try {
    WalkedInitCode::Images images;
    for (const LoadedFile& each : files) images.push_back(shared_image(deployment_, each));
    code = std::make_unique<WalkedInitCode>(key, std::move(images));
  } catch (const Error&) {
    code = nullptr;
  }
  return memo.known.emplace(std::move(key), std::move(code)).first->second.get();
}

// The modules of one folder tend to be imported together, and each walk needs nothing of the others.
void CompiledStartupFollower::walk_neighbours_ahead(const std::string& path, std::string_view module,
                                                    const LoadResult& load) {
  constexpr unsigned kMostThreads = 4;
  constexpr size_t kMostNeighbours = 32, kLargestNeighbour = size_t{16} << 20;
  const unsigned threads = std::min(deployment_.session().jobs() - 1, kMostThreads);
  const std::string folder(parent_path(path));
  const std::string_view package = python::parent_module(module);
  if (threads == 0 || !walks_large_files_ || package.empty() || !seen_folders_.insert(folder).second) return;
  const std::string_view suffix = cut(base_name(path), ".").second;
  size_t count = 0;
  for (const std::string& name : deployment_.files().list(folder)) {
    const auto [stem, ending] = cut(name, ".");
    if (ending != suffix || name == base_name(path) || ++count > kMostNeighbours) continue;
    const std::string neighbour = join_path(folder, name);
    const Resolved found = deployment_.files().resolve(neighbour);
    const FactsPointer facts = found.is_file() && found.entry.file->read().size() <= kLargestNeighbour
                                   ? deployment_.files().object(neighbour)
                                   : nullptr;
    const WalkedInitCode* code = facts && facts->is_elf() && facts->damage.empty()
                                     ? init_code({neighbour, facts}, fmt::format("{}.{}", package, stem),
                                                 like_load(load, {neighbour, facts}))
                                     : nullptr;
    if (code != nullptr)
      memo_of<InitCodeMemo>(deployment_.session()).ahead.add([code] { code->walk({}); }, threads);
  }
}

// mypyc compiles a module as it stands, and its stub imports the library that holds the code.
std::string CompiledStartupFollower::mypyc_source(const std::string& path,
                                                  const python::InitCode& code) const {
  const auto& steps = code.walk({}).steps;
  if (steps.empty() || !steps.front().import.module.ends_with("__mypyc")) return "";
  const std::string source =
      join_path(parent_path(path), std::string(cut(base_name(path), ".").first) + ".py");
  return deployment_.files().resolve(source).is_file() ? source : "";
}

std::vector<python::CompiledImport> CompiledStartupFollower::guess_imports(const std::string& path,
                                                                           const Strings& names,
                                                                           std::string_view module) const {
  using enum python::CompiledImport::Kind;
  std::vector<python::CompiledImport> imports;
  const std::string_view package = cut(module, ".").first;
  for (const std::string& name : names) {
    if (name == module || name.ends_with(".__init__")) continue;
    if (name == "_cffi_backend" || (name.starts_with("numpy.") && name.ends_with("core._multiarray_umath"))) {
      if (package != "numpy")
        add_once(imports, python::CompiledImport{kIfInstalled, std::string(cut(name, ".").first)});
    } else if (cut(name, ".").first == package &&
               (is_extension_module(name) || contains(platform_.lost_modules, name))) {
      imports.push_back({kPossible, name});
    }
  }
  if (const Distribution* owner = deployment_.owner_of(path)) {
    for (const Requirement& requirement : owner->requirements) {
      if (!has_text(requirement.marker, "extra"))
        add_once(imports, python::CompiledImport{kIfNamed, replace_all(requirement.name, "-", "_")});
    }
  }
  std::ranges::stable_sort(imports, {}, &python::CompiledImport::kind);
  return imports;
}

python::CompiledStartup CompiledStartupFollower::follow(const std::string& path, std::string_view module,
                                                        const LoadResult& load) {
  const FactsPointer facts = deployment_.files().object(path);
  if (!facts) return {};
  const WalkedInitCode* code = init_code({path, facts}, module, load);
  if (code == nullptr) return {.imports = guess_imports(path, facts->dotted_names, module)};
  walk_neighbours_ahead(path, module, load);
  python::CompiledStartup startup{.code = code, .source = mypyc_source(path, *code)};
  Strings names = facts->dotted_names;
  // These include a string table that was packed.
  if (!code->is_walked_to_the_end()) {
    for (const std::string& name : code->walk({}).names) {
      if (name.starts_with(std::string(python::top_level(module)) + ".")) add_once(names, name);
    }
  }
  if (!code->is_seen_whole()) startup.imports = guess_imports(path, names, module);
  std::erase_if(startup.imports, [&](const python::CompiledImport& guess) {
    return std::ranges::any_of(code->walk({}).steps, [&](const python::InitWalk::Step& step) {
      return guess.kind == python::CompiledImport::Kind::kPossible

                 ? step.import.module == guess.module
                 : (step.is_certain || guess.kind == python::CompiledImport::Kind::kIfNamed) &&
                       python::top_level(step.import.module) == guess.module;
    });
  });
  return startup;
}

}  // namespace hostfit
