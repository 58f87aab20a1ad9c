#include "imports/compiled/c_api_effects.h"

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"

namespace hostfit {
namespace {

// In the order of the enumeration, after kUnlisted.
constexpr std::string_view kApiEffectNames =
    "import import-level import-capsule open add-module module-table null sys-object run-code text "
    "sized-text bytes bytes-data view list tuple pack set-item set-entry module definition add-text "
    "add-number set-attribute raise occurred matches given-matches clear examine fetch restore begin-catch "
    "lookup-into lookup call truth count unknown zero pointer thread-data system-call one subtype type-slot "
    "shared-import capsule-pointer merge state own-module traceback tidy object "
    "writes";

struct ApiPattern {
  std::string_view start;
  std::string_view end;
  bool has_star;
  ApiEffect effect;
};

std::vector<ApiPattern> read_api_patterns() {
  const std::vector<std::string_view> effects = words(kApiEffectNames);
  std::vector<ApiPattern> patterns;
  for (const Table::Row& row : Table(data_file("c-api-effects.tsv"))) {
    const auto named = std::ranges::find(effects, row["effect"]);
    if (named == effects.end()) fail("c-api-effects.tsv: '{}' is no effect", row["effect"]);
    for (const std::string_view name : words(row["names"])) {
      const auto [start, end] = cut(name, "*");
      patterns.push_back(
          {start, end, has_text(name, "*"), static_cast<ApiEffect>(named - effects.begin() + 1)});
    }
  }
  return patterns;
}

}  // namespace

ApiEffect api_effect_of(std::string_view name) {
  static const std::vector<ApiPattern> patterns = read_api_patterns();
  for (const ApiPattern& pattern : patterns) {
    if (pattern.has_star ? name.starts_with(pattern.start) && name.ends_with(pattern.end)
                         : name == pattern.start)
      return pattern.effect;
  }
  return ApiEffect::kUnlisted;
}

}  // namespace hostfit
