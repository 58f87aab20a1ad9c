// The faults that come of node, the JVM and PyInstaller's launcher.
#include <fmt/format.h>

#include "base/path.h"
#include "checks/fault_group.h"

namespace hostfit {

void explain_missing_build(const FaultGroup& group, Diagnostic& finding) {
  const Fault& fault = group.first();
  const std::string here =
      fmt::format("{} with {}", group.loader().architecture->name, name_of(group.loader().libc));
  finding.message = fmt::format("{} has no build for Linux on {}", fault.name, here);
  finding.cause = "it is built for " + fault.detail;
  if (fault.effect == Fault::Effect::kUnknown)
    finding.cause += "; its code, which is not followed, may do without";
  finding.through.clear();
  finding.concerns.insert(HostPart::kLibc);
  finding.fixes = {
      fix::other_build(fmt::format("install it on {}, or add the package with that build", here))};
}

void explain_node_abi(const FaultGroup& group, Diagnostic& finding) {
  const Fault& fault = group.first();
  const std::string_view addon = base_name(fault.requester.path);
  if (fault.effect == Fault::Effect::kUnknown) {
    finding.message =
        fmt::format("{} loads only in one release of Node.js, which may not be this one", addon);
    finding.cause = "the NODE_MODULE_VERSION of one of the two could not be read";
    finding.fixes = {fix::on_target("require it there once")};
    return;
  }
  finding.message = fmt::format("{} is built for {}, and {}", addon, fault.version, fault.detail);
  finding.fixes = {fix::other_build("run npm rebuild with the node that is deployed"),
                   fix::on_target("deploy with " + fault.version)};
}

void explain_unregistered_addon(const FaultGroup& group, Diagnostic& finding) {
  finding.message =
      fmt::format("{} does not register a module with node", base_name(group.first().requester.path));
  if (group.first().effect == Fault::Effect::kUnknown) finding.cause = "unless it does so through dlsym";
  finding.fixes = {fix::rebuild("declare the module with NAPI_MODULE or NODE_MODULE_INIT")};
}

void explain_missing_frozen_module(const FaultGroup& group, Diagnostic& finding) {
  const Fault& fault = group.first();
  finding.message = fmt::format("imports {}, which PyInstaller did not bundle", fault.name);
  if (fault.effect == Fault::Effect::kUnknown)
    finding.cause = "byte code that hostfit does not follow runs first, and may supply it";
  finding.fixes = {
      fix::rebuild(fmt::format("install {} where the program is frozen, and freeze it again", fault.name))};
}

void explain_unread_byte_code(const FaultGroup& group, Diagnostic& finding) {
  finding.message =
      fmt::format("the code of {} may import a module that PyInstaller did not bundle", group.first().name);
  finding.cause = "it is byte code, of which hostfit follows only the first imports";
  finding.through.clear();
  finding.fixes = {fix::in_request("check its sources with --script, and start the program once")};
}

}  // namespace hostfit
