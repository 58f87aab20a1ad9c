#include "elf/arm_attributes.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/ARMAttributeParser.h>

#include <algorithm>

#include "elf/llvm_records.h"

namespace hostfit {

ArmAttributes::ArmAttributes(const ElfSections& sections) {
#if LLVM_VERSION_MAJOR >= 18
  constexpr auto kOrder = llvm::endianness::little;
#else
  constexpr auto kOrder = llvm::support::little;
#endif
  const auto section =
      std::ranges::find(sections.all(), uint32_t{elf::SHT_ARM_ATTRIBUTES}, &ElfSection::type);
  if (section == sections.all().end()) return;
  // A linker writes about 50 bytes.
  constexpr size_t kLongest = 4096;
  const std::string_view bytes = section->bytes.substr(0, kLongest);
  llvm::ARMAttributeParser parser;
  llvm::consumeError(parser.parse({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}, kOrder));
  for (unsigned tag = 0; tag <= llvm::ARMBuildAttrs::Virtualization_use; ++tag) {
    if (const auto value = parser.getAttributeValue(tag)) values_[tag] = *value;
  }
}

std::optional<unsigned> ArmAttributes::value_of(unsigned tag) const {
  const auto found = values_.find(tag);
  return found != values_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace hostfit
