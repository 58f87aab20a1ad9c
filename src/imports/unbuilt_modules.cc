#include "imports/unbuilt_modules.h"

#include <fmt/format.h>

#include "base/path.h"
#include "imports/parsed_sources.h"
#include "imports/survey/source_summary.h"
#include "python/module_name.h"

namespace hostfit {
namespace {

// Empty when nothing would bring it.
std::string possible_source_of(const Deployment& deployment, std::string_view module) {
  const std::string_view top = python::top_level(module);
  for (const InputPointer& input : deployment.artifact().inputs) {
    const Mount& mount = input->main_mount();
    const std::string package = join_path(mount.scope, top);
    if (!input->is_own_code || mount.tree->entry(package).kind != Entry::Kind::kFolder ||
        contains(mount.left_out, package))
      continue;
    return input->may_lack_built_modules ? "it is not among the sources, and the project's build may write it"
                                         : "";
  }
  const Installation& installation = deployment.artifact().installation;
  for (const auto& [project, reason] : installation.possible) {
    if (is_likely_source(project, top)) return reason;
  }
  Strings unbuilt;
  for (const PackageVerdict& package : installation.lacking) unbuilt.push_back(package.name);
  return unbuilt.empty() ? ""
                         : fmt::format("it may come with {}, which could not be checked",
                                       list_in_words(unbuilt, 4, "or"));
}

// A service gets its variables and arguments when it is deployed, and no target shows those.
bool may_hang_on_settings(const Deployment& deployment, const std::string& file) {
  const auto holds_it = [&](const InputPointer& input) {
    return input->is_own_code &&
           is_within(file, deployment.path_of(input->main_mount(), input->main_mount().scope));
  };
  const bool is_programs = deployment.program() && !has_text(file, "-packages/");
  if (!is_programs && std::ranges::none_of(deployment.artifact().inputs, holds_it)) return false;
  const auto source = parsed_source(deployment.files().resolve(file).entry.file, deployment.session());
  const auto summary = source ? summarise_source(*source, "", deployment.session().limits()) : std::nullopt;
  return summary && std::ranges::any_of(words("environ getenv argv"),
                                        [&](std::string_view name) { return summary->used.contains(name); });
}

}  // namespace

void allow_for_installation(const Deployment& deployment, LoadResult& result) {
  for (Fault& fault : result.faults) {
    if ((fault.kind == Fault::Kind::kRaises || fault.kind == Fault::Kind::kExits) && !fault.is_lack_of_name &&
        may_hang_on_settings(deployment, fault.requester.path)) {
      fault.kind = Fault::Kind::kNeedsSettings;
      fault.effect = Fault::Effect::kUnknown;
    }
    if (fault.kind != Fault::Kind::kModuleMissing && fault.kind != Fault::Kind::kModuleNotSupplied) continue;
    if (std::string source = possible_source_of(deployment, fault.name); !source.empty()) {
      fault.kind = Fault::Kind::kModuleNotSupplied;
      fault.effect = Fault::Effect::kUnknown;
      fault.line.clear();
      fault.detail = std::move(source);
    }
  }
}

}  // namespace hostfit
