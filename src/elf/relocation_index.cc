#include "elf/relocation_index.h"

#include <algorithm>
#include <bit>
#include <random>

#include "elf/llvm_records.h"

namespace hostfit {

RelocationIndex::RelocationIndex(const MemoryImage& memory)
    : memory_(memory), table_(memory.tables().relocations, memory.format(), RelocationTable::Kind::kRela) {
  sorted_count_ = count_sorted();
  const ElfFormat format = memory.format();
  const RelocationTable plt(memory.tables().plt_relocations, format, RelocationTable::Kind::kRela);
  others_.reserve(table_.size() - sorted_count_ + plt.size());
  for (size_t index = sorted_count_; index < table_.size(); ++index) others_.push_back(table_[index]);
  for (size_t index = 0; index < plt.size(); ++index) others_.push_back(plt[index]);
  places_.resize(std::bit_ceil(2 * others_.size() + 1));
  for (size_t index = others_.size(); index > 0; --index)
    places_[place_of(others_[index - 1].address)] = index;

  const ByteReader packed(memory.tables().packed_relocations, "the packed relocations", format.order);
  // A file has no more words to relocate than it has words.
  const uint64_t most = memory.file_size() / format.word_size();
  any_relr_address(packed, packed.size() - packed.size() % format.word_size(), format, [&](uint64_t address) {
    packed_addresses_.push_back(address);
    return packed_addresses_.size() >= most;
  });
  std::ranges::sort(packed_addresses_);
}

[[gnu::flatten]] size_t RelocationIndex::count_sorted() const {
  size_t count = 0;
  for (uint64_t previous = 0; count < table_.size(); ++count) {
    const ElfRelocation record = table_[count];
    if (record.address < previous || record.symbol != 0 ||
        classify(record).kind != DynamicRelocation::Kind::kRelative)
      break;
    previous = record.address;
  }
  return count;
}

size_t RelocationIndex::place_of(uint64_t address) const {
  // A file could be made so that all its addresses collide under a hash that is known.
  static const uint64_t seed = std::random_device()();
  uint64_t place = (address ^ seed) * 0x9e3779b97f4a7c15;
  for (place = (place ^ place >> 32) * 0x9e3779b97f4a7c15 >> 32;; ++place) {
    place &= places_.size() - 1;
    if (places_[place] == 0 || others_[places_[place] - 1].address == address) return place;
  }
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
  return {kind, record.symbol, record.addend, is(elf::R_X86_64_JUMP_SLOT, elf::R_AARCH64_JUMP_SLOT)};
}

std::optional<DynamicRelocation> RelocationIndex::at(uint64_t address) const {
  if (const uint32_t other = places_[place_of(address)]) return classify(others_[other - 1]);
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

void RelocationIndex::for_each_relative(const std::function<void(uint64_t, uint64_t)>& visit) const {
  for (size_t index = 0; index < table_.size(); ++index) {
    const ElfRelocation record = table_[index];
    if (classify(record).kind == DynamicRelocation::Kind::kRelative) visit(record.address, record.addend);
  }
  for (const uint64_t address : packed_addresses_) visit(address, memory_.word_at(address).value_or(0));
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
