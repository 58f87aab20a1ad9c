// One Python file, parsed once for every process and target that imports it. Threads may share it.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "python/syntax/syntax.h"

namespace hostfit::python {

class ParsedSource {
 public:
  // An `import` or `from` statement at the top of the module.
  struct Import {
    const Node* statement;
    bool is_guarded;  // it is in a `try`
  };

  ParsedSource(Bytes text, const Limits& limits);
  ParsedSource(const ParsedSource&) = delete;

  std::string_view text() const { return text_.view(); }
  // Null when it cannot be parsed, and then `problem` says why.
  const Node* tree() const { return tree_; }
  const std::string& problem() const { return problem_; }
  // The memory that the tree took, without the bodies of its functions.
  size_t tree_bytes() const { return tree_bytes_; }
  // Those that no condition stands before, in order.
  const std::vector<Import>& imports() const { return imports_; }

 private:
  void add_imports(const Node& statement, bool is_guarded);

  Bytes text_;
  Arena arena_;
  const Node* tree_ = nullptr;
  std::string problem_;
  size_t tree_bytes_ = 0;
  std::vector<Import> imports_;
};

}  // namespace hostfit::python
