#include "render/plan_steps.h"

#include <fmt/format.h>

#include "render/commands.h"
#include "render/fix_text.h"
#include "target/library_packages.h"

namespace hostfit {
namespace {

FixStep worded(const PlannedStep::Packages& wanted, const PathDisplay&) {
  if (wanted.lacks_manager)
    return {.description = fmt::format("copy in the libraries of {}, with all that those need: there is no "
                                       "package manager to install them",
                                       list_in_words(wanted.names, wanted.names.size())),
            .packages = wanted.names};
  return {.description = wanted.manager == fix::PackageManager::kConda ? "install conda's libraries"
                                                                       : "install the system's libraries",
          .packages = wanted.names,
          .command = install_command(wanted.manager, wanted.names, wanted.conda_prefix)};
}

FixStep worded(const PlannedStep::Pin& pin, const PathDisplay&) {
  const std::string requirement = (pin.conda_name.empty() ? pin.project : pin.conda_name) + pin.specifier;
  return {.description =
              !pin.replaced.empty() ? fmt::format("use {} in place of {}", requirement, pin.replaced)
              : !pin.optional_part.empty()
                  ? fmt::format("require {}, or install {}, which has it", requirement, pin.optional_part)
                  : fmt::format("{} {}", pin.is_new ? "require" : "pin", requirement),
          .packages = {requirement},
          .command = pin_command(pin)};
}

FixStep worded(const PlannedStep::Setting& setting, const PathDisplay& paths) {
  Strings reasons;
  for (const Fix& reason : setting.reasons) add_once(reasons, paths.show(text_of(reason)));
  return {.description = join(reasons, ", and "), .command = export_command(setting.name, setting.value)};
}

FixStep worded(const PlannedStep::Rebuild& rebuild, const PathDisplay& paths) {
  return {.description = paths.show(rebuild.advice.text), .command = rebuild_command(rebuild)};
}

FixStep worded(const Fix& wanted, const PathDisplay& paths) {
  const auto* runtime = std::get_if<fix::UpgradeCppRuntime>(&wanted);
  if (runtime == nullptr || !runtime->is_from_conda) return {.description = paths.show(text_of(wanted))};
  const Strings packages = {conda_cpp_runtime(*runtime)};
  return {.description = "update conda's C++ runtime",
          .packages = packages,
          .command = install_command(fix::PackageManager::kConda, packages)};
}

}  // namespace

std::vector<FixStep> publish_steps(const std::vector<PlannedStep>& plan) {
  std::vector<FixStep> steps;
  for (const PlannedStep& planned : plan) {
    FixStep step =
        std::visit([&](const auto& change) { return worded(change, planned.paths); }, planned.change);
    step.kind = planned.kind;
    step.caveat = planned.is_tried ? planned.caveat : "it is advice, which was not tried";
    step.verified = step.caveat.empty();
    step.is_in_patch = planned.is_in_patch;
    auto same = std::ranges::find_if(steps, [&](const FixStep& other) {
      return other.description == step.description && other.command == step.command &&
             other.verified == step.verified;
    });
    if (same == steps.end()) same = steps.insert(steps.end(), std::move(step));
    for (const std::string& target : planned.targets) add_once(same->targets, target);
  }
  return steps;
}

}  // namespace hostfit
