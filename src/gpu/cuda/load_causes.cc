#include "gpu/cuda/load_causes.h"

#include <fmt/format.h>

#include "base/data.h"

namespace hostfit {
namespace {

// "nvidia-cudnn-cu12==9.*": only cuDNN's and TensorRT's wheels span several sonames.
std::string requirement_for(const CudaLibrary& library, int cuda_major) {
  std::string wheel = library.wheel(cuda_major);
  const bool spans_sonames = library.component == "cuDNN" || library.component == "TensorRT";
  if (wheel.empty() || !spans_sonames || !is_dotted_number(library.number)) return wheel;
  return fmt::format("'{}=={}.*'", wheel, library.number);
}

}  // namespace

Fixes ways_to_install(const Strings& sonames, std::optional<int> cuda_major) {
  Strings components;
  Strings wheels;
  std::string number;
  for (const std::string& soname : sonames) {
    const auto library = cuda_library_named(soname);
    if (!library) return {fix::InstallLibrary{soname}};
    if (library->cuda_major) cuda_major = library->cuda_major;
    add_once(components, library->component);
    number = library->spans_cuda_majors() && components.size() == 1 ? library->number : "";
    // Without a major, the fix shows the form of the name.
    add_once(wheels, cuda_major ? requirement_for(*library, *cuda_major)
                                : replace_all(requirement_for(*library, 12), "cu12", "cuNN"));
  }
  std::erase(wheels, "");
  Fixes fixes = {fix::InstallCudaComponent{list_in_words(components, components.size()), number, cuda_major}};
  if (!wheels.empty()) fixes.insert(fixes.begin(), fix::InstallCudaWheel{join(wheels, " ")});
  return fixes;
}

bool explain_missing_cuda_library(const std::vector<const Fault*>& faults, const GpuUse& use,
                                  Diagnostic& finding) {
  const Fault& fault = *faults.front();
  const auto library = cuda_library_named(fault.name);
  if (!library) return false;
  if (library->is_from_driver()) {
    // Without a GPU, nobody misses what only a GPU would use.
    if (finding.severity == Severity::kWarning && use.access != GpuAccess::kUsable)
      finding.severity = Severity::kNote;
    return false;
  }
  Strings names;
  for (const Fault* each : faults) add_once(names, each->name);
  finding.message = fmt::format("needs {}, which the loader does not find", list_in_words(names, 3));
  finding.fixes = ways_to_install(
      names, fault.requester.facts ? linked_cuda_major(*fault.requester.facts) : std::nullopt);
  return true;
}

bool explain_missing_driver_function(const Fault& fault, Diagnostic& finding) {
  if (!fault.requester.facts ||
      std::ranges::count(fault.requester.facts->dependencies, kDriverLibrary, &Dependency::name) == 0)
    return false;
  const Table table(data_file("cuda-driver-api.tsv"));
  std::optional<CudaVersion> newest;
  for (const Symbol& symbol : finding.symbols) {
    if (const Table::Row* row = table.find("name", symbol.name))
      newest = std::max(newest, CudaVersion::parse((*row)["since"]));
  }
  if (!newest) return false;
  finding.message =
      fmt::format("calls driver functions of CUDA {}, which this libcuda.so.1 lacks", newest->text());
  finding.fixes = {fix::UpgradeDriver{driver_of(*newest)},
                   fix::rebuild("look them up at run time with cuGetProcAddress")};
  finding.concerns.insert(HostPart::kGpu);
  return true;
}

}  // namespace hostfit
