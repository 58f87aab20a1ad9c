// What a scan needs to know of a 32-bit ARM, ppc64le or s390x file.
#pragma once

#include <vector>

#include "isa/image/code_image.h"
#include "isa/scanning/control_flow.h"

namespace hostfit::isa {

struct CodeSection {
  uint64_t address = 0;
  std::string_view bytes;

  Range range() const { return {address, address + bytes.size()}; }
};

// It points into the file's bytes.
struct CodeMap {
  Family family = Family::kArm32;
  std::vector<CodeSection> sections;   // in order, and apart
  std::vector<CodeAddress> functions;  // that symbols or .eh_frame name
  std::vector<CodeAddress> pointers;   // from its data into its code
  std::vector<CodeAddress> start_up;   // what runs when it is loaded, in that order
  std::vector<Range> described;        // by .eh_frame, in order
  FeatureSet declared;                 // by .ARM.attributes
  bool tests_cpu = false;
  // Without section headers, `sections` are segments, which hold constants and strings too.
  bool has_code_only_sections = false;

  // From an address to the end of its section; empty when it is in none.
  std::string_view code_at(uint64_t address) const {
    const auto after = std::ranges::upper_bound(sections, address, {}, &CodeSection::address);
    if (after == sections.begin() || !after[-1].range().holds(address)) return {};
    return after[-1].bytes.substr(address - after[-1].address);
  }
};

// Throws Error when its tables are damaged.
CodeMap read_code_map(const ObjectFacts& facts, std::string_view bytes);

}  // namespace hostfit::isa
