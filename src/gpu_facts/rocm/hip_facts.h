// What one ELF file holds of HIP. All values are owned, so the bytes can be dropped.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "gpu_facts/rocm/amd_gpu.h"

namespace hostfit {

struct CodeObject {
  GfxTarget target;
  int version = 0;  // 0 for SPIR-V

  auto operator<=>(const CodeObject&) const = default;
};

// Bundles that have equal entries. A bundle, about one for each source file, is the unit of loading.
struct BundleGroup {
  std::vector<CodeObject> entries;  // sorted
  bool is_compressed = false;
  size_t bundles = 0;

  bool operator==(const BundleGroup&) const = default;
};

struct HipFacts {
  std::vector<BundleGroup> groups;
  std::string unread;  // why some of its device code could not be read. Such a file never passes.

  // Where its device code was moved to archives of their own.
  std::string kpack_name;
  Strings kpack_paths;

  bool has_code() const { return !groups.empty() || !kpack_paths.empty() || !unread.empty(); }
  bool operator==(const HipFacts&) const = default;
};

}  // namespace hostfit
