#include "render/commands.h"

namespace hostfit {

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char c) { return in_word(c) || has_text("+-./:=@,", {&c, 1}); };
  return !text.empty() && std::ranges::all_of(text, is_plain) ? std::string(text)
                                                              : "'" + replace_all(text, "'", "'\\''") + "'";
}

std::string install_command(fix::PackageManager manager, const Strings& packages) {
  using enum fix::PackageManager;
  std::string command = manager == kApt      ? "apt-get update && apt-get install -y --no-install-recommends"
                        : manager == kConda  ? "conda install -y -c conda-forge"
                        : manager == kDnf    ? "dnf install -y"
                        : manager == kZypper ? "zypper install -y"
                                             : "apk add";
  for (const std::string& package : packages) command += " " + shell_word(package);
  return command;
}

std::string pip_command(const std::string& requirement, const std::string& index) {
  if (index.empty()) return "pip install " + shell_word(requirement);
  const std::string option = index.starts_with('/') ? "--no-index --find-links" : "--index-url";
  return "pip install --no-deps " + option + " " + shell_word(index) + " " + shell_word(requirement);
}

}  // namespace hostfit
