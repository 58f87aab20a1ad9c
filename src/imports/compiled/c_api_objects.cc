#include "imports/compiled/c_api_objects.h"

#include "imports/projects/cython.h"

namespace hostfit {
namespace {

constexpr uint64_t kLongestApiText = 200;
constexpr uint64_t kMostApiItems = 64;
// The walk's heap gives no larger block.
constexpr uint64_t kLargestApiBytes = (uint64_t{1} << 20) - 256;

}  // namespace

isa::Value ApiObjects::plain(uint64_t size) {
  constexpr uint64_t kRoomForFields = 128;
  const isa::Value object = memory_.allocate(isa::Value::of(size + kRoomForFields));
  memory_.store(object, 8, kImmortal, true);
  plain_.push_back(object.bits);
  return object;
}

std::string_view ApiObjects::fixed_bytes_at(uint64_t start) const {
  if (auto table = tables_.upper_bound(start); table != tables_.begin()) {
    if (--table; start - table->first < table->second.size())
      return std::string_view(table->second).substr(start - table->first);
  }
  return memory_.constants_at(start);
}

std::optional<std::string> ApiObjects::read(uint64_t start, uint64_t size, bool ends_at_nul) const {
  if (const std::string_view fixed = fixed_bytes_at(start).substr(0, size); !fixed.empty()) {
    const size_t end = ends_at_nul ? fixed.find('\0') : size;
    return end <= fixed.size() ? std::optional(std::string(fixed.substr(0, end))) : std::nullopt;
  }
  return memory_.bytes_at(start, size, ends_at_nul);
}

std::optional<std::string> ApiObjects::c_string(const isa::Value& characters) const {
  return characters.is_known() ? read(characters.bits, kLongestApiText, true) : std::nullopt;
}

isa::Value ApiObjects::text(const isa::Value& characters, std::optional<isa::Value> size) {
  if (!characters.is_known() || (size && (!size->is_known() || size->bits > kLongestApiText))) return kObject;
  if (const std::string_view fixed = fixed_bytes_at(characters.bits); size && size->bits <= fixed.size()) {
    texts_.push_back(fixed.substr(0, size->bits));
  } else if (auto contents = size ? read(characters.bits, size->bits, false) : c_string(characters)) {
    texts_.emplace_back(copied_texts_.emplace_back(std::move(*contents)));
  } else {
    return kObject;
  }
  return isa::AddressSpace::token(texts_.size() - 1);
}

std::optional<std::string> ApiObjects::str_of(const isa::Value& object) const {
  const size_t number = isa::AddressSpace::token_number(object);
  return number < texts_.size() ? std::optional(std::string(texts_[number])) : std::nullopt;
}

std::optional<std::string> ApiObjects::text_of(const isa::Value& object) const {
  if (auto str = str_of(object)) return str;
  // Any other object starts with a count, which is no name.
  auto characters = c_string(object);
  return characters && characters->starts_with('\xff') ? std::nullopt : characters;
}

isa::Value ApiObjects::data_of(const isa::Value& bytes) const {
  // After the size and the hash.
  return bytes.is_known() ? isa::Value::of(bytes.bits + build_.header_size() + 16) : kPointer;
}

isa::Value ApiObjects::bytes_holding(std::string_view data, uint64_t size) {
  const isa::Value object = plain(size);
  memory_.store(isa::Value::of(object.bits + build_.header_size()), 8, isa::Value::of(size), true);
  for (size_t at = 0; at < data.size(); at += 8) {
    uint64_t word = 0;
    for (size_t index = std::min<size_t>(8, data.size() - at); index-- > 0;)
      word = word << 8 | static_cast<uint8_t>(data[at + index]);
    memory_.store(isa::Value::of(data_of(object).bits + at), 8, isa::Value::of(word), true);
  }
  return object;
}

isa::Value ApiObjects::bytes(const isa::Value& data, const isa::Value& size) {
  if (!data.is_known() || !size.is_known() || size.bits > std::min(kLargestApiBytes, bytes_left_))
    return kObject;
  if (data.bits == 0) return bytes_holding("", size.bits);
  bytes_left_ -= size.bits;
  const auto contents = read(data.bits, size.bits, false);
  return contents ? bytes_holding(*contents + '\0', size.bits) : kObject;
}

// The first constants that the code reads next are the packed table. From then on they are veiled, so that
// its loop is left after a few rounds.
isa::Value ApiObjects::room_for_strings(const isa::Value& size) {
  const isa::Value object = bytes(isa::Value::of(0), size);
  if (!object.is_known()) return object;
  memory_.set_veil(
      [this, size = size.bits, start = data_of(object).bits, tries = 0](uint64_t address) mutable {
        constexpr int kMostTries = 3;
        if (memory_.constants_at(address).empty()) return false;
        // The compiler may have read the first bytes itself.
        for (; tries < kMostTries && size <= bytes_left_ && !tables_.contains(start); ++tries) {
          bytes_left_ -= size;
          if (auto table = cython::unpack_lzss(memory_.constants_at(address - tries), size))
            tables_.emplace(start, std::move(*table));
        }
        return tables_.contains(start);
      });
  return object;
}

isa::Value ApiObjects::view(const isa::Value& data, const isa::Value& size) {
  if (!data.is_known() || !size.is_known()) return kObject;
  const isa::Value object = plain();
  views_.emplace(object.bits, Span{data.bits, size.bits});
  return object;
}

std::optional<isa::Value> ApiObjects::inflated(const isa::Value& view) {
  const auto found = view.is_known() ? views_.find(view.bits) : views_.end();
  if (found == views_.end() || found->second.size > kLargestApiBytes || bytes_left_ < kLargestApiBytes)
    return std::nullopt;
  bytes_left_ -= kLargestApiBytes;
  const auto packed = read(found->second.start, found->second.size, false);
  auto table = packed ? cython::unpack_by_library(*packed, kLargestApiBytes) : std::nullopt;
  if (!table) return std::nullopt;
  const isa::Value object = bytes_holding("", table->size());
  tables_.emplace(data_of(object).bits, std::move(*table));
  return object;
}

isa::Value ApiObjects::sequence(const isa::Value& size, bool is_list) {
  if (!size.is_known() || size.bits > kMostApiItems) return kObject;
  const isa::Value object = plain(8 * size.bits);
  // After the size, a list points to its items. A tuple holds them, from 3.14 after its hash.
  const uint64_t field = object.bits + build_.header_size() + 8;
  const uint64_t first = is_list ? field + 16 : build_.minor >= 14 ? field + 8 : field;
  memory_.store(isa::Value::of(field - 8), 8, size, true);
  if (is_list) memory_.store(isa::Value::of(field), 8, isa::Value::of(first), true);
  items_.emplace(object.bits, Span{first, size.bits});
  return object;
}

void ApiObjects::set_item(const isa::Value& sequence, const isa::Value& index, const isa::Value& item) {
  const auto found = sequence.is_known() ? items_.find(sequence.bits) : items_.end();
  if (found != items_.end() && index.is_known() && index.bits < found->second.size)
    memory_.store(isa::Value::of(found->second.start + 8 * index.bits), 8, item, false);
}

Strings ApiObjects::texts_in(const isa::Value& sequence) const {
  const auto found = sequence.is_known() ? items_.find(sequence.bits) : items_.end();
  return found != items_.end()
             ? texts_at(isa::Value::of(found->second.start), isa::Value::of(found->second.size))
             : Strings();
}

Strings ApiObjects::texts_at(const isa::Value& array, const isa::Value& count) const {
  Strings texts;
  if (!array.is_known() || !count.is_known()) return texts;
  for (uint64_t index = 0; index < std::min(count.bits, kMostApiItems); ++index) {
    if (auto item = str_of(memory_.load(isa::Value::of(array.bits + 8 * index), 8)))
      texts.push_back(std::move(*item));
  }
  return texts;
}

void ApiObjects::add_texts_to(python::NameSet& all) const {
  for (const std::string_view text : texts_) all.insert(text);
}

}  // namespace hostfit
