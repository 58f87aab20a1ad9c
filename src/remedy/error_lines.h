// Finds a known error in a traceback or log, by the patterns of the rules' tables.
#pragma once

#include <optional>
#include <string>

#include "model/rule.h"

namespace hostfit {

struct KnownError {
  const Rule* rule;
  std::string exception;  // empty when the line has none
  std::string line;       // without that, and without what the log put before it
  std::string library;    // that it says is missing
  bool is_vague = false;  // other causes give such a line too
};

// The last line that tells the most. Colour codes, time stamps and the prefixes of ranks do not matter.
std::optional<KnownError> find_known_error(std::string_view log);

}  // namespace hostfit
