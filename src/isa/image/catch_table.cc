#include "isa/image/catch_table.h"

#include <dwarf.h>

#include "base/error.h"
#include "base/leb128.h"

namespace hostfit::isa {
namespace {

class CatchTableCursor {
 public:
  CatchTableCursor(const ByteReader& bytes, uint64_t offset) : bytes_(bytes), offset_(offset) {}

  uint64_t offset() const { return offset_; }
  uint8_t byte() { return bytes_.u8(offset_++); }
  uint64_t leb128(bool is_signed = false) {
    std::string_view rest = bytes_.slice(offset_, bytes_.size() - offset_);
    const auto number = take_leb128(rest, is_signed);
    if (!number) fail("a number in an exception table is too long or cut short");
    offset_ = bytes_.size() - rest.size();
    return *number;
  }
  uint64_t encoded(uint8_t encoding) {
    if (encoding == DW_EH_PE_uleb128) return leb128();
    if (encoding != DW_EH_PE_udata4) fail("an exception table has an unusual encoding");
    return bytes_.u32(std::exchange(offset_, offset_ + 4));
  }

 private:
  const ByteReader& bytes_;
  uint64_t offset_;
};

}  // namespace

std::vector<CatchClause> catch_clauses_at(const CodeImage& image, uint64_t address) {
  constexpr size_t kMostActions = 64, kMostCallSites = 1 << 16;
  constexpr uint8_t kToSlot = DW_EH_PE_indirect | DW_EH_PE_pcrel;
  const auto table = image.catch_table_at(address);
  const auto function = image.function_around(address);
  if (!table || !function) return {};
  const ByteReader bytes(image.data_at(*table), "an exception table");
  CatchTableCursor cursor(bytes, 0);
  if (cursor.byte() != DW_EH_PE_omit) fail("an exception table has its own base");
  const uint8_t type_encoding = cursor.byte();
  if (type_encoding == DW_EH_PE_omit) return {};
  const bool is_wide = type_encoding == (kToSlot | DW_EH_PE_sdata8);
  if (!is_wide && type_encoding != (kToSlot | DW_EH_PE_sdata4)) fail("an exception table has unusual types");
  uint64_t types_end = cursor.leb128();
  types_end += cursor.offset();
  const uint8_t site_encoding = cursor.byte();
  uint64_t actions = cursor.leb128();
  actions += cursor.offset();

  uint64_t landing_pad = 0;
  uint64_t action = 0;
  for (size_t count = 0;; ++count) {
    if (cursor.offset() >= actions || count == kMostCallSites) return {};
    const uint64_t start = function->start + cursor.encoded(site_encoding);
    const uint64_t length = cursor.encoded(site_encoding);
    landing_pad = cursor.encoded(site_encoding);
    action = cursor.leb128();
    if (address - start < length) break;
  }
  if (landing_pad == 0 || action == 0) return {};

  std::vector<CatchClause> clauses;
  uint64_t next = actions + action - 1;
  for (size_t count = 0; count < kMostActions; ++count) {
    CatchTableCursor record(bytes, next);
    // Zero is a destructor, and a negative number an exception specification.
    if (const uint64_t selector = record.leb128(true); static_cast<int64_t>(selector) > 0) {
      const uint64_t entry = types_end - selector * (is_wide ? 8 : 4);
      const uint64_t distance = is_wide ? bytes.u64(entry) : uint64_t(int32_t(bytes.u32(entry)));
      clauses.push_back(
          {function->start + landing_pad, selector, distance == 0 ? 0 : *table + entry + distance});
    }
    next = record.offset();
    const uint64_t distance = record.leb128(true);
    if (distance == 0) break;
    next += distance;
  }
  return clauses;
}

}  // namespace hostfit::isa
