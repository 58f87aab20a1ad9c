#include "target/target.h"

#include <array>
#include <bit>
#include <cstdlib>

#include "base/error.h"
#include "target/accounts.h"
#include "target/this_host.h"

namespace hostfit {

std::string name_of(Target::Kind kind) {
  return std::to_array({"host", "root", "image", "profile", "built-in"}).at(static_cast<size_t>(kind));
}

// Of the variables that a target came with, and of hostfit's own that were passed on with --env, only paths,
// switches and the names of applications.
bool TargetFacts::may_show(const std::string& variable) const {
  constexpr size_t kLongestSwitch = 5;
  if (secret_variables.contains(variable) || unknown_variables.contains(variable)) return false;
  const std::string value = value_in(environment, variable);
  const char* own = std::getenv(variable.c_str());
  const bool is_given = given_variables.contains(variable) && (own == nullptr || value != own);
  const bool names_application =
      std::ranges::any_of(std::array{"_MODULE", "_APP", "_APP_DIR", "_HANDLER", "MODULE_NAME"},
                          [&](const char* end) { return variable.ends_with(end); }) &&
      std::ranges::all_of(value, [](char c) { return in_word(c) || has_text(".:/()", {&c, 1}); });
  // A server's options, unless they pass on a variable or a URL.
  const bool has_options = variable.ends_with("_CMD_ARGS") && !has_text(value, "--env") &&
                           !contains(words(value), "-e") && !has_text(value, "://");
  return is_given || names_application || has_options || value.size() <= kLongestSwitch ||
         value.starts_with('/');
}

void apply_overrides(const TargetOverrides& overrides, Target& target) {
  if (!overrides.user.empty() && target.files) {
    const auto account = find_account(overrides.user, FileSystem(target.files));
    if (!account)
      fail("--user {}: {} has no such user or group; give UID[:GID]", overrides.user, target.name);
    set_account(*account, target);
    // A profile keeps no accounts, and those of a machine are not in root's group.
    if (target.profile && !has_text(overrides.user, ":")) target.user.group = target.user.id;
    target.start.absent_user.clear();
  }
  target.is_read_only |= overrides.is_read_only;
  target.python = overrides.python.empty() ? target.python : overrides.python;
  for (const std::string& setting : overrides.environment) {
    const auto [name, value] = cut(setting, "=");
    if (name.empty() || name == setting) fail("--env {}: write it as NAME=VALUE", setting);
    target.environment[std::string(name)] = value;
    target.given_variables.emplace(name);
    target.unknown_variables.erase(std::string(name));
  }
  if (!overrides.cpu.empty()) target.cpu = overrides.cpu == "host" ? this_cpu() : find_cpu(overrides.cpu);
  override_gpus(overrides.gpus, overrides.driver, target.gpu);
  if (overrides.page_size) {
    if (!std::has_single_bit(*overrides.page_size) || *overrides.page_size < 4096) {
      fail("--page-size {}: give a power of two from 4096 up, such as 65536 or 64K", *overrides.page_size);
    }
    target.page_size = overrides.page_size;
  }
}

SystemRelease read_system_release(const FileSystem& files) {
  std::string text = files.read_text("/etc/os-release");
  if (text.empty()) text = files.read_text("/usr/lib/os-release");
  SystemRelease release;
  for (const std::string_view line : words(text, "\n")) {
    const std::string_view key = cut(line, "=").first;
    const std::string_view value = trim(cut(line, "=").second, "\"' \r");
    if (key == "PRETTY_NAME") release.pretty_name = value;
    if (key == "VERSION_ID") release.version = value;
    if (key == "ID") release.id = value;
    if (key == "ID_LIKE") {
      for (const std::string_view family : words(value)) release.families.emplace_back(family);
    }
  }
  if (!release.id.empty()) release.families.insert(release.families.begin(), release.id);
  return release;
}

}  // namespace hostfit
