#pragma once

#include <elf.h>

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "isa/features.h"
#include "model/load_result.h"

namespace hostfit::isa {

struct Range {
  uint64_t start = 0;
  uint64_t end = 0;

  bool holds(uint64_t address) const { return address >= start && address < end; }
  uint64_t size() const { return end - start; }
};

struct Relocation {
  enum class Kind : uint8_t {
    kRelative,
    kAddress,    // of a symbol, in the file's data
    kTableSlot,  // the same, in the GOT, where only the loader writes
    kIndirect,   // the addend is an IFUNC resolver
    kOther,
  };
  Kind kind;
  uint32_t symbol = 0;
  uint64_t addend = 0;
};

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
class CodeImage {
 public:
  CodeImage(LoadedFile file, Bytes bytes);

  const LoadedFile& file() const { return file_; }
  const Bytes& bytes() const { return bytes_; }
  Family family() const { return family_; }
  uint64_t entry_point() const { return entry_point_; }

  // From an address to the end of its executable segment; empty when it is not in one.
  std::string_view code_at(uint64_t address) const;
  uint64_t code_size() const;
  // The aligned word as it is before relocation; nothing where no segment is.
  std::optional<uint64_t> word_at(uint64_t address) const;
  // Whether the program can still write there once it is relocated.
  bool is_writable(uint64_t address) const;
  std::optional<Relocation> relocation_at(uint64_t address) const;
  // Whether a relative relocation puts the address into its data.
  bool is_pointed_to(uint64_t address) const;
  // All but the relative ones.
  std::vector<Relocation> symbolic_relocations() const;

  DynamicSymbol symbol(uint32_t index) const;
  std::optional<DynamicSymbol> find_export(std::string_view name) const;
  // DT_INIT, or 0; and the words of DT_INIT_ARRAY.
  uint64_t init_function() const { return init_function_; }
  Range init_array() const { return init_array_; }

  // The functions that .eh_frame describes, in order.
  size_t function_count() const { return function_table_.size() / 8; }
  Range function(size_t index) const;
  std::optional<Range> function_around(uint64_t address) const;
  // Whether the function around the address has a handler for exceptions, or its tables do not tell.
  bool may_catch_at(uint64_t address) const;
  // Where the first described function after `address` starts.
  std::optional<uint64_t> next_function(uint64_t address) const;

 private:
  struct Mapping {
    Range range;
    std::string_view bytes;
    uint32_t flags;
  };

  void read_dynamic_section(uint64_t address);
  void read_function_table(uint64_t address);
  const Mapping* mapping_at(uint64_t address) const;
  std::string_view data_at(uint64_t address) const;
  uint64_t function_start(size_t index) const;
  size_t functions_up_to(uint64_t address) const;
  void index_relocations() const;
  Relocation classify(const Elf64_Rela& record) const;

  LoadedFile file_;
  Bytes bytes_;
  Family family_;
  uint64_t entry_point_ = 0;
  std::vector<Mapping> mappings_;
  Range read_only_after_relocation_;
  uint64_t init_function_ = 0;
  Range init_array_;
  std::string_view symbols_;
  std::string_view strings_;
  uint64_t function_table_base_ = 0;
  std::string_view function_table_;

  // Linkers put the relative relocations first and in order, so most are searched where they lie.
  std::string_view relocations_;
  std::string_view plt_relocations_;
  std::string_view packed_relocations_;
  mutable bool is_indexed_ = false;
  mutable size_t ordered_count_ = 0;
  mutable std::vector<Elf64_Rela> other_relocations_;
  mutable std::vector<uint64_t> packed_addresses_;
};

}  // namespace hostfit::isa
