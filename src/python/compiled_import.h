#pragma once

#include <compare>
#include <string>
#include <vector>

namespace hostfit::python {

// A module that the start-up code of an extension module imports.
struct CompiledImport {
  enum class Kind {
    kIfInstalled,  // one that is neither installed nor declared is evidently wanted only later
    kPossible,
  };

  Kind kind = Kind::kPossible;
  std::string module;

  auto operator<=>(const CompiledImport&) const = default;
};

// What an extension module does to Python as it starts.
struct CompiledStartup {
  std::vector<CompiledImport> imports;  // in the order in which they are made

  auto operator<=>(const CompiledStartup&) const = default;
};

}  // namespace hostfit::python
