#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "elf/memory_image.h"
#include "elf/relocation_index.h"
#include "isa/features.h"
#include "isa/image/function_table.h"
#include "model/load_result.h"

namespace hostfit::isa {

using Range = AddressRange;
using Relocation = DynamicRelocation;

struct DynamicSymbol {
  std::string_view name;
  uint64_t address = 0;
  bool is_defined = false;
  bool is_weak = false;
  bool is_function = false;
  bool is_indirect = false;
  bool binds_locally = false;
};

// The code and data of an x86-64 or AArch64 file, by the addresses in its headers. It needs no sections and
// no symbols but the dynamic ones, so a stripped file reads the same. Reads of damaged tables throw Error.
// Threads may share it.
class CodeImage {
 public:
  CodeImage(LoadedFile file, Bytes bytes);
  CodeImage(const CodeImage&) = delete;
  CodeImage& operator=(const CodeImage&) = delete;

  const LoadedFile& file() const { return file_; }
  const Bytes& bytes() const { return bytes_; }
  ElfFormat format() const { return memory_.format(); }
  Family family() const { return family_; }
  uint64_t entry_point() const { return memory_.entry_point(); }

  // From an address to the end of its executable segment; empty when it is not in one.
  std::string_view code_at(uint64_t address) const { return memory_.code_at(address); }
  uint64_t code_size() const;
  std::string_view data_at(uint64_t address) const { return memory_.data_at(address); }
  // The same, but empty in a segment that is written to, if only by relocations.
  std::string_view constants_at(uint64_t address) const {
    const MemoryImage::Mapping* mapping = memory_.mapping_at(address);
    return mapping != nullptr && !mapping->is_writable ? data_at(address) : std::string_view();
  }
  // The aligned word as it is before relocation; nothing where no segment is.
  std::optional<uint64_t> word_at(uint64_t address) const { return memory_.word_at(address); }
  // Whether the program can still write there once it is relocated.
  bool is_writable(uint64_t address) const { return memory_.is_writable(address); }
  std::optional<Relocation> relocation_at(uint64_t address) const { return relocations().at(address); }
  // Whether a relative relocation puts the address into its data.
  bool is_pointed_to(uint64_t address) const { return relocations().points_to(address); }
  // All but the relative ones.
  std::vector<Relocation> symbolic_relocations() const { return relocations().symbolic(); }

  DynamicSymbol symbol(uint32_t index) const;
  std::optional<DynamicSymbol> find_export(std::string_view name) const;
  // DT_INIT, or 0; and the words of DT_INIT_ARRAY.
  uint64_t init_function() const { return memory_.tables().init_function; }
  Range init_array() const { return memory_.tables().init_array; }

  // The functions that .eh_frame describes, in order.
  size_t function_count() const { return functions_.size(); }
  Range function(size_t index) const { return functions_[index]; }
  uint64_t function_start(size_t index) const { return functions_.start_of(index); }
  std::optional<Range> function_around(uint64_t address) const { return functions_.around(address); }
  // Whether the function around the address has a handler for exceptions, or its tables do not tell.
  bool may_catch_at(uint64_t address) const { return functions_.may_catch_at(address); }
  std::optional<uint64_t> catch_table_at(uint64_t address) const {
    return functions_.catch_table_at(address);
  }
  // Where the first described function after `address` starts.
  std::optional<uint64_t> next_function(uint64_t address) const { return functions_.next_after(address); }

  const RelocationIndex& relocations() const;

 private:
  LoadedFile file_;
  Bytes bytes_;
  Family family_;
  MemoryImage memory_;
  FunctionTable functions_;
  mutable std::mutex lock_;
  mutable std::atomic<bool> is_indexed_ = false;
  mutable std::optional<RelocationIndex> relocations_;  // made on first use
};

}  // namespace hostfit::isa
