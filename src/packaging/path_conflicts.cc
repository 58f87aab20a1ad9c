#include "packaging/path_conflicts.h"

#include <array>

#include "base/path.h"

namespace hostfit {
namespace {

// Many wheels leave a LICENSE or a tests folder at the top by mistake, and nothing imports those.
bool is_imported_code(std::string_view path) {
  const std::string_view top = cut(path, "/").first;
  return (path.ends_with(".py") || has_text(base_name(path), ".so")) &&
         !contains(std::array{"tests", "test", "docs", "examples", ".."}, top);
}

}  // namespace

std::vector<PathConflict> find_path_conflicts(const std::vector<const Distribution*>& distributions,
                                              const Limits& limits) {
  std::vector<PathConflict> conflicts;
  if (distributions.size() < 2) return conflicts;
  StringMap<std::pair<const Distribution*, std::string>> owners;
  for (const Distribution* distribution : distributions) {
    for (RecordedFile& file : recorded_files(*distribution, limits)) {
      const auto [top, below] = cut(file.path, "/");
      if (top.ends_with(".data") && cut(below, "/").first.ends_with("lib"))
        file.path = std::string(cut(below, "/").second);
      if (!is_imported_code(file.path)) continue;
      const auto& [owner, hash] = owners.try_emplace(file.path, distribution, file.hash).first->second;
      if (owner == distribution || hash == file.hash) continue;

      auto conflict = std::ranges::find_if(conflicts, [&, first = owner](const PathConflict& each) {
        return each.first == first && each.second == distribution;
      });
      if (conflict == conflicts.end()) conflict = conflicts.insert(conflict, {owner, distribution});
      conflict->paths.push_back(file.path);
    }
  }
  return conflicts;
}

}  // namespace hostfit
