#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "isa/image/code_image.h"
#include "isa/walking/c_functions.h"
#include "isa/walking/value.h"

namespace hostfit::isa {

// A file under test, mapped.
struct Module {
  const CodeImage* image;
  uint64_t base;
  // Where its symbols are looked for, in order. What none of them defines belongs to the target.
  std::shared_ptr<const std::vector<Module*>> scope =
      std::make_shared<std::vector<Module*>>();  // one for all of a load
  // Some of its code ran unseen, so its variables may no longer hold their initial values.
  bool is_stale = false;
};

// The memory of a simulated process. Files are relocated word by word, as they are read.
class AddressSpace {
 public:
  static constexpr uint64_t kStackTop = uint64_t{0x7f} << 44;
  // Marks the address of an IFUNC resolver that stands for the function it will choose.
  static constexpr uint64_t kIndirectTag = uint64_t{1} << 56;

  // The image must outlive the address space.
  Module& map(const CodeImage& image);
  Module* module_at(uint64_t address) const {
    return address >> kModuleBits < by_base_.size() ? by_base_[address >> kModuleBits] : nullptr;
  }
  // Whether a function that .eh_frame describes starts there.
  bool is_function(const Value& pointer) const;
  const CFunction* system_symbol_at(uint64_t address) const;
  // The name must outlive the address space.
  Value system_address(std::string_view name, bool is_weak = false, bool only_if_listed = false);
  // What a relocation of the module puts in its place.
  Value resolve(Module& module, const Relocation& relocation);

  Value load(const Value& address, unsigned size);
  // A write that may not happen leaves both values possible.
  void store(const Value& address, unsigned size, const Value& value, bool is_certain);
  void forget(uint64_t address, uint64_t size, const Value& unknown = kTainted);
  // The aligned word as it was last written or as the file has it, whatever may have run unseen.
  Value peek(uint64_t address);
  // Nothing when a byte of it is not known.
  std::optional<std::string> bytes_at(uint64_t start, uint64_t size, bool ends_at_nul);
  std::optional<std::string> string_at(const Value& address);
  // From an address to the end of a file's segment that nothing can change. Empty anywhere else.
  std::string_view constants_at(uint64_t address) const;
  // While there is one, a byte that it covers is unknown to the code that loads it.
  void set_veil(std::function<bool(uint64_t address)> covers) {
    veil_ = std::move(covers);
    has_veiled_ = false;
  }
  bool has_veiled() const { return has_veiled_; }

  // A token stands for an object that costs no memory: its first word is `kTokenWord`, the rest is unknown,
  // and writes are lost.
  static constexpr Value kTokenWord = Value::of(0xffffffff);
  static Value token(size_t number) { return Value::of(kTokens + number * kTokenSpacing); }
  static bool is_token(uint64_t address) { return address >> kRegionBits == kTokens >> kRegionBits; }
  static size_t token_number(const Value& value) {
    return value.is_known() && value.bits % kTokenSpacing == 0 ? (value.bits - kTokens) / kTokenSpacing
                                                               : SIZE_MAX;
  }

  Value allocate(const Value& size);
  uint64_t heap_end() const { return heap_end_; }
  // Drops the frames below a stack pointer.
  void release_stack(uint64_t pointer);
  uint64_t free_stack() const { return kStackTop - 8 * stack_.size() - 256; }
  static bool is_on_stack(uint64_t address) { return kStackTop - address - 1 < kStackSize; }

 private:
  static constexpr uint64_t kStackSize = uint64_t{1} << 20;
  static constexpr uint64_t kHeap = uint64_t{0x7e} << 44;
  static constexpr uint64_t kSystem = uint64_t{0x7d} << 44;
  static constexpr uint64_t kTokens = uint64_t{0x7c} << 44;
  static constexpr unsigned kRegionBits = 44;
  static constexpr uint64_t kSystemSpacing = 4096, kTokenSpacing = 4096;
  static constexpr unsigned kModuleBits = 34;

  struct Cell {
    Value value;
    uint64_t written = 0;  // the bits that have been stored to
  };
  using Page = std::array<Cell, 16>;
  static constexpr uint64_t kPageSize = 8 * std::tuple_size_v<Page>;

  Cell* cell_at(uint64_t address, bool create);
  Cell* stack_cell(size_t index);
  Page* page_at(uint64_t address, bool create);
  Value initial_word(uint64_t address, bool trusts_stale);
  Value read_initial_word(uint64_t address, bool trusts_stale);
  Value load_word(uint64_t address, bool trusts_stale);
  void store_word(uint64_t address, const Value& value, uint64_t mask, bool is_certain);
  Value bind(Module& module, uint32_t symbol_index);

  std::deque<Module> modules_;
  std::vector<Module*> by_base_{nullptr};  // the first is a program with fixed addresses
  // The pages that were last asked for, by a few bits of their address. Null when one does not exist.
  std::array<std::pair<uint64_t, Page*>, 1024> recent_pages_{};
  // Likewise, the words of the files that never change. The address is stored plus one.
  std::array<std::pair<uint64_t, Value>, 256> recent_constants_{};

  std::vector<Cell> stack_;  // from the top down
  std::unordered_map<uint64_t, Page> pages_;
  std::unordered_map<uint64_t, Value> table_slots_;
  uint64_t heap_end_ = kHeap;
  std::function<bool(uint64_t)> veil_;
  bool has_veiled_ = false;
  std::deque<CFunction> system_symbols_;
  std::unordered_map<std::string_view, size_t> system_indexes_;
};

}  // namespace hostfit::isa
