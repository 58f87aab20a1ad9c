#include "model/rule.h"

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"

namespace hostfit {

const std::vector<Rule>& all_rules() {
  static const std::vector<Rule> all = [] {
    std::vector<Rule> rules;
    for (const DataFile& file : data_files()) {
      if (!file.name.starts_with("rules/")) continue;
      for (const Table::Row& row : Table(file.text))
        rules.push_back(
            {row["id"], row["title"], row["cause"], row["cure"], row["lines"], row["vague_lines"]});
    }
    std::ranges::sort(rules, {}, &Rule::id);
    return rules;
  }();
  return all;
}

const Rule& find_rule(std::string_view id) {
  Strings ids;
  for (const Rule& rule : all_rules()) {
    if (rule.id == lower_case(id)) return rule;
    ids.emplace_back(rule.id);
  }
  const auto meant = closest_spelling(id, ids);
  fail("no rule is called '{}'; {}", id,
       meant ? "did you mean " + *meant + "?" : "`hostfit explain` lists them");
}

}  // namespace hostfit
