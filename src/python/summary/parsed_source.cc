#include "python/summary/parsed_source.h"

#include "base/error.h"
#include "base/search.h"

namespace hostfit::python {

bool may_declare_globals(std::string_view text) {
  constexpr std::string_view kKeyword = "global";
  for (size_t at = 0; (at = find_bytes(text, kKeyword, at)) != std::string_view::npos;) {
    at += kKeyword.size();
    if (text.substr(at, 1).find_first_of(" \t\f\\") == 0) return true;
  }
  return false;
}

ParsedSource::ParsedSource(Bytes text, const Limits& limits) : text_(std::move(text)) {
  try {
    tree_ = &parse_module(text_.view(), arena_, limits);
    add_imports({tree_}, 0);
    may_declare_globals_ = python::may_declare_globals(text_.view());
  } catch (const Error& error) {
    problem_ = error.what();
  }
  tree_bytes_ = arena_.used();
}

void ParsedSource::add_imports(Import place, int depth) {
  constexpr int kDeepest = 32;  // a chain of `elif` nests without bound
  if (place.statement == nullptr || depth > kDeepest) return;
  const Node& statement = *place.statement;
  if (statement.kind == Syntax::kImport || statement.kind == Syntax::kImportFrom) imports_.push_back(place);
  if (statement.kind == Syntax::kTry) add_imports({statement.parts[0], true, place.is_conditional}, depth);
  if (statement.kind == Syntax::kIf) {
    if (statement[0].text != "TYPE_CHECKING")
      add_imports({statement.parts[1], place.is_guarded, true}, depth + 1);
    add_imports({statement.parts[2], place.is_guarded, true}, depth + 1);
  }
  if (statement.kind != Syntax::kBlock) return;
  for (const Node* part : statement.parts) add_imports({part, place.is_guarded, place.is_conditional}, depth);
}

}  // namespace hostfit::python
