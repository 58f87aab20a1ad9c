// Whether ROCm's libraries are there, with their files for the GPU.
#include <fmt/format.h>

#include "base/path.h"
#include "gpu/rocm/checks.h"
#include "gpu_facts/rocm/rocm_files.h"

namespace hostfit {
namespace {

// Some builds have an index for each GPU, and others one for all, beside each GPU's code.
bool has_files_for(const FileSystem& files, const std::string& folder, const std::string& processor) {
  Strings names = files.list(join_path(folder, processor));
  if (names.empty()) names = files.list(folder);
  const auto has = [&](const std::string& pattern) {
    return std::ranges::any_of(names,
                               [&](const std::string& name) { return matches_pattern(pattern, name); });
  };
  return has("TensileLibrary_lazy_" + processor + ".*") || has("TensileLibrary_" + processor + ".dat") ||
         ((has("TensileLibrary.dat") || has("TensileLibrary.yaml")) && has("*[_-]" + processor + "[.-]*co"));
}

}  // namespace

std::vector<BroughtFile> rocm_files_of(const Simulation& simulation) {
  std::vector<BroughtFile> files = brought_files(simulation);
  std::erase_if(files, [](const BroughtFile& file) {
    const auto library = rocm_library_named(file.facts->soname);
    const bool is_checked = library && (library->is_runtime() || !library->data_folder.empty());
    return !uses_rocm(*file.facts) && !is_checked;
  });
  std::ranges::stable_sort(files, {}, [](const BroughtFile& file) {
    return std::pair(!file.attempt->is_mandatory(), rocm_library_named(file.facts->soname).has_value());
  });
  for (BroughtFile& file : files) file.path = normal_path(file.path);
  return files;
}

Diagnostics check_rocm_data(const Deployment& deployment, const std::vector<BroughtFile>& files,
                            const std::vector<VisibleGpu>& gpus) {
  Diagnostics findings;
  const FileSystem& tree = deployment.files();
  for (const BroughtFile& file : files) {
    const auto library = rocm_library_named(file.facts->soname);
    if (!library || library->data_folder.empty()) continue;
    const bool is_rocblas = library->component == "rocBLAS";
    const std::string variable = is_rocblas ? "ROCBLAS_TENSILE_LIBPATH" : "HIPBLASLT_TENSILE_LIBPATH";
    std::string folder = value_in(deployment.target().environment, variable);
    if (folder.empty()) folder = data_folder_of(tree, tree.resolve(file.path).path, *library);
    for (const VisibleGpu& gpu : gpus) {
      const std::string& processor = gpu.target.processor;
      if (processor.empty() || has_files_for(tree, folder, processor)) continue;
      const bool unseen = tree.resolve(folder + "/TensileLibrary.dat").is_unseen();
      Diagnostic finding = unseen ? gpu_unknown("kernel-unseen", *file.attempt, file.path)
                                  : gpu_failure("gpu-data-missing", *file.attempt, file.path);
      finding.message = unseen ? fmt::format("hostfit cannot see whether {} has its files for {}",
                                             library->component, gpu.text())
                               : fmt::format("{} has no files for {}", library->component, gpu.text());
      finding.cause = "it looks in " + folder;
      if (!unseen) {
        finding.loader_message = is_rocblas ? fmt::format(
                                                  "rocBLAS error: Cannot read {}/TensileLibrary.dat: No such "
                                                  "file or directory for GPU arch : {}",
                                                  folder, processor)
                                            : fmt::format(
                                                  "rocblaslt error: Cannot read "
                                                  "\"TensileLibrary_lazy_{}.dat\": No such file or directory",
                                                  processor);
      }
      // hipBLASLt is built for few GPUs, and its callers turn to rocBLAS on the others.
      if (!is_rocblas) soften(finding, {Loss::Kind::kCallersOfComponent, library->component});
      finding.fixes = {
          fix::other_build(fmt::format("use a {} that was built for {}", library->component, processor)),
          fix::on_target(fmt::format("set {} to a folder that has them", variable))};
      finding.about = {library->component, gpu.text()};
      add_or_merge(std::move(finding), findings);
    }
  }
  return findings;
}

bool explain_missing_rocm_library(const Fault& fault, Diagnostic& finding) {
  const auto library = rocm_library_named(fault.name);
  if (!library) return false;
  finding.cause = fmt::format("that is the {} of ROCm{}", library->component,
                              library->release.empty() ? "" : " " + library->release + " or later");
  finding.concerns.insert(HostPart::kGpu);
  return true;
}

}  // namespace hostfit
