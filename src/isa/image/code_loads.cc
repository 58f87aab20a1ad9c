#include "isa/image/code_loads.h"

#include <set>

#include "base/error.h"
#include "base/path.h"

namespace hostfit::isa {
namespace {

CodeLoad::Kind load_kind_of(const CodeImage& image, bool may_be_module) {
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

bool is_c_library(const ObjectFacts& facts) {
  return !facts.runtime.libc_version.empty() ||
         std::ranges::any_of(facts.version_definitions,
                             [](const SymbolVersion& version) { return version.name.starts_with("GLIBC_"); });
}

bool is_static_program(const CodeImage& image) {
  return image.file().facts->is_program() && image.file().facts->interpreter.empty();
}

bool names_cpu(std::string_view part) {
  const std::string word = lower_case(part);
  const auto is_feature = [&](const Feature& each) {
    return each.name == word && !each.level.empty() && each.family != Family::kArm32;
  };
  return word.starts_with("avx") || word.starts_with("sse") || word.starts_with("armv") ||
         std::ranges::any_of(features(), is_feature) ||
         std::ranges::any_of(known_cpus(),
                             [&](const Cpu& cpu) { return cpu.name == word && family_of(cpu.architecture); });
}

std::string_view module_name_of(const CodeImage& image) {
  const std::string_view stem = cut(base_name(image.file().path), ".").first;
  return stem == "__init__" ? base_name(parent_path(image.file().path)) : stem;
}

const CodeLoad* CodeLoads::add_load(const LoadResult& result, bool as_module, size_t attempt,
                                    const Source& source) {
  if (result.added.empty()) return nullptr;
  for (const LoadedFile& file : result.added) {
    if (by_path_.contains(file.path)) continue;
    by_path_[file.path] =
        source.is_followed(file.path) ? image_of(file, [&] { return source.image(file); }) : nullptr;
  }
  const CodeImage* root = by_path_[result.added.front().path];
  for (const Resolution& edge : result.resolutions) {
    const CodeImage* needed = by_path_[edge.path];
    if (needed == nullptr) by_path_.erase(edge.path);
    const auto requester = by_path_.find(edge.requester);
    if (needed != nullptr && requester != by_path_.end() && requester->second != nullptr)
      add_once(dependencies_[requester->second], needed);
  }
  if (root == nullptr || !roots_.insert(root).second) return nullptr;
  add_root(*root, load_kind_of(*root, as_module), attempt);
  return &loads_.back();
}

void CodeLoads::add_calls(std::string_view path, const std::vector<MethodCall>& calls) {
  const auto known = by_path_.find(path);
  if (known == by_path_.end()) return;
  const CodeImage* callee = known->second;
  auto load = std::ranges::find_if(loads_, [&](const CodeLoad& each) { return &each.root() == callee; });
  if (load == loads_.end())
    load = std::ranges::find_if(loads_, [&](const CodeLoad& each) { return contains(each.scope, callee); });
  if (load == loads_.end()) return;
  for (const MethodCall& call : calls) add_once(load->calls, CodeLoad::Call{callee, call});
}

void CodeLoads::add_unloaded(const std::vector<LoadedFile>& files, const std::function<Bytes(size_t)>& read) {
  for (size_t index = 0; index < files.size(); ++index)
    image_of(files[index], [&] { return std::make_shared<const CodeImage>(files[index], read(index)); });

  Strings paths;
  for (const CodeImage* image : images_) paths.push_back(image->file().path);
  StringMap<const CodeImage*> by_name;
  for (const CodeImage* image : images_) {
    if (is_variant(image->file().path, paths)) {
      variants_.push_back(image);
    } else {
      by_name.emplace(base_name(image->file().path), image);
      by_name.emplace(image->file().facts->soname, image);
    }
  }
  std::set<const CodeImage*> needed(variants_.begin(), variants_.end());
  for (const CodeImage* image : images_) {
    for (const Dependency& dependency : image->file().facts->dependencies) {
      const auto found = by_name.find(base_name(dependency.name));
      if (found == by_name.end() || found->second == image) continue;
      add_once(dependencies_[image], found->second);
      if (load_kind_of(*found->second, true) == CodeLoad::Kind::kLibrary) needed.insert(found->second);
    }
  }
  for (const CodeImage* image : images_) {
    if (!needed.contains(image)) add_root(*image, load_kind_of(*image, true), 0);
  }
}

const CodeImage* CodeLoads::image_of(const LoadedFile& file,
                                     const std::function<std::shared_ptr<const CodeImage>()>& make) {
  const auto [entry, is_new] = known_.try_emplace(file.facts.get());
  const ObjectFacts& facts = *file.facts;
  if (is_new && facts.is_elf() && family_of(facts.architecture_name()) == family_ && !is_c_library(facts)) {
    try {
      entry->second = make();
      images_.push_back(entry->second.get());
    } catch (const Error&) {
      unread_files_.push_back(file.path);
    }
  }
  return entry->second.get();
}

void CodeLoads::add_root(const CodeImage& root, CodeLoad::Kind kind, size_t attempt) {
  CodeLoad load{.kind = kind, .attempt = attempt, .scope = {&root}};
  for (size_t index = 0; index < load.scope.size(); ++index) {
    for (const CodeImage* needed : dependencies_[load.scope[index]]) add_once(load.scope, needed);
  }
  std::set<const CodeImage*> entered = {&root};
  for (std::vector<std::pair<const CodeImage*, size_t>> path = {{&root, 0}}; !path.empty();) {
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

}  // namespace hostfit::isa
