// A user's program. If a change to the library needs a change here, it needs a step in CHANGELOG.md too.
#pragma once

#include <cstdlib>
#include <iostream>
#include <source_location>
#include <string>

using Text = std::string;

inline void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::cerr << where.file_name() << ':' << where.line() << ": not as documented, in " << where.function_name()
            << '\n';
  std::exit(1);
}
