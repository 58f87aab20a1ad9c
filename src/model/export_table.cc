#include "model/export_table.h"

#include <bit>

#include "base/error.h"

namespace hostfit {

void ExportTable::add(std::string_view name, Export symbol) {
  if (names_.size() + name.size() >= kEnd) fail("the symbol names exceed 4 GiB");
  symbol.name_offset = static_cast<uint32_t>(names_.size());
  symbol.name_size = static_cast<uint32_t>(name.size());
  names_ += name;
  symbols_.push_back(symbol);
}

void ExportTable::index() {
  buckets_.assign(std::bit_ceil(symbols_.size()), kEnd);
  filter_.assign(std::bit_ceil(symbols_.size() / 4), 0);
  next_.resize(symbols_.size());
  // Backwards, so that each chain is in the order added.
  for (size_t at = symbols_.size(); at-- > 0;) {
    uint32_t& first = buckets_[bucket_of(symbols_[at].hash)];
    filter_[word_of(symbols_[at].hash)] |= bits_of(symbols_[at].hash);
    next_[at] = first;
    first = static_cast<uint32_t>(at);
  }
}

}  // namespace hostfit
