#include "packaging/wheel_tag.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"

namespace hostfit {

bool WheelTag::fits(PythonVersion version) const {
  if (python == "py3" || python == "cp3") return abi == "none";
  if (const auto least = python_version_after("py3", python))
    return abi == "none" && version.minor >= least->minor;
  const auto named = python_version_after("cp3", python);
  if (!named || (platform == "any" && abi != "none")) return false;
  if (abi == "abi3" || abi == "abi3t")
    return version.minor >= named->minor && version.free_threaded == (abi == "abi3t");
  return version.minor == named->minor && (abi == "none" || abi == version.abi_tag());
}

bool WheelTag::fits(const Architecture& architecture, Libc libc, std::string_view libc_version) const {
  if (platform == "any") return true;
  const auto asked = linux_platform();
  return asked && asked->architecture == &architecture &&
         (!asked->libc || (asked->libc == libc && compare_versions(libc_version, asked->least_version) >= 0));
}

std::optional<PlatformTag> WheelTag::linux_platform() const {
  const auto [family, rest] = cut(platform, "_");
  if (family == "linux") return PlatformTag{find_architecture(rest)};
  constexpr std::array<std::pair<std::string_view, const char*>, 3> kLegacy = {
      {{"manylinux1", "2.5"}, {"manylinux2010", "2.12"}, {"manylinux2014", "2.17"}}};
  for (const auto& [name, glibc] : kLegacy) {
    if (family == name) return PlatformTag{find_architecture(rest), Libc::kGlibc, glibc};
  }
  if (family != "manylinux" && family != "musllinux") return std::nullopt;
  const auto [major, after_major] = cut(rest, "_");
  const auto [minor, machine] = cut(after_major, "_");
  return PlatformTag{find_architecture(machine), family == "musllinux" ? Libc::kMusl : Libc::kGlibc,
                     fmt::format("{}.{}", major, minor)};
}

std::optional<PythonVersion> WheelTag::named_python() const {
  if (const auto exact = python_version_after("cp3", abi)) return exact;
  auto named = python_version_after("cp3", python);
  if (named) named->free_threaded = abi == "abi3t";
  return named;
}

std::vector<WheelTag> expand_tags(std::string_view compressed) {
  constexpr size_t kLongest = 512;
  const std::string text = lower_case(trim(compressed));
  const auto parts = split(text, "-");
  std::vector<WheelTag> tags;
  if (parts.size() != 3 || text.size() > kLongest) return tags;
  for (const std::string_view python : words(parts[0], ".")) {
    for (const std::string_view abi : words(parts[1], ".")) {
      for (const std::string_view platform : words(parts[2], ".")) {
        if (tags.size() == kMostTags) fail("it has over {} tags", kMostTags);
        tags.push_back({std::string(python), std::string(abi), std::string(platform)});
      }
    }
  }
  return tags;
}

std::vector<WheelTag> tags_in_file_name(std::string_view file_name) {
  if (!file_name.ends_with(".whl")) return {};
  file_name.remove_suffix(4);
  // A browser saves a second copy as "name (1).whl".
  if (file_name.ends_with(')')) file_name = trim(file_name.substr(0, file_name.rfind('(')));
  // name-version[-build]-python-abi-platform[-variant]; a build number starts with a digit.
  const auto parts = split(file_name, "-");
  const size_t first = parts.size() > 5 && !parts[2].empty() && is_digit(parts[2][0]) ? 3 : 2;
  if (parts.size() < first + 3 || parts.size() > first + 4 || parts[1].empty() || !is_digit(parts[1][0]))
    return {};
  return expand_tags(fmt::format("{}-{}-{}", parts[first], parts[first + 1], parts[first + 2]));
}

}  // namespace hostfit
