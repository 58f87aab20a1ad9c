#include "gpu_facts/cuda/frameworks.h"

#include "base/data.h"
#include "base/path.h"
#include "gpu_facts/cuda/cuda_library.h"

namespace hostfit {

std::vector<Strings> GpuFramework::sonames(int cuda_major) const {
  std::vector<Strings> all;
  for (const std::string& library : opens) {
    Strings names;
    for (const std::string_view word : words(library, "|"))
      add_once(names, has_text(word, ".so") ? std::string(word) : cuda_soname(word, cuda_major));
    std::erase(names, "");
    if (!names.empty()) all.push_back(std::move(names));
  }
  return all;
}

const std::vector<GpuFramework>& gpu_frameworks() {
  static const auto frameworks = [] {
    std::vector<GpuFramework> all;
    for (const Table::Row& row : Table(data_file("gpu-frameworks.tsv"))) {
      const auto list = [&](std::string_view column) {
        const auto parts = words(row[column]);
        return Strings(parts.begin(), parts.end());
      };
      all.push_back({std::string(row["framework"]), "*/" + std::string(row["file"]),
                     std::string(row["since"]), list("provider"), list("opens"), list("before"),
                     list("after"), row["without"] == "cpu", std::string(row["preload"])});
    }
    return all;
  }();
  return frameworks;
}

const GpuFramework* gpu_framework_of(std::string_view path, std::string_view version) {
  const auto found = std::ranges::find_if(gpu_frameworks(), [&](const GpuFramework& framework) {
    return matches_pattern(framework.file, path) && compare_versions(version, framework.since) >= 0;
  });
  return found != gpu_frameworks().end() ? &*found : nullptr;
}

}  // namespace hostfit
