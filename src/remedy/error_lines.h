// Knows the line of an error, by the patterns of the rules' tables and of data/library-messages.tsv.
#pragma once

#include <optional>
#include <string>

#include "model/architecture.h"
#include "model/rule.h"

namespace hostfit {

struct KnownError {
  const Rule* rule;
  std::string exception;     // empty when the line has none
  std::string line;          // without that, and without what the log put before it
  std::string library;       // that it says is missing
  std::string symbol;        // that it says is undefined
  std::string version;       // of symbols, that it says is not found
  std::optional<Libc> libc;  // whose loader words it so
  bool is_vague = false;     // other causes give such a line too
};

// Time stamps and the prefixes of ranks do not matter.
std::optional<KnownError> known_error_in(std::string_view line);

}  // namespace hostfit
