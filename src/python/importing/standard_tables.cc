#include "python/importing/standard_tables.h"

#include <unordered_map>

#include "base/data.h"
#include "base/text.h"

namespace hostfit::python {
namespace {

Minors minors_of(const Table::Row& row) {
  return {parse_number(cut(row["first"], ".").second).value_or(0),
          parse_number(cut(row["last"], ".").second).value_or(UINT64_MAX)};
}

}  // namespace

const StandardModule* standard_module(std::string_view name) {
  static const auto modules = [] {
    std::unordered_map<std::string_view, StandardModule> table;
    for (const Table::Row& row : Table(data_file("stdlib-modules.tsv")))
      table[row["module"]] = {minors_of(row), row["form"] == "source", row["extensions"], row["required"]};
    return table;
  }();
  const auto found = modules.find(name);
  return found != modules.end() ? &found->second : nullptr;
}

Minors minors_with_name(std::string_view module, std::string_view name) {
  static const auto modules = [] {
    std::unordered_map<std::string_view, std::unordered_map<std::string_view, Minors>> table;
    for (const Table::Row& row : Table(data_file("stdlib-names.tsv"))) {
      auto& names = table[row["module"]];
      const Minors minors = minors_of(row);
      for (const std::string_view each : words(row["names"])) names[each] = minors;
    }
    return table;
  }();
  const auto names = modules.find(module);
  if (names == modules.end()) return {};
  const auto found = names->second.find(name);
  return found != names->second.end() ? found->second : Minors();
}

}  // namespace hostfit::python
