#include "gpu_facts/cuda/cuda_files.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/path.h"
#include "gpu_facts/cuda/cuda_reader.h"

namespace hostfit {
namespace {

// A system install spells the version out, as in libcudnn.so.8.9.7; a wheel has only the soname.
std::string version_in_name(const CudaFile& file) {
  const std::string_view number = cut(base_name(file.real_path), ".so.").second;
  if (!is_dotted_number(number)) return "";
  const bool is_full = file.library->is_from_driver() ? CudaVersion::parse(number)->major >= 100
                                                      : split(number, ".").size() >= 3;
  return std::string(is_full ? number : "");
}

// Some libraries state no version. One that is always installed with them does.
Strings companions_of(const CudaLibrary& library) {
  if (library.component == "cuDNN") return {"libcudnn_graph", "libcudnn_ops_infer"};
  return library.stem == "libcublas" ? Strings{"libcublasLt"} : Strings();
}

// NVTX only marks ranges for a profiler, and the driver's other libraries serve graphics and monitoring.
bool is_for_cuda(std::string_view name) {
  const auto library = cuda_library_named(name);
  return library && library->component != "NVTX" && !library->stem.starts_with("libnvidia-");
}

bool links_cuda(const ObjectFacts& object) {
  return std::ranges::any_of(object.dependencies, is_for_cuda, &Dependency::name);
}

}  // namespace

bool CudaFile::uses_cuda() const {
  return facts->has_code() || facts->has_runtime || !facts->unread.empty() || links_cuda(*object);
}

bool CudaFile::is_driver_stub() const {
  if (!library || library->stem != "libcuda") return false;
  // A driver has 20 MB or more. WSL2's small libcuda only opens the real one, and Jetson's is named .so.1.1.
  constexpr uint64_t kLargestStub = 1 << 20;
  return has_text(real_path, "/stubs/") ||
         (version.empty() && object->size != 0 && object->size < kLargestStub &&
          !has_text(real_path, "/wsl/") && !real_path.ends_with(".so.1.1"));
}

bool CudaFile::is_compat_driver() const {
  return library && library->stem == "libcuda" && has_text(base_name(parent_path(real_path)), "compat");
}

bool shows_cuda_at_a_glance(const File& file) {
  try {
    const FactsPointer object = file.object();
    return object->is_elf() &&
           (is_for_cuda(object->soname) || links_cuda(*object) || has_fatbin_section(file.read().view()));
  } catch (const Error&) {
    return false;
  }
}

std::shared_ptr<const CudaFacts> cuda_facts_of(const File& file) {
  try {
    return std::make_shared<const CudaFacts>(read_cuda_facts(file.read().view(), *file.object()));
  } catch (const Error&) {
    return std::make_shared<const CudaFacts>();
  }
}

std::vector<CudaFile> CudaScanner::scan(const FileSystem& files, const GpuHost& host,
                                        const std::vector<LoadedFile>& wanted) {
  const std::scoped_lock lock(memo_.lock);
  std::vector<std::pair<FilePointer, std::shared_ptr<const CudaFacts>*>> unscanned;
  for (const LoadedFile& file : wanted) {
    const auto [entry, is_new] = memo_.scanned.try_emplace(file.facts);
    if (!is_new) continue;
    const Resolved found = files.resolve(file.path);
    if (const auto saved = host.saved_libraries.find(found.path); saved != host.saved_libraries.end()) {
      entry->second = std::make_shared<const CudaFacts>(saved->second);
    } else if (found.is_file()) {
      unscanned.emplace_back(found.entry.file, &entry->second);
    } else {
      entry->second = std::make_shared<const CudaFacts>();
    }
  }
  parallel_for(session_, unscanned.size(),
               [&](size_t index) { *unscanned[index].second = cuda_facts_of(*unscanned[index].first); });
  std::vector<CudaFile> described;
  described.reserve(wanted.size());
  for (const LoadedFile& file : wanted) described.push_back(describe(files, host, file));
  return described;
}

CudaFile CudaScanner::describe(const FileSystem& files, const GpuHost& host, const LoadedFile& file) {
  // TensorRT gives its builder's kernels a soname that is only a warning not to link them.
  const std::string& name = has_text(file.facts->soname, ".so") ? file.facts->soname : file.path;
  CudaFile described{normal_path(file.path), files.resolve(file.path).path, file.facts,
                     memo_.scanned.at(file.facts), cuda_library_named(name)};
  if (!described.library) return described;
  const std::string named = version_in_name(described);
  const std::string& stated = described.facts->version;
  described.version = stated.empty() || named.starts_with(stated + ".") ? named : stated;

  const Strings companions = companions_of(*described.library);
  if (contains(companions, described.library->stem)) return described;
  for (const std::string& stem : companions) {
    const std::string path =
        join_path(parent_path(described.real_path), stem + ".so." + described.library->number);
    const FactsPointer companion = described.version.empty() ? files.object(path) : nullptr;
    // A file of that name with another soname could lead back here.
    if (companion && companion->soname.starts_with(stem + ".so"))
      described.version = scan(files, host, LoadedFile{path, companion}).version;
  }
  return described;
}

}  // namespace hostfit
