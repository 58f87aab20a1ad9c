// Which wheels an installer accepts, after PEP 425, 600 and 656.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/architecture.h"
#include "model/python_abi.h"

namespace hostfit {

constexpr size_t kMostTags = 1000;

// What a Linux platform tag asks of the machine.
struct PlatformTag {
  const Architecture* architecture = nullptr;
  std::optional<Libc> libc;  // nothing for a plain linux_* tag
  std::string least_version;
};

struct WheelTag {
  std::string python;
  std::string abi;
  std::string platform;

  std::string text() const { return python + "-" + abi + "-" + platform; }
  bool fits(PythonVersion version) const;
  bool fits(const Architecture& architecture, Libc libc, std::string_view libc_version) const;
  // Nothing for "any" and for other systems.
  std::optional<PlatformTag> linux_platform() const;
  // The oldest Python that the tag names.
  std::optional<PythonVersion> named_python() const;
  bool operator==(const WheelTag&) const = default;
};

// "cp311-abi3-manylinux_2_17_x86_64.manylinux2014_x86_64" gives two tags.
std::vector<WheelTag> expand_tags(std::string_view compressed);
// Empty when it is not a wheel's name.
std::vector<WheelTag> tags_in_file_name(std::string_view file_name);

}  // namespace hostfit
