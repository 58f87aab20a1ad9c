#include "imports/survey/source_summary.h"

#include "base/error.h"
#include "python/module_name.h"
#include "python/syntax/syntax.h"

namespace hostfit {
namespace {

using python::Node;
using python::Syntax;

class Summariser {
 public:
  Summariser(std::string_view package, const Limits& limits) : package_(package), limits_(limits) {}

  SourceSummary of(const python::ParsedSource& source) {
    for (const auto& [statement, is_guarded, is_conditional] : source.imports()) {
      if (is_conditional) continue;
      if (!is_guarded) visit(*statement);
    }
    summary_.required = summary_.imported;
    // A chain such as a + b + c nests without bound, so this does not recurse.
    for (pending_ = {{source.tree(), Setting::kPlain}}; !pending_.empty();) {
      const auto [node, setting] = pending_.back();
      setting_ = setting;
      pending_.pop_back();
      if (node != nullptr) visit(*node);
    }
    return std::move(summary_);
  }

 private:
  // What stands around a statement, within its function.
  enum class Setting { kPlain, kConditional, kTried };

  void add_import(const std::string& module) {
    summary_.imported.insert(module);
    if (setting_ == Setting::kPlain) summary_.needed.insert(module);
    if (setting_ == Setting::kTried) summary_.tried.insert(module);
    for (const std::string_view part : words(module, ".")) summary_.used.emplace(part);
  }

  void visit_import_from(const Node& node) {
    std::string_view base = node.number == 0 ? "" : package_;
    for (uint64_t up = 1; up < node.number; ++up) base = python::parent_module(base);
    const std::string module(trim(std::string(base).append(".").append(node.text), "."));
    add_import(module);
    for (const Node* name : node.parts) add_import(std::string(module).append(".").append(name->text));
  }

  void visit(const Node& node) {
    switch (node.kind) {
      case Syntax::kImport: return add_import(std::string(node.text));
      case Syntax::kImportFrom: return visit_import_from(node);
      case Syntax::kName:
      case Syntax::kAttribute: summary_.used.emplace(node.text); break;
      case Syntax::kCall: summary_.called.emplace(node[0].text); break;
      case Syntax::kStr:
      case Syntax::kBytes:
        summary_.texts.emplace(node.text);
        if (const size_t field = node.text.find_first_of("{%"); field != std::string_view::npos)
          summary_.starts.emplace(node.text.substr(0, field));
        break;
      case Syntax::kBinary:
      case Syntax::kFormat:
        for (size_t index = 0; index + 1 < node.parts.size(); ++index) {
          if (node[index].kind == Syntax::kStr) summary_.starts.emplace(node[index].text);
        }
        break;
      case Syntax::kFunction:
        pending_.emplace_back(&python::parse_body(*node.code, limits_), Setting::kPlain);
        break;
      case Syntax::kIf: setting_ = std::max(setting_, Setting::kConditional); break;
      case Syntax::kTry:
      case Syntax::kWith: setting_ = Setting::kTried; break;
      default: break;
    }
    for (const Node* part : node.parts) {
      const bool is_docstring = node.kind == Syntax::kBlock && part != nullptr && part->kind == Syntax::kStr;
      if (!is_docstring) pending_.emplace_back(part, setting_);
    }
  }

  std::string_view package_;
  const Limits& limits_;
  std::vector<std::pair<const Node*, Setting>> pending_;
  Setting setting_ = Setting::kPlain;
  SourceSummary summary_;
};

}  // namespace

std::optional<SourceSummary> summarise_source(const python::ParsedSource& source, std::string_view package,
                                              const Limits& limits) {
  try {
    return Summariser(package, limits).of(source);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace hostfit
