#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace hostfit {

// Input that cannot be read or understood. The text is one line for a person.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Inlined, it would bring all of fmt into each loop that reads input.
template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace hostfit
