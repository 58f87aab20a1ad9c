#include "isa/image/code_image.h"

namespace hostfit::isa {

CodeImage::CodeImage(LoadedFile file, Bytes bytes)
    : file_(std::move(file)),
      bytes_(std::move(bytes)),
      family_(family_of(file_.facts->architecture_name()).value()),
      memory_(bytes_.view()),
      functions_(memory_) {}

uint64_t CodeImage::code_size() const {
  uint64_t size = 0;
  for (const MemoryImage::Mapping& mapping : memory_.mappings())
    size += mapping.is_executable ? mapping.bytes.size() : 0;
  if (function_count() == 0) return size;
  // Constants and tables may share the segment, before and after the functions.
  return std::min(size, function(function_count() - 1).end - function_start(0));
}

const RelocationIndex& CodeImage::relocations() const {
  if (!is_indexed_.load(std::memory_order_acquire)) {
    const std::scoped_lock lock(lock_);
    if (!relocations_) relocations_.emplace(memory_);
    is_indexed_.store(true, std::memory_order_release);
  }
  return *relocations_;
}

DynamicSymbol CodeImage::symbol(uint32_t index) const {
  const ElfSymbol record = SymbolTable(memory_.tables().symbols, format())[index];
  return {.name = ByteReader(memory_.tables().strings, "the string table").string(record.name),
          .address = record.value,
          .is_defined = record.is_defined(),
          .is_weak = record.is_weak(),
          .is_function = record.is_function(),
          .is_indirect = record.is_indirect(),
          .binds_locally = record.is_local() || record.is_hidden() || record.is_protected()};
}

std::optional<DynamicSymbol> CodeImage::find_export(std::string_view name) const {
  const Export* found = file_.facts->exports.find(name, symbol_hash(name), [](const Export& each) {
    return !each.hidden_version && each.kind != Export::Kind::kPltStub;
  });
  return found != nullptr ? std::optional(symbol(found->index)) : std::nullopt;
}

}  // namespace hostfit::isa
