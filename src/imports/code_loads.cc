#include "imports/code_loads.h"

#include <set>

#include "base/error.h"
#include "base/path.h"

namespace hostfit {
namespace {

// A folder given as input may hold the C library itself.
bool is_c_library(const ObjectFacts& facts) {
  return !facts.runtime.libc_version.empty() ||
         std::ranges::any_of(facts.version_definitions,
                             [](const SymbolVersion& version) { return version.name.starts_with("GLIBC_"); });
}

CodeLoad::Kind load_kind_of(const isa::CodeImage& image, bool may_be_module) {
  const ObjectFacts& facts = *image.file().facts;
  if (may_be_module && contains(facts.python_modules, module_name_of(image))) return CodeLoad::Kind::kModule;
  return facts.is_program() ? CodeLoad::Kind::kProgram : CodeLoad::Kind::kLibrary;
}

// It lies in a glibc-hwcaps folder; or its name ends in that of a CPU or a feature, beside another build.
bool is_variant(const std::string& path, const Strings& all_paths) {
  if (has_text("/" + path, "/glibc-hwcaps/")) return true;
  const std::string_view name = cut(base_name(path), ".").first;
  for (const std::string_view word : words(name, "_-")) {
    if (word.data() == name.data() || !names_cpu(word)) continue;
    const std::string_view stem(path.data(), word.data() - 1);
    if (std::ranges::count_if(all_paths, [&](const std::string& other) { return other.starts_with(stem); }) >
        1)
      return true;
  }
  return false;
}

}  // namespace

bool names_cpu(std::string_view spelled) {
  const std::string word = lower_case(spelled);
  const auto is_feature = [&](const isa::Feature& each) { return each.name == word && !each.level.empty(); };
  return word.starts_with("avx") || word.starts_with("sse") || word.starts_with("armv") ||
         std::ranges::any_of(isa::features(), is_feature) ||
         std::ranges::any_of(known_cpus(), [&](const Cpu& cpu) { return cpu.name == word; });
}

std::string_view module_name_of(const isa::CodeImage& image) {
  const std::string_view stem = cut(base_name(image.file().path), ".").first;
  return stem == "__init__" ? base_name(parent_path(image.file().path)) : stem;
}

CodeLoads::CodeLoads(const Deployment& deployment, const Simulation& simulation, isa::Family family)
    : family_(family) {
  StringMap<const isa::CodeImage*> by_path;
  std::set<const isa::CodeImage*> roots;
  for (size_t index = 0; index < simulation.attempts.size(); ++index) {
    const Attempt& attempt = simulation.attempts[index];
    const LoadResult& result = attempt.result;
    if (result.failure() || result.unknown() || result.added.empty()) continue;
    for (const LoadedFile& file : result.added) {
      if (by_path.contains(file.path)) continue;
      const auto read = [&] { return deployment.files().read(file.path).value_or(Bytes()); };
      by_path[file.path] = deployment.is_under_test(file.path) ? image_of(file, read) : nullptr;
    }
    const isa::CodeImage* root = by_path[result.added.front().path];
    for (const Resolution& edge : result.resolutions) {
      const isa::CodeImage* needed = by_path[edge.path];
      if (needed == nullptr) by_path.erase(edge.path);
      const auto requester = by_path.find(edge.requester);
      if (needed != nullptr && requester != by_path.end() && requester->second != nullptr)
        add_once(dependencies_[requester->second], needed);
    }
    if (root != nullptr && roots.insert(root).second)
      add_load(*root, load_kind_of(*root, attempt.exception == "ImportError"), index);
  }
}

CodeLoads::CodeLoads(const Input& input, isa::Family family) : family_(family) {
  const std::string_view top = input.kind == Input::Kind::kFile ? parent_path(input.scope) : input.scope;
  const auto add_files = [&](const std::vector<NativeFile>& files, const TreePointer& tree, bool in_prefix) {
    for (const NativeFile& file : files) {
      const std::string path = in_prefix ? "<prefix>/" + file.path : std::string(path_below(file.path, top));
      image_of({path, file.facts}, [&] { return FileSystem(tree).read(file.path).value_or(Bytes()); });
    }
  };
  add_files(input.native_files(), input.tree, false);
  add_files(input.native_prefix_files(), input.prefix_files, true);

  Strings paths;
  for (const isa::CodeImage* image : images_) paths.push_back(image->file().path);
  StringMap<const isa::CodeImage*> by_name;
  for (const isa::CodeImage* image : images_) {
    if (is_variant(image->file().path, paths)) {
      variants_.push_back(image);
    } else {
      by_name.emplace(base_name(image->file().path), image);
      by_name.emplace(image->file().facts->soname, image);
    }
  }
  std::set<const isa::CodeImage*> needed(variants_.begin(), variants_.end());
  for (const isa::CodeImage* image : images_) {
    for (const Dependency& dependency : image->file().facts->dependencies) {
      const auto found = by_name.find(base_name(dependency.name));
      if (found == by_name.end() || found->second == image) continue;
      add_once(dependencies_[image], found->second);
      if (load_kind_of(*found->second, true) == CodeLoad::Kind::kLibrary) needed.insert(found->second);
    }
  }
  for (const isa::CodeImage* image : images_) {
    if (!needed.contains(image)) add_load(*image, load_kind_of(*image, true), 0);
  }
}

const isa::CodeImage* CodeLoads::image_of(const LoadedFile& file, const std::function<Bytes()>& read) {
  const auto [entry, is_new] = known_.try_emplace(file.facts.get());
  const ObjectFacts& facts = *file.facts;
  if (is_new && facts.is_elf() && isa::family_of(facts.architecture_name()) == family_ &&
      !is_c_library(facts)) {
    try {
      entry->second = std::make_unique<isa::CodeImage>(file, read());
      images_.push_back(entry->second.get());
    } catch (const Error&) {
      unread_files_.push_back(file.path);
    }
  }
  return entry->second.get();
}

void CodeLoads::add_load(const isa::CodeImage& root, CodeLoad::Kind kind, size_t attempt) {
  CodeLoad load{.kind = kind, .attempt = attempt, .scope = {&root}};
  for (size_t index = 0; index < load.scope.size(); ++index) {
    for (const isa::CodeImage* needed : dependencies_[load.scope[index]]) add_once(load.scope, needed);
  }
  std::set<const isa::CodeImage*> entered = {&root};
  for (std::vector<std::pair<const isa::CodeImage*, size_t>> path = {{&root, 0}}; !path.empty();) {
    const Images& needed = dependencies_[path.back().first];
    if (const size_t next = path.back().second++; next == needed.size()) {
      load.init_order.push_back(path.back().first);
      path.pop_back();
    } else if (entered.insert(needed[next]).second) {
      path.emplace_back(needed[next], 0);
    }
  }
  loads_.push_back(std::move(load));
}

}  // namespace hostfit
