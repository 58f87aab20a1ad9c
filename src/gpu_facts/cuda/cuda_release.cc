#include "gpu_facts/cuda/cuda_release.h"

#include <fmt/format.h>

#include "base/data.h"
#include "base/text.h"

namespace hostfit {
namespace {

struct ToolkitRelease {
  CudaVersion version;
  CudaVersion ptx;
  std::string_view driver;
  std::string_view least_driver;
  std::string_view jetson;
};

const std::vector<ToolkitRelease>& toolkit_releases() {
  static const std::vector<ToolkitRelease> all = [] {
    std::vector<ToolkitRelease> rows;
    for (const Table::Row& row : Table(data_file("cuda-releases.tsv"))) {
      rows.push_back({CudaVersion::parse(row["release"]).value(), CudaVersion::parse(row["ptx"]).value(),
                      row["driver"], row[row["least_driver"].empty() ? "driver" : "least_driver"],
                      row["jetson"]});
    }
    return rows;
  }();
  return all;
}

// The release itself, or the nearest that the table has: an earlier one of its major, or else the next.
const ToolkitRelease* row_for(CudaVersion release) {
  const auto found = std::ranges::lower_bound(toolkit_releases(), release, {}, &ToolkitRelease::version);
  const bool past_its_major = found == toolkit_releases().end() || found->version.major != release.major;
  if (past_its_major && found != toolkit_releases().begin() &&
      std::prev(found)->version.major == release.major)
    return &*std::prev(found);
  return found == toolkit_releases().end() ? nullptr : &*found;
}

// Decimal even with a leading zero, as in "535.54.03".
int small_number(std::string_view digits) {
  int number = 0;
  for (const char digit : digits.substr(0, 6)) number = number * 10 + (digit - '0');
  return number;
}

}  // namespace

bool is_dotted_number(std::string_view text) {
  return std::ranges::all_of(split(text, "."), [](std::string_view part) {
    return !part.empty() && std::ranges::all_of(part, is_digit);
  });
}

int compare_common_parts(std::string_view left, std::string_view right) {
  const auto lefts = split(left, ".");
  const auto rights = split(right, ".");
  for (size_t index = 0; index < std::min(lefts.size(), rights.size()); ++index) {
    if (const int order = small_number(lefts[index]) - small_number(rights[index])) return order;
  }
  return 0;
}

std::optional<CudaVersion> CudaVersion::parse(std::string_view text) {
  if (text.empty() || !is_dotted_number(text)) return std::nullopt;
  const auto parts = split(text, ".");
  return CudaVersion{small_number(parts[0]), parts.size() > 1 ? small_number(parts[1]) : 0};
}

std::string CudaVersion::text() const { return fmt::format("{}.{}", major, minor); }

Strings known_drivers() {
  Strings drivers;
  for (const ToolkitRelease& release : toolkit_releases()) {
    add_once(drivers, release.driver);
    add_once(drivers, release.least_driver);
  }
  std::ranges::sort(drivers, VersionLess());
  return drivers;
}

CudaVersion newest_known_release() { return toolkit_releases().back().version; }

std::optional<CudaVersion> release_of_ptx(CudaVersion isa) {
  const auto found = std::ranges::lower_bound(toolkit_releases(), isa, {}, &ToolkitRelease::ptx);
  return found == toolkit_releases().end() ? std::nullopt : std::optional(found->version);
}

std::string driver_of(CudaVersion release) {
  return std::string(release > newest_known_release() ? "" : row_for(release)->driver);
}

std::string least_driver_for(CudaVersion release) {
  const ToolkitRelease* row = row_for(release);
  return std::string(row ? row->least_driver : "");
}

Driver Driver::of_version(std::string_view version) {
  Driver driver{std::string(version), CudaVersion()};
  for (const ToolkitRelease& release : toolkit_releases()) {
    if (compare_common_parts(version, release.driver) >= 0) driver.level = release.version;
  }
  return driver;
}

Driver Driver::of_jetson_linux(std::string_view release) {
  Driver driver{fmt::format("Jetson Linux {}", release)};
  for (const ToolkitRelease& row : toolkit_releases()) {
    if (!row.jetson.empty() && compare_versions(release, row.jetson) >= 0) driver.level = row.version;
  }
  return driver;
}

int Driver::branch() const { return CudaVersion::parse(version).value_or(CudaVersion()).major; }

std::optional<bool> Driver::supports(CudaVersion release) const {
  if (!level || (release > *level && level == newest_known_release())) return std::nullopt;
  return release <= *level;
}

std::optional<bool> Driver::runs(CudaVersion release) const {
  if (!level || release <= *level || release.major != level->major || release.major < 11)
    return supports(release);
  return !is_dotted_number(version) || compare_common_parts(version, least_driver_for(release)) >= 0;
}

std::optional<bool> Driver::compiles(CudaVersion isa) const {
  return supports(release_of_ptx(isa).value_or(CudaVersion{newest_known_release().major + 1, 0}));
}

std::string Driver::text() const {
  if (version.empty()) return "of unknown version";
  return level && level->major != 0 ? fmt::format("{} (CUDA {})", version, level->text()) : version;
}

}  // namespace hostfit
