#include "profile/saved_gpu.h"

#include "base/parallel.h"
#include "base/path.h"
#include "gpu_facts/cuda/cuda_files.h"
#include "gpu_facts/rocm/rocm_files.h"
#include "profile/record.h"

namespace hostfit {

// The encoding finds these by argument-dependent lookup.

void fields(auto& visit, CudaVersion& version) {
  visit(1, version.major);
  visit(2, version.minor);
}

void fields(auto& visit, Driver& driver) {
  visit(1, driver.version);
  visit(2, driver.level);
}

void fields(auto& visit, DeviceCode& code) {
  visit(1, code.kind);
  visit(2, code.sm);
  visit(3, code.suffix);
  visit(4, code.isa);
  visit(5, code.zstd);
}

void fields(auto& visit, ContainerGroup& group) {
  visit(1, group.role);
  visit(2, group.section);
  visit(3, group.entries);
  visit(4, group.containers);
  visit(5, group.bytes);
}

void fields(auto& visit, CudaFacts& facts) {
  visit(1, facts.groups);
  visit(2, facts.unread);
  visit(3, facts.toolkit);
  visit(4, facts.runtime);
  visit(5, facts.has_runtime);
  visit(6, facts.opens);
  visit(7, facts.version);
  visit(8, facts.driver_level);
  visit(9, facts.kernel_branches);
  visit(10, facts.looks_into);
}

void fields(auto& visit, GfxTarget& target) {
  visit(1, target.processor);
  visit(2, target.sramecc);
  visit(3, target.xnack);
}

void fields(auto& visit, AmdGpu& gpu) {
  visit(1, gpu.name);
  visit(2, gpu.target);
  visit(3, gpu.node);
}

void fields(auto& visit, CodeObject& code) {
  visit(1, code.target);
  visit(2, code.version);
}

void fields(auto& visit, BundleGroup& group) {
  visit(1, group.entries);
  visit(2, group.is_compressed);
  visit(3, group.bundles);
}

void fields(auto& visit, HipFacts& facts) {
  visit(1, facts.groups);
  visit(2, facts.unread);
  visit(3, facts.kpack_name);
  visit(4, facts.kpack_paths);
}

namespace {

template <typename Facts>
struct SavedLibrary {
  std::string path;
  Facts facts;
};

// GPUs are saved by name, so that a later hostfit reads them with its own table.
struct SavedGpuHost {
  std::string platform;
  Strings gpus;
  std::optional<Driver> driver;
  bool gpus_given = false;
  bool driver_given = false;
  std::vector<SavedLibrary<CudaFacts>> libraries;
  std::vector<AmdGpu> amd_gpus;
  bool amd_gpus_given = false;
  std::vector<SavedLibrary<HipFacts>> hip_libraries;
  bool is_container_image = false;
};

template <typename Facts>
void fields(auto& visit, SavedLibrary<Facts>& library) {
  visit(1, library.path);
  visit(2, library.facts);
}

void fields(auto& visit, SavedGpuHost& host) {
  visit(1, host.platform);
  visit(2, host.gpus);
  visit(3, host.driver);
  visit(4, host.gpus_given);
  visit(5, host.driver_given);
  visit(6, host.libraries);
  visit(7, host.amd_gpus);
  visit(8, host.amd_gpus_given);
  visit(9, host.hip_libraries);
  visit(10, host.is_container_image);
}

bool has_hip_code_at_a_glance(const File& file) {
  try {
    return file.format() == FileFormat::kElf && uses_rocm(*file.object());
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void save_gpu_libraries(const RecordingTree& seen, Session& session, GpuHost& host) {
  std::vector<std::pair<std::string, FilePointer>> files;
  for (const auto& [path, entry] : seen.entries()) {
    if (entry.file) files.emplace_back(join_path("/", path), entry.file);
  }
  std::vector<std::shared_ptr<const CudaFacts>> facts(files.size());
  std::vector<std::shared_ptr<const HipFacts>> hip_facts(files.size());
  parallel_for(session, files.size(), [&](size_t index) {
    if (has_hip_code_at_a_glance(*files[index].second))
      hip_facts[index] = hip_facts_of(*files[index].second, session);

    if (shows_cuda_at_a_glance(*files[index].second)) facts[index] = cuda_facts_of(*files[index].second);
  });
  for (size_t index = 0; index < files.size(); ++index) {
    if (facts[index]) host.saved_libraries.emplace(files[index].first, *facts[index]);
    if (hip_facts[index]) host.saved_hip_libraries.emplace(files[index].first, *hip_facts[index]);
  }
}

std::string encode_gpu_host(const GpuHost& host) {
  SavedGpuHost saved{host.platform, {}, host.driver, host.gpus_given, host.driver_given};
  for (const Gpu& gpu : host.gpus) saved.gpus.push_back(gpu.name);
  for (const auto& [path, facts] : host.saved_libraries) saved.libraries.push_back({path, facts});
  saved.amd_gpus = host.amd_gpus;
  saved.amd_gpus_given = host.amd_gpus_given;
  saved.is_container_image = host.is_container_image;
  for (const auto& [path, facts] : host.saved_hip_libraries) saved.hip_libraries.push_back({path, facts});
  return encode_record(saved);
}

GpuHost decode_gpu_host(std::string_view bytes) {
  SavedGpuHost saved;
  decode_record(bytes, saved);
  GpuHost host{saved.platform, {}, saved.driver, saved.gpus_given, saved.driver_given};
  for (const std::string& name : saved.gpus)
    host.gpus.push_back(saved.gpus_given || name.starts_with("sm_") ? find_gpu(name) : gpu_of_model(name));
  if (host.driver && is_dotted_number(host.driver->version))
    host.driver = Driver::of_version(host.driver->version);
  host.amd_gpus = std::move(saved.amd_gpus);
  host.amd_gpus_given = saved.amd_gpus_given;
  host.is_container_image = saved.is_container_image;
  for (auto& library : saved.hip_libraries)
    host.saved_hip_libraries.emplace(library.path, std::move(library.facts));
  for (auto& library : saved.libraries) host.saved_libraries.emplace(library.path, std::move(library.facts));
  return host;
}

}  // namespace hostfit
