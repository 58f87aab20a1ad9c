#include "imports/package_dependencies.h"

#include "base/path.h"

namespace hostfit {
namespace {

// What would bring a missing library, other than a dependency by name. Empty when nothing would.
std::string own_source_of(const Deployment& deployment, const std::string& soname) {
  const auto is_shipped = [&](const InstalledFile& file) { return file.facts->soname == soname; };
  const auto shipped = std::ranges::find_if(deployment.native_files(), is_shipped);
  if (shipped != deployment.native_files().end()) {
    const Declarations& declared = shipped->input->declared;
    return declared.has_scripts ? "a link that the scripts of " + declared.name + " may make" : "";
  }
  for (const InputPointer& input : deployment.artifact().inputs) {
    if (contains(input->declared.libraries, soname)) return "the package that has " + soname;
  }
  return "";
}

// conda brings every library but the C library, so the target's own copy would not be the one loaded.
bool is_condas_to_bring(const Deployment& deployment, const Fault& fault) {
  const std::string& prefix = deployment.conda_prefix();
  return !prefix.empty() && is_within(normal_path(fault.requester.path), prefix) &&
         !fault.version.starts_with("GLIBC_") && !is_within(normal_path(fault.provider.path), prefix) &&
         (fault.symbols.empty() || !is_python_symbol(fault.symbols.front()));
}

}  // namespace

void allow_for_packages(const Deployment& deployment, LoadResult& result) {
  using enum Fault::Kind;
  const auto has_package = [](const InputPointer& input) { return input->declared.are_made; };
  if (result.faults.empty() || std::ranges::none_of(deployment.artifact().inputs, has_package)) return;
  const Strings& absent = deployment.unsupplied_packages();
  for (Fault& fault : result.faults) {
    const bool is_too_old = (fault.kind == kVersionMissing || fault.kind == kSymbolMissing) &&
                            is_condas_to_bring(deployment, fault);
    std::string source = fault.kind == kLibraryMissing ? own_source_of(deployment, fault.name) : "";
    if (source.empty() && (fault.kind == kLibraryMissing || is_too_old))
      source = list_in_words(absent, 4, "or");
    if (source.empty()) continue;
    if (fault.name.empty())
      fault.name = fault.provider.facts ? base_name(fault.provider.path) : fault.symbols.front();
    fault.kind = kLibraryNotSupplied;
    fault.effect = Fault::Effect::kUnknown;
    fault.detail = std::move(source);
  }
}

}  // namespace hostfit
