#include "python/summary/parsed_source.h"

#include "base/error.h"

namespace hostfit::python {

ParsedSource::ParsedSource(Bytes text, const Limits& limits)
    : text_(std::move(text)), arena_(std::clamp<size_t>(text_.size() / 2, 1024, size_t{32} << 10)) {
  try {
    tree_ = &parse_module(text_.view(), arena_, limits);
    add_imports(*tree_, false);
  } catch (const Error& error) {
    problem_ = error.what();
  }
  tree_bytes_ = arena_.used();
}

void ParsedSource::add_imports(const Node& statement, bool is_guarded) {
  if (statement.kind == Syntax::kImport || statement.kind == Syntax::kImportFrom)
    imports_.push_back({&statement, is_guarded});
  if (statement.kind == Syntax::kTry) add_imports(statement[0], true);
  if (statement.kind != Syntax::kBlock) return;
  for (const Node* part : statement.parts) add_imports(*part, is_guarded);
}

}  // namespace hostfit::python
