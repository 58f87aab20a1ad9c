#include "profile/sections.h"

#include <array>

#include "base/error.h"
#include "base/path.h"
#include "gpu_facts/cuda/installed_stack.h"
#include "gpu_facts/rocm/rocm_host.h"
#include "profile/gpu_sections.h"
#include "profile/profile.h"
#include "profile/toolchain_probe.h"
#include "target/library_folders.h"
#include "target/loader_probe.h"
#include "target/python_probe.h"
#include "target/releases.h"

namespace hostfit {
namespace {

// What the probes share.
struct Machine {
  Machine(const Target& of, Session& in) : target(of), session(in), files(of.files) {
    loader = probe_loader(target, files, main_loader_path(files, nullptr, std::nullopt));
  }

  // Where the loader would look for a library that no RPATH covers, in order.
  Strings library_paths() const {
    Strings paths;
    const auto add_each_in = [&](std::string_view folder) {
      for (const std::string& name : files.list(folder)) {
        if (is_library_name(name)) paths.push_back(join_path(folder, name));
      }
    };
    const std::string search_path = value_in(target.environment, "LD_LIBRARY_PATH");
    for (const std::string_view folder : words(search_path, ":")) add_each_in(folder);
    for (const auto& [name, entry] : loader->cache) paths.push_back(entry.path);
    for (const std::string& folder : loader->default_folders) add_each_in(folder);
    return paths;
  }

  FactsPointer own_library(const std::string& path) const {
    const FactsPointer facts = files.object(path);
    return facts && facts->is_shared && facts->architecture == loader->architecture ? facts : nullptr;
  }

  const GpuStack& gpu_stack() const {
    if (scanned_stack) return *scanned_stack;
    GpuStack& stack =
        scanned_stack.emplace(installed_cuda_stack(files, target.gpu, target.environment, loader, session));
    std::ranges::move(installed_rocm(files, loader), std::back_inserter(stack.libraries));
    return stack;
  }

  const Target& target;
  Session& session;
  FileSystem files;
  std::optional<LoaderConfig> loader;
  mutable std::optional<GpuStack> scanned_stack;
};

using Probed = std::optional<Section>;

// From each family of versions that the library defines to its highest number.
Section highest_versions(const ObjectFacts& library) {
  Section highest;
  for (const SymbolVersion& version : library.version_definitions) {
    const auto [family, number] = split_version_name(version.name);
    if (!version.base && !number.empty() && VersionLess()(highest[std::string(family)], number))
      highest[std::string(family)] = number;
  }
  return highest;
}

Probed libc_section(const Machine& machine) {
  if (!machine.loader) return Section();
  return Section{{std::string(name_of(machine.loader->libc)), machine.loader->version},
                 {machine.loader->architecture->name, ""}};
}

Probed runtime_section(const Machine& machine) {
  if (!machine.loader) return Section();
  if (machine.target.release && machine.loader->libc == Libc::kMusl) return std::nullopt;
  Section section;
  for (const std::string& path : machine.library_paths()) {
    const bool is_runtime = base_name(path) == "libstdc++.so.6" || base_name(path) == "libgcc_s.so.1";
    if (const FactsPointer facts = is_runtime ? machine.own_library(path) : nullptr)
      section.merge(highest_versions(*facts));
  }
  for (const char* family : {"GLIBC", "CXXABI_TM"}) section.erase(family);
  return section;
}

// The version in the real file's name, else the highest that it defines. Other sections tell the runtime's.
std::string library_version(const ObjectFacts& library, std::string_view file_name) {
  const Section families = highest_versions(library);
  if (families.contains("GLIBC") || families.contains("GLIBCXX") || families.contains("GCC")) return "";
  if (file_name != library.soname && has_text(file_name, ".so."))
    return std::string(cut(file_name, ".so.").second);
  return families.empty() ? "" : families.begin()->first + "_" + families.begin()->second;
}

// What -l finds. Only a build needs them.
Probed link_names_section(const Machine& machine) {
  if (machine.target.release) return std::nullopt;
  Strings folders = machine.loader ? machine.loader->default_folders : Strings();
  folders.insert(folders.end(), {"/usr/local/lib", "/usr/local/lib64", "/usr/local/cuda/lib64"});
  const std::string listed = value_in(machine.target.environment, "LIBRARY_PATH");
  for (const std::string_view folder : words(listed, ":")) folders.emplace_back(folder);
  Section section;
  for (const std::string& folder : folders) {
    for (const std::string& name : machine.files.list(folder)) {
      if (name.starts_with("lib") && (name.ends_with(".so") || name.ends_with(".a"))) section[name];
    }
  }
  return section;
}

Probed libraries_section(const Machine& machine) {
  if (machine.target.release) return std::nullopt;
  Section section;
  for (const std::string& path : machine.loader ? machine.library_paths() : Strings()) {
    const std::string name(base_name(path));
    const FactsPointer facts = section.contains(name) ? nullptr : machine.own_library(path);
    if (facts && (facts->soname == name || facts->soname.empty()))
      section[name] = library_version(*facts, base_name(machine.files.resolve(path).path));
  }
  return section;
}

Probed interpreters_section(const Machine& machine) {
  if (machine.target.release) return std::nullopt;
  Section section;
  for (const std::string& path : interpreter_paths(machine.target, machine.files)) {
    if (const auto found = probe_interpreter(machine.files, path))
      section[machine.files.resolve(path).path] = found->version.text();
  }
  return section;
}

Probed python_section(const Machine& machine) {
  if (machine.target.release)
    return machine.target.python.empty() ? Probed() : Section{{machine.target.python, ""}};
  Section section;
  const Section interpreters = *interpreters_section(machine);
  for (const auto& [path, version] : interpreters) section[version];
  return section;
}

// Only those that describe instructions: the kernel also lists its own abilities and mitigations.
Probed cpu_features_section(const Machine& machine) {
  if (!machine.target.cpu) return std::nullopt;
  Section section;
  for (const std::string& feature : machine.target.cpu->features) {
    if (std::ranges::any_of(known_cpus(), [&](const Cpu& cpu) { return cpu.features.contains(feature); }))
      section[feature];
  }
  return section;
}

Probed cpu_section(const Machine& machine) {
  const auto& cpu = machine.target.cpu;
  return cpu ? Section{{"vendor", cpu->vendor}, {"model", cpu->name}} : Probed();
}

Probed cards_section(const Machine& machine) {
  const bool shows_them = machine.target.kind == Target::Kind::kHost || machine.target.gpu.has_gpu() ||
                          !machine.target.gpu.amd_gpus.empty();
  return shows_them ? gpus_section(machine.target.gpu) : Probed();
}

Probed gpu_stack_section(const Machine& machine) {
  return machine.target.release ? Probed() : newest_versions_section(machine.gpu_stack());
}

Probed gpu_files_section(const Machine& machine) {
  return machine.target.release ? Probed() : installations_section(machine.gpu_stack());
}

Probed toolchain_section(const Machine& machine) {
  return machine.target.release ? Probed() : probe_toolchain(machine.target, machine.files);
}

Probed headers_section(const Machine& machine) {
  if (machine.target.release) return std::nullopt;
  return probe_headers(machine.target, machine.files,
                       machine.loader ? machine.loader->architecture : nullptr);
}

Probed preloads_section(const Machine& machine) {
  if (machine.target.release) return std::nullopt;
  Section section;
  const std::string listed = value_in(machine.target.environment, "LD_PRELOAD");
  for (const std::string_view name : words(listed, " :")) section[std::string(name)];
  for (const std::string& name : machine.loader ? machine.loader->system_preloads : Strings()) section[name];
  return section;
}

Probed distribution_section(const Machine& machine) {
  const std::string name = read_system_release(machine.files).pretty_name;
  return name.empty() ? Probed() : Section{{"name", name}};
}

Probed kernel_section(const Machine& machine) {
  Section section;
  if (!machine.target.kernel.empty()) section["release"] = machine.target.kernel;
  if (machine.target.page_size) section["page size"] = std::to_string(*machine.target.page_size);
  return section.empty() ? Probed() : section;
}

Probed noexec_section(const Machine& machine) {
  if (machine.target.kind != Target::Kind::kHost) return std::nullopt;
  Section section;
  for (const auto& [point, allowed] : machine.target.may_execute) {
    if (!allowed) section[point];
  }
  return section;
}

Probed environment_section(const Machine& machine) {
  const bool has_own = machine.target.kind == Target::Kind::kHost || !machine.target.environment.empty();
  return has_own ? kept_variables(machine.target) : Probed();
}

struct SectionKind {
  std::string_view name;
  Probed (*probe)(const Machine&);
  bool is_capability;
};

constexpr auto kSectionKinds = std::to_array<SectionKind>({
    {"libc", libc_section, true},
    {"C++ runtime", runtime_section, true},
    {"libraries", libraries_section, true},
    {"Python", python_section, true},
    {"CPU features", cpu_features_section, true},
    {"GPUs", cards_section, true},
    {"GPU stack", gpu_stack_section, true},
    {"toolchain", toolchain_section, true},
    {"headers", headers_section, true},
    {"link names", link_names_section, false},
    {"preloads", preloads_section, false},
    {"distribution", distribution_section, false},
    {"kernel", kernel_section, false},
    {"CPU", cpu_section, false},
    {"GPU files", gpu_files_section, false},
    {"interpreters", interpreters_section, false},
    {"noexec mounts", noexec_section, false},
    {"environment", environment_section, false},
});

}  // namespace

std::optional<Section> section_of(const Target& target, std::string_view name, Session& session) {
  if (target.profile) return target.profile->section(name);
  const auto* kind = std::ranges::find(kSectionKinds, name, &SectionKind::name);
  return kind == kSectionKinds.end() ? Probed() : kind->probe(Machine(target, session));
}

Sections all_sections(const Target& target, Session& session) {
  Sections sections;
  if (target.profile) {
    // A later hostfit may have saved some that this one cannot probe.
    for (const auto& saved : target.profile->head().sections)
      sections.emplace_back(saved.name, target.profile->section(saved.name).value_or(Section()));
    return sections;
  }
  const Machine machine(target, session);
  for (const SectionKind& kind : kSectionKinds) {
    if (Probed section = kind.probe(machine)) sections.emplace_back(kind.name, std::move(*section));
  }
  return sections;
}

bool is_capability_section(std::string_view name) {
  const auto* kind = std::ranges::find(kSectionKinds, name, &SectionKind::name);
  return kind != kSectionKinds.end() && kind->is_capability;
}

Section kept_variables(const Target& target) {
  static const auto kNames = words(
      "LD_LIBRARY_PATH LD_PRELOAD LD_BIND_NOW GLIBC_TUNABLES PATH PYTHONPATH PYENV_VERSION VIRTUAL_ENV "
      "CONDA_PREFIX "
      "OPENSSL_FORCE_FIPS_MODE "
      "KMP_DUPLICATE_LIB_OK CUDA_HOME CUDA_PATH CUDA_VISIBLE_DEVICES CUDA_FORCE_PTX_JIT CUDA_DISABLE_PTX_JIT "
      "NVIDIA_DISABLE_REQUIRE CUDNN_LIB_CONFIG HSA_XNACK ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES "
      "ROCBLAS_TENSILE_LIBPATH "
      "HIPBLASLT_TENSILE_LIBPATH ROCM_KPACK_PATH ROCM_KPACK_PATH_PREFIX ROCM_KPACK_DISABLE "
      "MPI_HOME I_MPI_ROOT CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH");
  Section kept = target.environment;
  std::erase_if(kept, [](const auto& variable) {
    return !contains(kNames, variable.first) && !variable.first.starts_with("HSA_OVERRIDE_GFX_VERSION") &&
           !variable.first.starts_with("NVIDIA_REQUIRE_");
  });
  return kept;
}

}  // namespace hostfit
