#include "isa/image/address_space.h"

namespace hostfit::isa {
namespace {

// x86-64 keeps the stack protector's word at fs:0x28. Any fixed value spares a fork in every function.
constexpr uint64_t kCanaryAddress = 0x28;
constexpr Value kCanary = Value::of(0x5ca1ab1e00);

Value address_in(const Module& module, const DynamicSymbol& symbol) {
  return Value::of((module.base + symbol.address) | (symbol.is_indirect ? AddressSpace::kIndirectTag : 0));
}

}  // namespace

Module& AddressSpace::map(const CodeImage& image) {
  const bool is_fixed = image.file().facts->is_fixed_executable;
  Module& module = modules_.emplace_back(Module{&image, is_fixed ? 0 : (modules_.size() + 1) << kModuleBits});
  by_base_.push_back(is_fixed ? nullptr : &module);
  if (is_fixed) {
    // Programs never share a process, so a later one takes the place of an earlier.
    by_base_[0] = &module;
    recent_pages_ = {};
    recent_constants_ = {};
    const auto is_low = [](uint64_t address) { return address >> kModuleBits == 0; };
    std::erase_if(pages_, [&](const auto& page) { return is_low(page.first); });
    std::erase_if(table_slots_, [&](const auto& slot) { return is_low(slot.first); });
  }
  return module;
}

bool AddressSpace::is_function(const Value& pointer) const {
  const Module* module = pointer.is_known() ? module_at(pointer.bits) : nullptr;
  if (module == nullptr || module->image->code_at(pointer.bits - module->base).empty()) return false;
  const auto function = module->image->function_around(pointer.bits - module->base);
  return function && module->base + function->start == pointer.bits;
}

const CFunction* AddressSpace::system_symbol_at(uint64_t address) const {
  const uint64_t index = (address - kSystem) / kSystemSpacing;
  return index < system_symbols_.size() ? &system_symbols_[index] : nullptr;
}

// Unknown when the symbol is not to be treated as the system's.
Value AddressSpace::system_address(std::string_view name, bool is_weak, bool only_if_listed) {
  const auto [entry, is_new] = system_indexes_.try_emplace(name, system_symbols_.size());
  if (is_new) system_symbols_.push_back(c_function(name));
  const bool is_listed = system_symbols_[entry->second].behaviour != Behaviour::kUnlisted;
  if (!is_listed && only_if_listed) return kTainted;
  // Weak references are to absent hooks, like __gmon_start__, unless they are to the threads library.
  if (!is_listed && is_weak && !has_text(name, "pthread")) return Value::of(0);
  return Value::of(kSystem + entry->second * kSystemSpacing);
}

Value AddressSpace::bind(Module& module, uint32_t symbol_index) {
  const DynamicSymbol wanted = module.image->symbol(symbol_index);
  if (wanted.is_defined && (wanted.binds_locally || module.image->file().facts->symbolic))
    return address_in(module, wanted);
  // A bundled allocator or C++ runtime is no more worth entering than the target's.
  if (!wanted.is_defined) {
    if (const Value listed = system_address(wanted.name, wanted.is_weak, true); listed.is_known())
      return listed;
  }
  for (const Module* candidate : *module.scope) {
    if (candidate == &module && wanted.is_defined) break;
    if (const auto found = candidate->image->find_export(wanted.name)) return address_in(*candidate, *found);
  }
  return wanted.is_defined ? address_in(module, wanted) : system_address(wanted.name, wanted.is_weak, false);
}

Value AddressSpace::resolve(Module& module, const Relocation& relocation) {
  switch (relocation.kind) {
    case Relocation::Kind::kRelative: return Value::of(module.base + relocation.addend);
    case Relocation::Kind::kIndirect: return Value::of((module.base + relocation.addend) | kIndirectTag);
    case Relocation::Kind::kAddress:
    case Relocation::Kind::kTableSlot:
      return Value::of(bind(module, relocation.symbol).bits + relocation.addend);
    default: return kTainted;
  }
}

Value AddressSpace::initial_word(uint64_t address, bool trusts_stale) {
  const auto& [after, constant] = recent_constants_[address / 8 % recent_constants_.size()];
  return after == address + 1 ? constant : read_initial_word(address, trusts_stale);
}

[[gnu::noinline]] Value AddressSpace::read_initial_word(uint64_t address, bool trusts_stale) {
  if (address == kCanaryAddress) return kCanary;
  if (const CFunction* symbol = system_symbol_at(address)) {
    if (symbol->name == "__stack_chk_guard") return kCanary;
    // An exception type stands for itself, so that a refusal can name it.
    return symbol->name.starts_with("PyExc_") ? Value::of(address) : kTainted;
  }
  Module* module = module_at(address);
  if (module == nullptr) return kTainted;
  const auto constant = [&](const Value& value) {
    recent_constants_[address / 8 % recent_constants_.size()] = {address + 1, value};
    return value;
  };
  if (const auto slot = table_slots_.find(address); slot != table_slots_.end()) return constant(slot->second);
  const CodeImage& image = *module->image;
  const uint64_t local = address - module->base;
  const auto word = image.word_at(local);
  if (!word) return kTainted;
  const auto relocation = image.relocation_at(local);
  const bool is_fixed = !image.is_writable(local) ||
                        (relocation && relocation->kind == Relocation::Kind::kTableSlot) ||
                        (relocation && relocation->kind == Relocation::Kind::kIndirect);
  if (!is_fixed && module->is_stale && !trusts_stale) return kTainted;
  if (!relocation) return is_fixed ? constant(Value::of(*word)) : Value::of(*word);
  const Value value = resolve(*module, *relocation);
  if (is_fixed) table_slots_.emplace(address, value);
  return value;
}

AddressSpace::Cell* AddressSpace::cell_at(uint64_t address, bool create) {
  if (is_on_stack(address)) {
    const size_t index = (kStackTop - address) / 8 - 1;
    return index < stack_.size() ? &stack_[index] : create ? stack_cell(index) : nullptr;
  }
  const uint64_t start = address / kPageSize * kPageSize;
  auto& [recent_start, recent] = recent_pages_[start / kPageSize % recent_pages_.size()];
  if (recent_start != start || (recent == nullptr && create)) {
    recent_start = start;
    recent = page_at(address, create);
  }
  return recent != nullptr ? &(*recent)[address % kPageSize / 8] : nullptr;
}

[[gnu::noinline]] AddressSpace::Cell* AddressSpace::stack_cell(size_t index) {
  stack_.resize(index + 1);
  return &stack_.back();
}

[[gnu::noinline]] AddressSpace::Page* AddressSpace::page_at(uint64_t address, bool create) {
  constexpr size_t kMostPages = size_t{1} << 19;
  const uint64_t start = address / kPageSize * kPageSize;
  if (const auto page = pages_.find(start); page != pages_.end()) return &page->second;
  if (!create) return nullptr;
  Module* module = module_at(address);
  if (module == nullptr && (address < kHeap || address >= heap_end_)) return nullptr;
  if (module != nullptr && !module->image->is_writable(address - module->base)) return nullptr;
  if (pages_.size() < kMostPages) return &pages_[start];
  if (module != nullptr) module->is_stale = true;
  return nullptr;
}

Value AddressSpace::load_word(uint64_t address, bool trusts_stale) {
  const Cell* cell = cell_at(address, false);
  if (cell != nullptr && cell->written == kAllBits) return cell->value;
  const Value initial = initial_word(address, trusts_stale);
  if (cell == nullptr || cell->written == 0) return initial;
  Value value = merge_bits(initial, cell->value, cell->written);
  // What was never written on the stack or the heap is never read by a sound program.
  if (module_at(address) == nullptr) value.tainted = cell->value.tainted;
  return value;
}

Value AddressSpace::peek(uint64_t address) { return address % 8 == 0 ? load_word(address, true) : kTainted; }

Value AddressSpace::load(const Value& address, unsigned size) {
  if (!address.is_known()) return truncate(kTainted, size);
  if (size == 1 && veil_ && veil_(address.bits)) {
    has_veiled_ = true;
    return truncate(kTainted, size);
  }
  if (is_token(address.bits))
    return truncate(address.bits % kTokenSpacing == 0 ? kTokenWord : kTainted, size);
  const unsigned offset = address.bits % 8;
  Value value = shift_right(load_word(address.bits - offset, false), 8 * offset);
  if (offset + size > 8)
    value = bit_or(value, shift_left(load_word(address.bits - offset + 8, false), 64 - 8 * offset));
  return truncate(value, size);
}

void AddressSpace::store_word(uint64_t address, const Value& value, uint64_t mask, bool is_certain) {
  Cell* cell = cell_at(address, true);
  if (cell == nullptr) return;
  // Fresh stack or heap has no earlier value that anything could rely on.
  const bool is_fresh = (cell->written & mask) == 0 && module_at(address) == nullptr;
  const Value stored = is_certain || is_fresh ? value : merge(load_word(address, false), value);
  cell->value =
      mask == kAllBits ? stored : merge_bits(cell->written == 0 ? Value::of(0) : cell->value, stored, mask);
  cell->written |= mask;
}

void AddressSpace::store(const Value& address, unsigned size, const Value& value, bool is_certain) {
  if (!address.is_known() || is_token(address.bits)) return;
  if (size > 8) return forget(address.bits, size);
  const unsigned offset = address.bits % 8;
  store_word(address.bits - offset, shift_left(value, 8 * offset), mask_of(size) << (8 * offset), is_certain);
  if (offset + size > 8) {
    store_word(address.bits - offset + 8, shift_right(value, 64 - 8 * offset), mask_of(offset + size - 8),
               is_certain);
  }
}

[[gnu::noinline]] void AddressSpace::forget(uint64_t address, uint64_t size, const Value& unknown) {
  for (uint64_t done = 0; done < size; done += 8)
    store(Value::of(address + done), std::min<uint64_t>(size - done, 8), unknown, true);
}

std::optional<std::string> AddressSpace::bytes_at(uint64_t start, uint64_t size, bool ends_at_nul) {
  std::string data;
  for (Value word; data.size() < size; word = shift_right(word, 8)) {
    if (data.size() % 8 == 0) word = load(Value::of(start + data.size()), 8);
    const Value byte = truncate(word, 1);
    if (!byte.is_known()) return std::nullopt;
    if (ends_at_nul && byte.bits == 0) return data;
    data += static_cast<char>(byte.bits);
  }
  return ends_at_nul ? std::nullopt : std::optional(data);
}

std::optional<std::string> AddressSpace::string_at(const Value& address) {
  constexpr size_t kLongestString = 1024;
  return address.is_known() ? bytes_at(address.bits, kLongestString, true) : std::nullopt;
}

std::string_view AddressSpace::constants_at(uint64_t address) const {
  const Module* module = module_at(address);
  return module != nullptr ? module->image->constants_at(address - module->base) : std::string_view();
}

Value AddressSpace::allocate(const Value& size) {
  constexpr uint64_t kLargestBlock = uint64_t{1} << 20;
  const uint64_t start = heap_end_;
  heap_end_ +=
      round_up(size.is_known() ? std::clamp<uint64_t>(size.bits, 1, kLargestBlock) : kLargestBlock, 64);
  return Value::of(start);
}

void AddressSpace::release_stack(uint64_t pointer) {
  if (pointer <= kStackTop) stack_.resize(std::min<uint64_t>(stack_.size(), (kStackTop - pointer) / 8));
}

}  // namespace hostfit::isa
