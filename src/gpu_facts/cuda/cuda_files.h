// The CUDA facts of files on a simulated machine, and what their names and places add to them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/session.h"
#include "gpu_facts/cuda/cuda_library.h"
#include "gpu_facts/gpu_host.h"
#include "model/load_result.h"

namespace hostfit {

struct CudaFile {
  std::string path;
  std::string real_path;
  FactsPointer object;
  std::shared_ptr<const CudaFacts> facts;
  std::optional<CudaLibrary> library;  // when it is one of NVIDIA's
  std::string version;                 // of such a library; empty when it cannot be told

  // Whether it calls into CUDA, as against only naming it in a string.
  bool uses_cuda() const;
  // The toolkit's libcuda, which is for linking only.
  bool is_driver_stub() const;
  // The libcuda of a cuda-compat package.
  bool is_compat_driver() const;
};

// Scans each file once, however many targets it is checked on.
class CudaScanner {
 public:
  explicit CudaScanner(Session& session) : session_(session), memo_(memo_of<Memo>(session)) {}

  std::vector<CudaFile> scan(const FileSystem& files, const GpuHost& host,
                             const std::vector<LoadedFile>& wanted);
  CudaFile scan(const FileSystem& files, const GpuHost& host, const LoadedFile& wanted) {
    return scan(files, host, std::vector{wanted}).front();
  }

 private:
  struct Memo {
    std::recursive_mutex lock;
    std::map<FactsPointer, std::shared_ptr<const CudaFacts>> scanned;
  };

  CudaFile describe(const FileSystem& files, const GpuHost& host, const LoadedFile& file);

  Session& session_;
  Memo& memo_;
};

// Whether it is or links one of NVIDIA's libraries, or registers device code. Reads a section table at most.
bool shows_cuda_at_a_glance(const File& file);
// The facts of a file that has its bytes; empty ones for any other.
std::shared_ptr<const CudaFacts> cuda_facts_of(const File& file);

}  // namespace hostfit
