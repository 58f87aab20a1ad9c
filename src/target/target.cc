#include "target/target.h"

#include <array>
#include <bit>

#include "base/error.h"
#include "target/this_host.h"

namespace hostfit {

std::string name_of(Target::Kind kind) {
  return std::to_array({"host", "root", "image", "profile", "built-in"}).at(static_cast<size_t>(kind));
}

void apply_overrides(const TargetOverrides& overrides, Target& target) {
  target.python = overrides.python.empty() ? target.python : overrides.python;
  for (const std::string& setting : overrides.environment) {
    const auto [name, value] = cut(setting, "=");
    if (name.empty() || name == setting) fail("--env {}: write it as NAME=VALUE", setting);
    target.environment[std::string(name)] = value;
    target.given_variables.emplace(name);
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
