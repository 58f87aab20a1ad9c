#include "isa/walking/system_functions.h"

#include <array>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"

namespace hostfit::isa {
namespace {

// In the order of the enumeration.
constexpr auto kBehaviourNames = std::to_array<std::string_view>({"",
                                                                  "unknown",
                                                                  "abort",
                                                                  "exit",
                                                                  "exec",
                                                                  "cxx-throw",
                                                                  "throw",
                                                                  "unrelated-throw",
                                                                  "allocate",
                                                                  "allocate-zeroed",
                                                                  "fill",
                                                                  "copy",
                                                                  "length",
                                                                  "getenv",
                                                                  "setenv",
                                                                  "getauxval",
                                                                  "sysconf",
                                                                  "page-size",
                                                                  "duplicate",
                                                                  "reallocate",
                                                                  "allocate-into",
                                                                  "old-string",
                                                                  "compare",
                                                                  "compare-bytes",
                                                                  "old-string-block",
                                                                  "old-string-copy",
                                                                  "thread",
                                                                  "signal",
                                                                  "guard",
                                                                  "once",
                                                                  "main",
                                                                  "module",
                                                                  "module-definition",
                                                                  "type",
                                                                  "method",
                                                                  "raise",
                                                                  "raised",
                                                                  "clear",
                                                                  "zero",
                                                                  "one",
                                                                  "number",
                                                                  "object"});

struct NamePattern {
  std::vector<std::string_view> parts;  // between the stars
  Behaviour behaviour;

  // Thousands of names are tried against each, which is too many for fnmatch.
  bool matches(std::string_view name) const {
    if (parts.size() == 1) return name == parts.front();
    if (!name.starts_with(parts.front())) return false;
    size_t at = parts.front().size();
    for (size_t index = 1; index + 1 < parts.size(); ++index) {
      at = name.find(parts[index], at);
      if (at == std::string_view::npos) return false;
      at += parts[index].size();
    }
    return name.substr(at).ends_with(parts.back());
  }
};

const std::vector<NamePattern>& name_patterns() {
  static const std::vector<NamePattern> all = [] {
    std::vector<NamePattern> patterns;
    for (const Table::Row& row : Table(data_file("system-functions.tsv"))) {
      const auto* const named = std::ranges::find(kBehaviourNames, row["behaviour"]);
      if (named == kBehaviourNames.end())
        fail("system-functions.tsv: '{}' is no behaviour", row["behaviour"]);
      for (const std::string_view name : words(row["names"]))
        patterns.push_back({split(name, "*"), static_cast<Behaviour>(named - kBehaviourNames.begin())});
    }
    return patterns;
  }();
  return all;
}

}  // namespace

Behaviour behaviour_of(std::string_view name) {
  for (const NamePattern& pattern : name_patterns()) {
    if (pattern.matches(name)) return pattern.behaviour;
  }
  return Behaviour::kUnlisted;
}

}  // namespace hostfit::isa
