// Comparing hosts, or two releases of a wheel. The JSON output has the same fields; see docs/diff.md.
#pragma once

#include <string>
#include <vector>

#include "hostfit/hostfit.h"

namespace hostfit {

struct DiffRequest {
  std::vector<std::string> operands;   // targets, or two wheels
  std::vector<std::string> for_paths;  // keep only what matters to these
  Session* session = nullptr;          // for other limits or threads than the usual ones
};

// How the second stands to the first.
enum class Change { kMissing, kOlder, kExtra, kNewer, kOther };

struct Difference {
  std::string section;
  std::string name;
  Change change = Change::kOther;
  std::string first;
  std::string second;
  bool worse = false;  // a host lacks it or has it older; a wheel needs more
};

// The first against a group of machines that are alike.
struct Comparison {
  std::vector<std::string> names;
  std::vector<Difference> differences;    // the worse ones first
  std::vector<std::string> not_compared;  // the sections that only one side shows
};

struct DiffReport {
  bool of_wheels = false;
  // The first operand; of more than two, the largest group that is alike.
  std::vector<std::string> first;
  std::vector<Comparison> comparisons;
  std::vector<InputError> errors;

  bool is_worse() const;
};

DiffReport diff(const DiffRequest& request);
std::string render(const DiffReport& report, const RenderOptions& options);

}  // namespace hostfit
