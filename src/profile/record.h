// The tagged encoding of profiles; see docs/profile-format.md.
//
// A type takes part by a function `fields(Visit& visit, Type& value)`, found by argument-dependent lookup,
// that calls `visit(tag, member)` for each member. A reader skips tags that it does not know, and leaves
// members that a record lacks as they are. So a field may be added at any time, and a tag is never reused.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/leb128.h"
#include "base/limits.h"

namespace hostfit {

inline void append_varint(std::string& bytes, uint64_t number) {
  std::array<uint8_t, kLongestLeb128> encoded{};
  bytes.append(reinterpret_cast<const char*>(encoded.data()),
               std::min<size_t>(llvm::encodeULEB128(number, encoded.data()), encoded.size()));
}

inline uint64_t take_varint(std::string_view& bytes) {
  if (const auto number = take_leb128(bytes)) return *number;
  fail("the profile is damaged: a number is cut short or too long");
}

inline std::string_view take_bytes(std::string_view& bytes, uint64_t size) {
  if (size > bytes.size()) fail("the profile is damaged: a field is cut short");
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

template <typename Record>
std::string encode_record(const Record& record);
template <typename Record>
void decode_record(std::string_view bytes, Record& record);

class RecordWriter {
 public:
  std::string bytes;

  template <typename Value>
  void operator()(uint64_t tag, const Value& value) {
    if constexpr (std::integral<Value> || std::is_enum_v<Value>) {
      append_varint(bytes, tag << 1);
      append_varint(bytes, static_cast<uint64_t>(value));
    } else if constexpr (std::same_as<Value, std::string>) {
      append_varint(bytes, tag << 1 | 1);
      append_varint(bytes, value.size());
      bytes += value;
    } else {
      (*this)(tag, encode_record(value));
    }
  }
  // Flags are false unless they are written.
  void operator()(uint64_t tag, bool value) {
    if (value) (*this)(tag, 1);
  }
  template <typename Value>
  void operator()(uint64_t tag, const std::optional<Value>& value) {
    if constexpr (std::same_as<Value, bool>) {
      if (value) (*this)(tag, int{*value});
    } else if (value) {
      (*this)(tag, *value);
    }
  }
  template <typename Value>
  void operator()(uint64_t tag, const std::vector<Value>& values) {
    for (const Value& value : values) (*this)(tag, value);
  }
};

// One field of a record, which is offered to every member in turn.
struct FieldReader {
  uint64_t own_tag;
  uint64_t number;
  std::string_view bytes;

  template <typename Value>
  void operator()(uint64_t tag, Value& value) const {
    if (tag == own_tag) assign(value);
  }

 private:
  template <typename Value>
  void assign(Value& value) const {
    if constexpr (std::integral<Value> || std::is_enum_v<Value>) {
      value = static_cast<Value>(number);
    } else if constexpr (std::same_as<Value, std::string>) {
      value = bytes;
    } else {
      decode_record(bytes, value);
    }
  }
  template <typename Value>
  void assign(std::optional<Value>& value) const {
    assign(value.emplace());
  }
  template <typename Value>
  void assign(std::vector<Value>& values) const {
    // Two bytes can stand for an item of a hundred.
    if (values.size() >= limits::kListItems) fail("the profile is damaged: a list is too long");
    assign(values.emplace_back());
  }
};

template <typename Record>
std::string encode_record(const Record& record) {
  RecordWriter writer;
  // One `fields` serves both directions, and the writer changes nothing.
  fields(writer, const_cast<Record&>(record));
  return std::move(writer.bytes);
}

template <typename Record>
void decode_record(std::string_view bytes, Record& record) {
  while (!bytes.empty()) {
    const uint64_t key = take_varint(bytes);
    const uint64_t number = take_varint(bytes);
    const FieldReader field{key >> 1, number, (key & 1) != 0 ? take_bytes(bytes, number) : ""};
    fields(field, record);
  }
}

}  // namespace hostfit
