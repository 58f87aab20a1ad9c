// The records of a profile, which its reader and its writer share; see docs/profile-format.md.
#pragma once

#include <libdeflate.h>

#include "base/text.h"
#include "profile/record.h"

namespace hostfit::profile_layout {

constexpr std::string_view kMagic = "hostfit profile\n";
constexpr uint32_t kFormat = 1;
// Where the fixed fields lie. The checksum covers all that follows it.
constexpr size_t kFormatAt = 16;
constexpr size_t kChecksumAt = 20;
constexpr size_t kSizeAt = 24;
constexpr size_t kHeadAt = 32;
constexpr size_t kFirstBlockAt = 40;

inline uint32_t checksum(std::string_view bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

// One zstd frame.
struct Block {
  uint64_t offset = 0;
  uint64_t size = 0;
};

struct Pair {
  std::string key;
  std::string value;
};

struct Pairs {
  std::vector<Pair> all;
};

struct Mode {
  uint32_t bits = 0;
  uint32_t owner = 0;
  uint32_t group = 0;
};

struct Item {
  enum class Kind : uint8_t { kUnseen, kAbsent, kFolder, kLink, kFacts, kBytes, kUnreadable, kSpecial };
  std::string name;
  Kind kind = Kind::kUnseen;
  std::string text;  // where a link leads, or why a file could not be read
  Block block;       // a folder's record, or a file's facts or bytes; items that share one are one file
  std::optional<Mode> mode;
};

struct Folder {
  std::vector<Item> items;
  bool is_listed = false;        // so a name that is not here at all is absent
  std::vector<uint32_t> others;  // the checksums of the names that exist and were not saved, sorted
};

struct SavedCpu {
  std::string name;
  std::string architecture;
  std::string vendor;
  Strings features;
};

struct NamedBlock {
  std::string name;
  Block block;
};

struct Head {
  std::string origin;
  std::string origin_kind;
  std::string written_by;
  std::string kernel;
  std::optional<uint64_t> page_size;
  std::optional<SavedCpu> cpu;
  std::vector<Pair> environment;
  std::string working_folder = "/";
  Strings noexec_mounts;
  Strings exec_mounts;
  Strings scanned;
  Block root;
  std::vector<NamedBlock> sections;
  std::string gpu;  // see saved_gpu.h
  bool is_in_fips_mode = false;
  bool keeps_modes = false;  // wherever its origin had them; hostfit 0.1 saved none
  std::optional<Mode> root_mode;
};

void fields(auto& visit, Block& block) {
  visit(1, block.offset);
  visit(2, block.size);
}

void fields(auto& visit, Pair& pair) {
  visit(1, pair.key);
  visit(2, pair.value);
}

void fields(auto& visit, Pairs& pairs) { visit(1, pairs.all); }

void fields(auto& visit, Mode& mode) {
  visit(1, mode.bits);
  visit(2, mode.owner);
  visit(3, mode.group);
}

void fields(auto& visit, Item& item) {
  visit(1, item.name);
  visit(2, item.kind);
  visit(3, item.text);
  visit(4, item.block);
  visit(5, item.mode);
}

void fields(auto& visit, Folder& folder) {
  visit(1, folder.items);
  visit(2, folder.is_listed);
  visit(3, folder.others);
}

void fields(auto& visit, SavedCpu& cpu) {
  visit(1, cpu.name);
  visit(2, cpu.architecture);
  visit(3, cpu.vendor);
  visit(4, cpu.features);
}

void fields(auto& visit, NamedBlock& named) {
  visit(1, named.name);
  visit(2, named.block);
}

void fields(auto& visit, Head& head) {
  visit(1, head.origin);
  visit(2, head.origin_kind);
  visit(3, head.written_by);
  visit(4, head.kernel);
  visit(5, head.page_size);
  visit(6, head.cpu);
  visit(7, head.environment);
  visit(8, head.working_folder);
  visit(9, head.noexec_mounts);
  visit(10, head.exec_mounts);
  visit(11, head.scanned);
  visit(12, head.root);
  visit(13, head.sections);
  visit(14, head.gpu);
  visit(15, head.is_in_fips_mode);
  visit(16, head.keeps_modes);
  visit(17, head.root_mode);
}

}  // namespace hostfit::profile_layout
