// A call that Python code makes during an import: into an extension module, or by ctypes or cffi into a
// library.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hostfit {

struct MethodCall {
  enum class Kind {
    kOwn,        // of the function or class `name`; with no name, of any
    kExport,     // of a library's function
    kMethod,     // of `name`, on the module's `owner` or on what that gave; the owner may not be known
    kOperator,   // on some object of the module's
    kOnAnything  // of `members`, on objects of unknown origin, in a package that uses the file
  };
  using Numbers = std::vector<std::optional<int64_t>>;

  Kind kind = Kind::kOwn;
  std::string name;
  std::string owner;
  std::vector<std::string> members;
  bool is_implied = false;  // the value was only handed on or operated on, and need not be a function
  bool is_certain = false;
  bool is_guarded = false;         // what it raises may be caught for good
  std::optional<Numbers> numbers;  // when all its arguments are positional: those that are known integers

  bool operator==(const MethodCall&) const = default;
};

}  // namespace hostfit
