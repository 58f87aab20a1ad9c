// Whether NVIDIA's libraries in the process are whole, and belong together.
#include <fmt/format.h>

#include <map>

#include "base/path.h"
#include "gpu/cuda/checks.h"
#include "gpu/cuda/load_causes.h"
#include "gpu/findings.h"

namespace hostfit {
namespace {

Fix reinstall_cudnn(const CudaFile& part, const GpuUse& use) {
  std::optional<CudaVersion> runtime;
  for (const LoadedCudaFile& file : use.files) runtime = runtime ? runtime : file.facts->runtime;
  const std::string wheel = runtime ? part.library->wheel(runtime->major) : "nvidia-cudnn-cuNN";
  return fix::InstallCudnn{part.version.empty() ? part.library->number : part.version, wheel};
}

// cuDNN's own words, which depend on its major and on who opens the part.
std::string cudnn_complaint(const LateOpen& late) {
  if (late.opener.library->stem != "libcudnn") return "CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED";
  if (late.names.size() == 1)
    return fmt::format("Could not load library {}. Error: {}", late.names[0], late.fault->line);
  return "Invalid handle. Cannot load symbol *";
}

void explain_copy_off_the_path(const LateOpen& late, Diagnostic& finding) {
  if (late.off_path.empty()) return;
  finding.cause = fmt::format("{} exists, but its folder is on no search path", late.off_path);
  finding.fixes = {fix::AddSearchFolder{std::string(parent_path(late.off_path))}};
}

void report_missing_part(const GpuUse& use, const LateOpen& late, Diagnostics& findings) {
  const bool unseen = late.fault->effect == Fault::Effect::kUnknown;
  const std::string name = late.names[late.names.size() == 1 ? 0 : late.names.size() - 2];
  const bool is_absent = contains(late.names, late.fault->name);
  if (is_absent && cuda_library_named(name)->optional) return;
  // A part that fails for want of another is the same cause.
  const auto is_its_need = [&](const LateOpen& other) {
    return other.fault && contains(other.names, late.fault->name);
  };
  if (!is_absent && std::ranges::any_of(use.cudnn_parts, is_its_need)) return;

  // The parts call one another's internals, which change with each release.
  const bool is_foreign = late.fault->kind == Fault::Kind::kSymbolMissing;
  Diagnostic finding = unseen ? gpu_unknown("library-unseen", *late.attempt, late.opener.path)
                              : gpu_failure(is_foreign ? "cudnn-mixed" : "cudnn-part-missing", *late.attempt,
                                            late.opener.path);
  finding.message = fmt::format("cuDNN opens {} at first use, and {}", name,
                                unseen       ? "hostfit cannot see whether this target has it"
                                : is_absent  ? "the loader does not find it"
                                : is_foreign ? "finds that of another release"
                                             : "it does not load");
  if (!unseen) finding.loader_message = cudnn_complaint(late);
  if (!unseen) finding.cause = is_absent ? "it tries " + list_in_words(late.names) : late.fault->line;
  finding.about = {name};
  finding.searched = late.fault->searched;
  const bool lacks_library = !is_absent && late.fault->kind == Fault::Kind::kLibraryMissing;
  finding.fixes = {lacks_library ? fix::InstallLibrary{late.fault->name} : reinstall_cudnn(late.opener, use)};
  explain_copy_off_the_path(late, finding);
  findings.push_back(std::move(finding));
}

bool is_not_there(const LateOpen& late) { return late.fault && contains(late.names, late.fault->name); }

// With the others that a framework wants together with it, when none of them is anywhere.
Strings absent_with(const LateOpen& late, const GpuUse& use) {
  const auto is_nowhere = [](const LateOpen& each) {
    return each.is_one_of_set && is_not_there(each) && each.off_path.empty();
  };
  if (!is_nowhere(late)) return {late.names.front()};
  Strings names;
  for (const LateOpen& other : use.libraries) {
    if (is_nowhere(other) && other.opener.path == late.opener.path) names.push_back(other.names.front());
  }
  return names;
}

void report_unopened_library(const GpuCase& evidence, const LateOpen& late, Diagnostics& findings) {
  const bool is_absent = is_not_there(late);
  const Strings wanted = absent_with(late, evidence.gpu);
  const char* them = wanted.size() == 1 ? "it" : "them";
  // The wheel that would bring it was declared, and not given.
  const auto may_bring_it = [](const UnmetRequirement& unmet) {
    return unmet.is_absent && may_bring_cuda(unmet.requirement->name);
  };
  const bool unseen =
      late.off_path.empty() && (late.fault->effect == Fault::Effect::kUnknown ||
                                std::ranges::any_of(evidence.deployment.unmet_requirements(), may_bring_it));
  Diagnostic finding = unseen ? gpu_unknown("library-unseen", *late.attempt, late.opener.path)
                              : gpu_failure("gpu-library-missing", *late.attempt, late.opener.path);
  if (!late.is_named_in_full && late.attempt->is_mandatory())
    soften(finding, {Loss::Kind::kCallersOfComponent, cuda_library_named(late.names.front())->component});
  finding.message = fmt::format("opens {} at first GPU use, and {}", list_in_words(wanted, 3),
                                unseen ? fmt::format("hostfit cannot see whether this target has {}", them)
                                : is_absent ? fmt::format("the loader does not find {}", them)
                                            : "it does not load");
  if (!unseen) finding.loader_message = replace_all(late.fault->line, late.names.back(), late.names.front());
  finding.about = {wanted.front()};
  finding.searched = late.fault->searched;
  const Strings lacking = is_absent ? wanted : Strings{late.fault->name};
  finding.fixes = ways_to_install(
      lacking, late.opener.facts->toolkit ? std::optional(late.opener.facts->toolkit->major) : std::nullopt);
  explain_copy_off_the_path(late, finding);
  add_or_merge(std::move(finding), findings);
}

void check_cudnn(const GpuUse& use, Diagnostics& findings) {
  const CudaFile* first = nullptr;
  for (const LateOpen& late : use.cudnn_parts) {
    if (late.fault) report_missing_part(use, late, findings);
    if (!late.found || !is_dotted_number(late.found->version)) continue;
    first = first ? first : &*late.found;
    if (compare_common_parts(first->version, late.found->version) == 0) continue;
    Diagnostic finding = gpu_failure("cudnn-mixed", *late.attempt, late.found->path);
    finding.message = fmt::format("mixes parts of cuDNN {} and {}", first->version, late.found->version);
    finding.loader_message = first->version.starts_with("8.") ? "CUDNN_STATUS_VERSION_MISMATCH"
                                                              : "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH";
    finding.cause = fmt::format("{} is of {}, and {} of {}", first->path, first->version, late.found->path,
                                late.found->version);
    finding.fixes = {fix::on_target("leave one cuDNN on the search path"), reinstall_cudnn(*first, use)};
    finding.about = {first->version, late.found->version};
    add_or_merge(std::move(finding), findings);
  }
}

void report_hidden(const HiddenLibrary& pair, Diagnostics& findings) {
  SearchRule rule;
  for (const Resolution& edge : pair.taken.attempt->result.resolutions) {
    if (normal_path(edge.path) == pair.taken.path && edge.rule.kind != SearchRule::Kind::kAlreadyLoaded)
      rule = edge.rule;
  }
  const std::string_view folder = parent_path(pair.taken.path);
  Diagnostic finding = gpu_risk("cuda-library-shadowed", pair.taken.path);
  finding.message =
      fmt::format("gets {} {} from {}, and not the {} that it brings", pair.taken.library->component,
                  pair.taken.version, folder, pair.hidden.version);
  finding.cause =
      fmt::format("{} is found first ({}), and hides {}", pair.taken.path,
                  rule.kind == SearchRule::Kind::kNone ? "the search path" : rule.text(), pair.hidden.path);
  finding.fixes = {rule.kind == SearchRule::Kind::kLibraryPath
                       ? Fix(fix::AvoidCopy{pair.taken.path, rule})
                       : fix::AddSearchFolder{std::string(parent_path(pair.hidden.path))}};
  finding.about = {pair.taken.library->component, std::string(folder)};
  add_or_merge(std::move(finding), findings);
}

void check_majors(const GpuCase& evidence, Diagnostics& findings) {
  std::map<int, std::string> first_of_major;
  const auto note = [&](const LoadedFile& file) {
    const auto scanned = std::ranges::find(evidence.gpu.files, file.facts, &CudaFile::object);
    // Most of NVIDIA's libraries keep their static runtime to themselves, and it may be of an older major.
    const bool counts =
        scanned != evidence.gpu.files.end() && (!scanned->library || scanned->library->spans_cuda_majors());
    const auto runtime = counts ? scanned->facts->runtime : std::nullopt;
    if (const auto major = runtime ? runtime->major : linked_cuda_major(*file.facts))
      first_of_major.try_emplace(*major, normal_path(file.path));
  };
  std::ranges::for_each(evidence.simulation.together, note);
  for (const LateOpen& late : evidence.gpu.cudnn_parts) {
    if (late.found && late.attempt->is_mandatory()) note({late.found->path, late.found->object});
  }
  if (first_of_major.size() < 2) return;
  Diagnostic finding = gpu_risk("cuda-majors-mixed", "");
  Strings majors;
  Strings witnesses;
  for (const auto& [major, path] : first_of_major) {
    majors.push_back(fmt::format("CUDA {}", major));
    witnesses.push_back(fmt::format("{} is of CUDA {}", base_name(path), major));
    finding.files.push_back(path);
  }
  finding.message = fmt::format("has {} in one process", list_in_words(majors));
  finding.cause = list_in_words(witnesses) +
                  "; libraries whose soname is the same in both, as cuDNN's is, serve only one";
  finding.fixes = {fix::other_build("use builds for one CUDA major")};
  findings.push_back(std::move(finding));
}

}  // namespace

Diagnostics check_cuda_libraries(const GpuCase& evidence) {
  Diagnostics findings;
  for (const LateOpen& late : evidence.gpu.libraries) {
    if (late.fault) report_unopened_library(evidence, late, findings);
  }
  check_cudnn(evidence.gpu, findings);
  for (const HiddenLibrary& pair : evidence.gpu.hidden) report_hidden(pair, findings);
  if (!evidence.gpu.first_user.empty()) check_majors(evidence, findings);
  return findings;
}

}  // namespace hostfit
