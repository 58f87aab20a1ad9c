// What a Python file's code mentions, whether or not it runs. Comments and docstrings are no part of it.
#pragma once

#include <set>

#include "base/text.h"
#include "python/summary/parsed_source.h"

namespace hostfit {

struct SourceSummary {
  using Names = std::set<std::string, std::less<>>;

  Names imported;  // absolute; `from a import b` gives a and a.b
  Names required;  // those of them that its import makes under no condition or handler
  Names needed;    // those that some function makes so, too
  Names tried;     // those in a `try` or `with`
  Names used;      // variables, attributes and the parts of imported names
  Names called;    // the last name of each callee
  Names texts;     // string constants
  Names starts;    // those to which more is joined: the "lib" of f"lib{x}", "lib%s" and "lib" + x
};

// `package` is where its relative imports start. Nothing for a file that cannot be parsed.
std::optional<SourceSummary> summarise_source(const python::ParsedSource& source, std::string_view package,
                                              const Limits& limits);

}  // namespace hostfit
