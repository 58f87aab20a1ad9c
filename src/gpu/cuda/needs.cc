#include "gpu/cuda/needs.h"

#include <fmt/format.h>

#include <array>
#include <map>

#include "base/parallel.h"
#include "base/path.h"
#include "gpu_facts/cuda/cuda_files.h"
#include "gpu_facts/cuda/kernel_fit.h"

namespace hostfit {
namespace {

// In the order of their enumerations.
constexpr std::array<std::string_view, 4> kRoles = {"registered", "embedded", "empty", "relocatable"};
constexpr std::array<std::string_view, 4> kKinds = {"cubin", "ptx", "lto", "other"};

template <typename Enumeration>
std::string spelled(const std::array<std::string_view, 4>& names, Enumeration value) {
  return std::string(names.at(static_cast<size_t>(value)));
}

std::vector<DeviceCodeCount> count_entries(const CudaFacts& facts) {
  std::map<std::tuple<ContainerGroup::Role, std::string, DeviceCode>, size_t> counts;
  for (const ContainerGroup& group : facts.groups) {
    for (const DeviceCode& code : group.entries)
      counts[{group.role, group.section, code}] += group.containers;
  }
  std::vector<DeviceCodeCount> entries;
  for (const auto& [key, count] : counts) {
    const auto& [role, section, code] = key;
    entries.push_back({section, spelled(kRoles, role), spelled(kKinds, code.kind), code.target(),
                       code.kind == DeviceCode::Kind::kPtx ? code.isa.text() : "", code.zstd, count});
  }
  return entries;
}

std::vector<GpuCoverage> coverage_of(const CudaFile& file) {
  std::vector<GpuCoverage> coverage;
  if (!file.facts->has_code() && file.facts->unread.empty()) return coverage;
  int last_sm = 0;
  for (const Gpu& gpu : known_gpus()) {
    if (std::exchange(last_sm, gpu.sm) != gpu.sm) {
      KernelFit fit = fit_kernels(*file.object, *file.facts, gpu.sm);
      if (!file.facts->unread.empty() || fit.desktop_cubin) fit.support = GpuSupport::kUnknown;
      coverage.push_back(
          {fmt::format("sm_{}", gpu.sm),
           {},
           fit.support,
           fit.covered,
           fit.total,
           fit.support <= GpuSupport::kJit ? least_driver(*file.object, *file.facts, fit) : ""});
    }
    coverage.back().gpus.push_back(gpu.name);
  }
  return coverage;
}

std::string toolkit_name(const CudaFile& file) {
  if (const auto exact = file.facts->toolkit ? file.facts->toolkit : file.facts->runtime)
    return exact->text();
  const auto release = cuda_release_of(*file.object, *file.facts);
  return !release ? "" : release->major < 11 ? release->text() : std::to_string(release->major);
}

CudaFileNeeds needs_of(const CudaFile& file) {
  const CudaFacts& facts = *file.facts;
  CudaFileNeeds needs{.path = file.path,
                      .toolkit = toolkit_name(file),
                      .component = file.library ? file.library->component : "",
                      .version = facts.version,
                      .cubins = targets_of(facts, DeviceCode::Kind::kCubin),
                      .ptx = targets_of(facts, DeviceCode::Kind::kPtx),
                      .entries = count_entries(facts),
                      .coverage = coverage_of(file),
                      .unread = facts.unread};
  if (facts.has_runtime && needs.component != "CUDA runtime")
    needs.static_runtime = facts.runtime ? facts.runtime->text() : "unknown";
  // On the GPU that asks least of it.
  Strings drivers;
  for (const GpuCoverage& gpu : needs.coverage) {
    if (!gpu.minimum_driver.empty()) drivers.push_back(gpu.minimum_driver);
  }
  needs.minimum_driver =
      drivers.empty() ? least_driver(*file.object, facts, {}) : std::ranges::min(drivers, VersionLess());
  return needs;
}

void add_sorted(Strings& all, const Strings& more) {
  for (const std::string& item : more) {
    if (!item.empty()) add_once(all, item);
  }
  std::ranges::sort(all, VersionLess());
}

bool launches_own_kernels(const CudaFileNeeds& file) {
  return file.component.empty() && (!file.unread.empty() || std::ranges::count(file.entries, "registered",
                                                                               &DeviceCodeCount::role) != 0);
}

void sum_up(GpuNeeds& needs) {
  const bool has_own_code = std::ranges::any_of(needs.files, launches_own_kernels);
  for (const CudaFileNeeds& file : needs.files) {
    needs.minimum_driver = std::max(needs.minimum_driver, file.minimum_driver, VersionLess());
    if (has_own_code && !launches_own_kernels(file)) continue;
    add_sorted(needs.toolkits, {file.toolkit});
    add_sorted(needs.cubins, file.cubins);
    add_sorted(needs.ptx, file.ptx);
    for (size_t index = 0; index < file.coverage.size(); ++index) {
      const GpuCoverage& own = file.coverage[index];
      if (index == needs.coverage.size()) needs.coverage.push_back({own.target, own.gpus, own.support});
      GpuCoverage& all = needs.coverage[index];
      all.support = std::max(all.support, own.support);
      all.covered += own.covered;
      all.containers += own.containers;
      all.minimum_driver = std::max(all.minimum_driver, own.minimum_driver, VersionLess());
    }
  }
  for (GpuCoverage& gpu : needs.coverage)
    gpu.minimum_driver = gpu.runs() ? std::max(gpu.minimum_driver, needs.minimum_driver, VersionLess()) : "";
  // "12" says nothing beside "12.4".
  std::erase_if(needs.toolkits, [exact = needs.toolkits](const std::string& major) {
    return std::ranges::any_of(exact, [&](const std::string& each) { return each.starts_with(major + "."); });
  });
}

// A string may hold less of the name than the file has.
std::string bundled_copy(const std::vector<CudaFile>& files, const CudaLibrary& wanted) {
  const auto copy = std::ranges::find_if(files, [&](const CudaFile& file) {
    return file.library && file.library->stem == wanted.stem &&
           (file.library->number == wanted.number || !is_dotted_number(wanted.number));
  });
  return copy == files.end() ? "" : copy->path;
}

std::vector<CudaLibraryNeed> libraries_of(const std::vector<CudaFile>& files) {
  std::map<std::string, CudaLibraryNeed> by_name;
  for (const CudaFile& file : files) {
    const auto release = cuda_release_of(*file.object, *file.facts);
    const auto note = [&](const std::string& name, bool linked) {
      const auto library = cuda_library_named(name);
      if (!library) return;
      CudaLibraryNeed& need = by_name
                                  .try_emplace(name, CudaLibraryNeed{name, library->component, false,
                                                                     bundled_copy(files, *library)})
                                  .first->second;
      need.linked |= linked;
      if (need.wheel.empty())
        need.wheel = library->wheel(library->cuda_major.value_or(release ? release->major : 0));
      add_once(need.needed_by, file.path);
    };
    for (const Dependency& dependency : file.object->dependencies) note(dependency.name, true);
    for (const std::string& name : file.facts->opens) note(name, false);
  }
  std::vector<CudaLibraryNeed> libraries;
  libraries.reserve(by_name.size());
  for (auto& [name, need] : by_name) libraries.push_back(std::move(need));
  std::ranges::stable_partition(libraries, &CudaLibraryNeed::linked);
  return libraries;
}

}  // namespace

GpuNeeds gpu_needs_of(const Input& input, Session& session) {
  std::vector<CudaFile> files;
  std::vector<FilePointer> contents;
  for (const NativeFile& file : input.native_files()) {
    files.push_back({.path = input.name_of(file),
                     .object = file.facts,
                     .library = cuda_library_named(file.facts->soname)});
    contents.push_back(input.open(file));
  }
  parallel_for(session, files.size(), [&](size_t index) {
    files[index].facts =
        contents[index] ? cuda_facts_of(*contents[index]) : std::make_shared<const CudaFacts>();
  });

  std::erase_if(files, [](const CudaFile& file) {
    return !file.uses_cuda() && !file.library && file.facts->opens.empty() && file.facts->groups.empty();
  });
  GpuNeeds needs{.libraries = libraries_of(files)};
  for (const CudaFile& file : files) needs.files.push_back(needs_of(file));
  std::ranges::stable_partition(needs.files, launches_own_kernels);
  sum_up(needs);
  return needs;
}

}  // namespace hostfit
