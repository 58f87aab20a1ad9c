#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

namespace hostfit {

// The name under which it runs, and under which it is asked for among imports.
constexpr std::string_view kMainModule = "__main__";

// What an interpreter is told to run.
struct PythonProgram {
  enum class Kind { kScript, kModule, kText };

  Kind kind = Kind::kText;
  std::string source;        // a path, a module's name, or the code
  std::string first_folder;  // on sys.path; may be empty
  // Both are empty when they are not known, as is an argument without a value.
  std::string working_folder;
  std::vector<std::optional<std::string>> arguments;  // sys.argv

  auto operator<=>(const PythonProgram&) const = default;
};

}  // namespace hostfit
