// Bounds on untrusted input, each well above the largest real wheel.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hostfit::limits {

constexpr uint64_t kMemberBytes = uint64_t{8} << 30;
// Deflate cannot expand further, so a larger claim is a lie.
constexpr uint64_t kDeflateRatio = 1032;
constexpr size_t kArchiveEntries = 2'000'000;
constexpr size_t kPathBytes = 4096;
// Linux's own limit.
constexpr int kSymlinkHops = 40;
// Version indexes have 15 bits.
constexpr size_t kVersionRecords = 32768;
constexpr size_t kDynamicEntries = 65536;
// The names read from an ELF string table may total this many times its size, plus the allowance.
constexpr uint64_t kStringReuse = 16;
constexpr uint64_t kStringAllowance = uint64_t{4} << 20;

}  // namespace hostfit::limits
