// The GPU parts of the reports for a person.
#include "render/gpu_text.h"

#include <fmt/format.h>

#include "base/path.h"

namespace hostfit {
namespace {

void write_coverage(const GpuNeeds& needs, Page& page) {
  for (const auto& [support, label] : {std::pair(GpuSupport::kNative, "runs natively"),
                                       {GpuSupport::kJit, "runs by JIT"},
                                       {GpuSupport::kUnknown, "unknown"},
                                       {GpuSupport::kNone, "does not run"}}) {
    Strings names;
    Strings drivers;
    for (const GpuCoverage& gpu : needs.coverage) {
      if (gpu.support != support) continue;
      names.push_back(
          fmt::format("{} ({})", page.verbose() ? join(gpu.gpus, "/") : gpu.gpus.front(), gpu.target));
      if (gpu.minimum_driver != needs.minimum_driver && !gpu.minimum_driver.empty())
        drivers.push_back(gpu.minimum_driver);
    }
    page.field(label,
               join(names, ", ") +
                   (drivers.empty() ? "" : "; needs driver " + std::ranges::max(drivers, VersionLess())));
  }
}

void write_libraries(const GpuNeeds& needs, Page& page) {
  Strings bundled;
  Strings opened;
  const char* label = "from the host";
  for (const CudaLibraryNeed& library : needs.libraries) {
    if (!library.path.empty()) {
      add_once(bundled, base_name(library.path));
    } else if (!library.linked) {
      opened.push_back(library.name);
    } else {
      page.field(std::exchange(label, ""), fmt::format("{} ({}{})", library.name, library.component,
                                                       library.wheel.empty() ? "" : ": " + library.wheel));
    }
  }
  page.field("may open", page.some(opened, 12));
  page.field("bundled", page.some(bundled, 12));
}

std::string describe(const CudaFileNeeds& file, bool with_targets) {
  Strings parts;
  if (!file.component.empty()) parts.emplace_back(trim(file.component + " " + file.version));
  if (!file.toolkit.empty()) parts.push_back("CUDA " + file.toolkit);
  if (!file.static_runtime.empty()) parts.push_back("static cudart " + file.static_runtime);
  if (with_targets && !file.cubins.empty()) parts.push_back(join(file.cubins, " "));
  if (with_targets && !file.ptx.empty()) parts.push_back(join(file.ptx, " "));
  if (!file.unread.empty()) parts.push_back("unread: " + file.unread);
  return parts.empty() ? "" : fmt::format("{}: {}", file.path, join(parts, ", "));
}

void write_files(const GpuNeeds& needs, Page& page) {
  constexpr size_t kMostFiles = 8;
  size_t count = 0;
  for (const CudaFileNeeds& file : needs.files) {
    const std::string text = describe(file, file.cubins != needs.cubins || file.ptx != needs.ptx);
    if (!text.empty() && (++count <= kMostFiles || page.verbose()))
      page.field(count == 1 ? "files" : "", text);
  }
  if (count > kMostFiles && !page.verbose())
    page.field("", fmt::format("and {} more (--verbose lists all)", count - kMostFiles));
}

}  // namespace

void write_gpu_needs(const RocmNeeds& needs, Page& page) {
  if (needs.files.empty()) return;
  page.blank();
  page.line("  ROCm", Page::Style::kBold);
  page.set_margin(4, 16);
  page.field("targets", join(needs.targets, " "));
  Strings formats;
  Strings archives;
  for (const RocmFileNeeds& file : needs.files) {
    for (const CodeObjectCount& entry : file.entries) {
      add_once(formats, (entry.version == 0 ? "SPIR-V" : fmt::format("version {}", entry.version)) +
                            (entry.compressed ? " (compressed)" : ""));
    }
    for (const std::string& path : file.kpack_paths) add_once(archives, path);
  }
  page.field("code objects", join(formats, ", "));
  page.field("kpack archives", page.some(archives, 4));
  // Most targets are of integrated GPUs that few have heard of.
  GpuNeeds named{.coverage = needs.coverage};
  std::erase_if(named.coverage, [](const GpuCoverage& gpu) { return gpu.gpus.front() == gpu.target; });
  write_coverage(named, page);
  Strings bundled;
  const char* label = "from the host";
  for (const RocmLibraryNeed& library : needs.libraries) {
    if (!library.path.empty()) {
      bundled.emplace_back(base_name(library.path));
    } else {
      page.field(std::exchange(label, ""),
                 fmt::format("{} ({}{})", library.name, library.component,
                             library.release.empty() ? "" : " of ROCm " + library.release));
    }
  }
  page.field("bundled", page.some(bundled, 12));
}

void write_gpu_needs(const GpuNeeds& needs, Page& page) {
  if (needs.files.empty()) return;
  page.blank();
  page.line("  CUDA", Page::Style::kBold);
  page.set_margin(4, 16);
  page.field("toolkit", join(needs.toolkits, ", "));
  page.field("minimum driver", needs.minimum_driver);
  page.field("cubins", join(needs.cubins, " "));
  page.field("PTX", needs.ptx.empty() && !needs.cubins.empty() ? "none" : join(needs.ptx, " "));
  write_coverage(needs, page);
  write_libraries(needs, page);
  write_files(needs, page);
}

}  // namespace hostfit
