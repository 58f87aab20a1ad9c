// Bounds on untrusted input, each well above the largest real wheel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "hostfit/limits.h"

namespace hostfit::limits {

// Those that a user can raise.
// How many bytes an archive of this size may hold.
uint64_t expanded_size(const Limits& limits, uint64_t archive_size);
// These throw Error, naming the flag.
[[noreturn]] void refuse_expansion(const Limits& limits);
void spend_room(const Limits& limits, uint64_t& room, uint64_t size);
void check_member_size(const Limits& limits, uint64_t size);
void check_entries(const Limits& limits, uint64_t count);
// Of all the paths of one tree, with the folders that they imply.
void check_path_bytes(const Limits& limits, uint64_t total);

// Deflate cannot expand further, so a larger claim is a lie.
constexpr uint64_t kDeflateRatio = 1032;
constexpr size_t kListItems = 2'000'000;
// Of a lock, requirements or settings.
constexpr size_t kTextBytes = size_t{64} << 20;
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
