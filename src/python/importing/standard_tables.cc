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
    std::unordered_map<std::string_view, StandardModule, StringHash> table;
    for (const Table::Row& row : Table(data_file("stdlib-modules.tsv")))
      table[row["module"]] = {minors_of(row), row["form"] == "source", row["extensions"], row["required"]};
    return table;
  }();
  const auto found = modules.find(name);
  return found != modules.end() ? &found->second : nullptr;
}

Minors minors_with_name(std::string_view module, std::string_view name) {
  static const auto modules = [] {
    std::unordered_multimap<std::string_view, Table::Row, StringHash> rows;
    for (const Table::Row& row : Table(data_file("stdlib-names.tsv"))) rows.emplace(row["module"], row);
    return rows;
  }();
  for (auto [row, end] = modules.equal_range(module); row != end; ++row) {
    if (row->second.may_hold(name) && contains(words(row->second["names"], " "), name))
      return minors_of(row->second);
  }
  return {};
}

}  // namespace hostfit::python
