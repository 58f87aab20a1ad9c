#include "render/target_table.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/path.h"

namespace hostfit {
namespace {

using Column = TargetTable::Column;

// Equal for machines that are of one kind and fare alike.
std::string outcome_key(const Result& result) {
  const TargetSummary& target = result.target;
  std::string key = join(Strings{target.system, target.libc, target.architecture, target.python, target.cpu,
                                 join(target.gpus, ", "), target.driver},
                         "\n");
  for (const Finding& finding : result.findings)
    key += fmt::format("\n{} {} {}", static_cast<int>(finding.severity), finding.message,
                       finding.loader_message);
  return key;
}

// What goes wrong at the import tells more than the installer's refusal that it shares a cause with.
const Finding* leading_finding(const Result& result) {
  const Finding* leading = nullptr;
  for (const Finding& finding : result.findings) {
    if (finding.severity == Severity::kNote) break;
    if (!leading || (leading->stage == Stage::kInstall && finding.stage != Stage::kInstall &&
                     finding.severity == leading->severity))
      leading = &finding;
  }
  return leading;
}

std::string text_in(Column column, const TargetSummary& target) {
  switch (column) {
    case Column::kLibc: return target.libc;
    case Column::kCpu: return target.cpu;
    case Column::kGpu: return join(target.gpus, ", ");
    case Column::kDriver: break;
  }
  return target.driver;
}

// Those that the result's failures are about. Empty when they are about none.
std::set<Column> blamed_columns(const Result& result) {
  constexpr auto kRules = std::to_array<std::pair<Column, std::string_view>>(
      {{Column::kLibc, "version-missing relr-unsupported tag-unsupported"},
       {Column::kCpu, "illegal-instruction cpu-* isa-level"},
       {Column::kGpu, "kernel-* gpu-unknown gpu-vendor-mismatch"},
       {Column::kDriver, "driver-* ptx-too-new zstd-unsupported container-requirement"}});
  std::set<Column> columns;
  for (const Finding& finding : result.findings) {
    for (const auto& [column, rules] : kRules) {
      const auto is_its = [&](std::string_view pattern) { return matches_pattern(pattern, finding.rule); };
      if (finding.severity < Severity::kWarning && std::ranges::any_of(words(rules), is_its))
        columns.insert(column);
    }
  }
  return columns;
}

void fill_cells(TargetTable& table) {
  for (const Column column : {Column::kLibc, Column::kCpu, Column::kGpu, Column::kDriver}) {
    std::set<std::string> all, loading;
    for (const TargetTable::Row& row : table.rows) {
      all.insert(text_in(column, row.first->target));
      if (row.first->verdict == Verdict::kLoads) loading.insert(text_in(column, row.first->target));
    }
    if (column != Column::kLibc && all.size() == 1 && (!table.is_fleet || all.begin()->empty())) continue;
    table.columns.push_back(column);
    for (TargetTable::Row& row : table.rows) {
      const std::string text = text_in(column, row.first->target);
      const std::set<Column> blamed = blamed_columns(*row.first);
      const bool differs = !loading.empty() && !loading.contains(text) && blamed.contains(column);
      row.cells.push_back({text, differs});
    }
  }
}

// Without the folder and the ending, if all have the same.
Strings node_names(std::span<const Result> results) {
  Strings names;
  std::set<std::pair<std::string_view, std::string_view>> surroundings;
  for (const Result& result : results) {
    const std::string_view file = base_name(result.target.name);
    const size_t dot = std::min(file.rfind('.'), file.size());
    surroundings.emplace(parent_path(result.target.name), file.substr(dot));
    names.emplace_back(file.substr(0, dot));
  }
  if (surroundings.size() == 1 && !contains(names, "")) return names;
  std::ranges::transform(results, names.begin(), [](const Result& result) { return result.target.name; });
  return names;
}

// "gpu[01-08,12]", as Slurm writes it. Empty unless the names differ only in a number at their end.
std::string as_ranges(const Strings& names) {
  const auto stem_of = [](const std::string& name) {
    return name.substr(0, name.find_last_not_of("0123456789") + 1);
  };
  const std::string stem = stem_of(names.front());
  Strings ranges;
  std::string next;
  for (const std::string& name : names) {
    const std::string digits = name.substr(stem_of(name).size());
    const auto number = parse_number(digits);
    if (stem_of(name) != stem || !number) return "";
    if (digits == next) {
      ranges.back() = fmt::format("{}-{}", cut(ranges.back(), "-").first, digits);
    } else {
      ranges.push_back(digits);
    }
    next = fmt::format("{:0{}}", *number + 1, digits.size());
  }
  return fmt::format("{}[{}]", stem, join(ranges, ","));
}

void set_label(const Strings& names, bool is_fleet, TargetTable::Row& row) {
  constexpr size_t kLongestRanges = 28;
  row.count = names.size();
  row.label = names.size() == 1 ? names.front() : is_fleet ? as_ranges(names) : "";
  if (names.size() == 1 || (!row.label.empty() && row.label.size() <= kLongestRanges)) return;
  row.label = fmt::format("{} and {} more", names.front(), names.size() - 1);
  row.unnamed.assign(names.begin() + 1, names.end());
}

// A warning that every node gives must not hide one that tells some nodes from the others.
void prefer_own_warnings(std::vector<TargetTable::Row>& rows) {
  const auto is_common = [&](const Finding& warning) {
    return std::ranges::all_of(rows, [&](const TargetTable::Row& row) {
      return row.first->verdict != Verdict::kLoads ||
             std::ranges::count(row.first->findings, warning.message, &Finding::message) != 0;
    });
  };
  for (TargetTable::Row& row : rows) {
    const auto own = std::ranges::find_if(row.first->findings, [&](const Finding& finding) {
      return finding.severity == Severity::kWarning && !is_common(finding);
    });
    if (row.first->verdict == Verdict::kLoads && own != row.first->findings.end()) row.finding = &*own;
  }
}

// Rows with one cause come together, so that it is told once.
void sort_by_outcome(std::vector<TargetTable::Row>& rows) {
  std::ranges::stable_sort(rows, {}, [](const TargetTable::Row& row) {
    const Verdict verdict = row.first->verdict;
    return std::tuple(verdict != Verdict::kLoads, verdict == Verdict::kFails,
                      row.finding != nullptr ? std::string_view(row.finding->message) : std::string_view());
  });
}

}  // namespace

std::string TargetTable::totals() const {
  const auto count = [&](Verdict verdict) { return std::ranges::count(results, verdict, &Result::verdict); };
  Strings parts = {
      fmt::format("will {} on {} of {} targets", results[0].action, count(Verdict::kLoads), results.size())};
  if (count(Verdict::kFails) != 0) parts.push_back(fmt::format("fails on {}", count(Verdict::kFails)));
  if (count(Verdict::kUnknown) != 0)
    parts.push_back(fmt::format("is unknown on {}", count(Verdict::kUnknown)));
  return list_in_words(parts);
}

std::vector<std::span<const Result>> by_subject(const std::vector<Result>& results) {
  std::vector<std::span<const Result>> runs;
  for (auto first = results.begin(); first != results.end();) {
    const auto last = std::find_if(first, results.end(), [&](const Result& each) {
      return each.inputs != first->inputs || each.action != first->action;
    });
    runs.emplace_back(std::exchange(first, last), last);
  }
  return runs;
}

TargetTable target_table(std::span<const Result> results, size_t smallest_fleet) {
  const auto is_profile = [](const Result& result) { return result.target.kind == "profile"; };
  TargetTable table{results, results.size() >= smallest_fleet && std::ranges::all_of(results, is_profile)};
  const Strings nodes = table.is_fleet ? node_names(results) : Strings();
  std::vector<Strings> names;
  std::map<std::string, size_t> positions;
  for (size_t index = 0; index < results.size(); ++index) {
    const Result& result = results[index];
    const auto [position, is_new] = positions.try_emplace(outcome_key(result), names.size());
    if (is_new) {
      table.rows.push_back({&result, leading_finding(result)});
      names.emplace_back();
    }
    names[position->second].push_back(table.is_fleet ? nodes[index] : result.target.name);
  }
  for (size_t index = 0; index < names.size(); ++index)
    set_label(names[index], table.is_fleet, table.rows[index]);
  if (table.is_fleet) {
    prefer_own_warnings(table.rows);
    sort_by_outcome(table.rows);
  }
  fill_cells(table);
  return table;
}

}  // namespace hostfit
