// One Python file, parsed once for every process and target that imports it. Threads may share it.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "python/syntax/syntax.h"

namespace hostfit::python {

// False only if the text has no `global` statement, so that function bodies need not be parsed to find one.
bool may_declare_globals(std::string_view text);

class ParsedSource {
 public:
  // An `import` or `from` statement at the top of the module.
  struct Import {
    const Node* statement;
    bool is_guarded = false;  // it is in a `try`
    bool is_conditional = false;
  };

  ParsedSource(Bytes text, const Limits& limits);
  ParsedSource(const ParsedSource&) = delete;

  const Bytes& bytes() const { return text_; }
  std::string_view text() const { return text_.view(); }
  // Null when it cannot be parsed, and then `problem` says why.
  const Node* tree() const { return tree_; }
  const std::string& problem() const { return problem_; }
  // The memory that the tree took, without the bodies of its functions.
  size_t tree_bytes() const { return tree_bytes_; }
  // In order, and without those that are only for type checkers.
  const std::vector<Import>& imports() const { return imports_; }
  bool may_declare_globals() const { return may_declare_globals_; }

 private:
  void add_imports(Import place, int depth);

  Bytes text_;
  Arena arena_;
  const Node* tree_ = nullptr;
  std::string problem_;
  size_t tree_bytes_ = 0;
  std::vector<Import> imports_;
  bool may_declare_globals_ = false;
};

}  // namespace hostfit::python
