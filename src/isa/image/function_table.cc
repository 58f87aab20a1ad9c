#include "isa/image/function_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <atomic>

#include "base/search.h"

namespace hostfit::isa {
namespace {

constexpr uint8_t kRelative32 = DW_EH_PE_pcrel | DW_EH_PE_sdata4;

// The size of a pointer in that encoding; 0 when it varies.
uint8_t encoded_size(uint8_t encoding) {
  switch (encoding & 7) {
    case DW_EH_PE_udata2: return 2;
    case DW_EH_PE_udata4: return 4;
    case DW_EH_PE_udata8:
    case DW_EH_PE_absptr: return 8;
    default: return 0;
  }
}

// The CIE or FDE at `offset`. Its pointers point into `bytes`.
std::optional<Dwarf_CFI_Entry> read_cfi_entry(std::string_view bytes, uint64_t offset, std::endian order) {
  const unsigned char data_order = order == std::endian::big ? ELFDATA2MSB : ELFDATA2LSB;
  const std::array<unsigned char, EI_NIDENT> ident = {ELFMAG0, ELFMAG1,    ELFMAG2,
                                                      ELFMAG3, ELFCLASS64, data_order};
  Elf_Data data{.d_buf = const_cast<char*>(bytes.data()), .d_type = ELF_T_BYTE, .d_size = bytes.size()};
  Dwarf_Off next = 0;
  Dwarf_CFI_Entry entry;
  if (dwarf_next_cfi(ident.data(), &data, true, offset, &next, &entry) != 0) return std::nullopt;
  return entry;
}

std::string_view as_text(const uint8_t* start, size_t size) {
  return {reinterpret_cast<const char*>(start), size};
}

}  // namespace

// What a CIE says about the fields of its FDEs. The defaults are what compilers write.
struct FunctionTable::FdeLayout {
  uint8_t pointer_size = 4;
  bool has_augmentation = true;
  bool lsda_is_relative = true;

  static FdeLayout of(const Dwarf_CIE& cie) {
    const std::string_view letters = cie.augmentation;
    FdeLayout layout{.pointer_size = 8, .has_augmentation = letters.starts_with('z')};
    if (!layout.has_augmentation) return layout;
    // libdw finds the augmentation data, but has no public way to the encodings in it.
    std::string_view data = as_text(cie.augmentation_data, cie.augmentation_data_size);
    for (const char letter : letters.substr(1)) {
      if (letter != 'P' && letter != 'L' && letter != 'R') continue;
      if (data.empty()) return {};
      const auto encoding = static_cast<uint8_t>(data.front());
      if (letter == 'R') layout.pointer_size = encoded_size(encoding);
      if (letter == 'L') layout.lsda_is_relative = encoding == kRelative32;
      data.remove_prefix(std::min<size_t>(data.size(), letter == 'P' ? 1 + encoded_size(encoding) : 1));
    }
    return layout;
  }

  // The top bit tells a packed layout from an empty slot.
  uint8_t pack() const {
    return 0x80 | (has_augmentation ? 0x20 : 0) | (lsda_is_relative ? 0x10 : 0) | pointer_size;
  }
  static FdeLayout unpack(uint64_t bits) {
    return {static_cast<uint8_t>(bits & 15), (bits & 0x20) != 0, (bits & 0x10) != 0};
  }
};

struct FunctionTable::Fde {
  FdeLayout layout;
  uint64_t function_size = 0;
  std::string_view rest;  // the augmentation data, after its length, and then the instructions
  uint64_t rest_address = 0;
};

FunctionTable::FunctionTable(const MemoryImage& memory) : memory_(memory) {
  if (memory.eh_frame_header() == 0) return;
  // libdw has no public reader of this table. All linkers write it with the same version and encodings.
  constexpr std::string_view kEncodings = "\x01\x1b\x03\x3b";
  constexpr size_t kCountAt = 8, kEntriesAt = 12;
  const std::string_view header = memory.data_at(memory.eh_frame_header());
  if (header.size() < kEntriesAt || !header.starts_with(kEncodings)) return;
  entries_ = header.substr(
      kEntriesAt, kEntrySize * ByteReader(header, ".eh_frame_hdr", memory_.format().order).u32(kCountAt));
}

uint64_t FunctionTable::address_in_table(uint64_t offset) const {
  return memory_.eh_frame_header() +
         static_cast<int32_t>(ByteReader(entries_, ".eh_frame_hdr", memory_.format().order).u32(offset));
}

size_t FunctionTable::count_up_to(uint64_t address) const {
  return count_before(size(), [&](size_t index) { return start_of(index) <= address; });
}

FunctionTable::FdeLayout FunctionTable::layout_from(uint64_t cie_address) const {
  const std::atomic_ref slot(known_layouts_[cie_address % known_layouts_.size()]);
  const uint64_t key = cie_address << 8;
  const uint64_t known = slot.load(std::memory_order_relaxed);
  if (known != 0 && (known & ~uint64_t{0xff}) == key) return FdeLayout::unpack(known);

  // libdw steps over up to 9 bytes for each letter of the augmentation, and checks the bounds only
  // afterwards. So it gets a copy with that much room behind it.
  constexpr size_t kLongestCie = 256;
  std::array<char, 10 * kLongestCie> copy{};
  const auto entry = read_cfi_entry(
      {copy.data(), memory_.data_at(cie_address).copy(copy.data(), kLongestCie)}, 0, memory_.format().order);
  const FdeLayout layout = entry && dwarf_cfi_cie_p(&*entry) ? FdeLayout::of(entry->cie) : FdeLayout();
  slot.store(key | layout.pack(), std::memory_order_relaxed);
  return layout;
}

std::optional<FunctionTable::Fde> FunctionTable::fde_of(size_t index) const {
  const uint64_t address = address_in_table(index * kEntrySize + 4);
  const MemoryImage::Mapping* segment = memory_.mapping_at(address);
  if (segment == nullptr) return std::nullopt;
  const uint64_t offset = address - segment->range.start;
  // A CIE, whose second word is 0, must not be read in place. The unwinder takes no 64-bit length.
  const ByteReader bytes(segment->bytes, ".eh_frame", memory_.format().order);
  if (!bytes.holds(offset, 8) || bytes.u32(offset) == UINT32_MAX || bytes.u32(offset + 4) == 0)
    return std::nullopt;
  const auto entry = read_cfi_entry(segment->bytes, offset, memory_.format().order);
  if (!entry) return std::nullopt;

  // The fields are the function's start, which the table has told, and its size.
  const std::string_view fields = as_text(entry->fde.start, entry->fde.end - entry->fde.start);
  Fde fde{.layout = layout_from(segment->range.start + entry->fde.CIE_pointer)};
  const size_t width = fde.layout.pointer_size;
  if (width == 0 || fields.size() < 2 * width) return std::nullopt;
  const ByteReader size(fields.substr(width), "an FDE", memory_.format().order);
  fde.function_size = width == 4 ? size.u32(0) : width == 8 ? size.u64(0) : size.u16(0);
  fde.rest = fields.substr(2 * width);
  fde.rest_address = segment->range.start + (fde.rest.data() - segment->bytes.data());
  return fde;
}

AddressRange FunctionTable::operator[](size_t index) const {
  const uint64_t start = start_of(index);
  const auto fde = fde_of(index);
  uint64_t length = fde ? std::min<uint64_t>(fde->function_size, memory_.code_at(start).size()) : 0;
  if (index + 1 < size()) {
    const uint64_t next = start_of(index + 1);
    length = next < start ? 0 : std::min(length, next - start);
  }
  return {start, start + length};
}

std::optional<AddressRange> FunctionTable::around(uint64_t address) const {
  const size_t count = count_up_to(address);
  if (count == 0) return std::nullopt;
  const AddressRange function = (*this)[count - 1];
  return function.holds(address) ? std::optional(function) : std::nullopt;
}

std::optional<uint64_t> FunctionTable::next_after(uint64_t address) const {
  const size_t count = count_up_to(address);
  return count < size() ? std::optional(start_of(count)) : std::nullopt;
}

std::optional<uint64_t> FunctionTable::catch_table_at(uint64_t address) const {
  const auto fde = around(address) ? fde_of(count_up_to(address) - 1) : std::nullopt;
  if (!fde || !fde->layout.has_augmentation) return std::nullopt;
  const ByteReader data(fde->rest, "an FDE");
  const uint8_t size = data.u8(0);
  if (size != 4 && size != 8) return std::nullopt;
  const uint64_t distance = size == 8 ? data.u64(1) : uint64_t(int32_t(data.u32(1)));
  return distance != 0 ? std::optional(fde->rest_address + 1 + distance) : std::nullopt;
}

bool FunctionTable::may_catch_at(uint64_t address) const {
  const auto fde = around(address) ? fde_of(count_up_to(address) - 1) : std::nullopt;
  if (!fde || !fde->layout.has_augmentation) return true;
  // The augmentation data is empty, or a pointer to the table of handlers (the LSDA).
  const ByteReader data(fde->rest, "an FDE", memory_.format().order);
  if (data.holds(0, 1) && data.u8(0) == 0) return false;
  if (!data.holds(0, 5) || data.u8(0) != 4) return true;
  const auto distance = static_cast<int32_t>(data.u32(1));
  if (distance == 0) return false;
  // A table that only runs destructors omits both the base of its landing pads and its list of types.
  return !fde->layout.lsda_is_relative ||
         !memory_.data_at(fde->rest_address + 1 + distance).starts_with("\xff\xff");
}

}  // namespace hostfit::isa
