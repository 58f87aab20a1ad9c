#include "artifact/frozen/marshal.h"

#include "base/error.h"
#include "base/limits.h"

namespace hostfit {

const Marshalled& Marshalled::at(size_t index) const {
  if (index >= items.size()) fail("the byte code refers to an object that it lacks");
  return *items[index];
}

MarshalledData::MarshalledData(Bytes bytes, int minor) : bytes_(std::move(bytes)), minor_(minor) {
  if (read(0) == nullptr) fail("the byte code is empty");
}

std::string_view MarshalledData::take(uint64_t size) {
  const std::string_view taken = ByteReader(bytes_.view(), "the byte code").slice(at_, size);
  at_ += size;
  return taken;
}

void MarshalledData::read_items(Marshalled& object, uint64_t count, int depth) {
  while (count-- > 0) {
    const Marshalled* item = read(depth + 1);
    if (item == nullptr) fail("the byte code lacks an object");
    object.items.push_back(item);
  }
}

// Counts and flags; eight objects; the first line; the table of lines, and from 3.11 that of handlers.
void MarshalledData::read_code(Marshalled& object, int depth) {
  const bool has_handlers = minor_ >= 11;
  take(has_handlers ? 20 : 24);
  read_items(object, 8, depth);
  take(4);
  read_items(object, has_handlers ? 2 : 1, depth);
}

const Marshalled* MarshalledData::read(int depth) {
  using enum Marshalled::Kind;
  constexpr int kDeepest = 200;
  constexpr uint8_t kIsShared = 0x80;
  if (depth > kDeepest || objects_.size() > limits::kListItems) fail("the byte code is too deep or too long");
  const uint8_t tag = take_byte();
  const char type = static_cast<char>(tag & ~kIsShared);
  if (type == '0') return nullptr;
  if (type == 'r') {
    const uint32_t index = take_number();
    if (index >= shared_.size()) fail("the byte code refers to an object that it lacks");
    return shared_[index];
  }
  Marshalled& object = objects_.emplace_back();
  if ((tag & kIsShared) != 0) shared_.push_back(&object);
  const auto is_one_of = [&](std::string_view types) { return types.find(type) != std::string_view::npos; };
  if (type == 'i') {
    object = {kNumber, static_cast<int32_t>(take_number())};
  } else if (is_one_of("stuaAzZ")) {
    object = {kText, 0, take(is_one_of("zZ") ? take_byte() : take_number())};
  } else if (is_one_of("()[<>:")) {
    object.kind = kSequence;
    read_items(object, type == ':' ? 3 : type == ')' ? take_byte() : take_number(), depth);
  } else if (type == '{') {
    object.kind = kSequence;
    while (const Marshalled* item = read(depth + 1)) object.items.push_back(item);
  } else if (type == 'c') {
    object.kind = kCode;
    read_code(object, depth);
  } else if (type == 'l') {
    take(2 * static_cast<uint64_t>(std::abs(int64_t{static_cast<int32_t>(take_number())})));
  } else if (is_one_of("gy")) {
    take(type == 'g' ? 8 : 16);
  } else if (!is_one_of("NFTS.")) {
    fail("the byte code holds an object of an unknown type");
  }
  return &object;
}

}  // namespace hostfit
