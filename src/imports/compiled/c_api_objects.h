#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/text.h"
#include "isa/image/address_space.h"
#include "python/compiled_import.h"

namespace hostfit {

// What the layout of CPython's objects depends on.
struct PythonBuild {
  int minor = 0;
  bool free_threaded = false;

  uint64_t header_size() const { return free_threaded ? 32 : 16; }
  auto operator<=>(const PythonBuild&) const = default;
};

// The Python objects of a walk. Those that can lead to a module's name lie in its memory as CPython lays them
// out, since macros reach into them.
class ApiObjects {
 public:
  // Not null, and not negative as a number. It has the bits that the walk's heap shares with the addresses
  // of CPython's own objects, so it may equal None, and stays what it is when paths merge.
  static constexpr isa::Value kPointer{uint64_t{1} << 50,
                                       (uint64_t{1} << 63) | (uint64_t{1} << 50) | (uint64_t{1} << 31)};
  static constexpr isa::Value kObject{kPointer.bits | uint64_t{1} << 49, kPointer.known | uint64_t{1} << 49};
  // No count of references drops to zero, which spares a fork at every Py_DECREF.
  static constexpr isa::Value kImmortal = isa::AddressSpace::kTokenWord;

  ApiObjects(isa::AddressSpace& memory, PythonBuild build) : memory_(memory), build_(build) {}

  // An object that can be told from all others.
  isa::Value plain(uint64_t size = 0);
  bool is_plain(uint64_t address) const { return std::ranges::binary_search(plain_, address); }
  // Without a size, the characters end at a NUL.
  isa::Value text(const isa::Value& characters, std::optional<isa::Value> size);
  isa::Value bytes(const isa::Value& data, const isa::Value& size);
  // Bytes that the code is about to fill. If it unpacks a table of strings into them, that is done for it.
  isa::Value room_for_strings(const isa::Value& size);
  isa::Value view(const isa::Value& data, const isa::Value& size);
  isa::Value sequence(const isa::Value& size, bool is_list);
  // The bytes that zlib makes of a view; nothing for any other object.
  std::optional<isa::Value> inflated(const isa::Value& view);

  // Nothing when it is not known, or too long for a name.
  std::optional<std::string> str_of(const isa::Value& object) const;
  std::optional<std::string> c_string(const isa::Value& characters) const;
  // Of either.
  std::optional<std::string> text_of(const isa::Value& object) const;
  isa::Value data_of(const isa::Value& bytes) const;
  void set_item(const isa::Value& sequence, const isa::Value& index, const isa::Value& item);
  Strings texts_in(const isa::Value& sequence) const;
  Strings texts_at(const isa::Value& array, const isa::Value& count) const;
  void add_texts_to(python::NameSet& all) const;

 private:
  struct Span {
    uint64_t start;
    uint64_t size;
  };

  std::optional<std::string> read(uint64_t start, uint64_t size, bool ends_at_nul) const;
  // Where nothing can have changed them: to the end of a file's constants, or of an unpacked table.
  std::string_view fixed_bytes_at(uint64_t start) const;
  isa::Value bytes_holding(std::string_view data, uint64_t size);

  isa::AddressSpace& memory_;
  PythonBuild build_;
  uint64_t bytes_left_ = uint64_t{4} << 20;  // that may yet be copied or inflated
  std::vector<uint64_t> plain_;              // their addresses, which only grow
  std::vector<std::string_view> texts_;      // by token
  std::deque<std::string> copied_texts_;
  std::map<uint64_t, std::string>
      tables_;  // unpacked, by their addresses. The walk's memory does not hold them
  std::unordered_map<uint64_t, Span> views_;
  std::unordered_map<uint64_t, Span> items_;  // counted in items
};

}  // namespace hostfit
