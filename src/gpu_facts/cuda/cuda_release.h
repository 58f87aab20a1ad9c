// CUDA releases and drivers, from data/cuda-releases.tsv.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hostfit {

// A CUDA release, or a PTX ISA.
struct CudaVersion {
  int major = 0;
  int minor = 0;

  // From "12.4" or "12.4.131"; "12" gives 12.0.
  static std::optional<CudaVersion> parse(std::string_view text);
  std::string text() const;
  auto operator<=>(const CudaVersion&) const = default;
};

// Drivers before this release's cannot unpack device code that zstd compressed.
constexpr CudaVersion kFirstZstdRelease{12, 4};

CudaVersion newest_known_release();
// The first release that writes this ISA. Nothing for one newer than the table.
std::optional<CudaVersion> release_of_ptx(CudaVersion isa);
// The driver that a release shipped with. Empty for one newer than the table.
std::string driver_of(CudaVersion release);
// The oldest driver that runs programs of a release, with minor-version compatibility. Likewise.
std::string least_driver_for(CudaVersion release);

// Those that a release shipped with or needs at least, oldest first.
std::vector<std::string> known_drivers();

struct Driver {
  std::string version;  // "535.104.05" or only "535"; on Jetson, "Jetson Linux 36.3". Empty when unknown.
  std::optional<CudaVersion> level;  // the newest release that it supports in full

  static Driver of_version(std::string_view version);
  static Driver of_jetson_linux(std::string_view release);

  int branch() const;
  // Whether it supports all of a release, or runs its programs. Nothing when that cannot be told.
  std::optional<bool> supports(CudaVersion release) const;
  std::optional<bool> runs(CudaVersion release) const;
  std::optional<bool> compiles(CudaVersion isa) const;
  // "535.104.05 (CUDA 12.2)"
  std::string text() const;
  bool operator==(const Driver&) const = default;
};

// Numbers with dots between them.
bool is_dotted_number(std::string_view text);
// Like compare_versions, over the parts that both have: "535" equals every driver of its branch.
int compare_common_parts(std::string_view left, std::string_view right);

}  // namespace hostfit
