#include "model/export_table.h"

#include <bit>

#include "base/error.h"
#include "base/limits.h"

namespace hostfit {

void ExportTable::add(std::string_view name, Export symbol) {
  if (own_names_.size() + name.size() >= kEnd) fail("the symbol names exceed 4 GiB");
  symbol.name_offset = static_cast<uint32_t>(own_names_.size());
  own_names_.append(name) += '\0';
  symbols_.push_back(symbol);
}

std::vector<std::string_view> ExportTable::names() const {
  std::vector<std::string_view> found(symbols_.size());
  const uint64_t most = limits::kStringReuse * text().size() + limits::kStringAllowance;
  for (size_t index = 0, total = 0; index < found.size() && total <= most; total += found[index++].size()) {
    const std::string_view rest = text().substr(symbols_[index].name_offset);
    found[index] = rest.substr(0, rest.find('\0'));
  }
  return found;
}

void ExportTable::index(Bytes string_table) {
  file_names_ = std::move(string_table);
  index();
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
