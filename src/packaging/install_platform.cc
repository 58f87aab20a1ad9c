#include "packaging/install_platform.h"

#include <fmt/format.h>

namespace hostfit {
namespace {

int64_t minor_of(std::string_view version) {
  constexpr uint64_t kHighest = 200;
  return static_cast<int64_t>(
      std::min(parse_number(cut(cut(version, ".").second, ".").first).value_or(0), kHighest));
}

}  // namespace

std::string InstallPlatform::full_python() const {
  return fmt::format("3.{}.{}", python.minor, python_patch);
}

MarkerValues InstallPlatform::marker_values() const {
  return {{"python_version", fmt::format("3.{}", python.minor)},
          {"python_full_version", full_python()},
          {"implementation_version", full_python()},
          {"implementation_name", "cpython"},
          {"platform_python_implementation", "CPython"},
          {"python_implementation", "CPython"},
          {"os_name", "posix"},
          {"sys_platform", "linux"},
          {"platform_system", "Linux"},
          {"platform_release", kernel},
          {"platform_version", ""},
          {"extra", ""},
          {"platform_machine", architecture->name}};
}

// In the order of PEP 425's list, the interpreter and ABI go before the platform.
std::optional<std::vector<int64_t>> InstallPlatform::preference_for(std::string_view wheel_name,
                                                                    WheelOrder order) const {
  const auto parts = split(wheel_name, "-");
  const std::string_view digits =
      parts.size() > 5 ? parts[2].substr(0, parts[2].find_first_not_of("0123456789")) : "";
  const int64_t build = digits.empty() ? -1 : static_cast<int64_t>(parse_number(digits).value_or(0));
  std::optional<std::vector<int64_t>> best;
  for (const WheelTag& tag : tags_in_file_name(wheel_name)) {
    if (!tag.fits(python) || !tag.fits(*architecture, libc, libc_version)) continue;
    const bool is_cpython = tag.python.starts_with("cp");
    const int minor =
        python_version_after(is_cpython ? "cp3" : "py3", tag.python).value_or(PythonVersion()).minor;
    const int abi = tag.abi.starts_with("cp") ? 2 : tag.abi == "none" ? 0 : 1;
    const auto system = tag.linux_platform();
    const int64_t plain = order == WheelOrder::kPoetry ? INT64_MAX : 0;
    const int64_t place = !system ? -1 : system->libc ? 1 + minor_of(system->least_version) : plain;
    std::vector<int64_t> rank = {
        system ? 1 : 0, is_cpython ? 1 : 0, minor == 0 ? 2 * python.minor - 1 : 2 * minor, abi, place, build};
    if (order == WheelOrder::kPoetry) rank.insert(rank.begin(), build);
    if (order == WheelOrder::kPdm) rank = {minor, abi, place};
    best = std::max(best, std::optional(rank));
  }
  return best;
}

Strings InstallPlatform::platform_tags() const {
  const std::string& machine = architecture->name;
  Strings tags;
  for (int64_t minor = minor_of(libc_version); minor >= (libc == Libc::kMusl ? 0 : 5); --minor) {
    tags.push_back(
        fmt::format("{}_{}_{}", libc == Libc::kMusl ? "musllinux_1" : "manylinux_2", minor, machine));
    if (libc == Libc::kGlibc && (minor == 17 || minor == 12 || minor == 5))
      tags.push_back(fmt::format("manylinux{}_{}", minor == 17 ? 2014 : minor == 12 ? 2010 : 1, machine));
  }
  tags.push_back("linux_" + machine);
  return tags;
}

std::string InstallPlatform::text() const {
  return fmt::format("{} with {} {} and Python {}", architecture->name, name_of(libc), libc_version,
                     python.text());
}

}  // namespace hostfit
