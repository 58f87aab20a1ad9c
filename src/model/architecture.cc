#include "model/architecture.h"

#include <array>

#include "base/data.h"
#include "base/text.h"

namespace hostfit {
namespace {

std::vector<uint32_t> numbers_in(std::string_view cell) {
  std::vector<uint32_t> numbers;
  for (const std::string_view word : words(cell)) numbers.push_back(parse_number(word).value());
  return numbers;
}

Architecture read_architecture(const Table::Row& row) {
  Architecture architecture{
      .name = std::string(row["name"]),
      .machine = static_cast<uint16_t>(parse_number(row["machine"]).value()),
      .is_64_bit = row["bits"] == "64",
      .big_endian = row["order"] == "big",
      .triplet = std::string(row["triplet"]),
      .glibc_loader = std::string(row["glibc_loader"]),
      .musl_name = std::string(row["musl_name"]),
      .cache_flags = numbers_in(row["cache_flags"]),
      .stack_executable_by_default = row["no_stack_header"] == "executable",
      .tls_below_thread_pointer = row["tls"] == "below",
      .all_relocations_known = !row["plain"].empty(),
  };
  using enum RelocationKind;
  constexpr std::array<std::pair<std::string_view, RelocationKind>, 8> kColumns = {
      {{"plain", kPlain},
       {"jump_slot", kJumpSlot},
       {"copy", kCopy},
       {"static_tls", kStaticTls},
       {"tls_descriptor", kTlsDescriptor},
       {"dynamic_tls", kDynamicTls},
       {"irelative", kIndirect},
       {"glibc_only", kGlibcOnly}}};
  for (const auto& [column, kind] : kColumns) {
    for (const uint32_t type : numbers_in(row[column])) architecture.relocations.emplace_back(type, kind);
  }
  return architecture;
}

}  // namespace

RelocationKind Architecture::relocation_kind(uint32_t type) const {
  for (const auto& [number, kind] : relocations) {
    if (number == type) return kind;
  }
  return all_relocations_known ? RelocationKind::kUnknown : RelocationKind::kPlain;
}

std::string Architecture::loader_path(Libc libc) const {
  return libc == Libc::kMusl ? "/lib/ld-musl-" + musl_name + ".so.1" : glibc_loader;
}

uint64_t Architecture::largest_page() const {
  if (name == "aarch64" || name.starts_with("ppc64")) return 65536;
  return name == "loongarch64" ? 16384 : 4096;
}

const std::vector<Architecture>& architectures() {
  static const std::vector<Architecture> all = [] {
    std::vector<Architecture> rows;
    for (const Table::Row& row : Table(data_file("architectures.tsv")))
      rows.push_back(read_architecture(row));
    return rows;
  }();
  return all;
}

const Architecture* find_architecture(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kAliases = {
      {{"amd64", "x86_64"},
       {"x86-64", "x86_64"},
       {"arm64", "aarch64"},
       {"i386", "i686"},
       {"386", "i686"},
       {"arm", "armv7l"},
       {"ppc64el", "ppc64le"},
       {"loong64", "loongarch64"}}};
  std::string wanted = lower_case(name);
  for (const auto& [alias, meaning] : kAliases) {
    if (wanted == alias) wanted = meaning;
  }
  const auto found = std::ranges::find(architectures(), wanted, &Architecture::name);
  return found == architectures().end() ? nullptr : &*found;
}

const Architecture* find_architecture(uint16_t machine, bool is_64_bit, bool big_endian) {
  for (const Architecture& each : architectures()) {
    if (each.machine == machine && each.is_64_bit == is_64_bit && each.big_endian == big_endian) return &each;
  }
  return nullptr;
}

}  // namespace hostfit
