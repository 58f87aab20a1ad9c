#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace hostfit {

// The hash of DT_GNU_HASH.
inline uint32_t symbol_hash(std::string_view name) {
  uint32_t hash = 5381;
  // C++ names are long, so eight bytes are taken at once: summed in pairs, then in fours.
  constexpr uint32_t kSquare = 33 * 33, kFourth = kSquare * kSquare;
  constexpr uint64_t kEvenBytes = 0x00ff00ff00ff00ff, kEvenPairs = 0x0000ffff0000ffff;
  for (uint64_t word = 0; std::endian::native == std::endian::little && name.size() >= sizeof word;
       name.remove_prefix(sizeof word)) {
    std::memcpy(&word, name.data(), sizeof word);
    word = (word & kEvenBytes) * 33 + (word >> 8 & kEvenBytes);
    word = (word & kEvenPairs) * kSquare + (word >> 16 & kEvenPairs);
    hash = hash * (kFourth * kFourth) + static_cast<uint32_t>(word * kFourth + (word >> 32));
  }
  for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
  return hash;
}

// A dynamic symbol that a lookup can find.
struct Export {
  enum class Kind : uint8_t {
    kOrdinary,
    kTls,
    kIndirect,  // IFUNC
    kPltStub,   // undefined, yet with an address: a program's stand-in for a function whose address it takes
    kHidden,    // by its visibility, which only newer glibc honours
    kAbsoluteZero,  // SHN_ABS with the value 0, which only newer glibc accepts
  };
  Kind kind = Kind::kOrdinary;
  bool hidden_version = false;  // name@VERSION, not name@@VERSION
  uint16_t version = 1;         // 0 and 1 mean none
  uint32_t hash = 0;
  uint32_t name_offset = 0;
  uint32_t index = 0;  // in the dynamic symbol table; 0 for a file that is known only by its facts
};

// A file's exports, hashed by name.
class ExportTable {
 public:
  void reserve(size_t count) { symbols_.reserve(count); }
  // `symbol.hash` must be set. Call `index` after the last one.
  void add(std::string_view name, Export symbol);
  void index();
  // The same for names that lie in a file's own string table, in which each must end.
  void add(const Export& symbol) { symbols_.push_back(symbol); }
  void index(Bytes string_table);

  const std::vector<Export>& all() const { return symbols_; }
  // One for each of `all`. Once they far exceed the table, as when all are one long string, the rest are
  // empty.
  std::vector<std::string_view> names() const;

  // False for most names that it lacks. A binding asks every file in its scope, so this is kept small.
  bool may_have(uint32_t hash) const {
    return !filter_.empty() && (~filter_[word_of(hash)] & bits_of(hash)) == 0;
  }
  // The first export of that name, in the order added, that `accept` takes.
  template <typename Accept>
  const Export* find(std::string_view wanted, uint32_t hash, const Accept& accept) const {
    if (!may_have(hash)) return nullptr;
    for (uint32_t at = buckets_[bucket_of(hash)]; at != kEnd; at = next_[at]) {
      const Export& symbol = symbols_[at];
      if (symbol.hash == hash && is_named(symbol, wanted) && accept(symbol)) return &symbol;
    }
    return nullptr;
  }
  bool has(std::string_view wanted) const {
    return find(wanted, symbol_hash(wanted), [](const Export&) { return true; }) != nullptr;
  }

 private:
  static constexpr uint32_t kEnd = UINT32_MAX;
  std::string_view text() const { return own_names_.empty() ? file_names_.view() : own_names_; }
  bool is_named(const Export& symbol, std::string_view name) const {
    const std::string_view rest = text().substr(symbol.name_offset);
    return rest.size() > name.size() && rest.starts_with(name) && rest[name.size()] == '\0';
  }
  size_t bucket_of(uint32_t hash) const { return (hash ^ (hash >> 15)) & (buckets_.size() - 1); }
  // A Bloom filter with two bits for a name, as in DT_GNU_HASH.
  size_t word_of(uint32_t hash) const { return (hash >> 6) & (filter_.size() - 1); }
  static uint64_t bits_of(uint32_t hash) {
    return uint64_t{1} << (hash & 63) | uint64_t{1} << (hash * 0x9e3779b1 >> 26);
  }

  std::string own_names_;
  Bytes file_names_;
  std::vector<uint64_t> filter_;
  std::vector<Export> symbols_;
  std::vector<uint32_t> buckets_;
  std::vector<uint32_t> next_;
};

}  // namespace hostfit
