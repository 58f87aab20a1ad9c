// The imports that a wheel's modules certainly make of their own package, against the files that it ships.
#include <fmt/format.h>

#include <ranges>
#include <set>

#include "audit/audit.h"
#include "base/parallel.h"
#include "base/search.h"
#include "inspect/shipped_modules.h"
#include "packaging/dependencies.h"
#include "python/module_name.h"
#include "python/summary/parsed_source.h"

namespace hostfit {
namespace {

struct OwnImport {
  std::string module;
  uint32_t line = 0;
  bool may_be_attribute = false;  // the last part of `from package import name`
};

struct ModuleImports {
  Bytes text;
  std::vector<OwnImport> certain;  // at the top, under no `try` or `if`
  Strings tried;                   // under one of those, or in a handler
  bool hooks_imports = false;      // it may make modules that have no file
  bool is_open = false;            // it may have names that its text does not show
};

using ModuleNames = std::set<std::string_view>;

bool has_any_text(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return find_bytes(text, part, 0) != text.npos; });
}

bool ends_a_string(std::string_view text, std::string_view name) {
  return has_any_text(text, {fmt::format("{}'", name), fmt::format("{}\"", name)});
}

// `try: import module`, at any depth. The bodies of functions are not parsed.
bool tries_first(std::string_view text, std::string_view module) {
  for (const std::string& statement :
       {fmt::format("import {}", module),
        fmt::format("from {} import {}", python::parent_module(module), python::last_component(module))}) {
    for (size_t at = find_bytes(text, statement, 0); at != text.npos;
         at = find_bytes(text, statement, at + 1)) {
      const size_t end = at + statement.size();
      const std::string_view before = text.substr(0, at);
      if ((end == text.size() || !in_word(text[end])) &&
          before.substr(0, before.find_last_not_of(" \t\r\n") + 1).ends_with("try:"))
        return true;
    }
  }
  return false;
}

// Empty when the dots lead out of the top package.
std::string imported_by(const python::Node& statement, std::string_view package) {
  if (statement.number == 0) return std::string(statement.text);
  for (uint64_t dot = 1; dot < statement.number && !package.empty(); ++dot)
    package = python::parent_module(package);
  return package.empty() || statement.text.empty() ? std::string(package)
                                                   : fmt::format("{}.{}", package, statement.text);
}

// The module of an import statement, and each name that it takes from there.
std::vector<OwnImport> named_by(const python::Node& statement, std::string_view package) {
  if (statement.kind == python::Syntax::kImport) return {{std::string(statement.text), statement.line}};
  const std::string source = imported_by(statement, package);
  if (source.empty()) return {};
  std::vector<OwnImport> named = {{source, statement.line}};
  for (const python::Node* part : statement.parts)
    named.push_back({fmt::format("{}.{}", source, part->text), statement.line, true});
  return named;
}

void add_own_imports(const python::Node* tree, std::string_view package, ModuleImports& imports) {
  using enum python::Syntax;
  std::vector<std::pair<const python::Node*, bool>> pending = {{tree, true}};
  while (!pending.empty()) {
    const auto [node, is_certain] = pending.back();
    pending.pop_back();
    if (node == nullptr) continue;
    if (node->kind == kImport || node->kind == kImportFrom) {
      for (OwnImport& each : named_by(*node, package)) {
        if (is_certain) {
          imports.certain.push_back(std::move(each));
        } else {
          imports.tried.push_back(std::move(each.module));
        }
      }
    } else if (node->kind == kIf && (*node)[0].text == "TYPE_CHECKING") {
      pending.emplace_back(node->parts[2], false);
    } else if (contains(std::array{kBlock, kIf, kTry, kHandler, kWith}, node->kind)) {
      for (const python::Node* part : std::views::reverse(node->parts))
        pending.emplace_back(part, is_certain && node->kind == kBlock);
    }
  }
}

ModuleImports read_own_imports(std::string_view name, const ShippedModule& module, const Limits& limits) {
  // An extension module is found before a source of its name.
  const bool is_compiled = !module.binary_path.empty() && !module.binary_path.ends_with(".pyc");
  if (!module.source || is_compiled) return {.hooks_imports = !module.is_namespace()};
  const Bytes text = module.source->read();
  const python::ParsedSource source(text, limits);
  ModuleImports imports{
      .text = text,
      .hooks_imports =
          !source.tree() ||
          has_any_text(source.text(), {"sys.modules", "meta_path", "__path__ =", "__path__.", "__path__[",
                                       "__path__ +=", "__path__=", "declare_namespace"}),
      .is_open = has_any_text(source.text(), {"import *", "import*", "__getattr__", "globals()", "locals()",
                                              "vars(", "setattr(", "exec(", "__dict__", "global_enum"})};
  add_own_imports(source.tree(), module.is_package ? name : python::parent_module(name), imports);
  return imports;
}

class OwnImportAudit {
 public:
  explicit OwnImportAudit(const AuditSubject& subject)
      : wheel_(*subject.input), modules_(shipped_modules_of(wheel_)), commands_(entry_points_of(wheel_)) {
    std::erase_if(commands_, [](const EntryPoint& point) { return !point.group.ends_with("_scripts"); });
    std::vector<std::string_view> names;
    for (const auto& [name, module] : modules_) names.push_back(imports_.try_emplace(name).first->first);
    parallel_for(subject.session, names.size(), [&](size_t index) {
      const std::string_view name = names[index];
      imports_.at(name) = read_own_imports(name, modules_.find(name)->second, subject.session.limits());
    });
  }

  void run(Assessment& result) {
    std::map<std::string_view, std::vector<Use>> missing;
    for (const auto& [name, imports] : imports_) {
      users_[python::parent_module(name)].insert(name);
      if (imports.hooks_imports) continue;
      for (const OwnImport& each : imports.certain) {
        users_[each.module].insert(name);
        if (const auto absent = absent_part(each); !absent.empty())
          missing[absent].push_back({name, each.line});
      }
    }
    for (const auto& [absent, uses] : missing) {
      if (!may_spend(imports_.size() * kStepCost)) break;
      const ModuleNames broken = broken_by(uses);
      const auto is_offered = [&](std::string_view name) {
        return is_public_product(name) || is_command(name);
      };
      if (std::ranges::none_of(broken, is_offered)) continue;
      if (may_be_made(absent)) continue;
      const auto is_needed = [&](std::string_view name) {
        return is_offered(name) && !is_alternative(name, broken);
      };
      if (std::ranges::none_of(broken, is_needed)) continue;
      Strings files;
      for (const Use& use : uses) add_once(files, modules_.find(use.importer)->second.source_path);
      result.diagnostics.push_back(finding_for(absent, fmt::format("{}:{}", files[0], uses[0].line), files));
      if (std::ranges::all_of(broken, [&](auto name) { return !is_offered(name) || is_loose_script(name); }))
        only_warn(result.diagnostics.back(), "it lies in a folder that has no __init__.py, as scripts do");
    }
    for (const EntryPoint& command : commands_) {
      const OwnImport start{command.module};
      const std::string_view absent = absent_part(start);
      if (!absent.empty() && !may_be_made(absent))
        result.diagnostics.push_back(finding_for(absent, "the command " + command.name, {}));
    }
  }

 private:
  struct Use {
    std::string_view importer;
    uint32_t line = 0;
  };

  // Each absent name takes a search of all files, and a hostile wheel has many of both. What is not searched
  // is not proved.
  bool may_spend(size_t bytes) const { return (spent_ += bytes) < size_t{8} << 30; }
  static constexpr size_t kStepCost = 1024;

  bool is_command(std::string_view module) const {
    return std::ranges::count(commands_, module, &EntryPoint::module) != 0;
  }

  // In a plain folder of a package: Python would import it, but it was packed as data.
  bool is_loose_script(std::string_view module) const {
    if (is_command(module)) return false;
    bool is_in_plain_folder = false;
    for (module = python::parent_module(module); !module.empty(); module = python::parent_module(module)) {
      const auto folder = modules_.find(module);
      if (folder == modules_.end()) continue;
      if (is_in_plain_folder && !folder->second.is_namespace()) return true;
      is_in_plain_folder |= folder->second.is_namespace();
    }
    return false;
  }

  static void only_warn(Diagnostic& finding, std::string cause) {
    finding.severity = Severity::kWarning;
    finding.stage = Stage::kRisk;
    finding.cause = std::move(cause);
  }

  // The modules that cannot be imported without those.
  ModuleNames broken_by(const std::vector<Use>& uses) const {
    ModuleNames broken;
    std::vector<std::string_view> pending;
    std::ranges::transform(uses, std::back_inserter(pending), &Use::importer);
    while (!pending.empty()) {
      const std::string_view name = pending.back();
      pending.pop_back();
      const auto users = users_.find(name);
      if (broken.insert(name).second && users != users_.end())
        pending.insert(pending.end(), users->second.begin(), users->second.end());
    }
    return broken;
  }

  // A back end for another interpreter or build: code that works tries it or a package around it, or picks it
  // by name.
  bool is_alternative(std::string_view module, const ModuleNames& broken) const {
    if (is_command(module)) return false;
    for (; has_text(module, ".") && broken.contains(module); module = python::parent_module(module)) {
      const auto chooses_it = [&](const auto& each) {
        const auto& [name, imports] = each;
        return !may_spend(kStepCost + imports.text.size()) ||
               (!broken.contains(name) &&
                (contains(imports.tried, module) || tries_first(imports.text.view(), module) ||
                 (is_product_module(name) && ends_a_string(imports.text.view(), module))));
      };
      if (std::ranges::any_of(imports_, chooses_it)) return true;
    }
    return false;
  }

  // The first part of the name that has no file, in a package that only this wheel fills. Else empty.
  std::string_view absent_part(const OwnImport& import) const {
    const std::string_view name = import.module;
    bool is_own = false;
    for (size_t end = name.find('.');; end = name.find('.', end + 1)) {
      const std::string_view part = name.substr(0, end);
      const auto found = modules_.find(part);
      if (found == modules_.end()) {
        const bool may_be_attribute = import.may_be_attribute && end == name.npos;
        return is_own && !part.ends_with(".__init__") && !(may_be_attribute && may_define(name)) ? part : "";
      }
      if (end == name.npos || !found->second.is_package || imports_.at(part).hooks_imports) return "";
      is_own |= !found->second.is_namespace();
    }
  }

  // Whether its package may have an attribute of that name.
  bool may_define(std::string_view module) const {
    const ModuleImports& package = imports_.at(python::parent_module(module));
    const std::string_view name = python::last_component(module);
    if (package.is_open || name.starts_with("__")) return true;
    const auto [known, is_new] = defined_.try_emplace(module, true);
    if (is_new && may_spend(package.text.size() * 8)) {
      const size_t imported = std::ranges::count(package.certain, module, &OwnImport::module);
      known->second = python::count_name(package.text.view(), name) > imported;
    }
    return known->second;
  }

  // Another module may put it into sys.modules or into its package, and then has its name.
  bool may_be_made(std::string_view module) const {
    const std::string_view name = python::last_component(module);
    const std::string assigned =
        fmt::format("{}.{} = ", python::last_component(python::parent_module(module)), name);
    for (const auto& [other, imports] : imports_) {
      const std::string_view text = imports.text.view();
      if (!may_spend(kStepCost + text.size()) || has_any_text(text, {assigned}) ||
          (imports.hooks_imports && ends_a_string(text, name)))
        return true;
    }
    return std::ranges::any_of(wheel_.native_files(), [&](const NativeFile& file) {
      const FilePointer opened = file.is_extension() ? wheel_.open(file) : nullptr;
      return opened && (!may_spend(file.facts->size) || has_any_text(opened->read().view(), {module}));
    });
  }

  // A project may be split over wheels that install into one folder.
  std::string possible_supplier(std::string_view module) const {
    const Distribution& own = *wheel_.to_install();
    for (const Requirement& requirement : own.requirements) {
      if (requirement.name != own.key() && is_likely_source(requirement.name, python::top_level(module)))
        return requirement.name;
    }
    return "";
  }

  Diagnostic finding_for(std::string_view absent, const std::string& place, Strings files) const {
    Diagnostic finding{
        .rule = "own-module-missing",
        .message = fmt::format("{} imports {}, which the wheel does not ship", place, absent),
        .files = std::move(files),
        .through = {{ChainStep::Kind::kModule, std::string(absent)}},
        .fixes = {fix::rebuild("add it to what the build packs"), fix::rebuild("remove the import")}};
    if (const std::string supplier = possible_supplier(absent); !supplier.empty())
      only_warn(finding, fmt::format("its dependency {} may install it", supplier));
    return finding;
  }

  const Input& wheel_;
  const ShippedModules modules_;
  std::vector<EntryPoint> commands_;
  std::map<std::string_view, ModuleImports> imports_;
  std::map<std::string_view, ModuleNames> users_;  // that import it, or lie in it
  mutable std::map<std::string_view, bool> defined_;
  mutable size_t spent_ = 0;
};

}  // namespace

void audit_own_imports(const AuditSubject& subject, Assessment& result) {
  OwnImportAudit(subject).run(result);
}

}  // namespace hostfit
