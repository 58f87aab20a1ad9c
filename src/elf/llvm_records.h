// LLVM's record types, for the sources of this module alone. The header is slow to compile, and its constants
// cannot share a translation unit with the macros of <elf.h>, which libdw's headers include.
#pragma once

#include <llvm/Object/ELF.h>

#include <optional>
#include <span>

#include "base/bytes.h"
#include "elf/records.h"

namespace hostfit {

namespace elf = llvm::ELF;

// Cubins in a container and members of an archive start at any address, and ELFFile casts without a check.
static_assert(alignof(llvm::object::ELF64LE::Ehdr) == 1 && alignof(llvm::object::ELF64LE::Shdr) == 1);

// Calls `visit` with a value of LLVM's ELFType for that class and byte order.
template <typename Visit>
auto with_elf_type(ElfFormat format, const Visit& visit) {
  if (format.order == std::endian::little)
    return format.is_64_bit ? visit(llvm::object::ELF64LE()) : visit(llvm::object::ELF32LE());
  return format.is_64_bit ? visit(llvm::object::ELF64BE()) : visit(llvm::object::ELF32BE());
}

// The whole records of a table, where they lie.
template <typename Record>
std::span<const Record> records_in(const ByteReader& table) {
  static_assert(alignof(Record) == 1);
  return {reinterpret_cast<const Record*>(table.slice(0, table.size()).data()),
          table.size() / sizeof(Record)};
}

// Throws Error when the table does not hold all of it.
template <typename Record>
const Record& record_at(const ByteReader& table, uint64_t index) {
  static_assert(alignof(Record) == 1);
  return *reinterpret_cast<const Record*>(table.slice(index * sizeof(Record), sizeof(Record)).data());
}

// The record at `offset`, with only these fields read, in this order. Throws Error.
// A loader touches no more than the fields that it needs, so the others may lie beyond the table.
template <typename Record, typename... Fields>
Record read_fields(const ByteReader& table, uint64_t offset, Fields... fields) {
  Record record{};
  const auto read = [&](auto& field) {
    char* const place = reinterpret_cast<char*>(&field);
    std::memcpy(place, table.slice(offset + (place - reinterpret_cast<char*>(&record)), sizeof field).data(),
                sizeof field);
  };
  (read(record.*fields), ...);
  return record;
}

// Consumes the error, since one that is dropped ends the process.
template <typename Value>
std::optional<Value> value_of(llvm::Expected<Value> expected) {
  if (expected) return std::move(*expected);
  llvm::consumeError(expected.takeError());
  return std::nullopt;
}

}  // namespace hostfit
