#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "isa/image/code_image.h"

namespace hostfit::isa {

// Names places in a file, as far as its symbols and debugging information go. Damage in those is ignored.
class SourceLookup {
 public:
  struct Source {
    std::string line;   // "kernel.cc:12"
    std::string flags;  // the -m options that it was compiled with
  };

  explicit SourceLookup(const CodeImage& image);
  // For an ELF file of any architecture. Throws Error when it has no header.
  explicit SourceLookup(std::string_view file);
  ~SourceLookup();

  // Demangled; or, in a stripped file, "function at 0x1230".
  std::string function_at(uint64_t address) const;
  Source source_at(uint64_t address);

 private:
  class DebugInfo;

  std::string_view file_;
  const CodeImage* image_ = nullptr;
  uint64_t thumb_bit_ = 0;  // which the symbol of a Thumb function has in its address
  std::vector<std::pair<SymbolTable, std::string_view>> symbol_tables_;  // each with its strings
  bool has_debug_info_ = false;
  std::unique_ptr<DebugInfo> debug_info_;
};

}  // namespace hostfit::isa
