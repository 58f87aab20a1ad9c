// The sentences that every format for people shares. They are plain text, still to be escaped.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "hostfit/report.h"

namespace hostfit {

// ✓, ✗ or ?.
std::string_view mark_of(Verdict verdict);
// "numpy 2.1 will not import on ubuntu:18.04".
std::string headline(const Result& result);
// Its message, after the package at fault where there are several.
std::string headline(const Finding& finding, const Result& result, bool verbose);
// What was judged against, and what was assumed.
Strings context_lines(const Result& result, bool verbose);
// A result's column in a table of subjects: its target, or else what was done.
std::string column_of(const Result& result);
// The loader's line as a person meets it.
std::string without_sites(std::string_view text, bool verbose);
std::string error_line(const Finding& finding);

struct Detail {
  std::string_view label;
  Strings lines;
};
// Cause, chain, symbols, places and fixes: those that the finding has, in that order.
std::vector<Detail> details(const Finding& finding, bool verbose);
// A finding as a few lines of plain text.
std::string plain_text(const Finding& finding);

// "a, b, c and 7 more", or all of them.
std::string shortened(const Strings& items, size_t most, bool verbose);

// Results by subject and column. A cell may be null.
struct ResultGrid {
  Strings subjects;
  Strings columns;
  std::vector<std::vector<const Result*>> cells;
};
ResultGrid grid_of(const CheckReport& report);
// "imports", "version-missing".
std::string cell_text(const Result& result);

// Whether there are enough of them, and something wrong, for a table to help.
bool lists_packages(const std::vector<PackageVerdict>& packages);

}  // namespace hostfit
