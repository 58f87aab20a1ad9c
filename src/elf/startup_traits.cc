#include "elf/startup_traits.h"

#include "base/error.h"
#include "base/search.h"
#include "elf/dynamic_tables.h"
#include "elf/llvm_records.h"

namespace hostfit {
namespace {

// The addresses in DT_INIT_ARRAY.
std::vector<uint64_t> constructor_addresses(const DynamicSection& section) {
  constexpr uint64_t kMost = 4096;
  const auto array = section.table(elf::DT_INIT_ARRAY, "the constructors");
  if (!array) return {};
  const uint64_t start = section.value(elf::DT_INIT_ARRAY).value_or(0);
  const uint64_t count = std::min(section.value(elf::DT_INIT_ARRAYSZ).value_or(0) / 8, kMost);
  std::vector<uint64_t> addresses;
  addresses.reserve(count);
  for (uint64_t index = 0; index < count; ++index) addresses.push_back(array->u64(index * 8));

  // Some linkers leave the array empty and put the addresses in its RELATIVE relocations alone.
  const auto relocations = section.table(elf::DT_RELA, "the relocations");
  if (!relocations || !contains(addresses, uint64_t{0})) return addresses;
  const RelocationTable table(relocations->slice(0, relocations->size()), section.image().format(),
                              RelocationTable::Kind::kRela);
  const uint64_t relative = section.value(elf::DT_RELACOUNT).value_or(0);
  for (uint64_t index = 0; index < relative; ++index) {
    const ElfRelocation relocation = table[index];
    const uint64_t slot = (relocation.address - start) / 8;
    if (slot < count) addresses[slot] = relocation.addend;
  }
  return addresses;
}

bool is_fast_math_setter(const ByteReader& code, uint16_t machine) {
  const std::string_view start = code.slice(0, std::min<size_t>(code.size(), 48));
  if (machine == elf::EM_X86_64) {
    // stmxcsr, an `or` with 0x8040 (FTZ and DAZ), ldmxcsr.
    const size_t store = start.find("\x0f\xae\x5c\x24");
    const size_t bits = start.find(std::string_view("\x40\x80\0\0", 4), store);
    return store < 16 && bits < 32 && has_text(start.substr(bits), "\x0f\xae\x54\x24");
  }
  // mov w0, #0x1000000 (FZ), then msr fpcr, x0.
  for (size_t at = 0; at < 12 && code.holds(at, 8); at += 4) {
    if ((code.u32(at) & 0x7fffffff) == 0x52a02000 && code.u32(at + 4) == 0xd51b4400) return true;
  }
  return false;
}

// Damage is reported by the load itself.
template <typename Test>
bool test_image(std::string_view bytes, const Test& test) {
  try {
    const ElfImage image(bytes);
    const auto dynamic = image.find_segment(elf::PT_DYNAMIC);
    return dynamic && test(image, *dynamic);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool sets_fast_math(std::string_view bytes) {
  return test_image(bytes, [](const ElfImage& image, const Segment& dynamic) {
    const uint16_t machine = image.header().machine;
    if (!image.format().is_64_bit || (machine != elf::EM_X86_64 && machine != elf::EM_AARCH64)) return false;
    // Clang links it before the program's own objects, and GCC after them.
    constexpr std::ptrdiff_t kAtEachEnd = 16;
    std::vector<uint64_t> addresses = constructor_addresses(DynamicSection(image, dynamic.address));
    if (std::ssize(addresses) > 2 * kAtEachEnd)
      addresses.erase(addresses.begin() + kAtEachEnd, addresses.end() - kAtEachEnd);
    return std::ranges::any_of(addresses, [&](uint64_t address) {
      return address != 0 && is_fast_math_setter(image.at(address, "a constructor"), machine);
    });
  });
}

bool has_fips_self_test(std::string_view bytes) {
  return has_bytes(bytes, "FATAL FIPS SELFTEST FAILURE") && has_bytes(bytes, "/proc/sys/crypto/fips_enabled");
}

}  // namespace hostfit
