// Python's marshal format, as far as code objects and tables of names need it.
#pragma once

#include <deque>
#include <vector>

#include "base/bytes.h"

namespace hostfit {

struct Marshalled {
  enum class Kind { kOther, kNumber, kText, kSequence, kCode };

  Kind kind = Kind::kOther;
  int64_t number = 0;
  std::string_view text;                 // of bytes too
  std::vector<const Marshalled*> items;  // a dict's keys and values in turn; a code object's fields

  // Throws Error when there is none.
  const Marshalled& at(size_t index) const;
};

// Owns the objects, which point into the bytes.
class MarshalledData {
 public:
  // As written by Python 3.`minor`. Throws Error.
  MarshalledData(Bytes bytes, int minor);

  const Marshalled& top() const { return objects_.front(); }

 private:
  // Null at the end of a dict.
  const Marshalled* read(int depth);
  void read_items(Marshalled& object, uint64_t count, int depth);
  void read_code(Marshalled& object, int depth);
  std::string_view take(uint64_t size);
  uint32_t take_number() { return ByteReader(take(4), "a number").u32(0); }
  uint8_t take_byte() { return static_cast<uint8_t>(take(1)[0]); }

  Bytes bytes_;
  int minor_;
  uint64_t at_ = 0;
  std::deque<Marshalled> objects_;
  std::vector<const Marshalled*> shared_;
};

}  // namespace hostfit
