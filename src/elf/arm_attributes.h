#pragma once

#include <map>
#include <optional>

#include "elf/sections.h"

namespace hostfit {

// The numbers in .ARM.attributes, where the linker records the most that any part of the file was built for.
// A loader does not read them, so damage is no error: it leaves those that come before it.
class ArmAttributes {
 public:
  explicit ArmAttributes(const ElfSections& sections);

  std::optional<unsigned> value_of(unsigned tag) const;

 private:
  std::map<unsigned, unsigned> values_;
};

}  // namespace hostfit
