// A user's program, written against the headers of release 0.1. If a change to the library needs a change
// here, it breaks users too.
#pragma once

#include <cstdlib>
#include <iostream>
#include <source_location>
#include <string>
#include <vector>

using Text = std::string;
template <typename Item>
using List = std::vector<Item>;

inline void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::cerr << where.file_name() << ':' << where.line() << ": not as in 0.1, in " << where.function_name()
            << '\n';
  std::exit(1);
}

void use_every_type();
