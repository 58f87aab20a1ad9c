#include "gpu/rocm/needs.h"

#include <array>
#include <map>

#include "base/parallel.h"
#include "gpu_facts/rocm/code_fit.h"
#include "gpu_facts/rocm/rocm_files.h"

namespace hostfit {
namespace {

RocmFileNeeds hip_needs_of(std::string path, const HipFacts& facts) {
  std::map<std::pair<CodeObject, bool>, size_t> counts;
  for (const BundleGroup& group : facts.groups) {
    for (const CodeObject& entry : group.entries) counts[{entry, group.is_compressed}] += group.bundles;
  }
  RocmFileNeeds needs{std::move(path), gfx_targets_of(facts.groups), {}, facts.kpack_paths, facts.unread};
  const auto setting = [](std::optional<bool> feature) { return !feature ? "" : *feature ? "on" : "off"; };
  for (const auto& [key, count] : counts) {
    const GfxTarget& target = key.first.target;
    needs.entries.push_back({target.text(), target.processor, setting(target.sramecc), setting(target.xnack),
                             key.first.version, key.second, count});
  }
  return needs;
}

// The file that fares worst decides.
std::vector<GpuCoverage> gfx_coverage_of(const std::vector<const HipFacts*>& files) {
  std::vector<GpuCoverage> coverage;
  if (files.empty()) return coverage;
  for (const AmdGpu& gpu : known_amd_gpus()) {
    if (coverage.empty() || coverage.back().target != gpu.target.processor) {
      GpuCoverage& all = coverage.emplace_back(GpuCoverage{gpu.target.processor, {}, GpuSupport::kNative});
      for (const HipFacts* file : files) {
        const CodeFit fit = fit_code(file->groups, gpu.target);
        const bool is_whole = file->unread.empty() && file->kpack_paths.empty();
        all.support = std::max(all.support, is_whole ? fit.support : GpuSupport::kUnknown);
        all.covered += fit.covered;
        all.containers += fit.total;
      }
    }
    coverage.back().gpus.push_back(gpu.name);
  }
  return coverage;
}

std::vector<RocmLibraryNeed> rocm_libraries_of(const Input& input,
                                               const std::vector<const NativeFile*>& users) {
  std::map<std::string, RocmLibraryNeed> by_name;
  for (const NativeFile* file : users) {
    for (const Dependency& dependency : file->facts->dependencies) {
      const auto library = rocm_library_named(dependency.name);
      if (!library) continue;
      const RocmLibraryNeed need{dependency.name, library->component, library->release};
      by_name.try_emplace(dependency.name, need).first->second.needed_by.push_back(input.name_of(*file));
    }
  }
  for (const NativeFile& file : input.native_files()) {
    if (const auto need = by_name.find(file.facts->soname); need != by_name.end())
      need->second.path = input.name_of(file);
  }
  std::vector<RocmLibraryNeed> libraries;
  libraries.reserve(by_name.size());
  for (auto& [name, need] : by_name) libraries.push_back(std::move(need));
  return libraries;
}

}  // namespace

RocmNeeds rocm_needs_of(const Input& input, Session& session) {
  std::vector<const NativeFile*> users;
  std::vector<FilePointer> contents;
  for (const NativeFile& file : input.native_files()) {
    if (!uses_rocm(*file.facts)) continue;
    users.push_back(&file);
    contents.push_back(input.open(file));
  }
  std::vector<std::shared_ptr<const HipFacts>> facts(users.size());
  parallel_for(session, users.size(), [&](size_t index) {
    facts[index] = contents[index]
                       ? hip_facts_of(*contents[index], session)
                       : std::make_shared<const HipFacts>(HipFacts{.unread = "it cannot be opened"});
  });

  RocmNeeds needs{.libraries = rocm_libraries_of(input, users)};
  std::vector<const HipFacts*> own;
  std::vector<const HipFacts*> of_libraries;
  for (size_t index = 0; index < users.size(); ++index) {
    needs.files.push_back(hip_needs_of(input.name_of(*users[index]), *facts[index]));
    if (facts[index]->has_code())
      (rocm_library_named(users[index]->facts->soname) ? of_libraries : own).push_back(facts[index].get());
  }
  if (own.empty()) own = of_libraries;
  std::vector<BundleGroup> groups;
  for (const HipFacts* file : own) groups.insert(groups.end(), file->groups.begin(), file->groups.end());
  needs.targets = gfx_targets_of(groups);
  needs.coverage = gfx_coverage_of(own);
  return needs;
}

}  // namespace hostfit
