// What glibc's loader makes of a file that its search has opened, in the order in which it checks.
#pragma once

#include <optional>
#include <string>

#include "model/load_result.h"
#include "model/loader_config.h"

namespace hostfit {

struct HeaderVerdict {
  std::optional<SearchOutcome> skip;  // why the search passes over the file
  std::string refusal;                // or the text of the error that ends the load
};

// The checks of open_verify, whose errors name the file's path.
HeaderVerdict judge_glibc_header(const ObjectFacts& facts, const LoaderConfig& config);

struct Refusal {
  Fault::Kind kind;
  std::string text;
};

// The checks made while mapping, whose errors name the library as it was asked for.
std::optional<Refusal> judge_glibc_segments(const ObjectFacts& facts, const LoaderConfig& config);

bool wants_executable_stack(const ObjectFacts& facts, const Architecture& architecture);

}  // namespace hostfit
