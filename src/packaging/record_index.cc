#include "packaging/record_index.h"

#include "base/path.h"
#include "model/python_abi.h"

namespace hostfit {

RecordIndex::RecordIndex(std::vector<const Distribution*> distributions, const Limits& limits)
    : distributions_(std::move(distributions)), limits_(limits) {
  for (const Distribution* distribution : distributions_) {
    for (std::string& path : recorded_shared_objects(*distribution)) {
      native_owners_.emplace(path, distribution);
      if (parse_extension_name(base_name(path)) && !has_text(parent_path(path), "."))
        extensions_.push_back(path);
      shared_objects_.push_back(std::move(path));
    }
  }
}

const Distribution* RecordIndex::owner_of(std::string_view path) const {
  if (const auto native = native_owners_.find(path); native != native_owners_.end()) return native->second;
  if (!owners_) {
    owners_.emplace();
    for (const Distribution* distribution : distributions_) {
      for (RecordedFile& file : recorded_files(*distribution, limits_))
        owners_->emplace(std::move(file.path), distribution);
    }
  }
  const auto found = owners_->find(path);
  return found != owners_->end() ? found->second : nullptr;
}

}  // namespace hostfit
