#include "elf/relocation_index.h"

#include <algorithm>

#include "elf/llvm_records.h"

namespace hostfit {

RelocationIndex::RelocationIndex(const MemoryImage& memory)
    : memory_(memory), table_(memory.tables().relocations, memory.format(), RelocationTable::Kind::kRela) {
  for (uint64_t previous = 0; sorted_count_ < table_.size(); ++sorted_count_) {
    const ElfRelocation record = table_[sorted_count_];
    if (record.address < previous || record.symbol != 0 ||
        classify(record).kind != DynamicRelocation::Kind::kRelative) {
      break;
    }
    previous = record.address;
  }
  const ElfFormat format = memory.format();
  const RelocationTable plt(memory.tables().plt_relocations, format, RelocationTable::Kind::kRela);
  others_.reserve(table_.size() - sorted_count_ + plt.size());
  for (size_t index = sorted_count_; index < table_.size(); ++index) others_.push_back(table_[index]);
  for (size_t index = 0; index < plt.size(); ++index) others_.push_back(plt[index]);
  std::ranges::stable_sort(others_, {}, &ElfRelocation::address);

  const ByteReader packed(memory.tables().packed_relocations, "the packed relocations", format.order);
  // A file has no more words to relocate than it has words.
  const uint64_t most = memory.file_size() / format.word_size();
  any_relr_address(packed, packed.size() - packed.size() % format.word_size(), format, [&](uint64_t address) {
    packed_addresses_.push_back(address);
    return packed_addresses_.size() >= most;
  });
  std::ranges::sort(packed_addresses_);
}

DynamicRelocation RelocationIndex::classify(const ElfRelocation& record) const {
  using enum DynamicRelocation::Kind;
  const bool x86 = memory_.machine() == elf::EM_X86_64;
  const auto is = [&](uint32_t on_x86, uint32_t on_arm) { return record.type == (x86 ? on_x86 : on_arm); };
  const DynamicRelocation::Kind kind = is(elf::R_X86_64_RELATIVE, elf::R_AARCH64_RELATIVE)     ? kRelative
                                       : is(elf::R_X86_64_64, elf::R_AARCH64_ABS64)            ? kAddress
                                       : is(elf::R_X86_64_GLOB_DAT, elf::R_AARCH64_GLOB_DAT)   ? kTableSlot
                                       : is(elf::R_X86_64_JUMP_SLOT, elf::R_AARCH64_JUMP_SLOT) ? kTableSlot
                                       : is(elf::R_X86_64_IRELATIVE, elf::R_AARCH64_IRELATIVE) ? kIndirect
                                                                                               : kOther;
  return {kind, record.symbol, record.addend};
}

std::optional<DynamicRelocation> RelocationIndex::at(uint64_t address) const {
  const auto other = std::ranges::lower_bound(others_, address, {}, &ElfRelocation::address);
  if (other != others_.end() && other->address == address) return classify(*other);
  if (const auto sorted = table_.find_sorted(address, sorted_count_)) return classify(*sorted);
  if (std::ranges::binary_search(packed_addresses_, address))
    return DynamicRelocation{DynamicRelocation::Kind::kRelative, 0, memory_.word_at(address).value_or(0)};
  return std::nullopt;
}

bool RelocationIndex::points_to(uint64_t address) const {
  return table_.has_addend(address) || std::ranges::any_of(packed_addresses_, [&](uint64_t place) {
           return memory_.word_at(place) == address;
         });
}

std::vector<DynamicRelocation> RelocationIndex::symbolic() const {
  std::vector<DynamicRelocation> found;
  for (const ElfRelocation& record : others_) {
    const DynamicRelocation relocation = classify(record);
    if (relocation.kind != DynamicRelocation::Kind::kRelative) found.push_back(relocation);
  }
  return found;
}

}  // namespace hostfit
