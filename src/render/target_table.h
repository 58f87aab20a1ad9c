// One subject's results on several targets, with a row for each group of like targets that fare alike.
#pragma once

#include <span>
#include <vector>

#include "base/text.h"
#include "hostfit/report.h"

namespace hostfit {

struct TargetTable {
  enum class Column { kLibc, kCpu, kGpu, kDriver };
  struct Cell {
    std::string text;
    bool differs = false;  // no target that loads has it, and it may be why this one does not
  };
  struct Row {
    const Result* first = nullptr;
    const Finding* finding = nullptr;  // that tells most; null when there is none to tell
    std::string label;                 // "gpu[01-25]", or "alpha and 2 more"
    Strings unnamed;                   // the targets that the label leaves out
    size_t count = 0;
    std::vector<Cell> cells;
  };

  std::span<const Result> results;
  bool is_fleet = false;        // of profiles, which go by their files' stems; those that load come first
  std::vector<Column> columns;  // the C library, and the hardware that any target has
  std::vector<Row> rows;

  // "will import on 3 of 4 targets and fails on 1"
  std::string totals() const;
};

// The runs of results that have one subject and action.
std::vector<std::span<const Result>> by_subject(const std::vector<Result>& results);
// That many profiles or more make a fleet.
TargetTable target_table(std::span<const Result> results, size_t smallest_fleet);

}  // namespace hostfit
