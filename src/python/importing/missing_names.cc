// Whether a module really lacks a name, or only its model does.
#include <fmt/format.h>

#include "base/search.h"
#include "elf/constant_strings.h"
#include "python/importing/modules.h"
#include "python/importing/standard_tables.h"
#include "python/module_name.h"

namespace hostfit::python {
namespace {

// Every module has these, and the model leaves them out.
constexpr std::string_view kBuiltInAttributes =
    "__annotate__ __annotations__ __builtins__ __cached__ __class__ __conditional_annotations__ __delattr__ "
    "__dict__ __dir__ __doc__ __eq__ __file__ __format__ __ge__ __getattribute__ __getstate__ __gt__ "
    "__hash__ "
    "__init__ __init_subclass__ __le__ __loader__ __lt__ __module__ __name__ __ne__ __new__ __package__ "
    "__path__ "
    "__reduce__ __reduce_ex__ __repr__ __setattr__ __sizeof__ __spec__ __str__ __subclasshook__ "
    "__warningregistry__";

// A private name is spelled otherwise within a class, and the special names of other modules are not listed.
bool may_be_special(const Object& module, std::string_view name) {
  if (!name.starts_with("__") || name == "__version__") return false;
  return !name.ends_with("__") || module.foreign || module.is_standard ||
         contains(words(kBuiltInAttributes), name);
}

bool is_empty_shell(const Dict& attributes) {
  return std::ranges::all_of(attributes.entries, [](const Dict::Entry& entry) {
    return !entry.value.is_set() || !entry.key.is_text() || entry.key.text().starts_with("__");
  });
}

}  // namespace

// Compiled code and Python code that was not followed can put modules straight into sys.modules.
bool Modules::made_by_other_means(std::string_view name) {
  if (contains(evaluator_.machine().platform().lost_modules, name)) return false;
  if (registrars_.contains(top_level(name))) return true;
  const auto files = extensions_.find(top_level(name));
  return files != extensions_.end() && std::ranges::any_of(files->second, [&](const std::string& file) {
           // A file that imports the module holds its name for that.
           if (contains(init_imports_[file], name)) return false;
           const auto bytes = evaluator_.machine().read_file(file);
           evaluator_.charge(bytes ? bytes->size() / 4096 : 0);
           // It takes one of these to reach sys.modules.
           const auto has = [&](std::string_view text) { return may_have_constant(bytes->view(), text); };
           return !bytes || (has(last_component(name)) &&
                             (has("PyImport_AddModule") || has("PyImport_GetModuleDict") || has("modules")));
         });
}

std::string Modules::no_attribute(const Object& module, std::string_view name) const {
  if (minor_ < 8 || !contains(chain_, module.name))
    return fmt::format("module '{}' has no attribute '{}'", module.name, name);
  return fmt::format(
      "partially initialized module '{}' has no attribute '{}' (most likely due to a circular import)",
      module.name, name);
}

// The compiled code of a package can import one of its Python modules, and set an attribute.
bool Modules::is_named_by_extension(std::string_view module, std::string_view name) {
  const auto files = extensions_.find(top_level(module));
  return files != extensions_.end() && std::ranges::any_of(files->second, [&](const std::string& file) {
           const auto bytes = evaluator_.machine().read_file(file);
           evaluator_.charge(bytes ? bytes->size() / 4096 : 0);
           const auto has = [&](std::string_view text) {
             return may_have_constant(bytes->view(), std::string(text) + '\0');
           };
           return !bytes || (has(module) && has(name));
         });
}

Certainty Modules::lack_in_star_source(const Value& source, std::string_view name, int depth) {
  if (!source.is(Type::kModule)) return Certainty::kUnknown;
  const Dict& theirs = *source.object->attributes;
  if (theirs.get(name).is_set() || theirs.get("__getattr__").is_set()) return Certainty::kUnknown;
  if (is_extension(source)) return lack_in_extension(source, name);
  if ((theirs.open && !theirs.is_open_by_star) || theirs.stale || evaluator_.may_have_set(theirs, name) ||
      is_submodule(*source.object, name))
    return Certainty::kUnknown;
  return std::min(evaluator_.may_gain_names(*source.object) ? Certainty::kProbable : Certainty::kCertain,
                  lack_by_star(theirs, name, depth + 1));
}

// That it has not come through `import *` from a module whose names are not all known.
Certainty Modules::lack_by_star(const Dict& attributes, std::string_view name, int depth) {
  constexpr int kDeepest = 8;
  const auto sources = star_sources_.find(&attributes);
  if (sources == star_sources_.end()) return Certainty::kCertain;
  Certainty lack = depth > kDeepest ? Certainty::kUnknown : Certainty::kCertain;
  for (const Value& source : sources->second) {
    if (lack != Certainty::kUnknown) lack = std::min(lack, lack_in_star_source(source, name, depth));
  }
  return lack;
}

const Object* Modules::star_extension_of(const Dict& scope) const {
  constexpr int kDeepest = 4;
  const Dict* attributes = &scope;
  for (int depth = 0; depth < kDeepest; ++depth) {
    const auto sources = star_sources_.find(attributes);
    if (sources == star_sources_.end() || sources->second.size() != 1) break;
    const Value& source = sources->second.front();
    if (!source.is(Type::kModule)) break;
    if (is_extension(source)) return source.object;
    attributes = source.object->attributes;
  }
  return nullptr;
}

bool Modules::may_hold_unlisted(const Dict& attributes, std::string_view name) {
  return attributes.open &&
         (!attributes.is_open_by_star || lack_by_star(attributes, name) == Certainty::kUnknown);
}

bool Modules::is_complete(const Object& module, std::string_view name) {
  const Dict& attributes = *module.attributes;
  const std::string_view package = top_level(module.name);
  // Compiled code keeps its own state among the built-in names.
  if (module.name == "builtins")
    return extensions_.empty() && !name.starts_with("__") &&
           !contains(std::array{"None", "True", "False"}, name);
  return !evaluator_.may_gain_names(module) && !extensions_.contains(package) &&
         lack_by_star(attributes, name) == Certainty::kCertain;
}

bool Modules::may_have_been_imported(std::string_view name) {
  if (standard_module(top_level(name)) != nullptr) return true;
  if (!evaluator_.has_skipped_code() && extensions_.empty()) return false;
  // No import can have brought one that is nowhere to be found.
  const Found found = find(top_level(name), sys_->get("path"));
  return found.exists() || found.unsure || is_imported(top_level(name)) ||
         evaluator_.machine().supply_of(top_level(name)) >= Supply::kPossible;
}

bool Modules::may_have_unlisted(const Object& module, std::string_view name) {
  return may_hold_unlisted(*module.attributes, name) || is_submodule(module, name);
}

// An import that was not followed would have made it an attribute.
bool Modules::is_submodule(const Object& module, std::string_view name) {
  const std::string full = fmt::format("{}.{}", module.name, name);
  const Value folders = module.attributes->get("__path__");
  const Found found = folders.is_set() ? find(full, folders) : Found();
  return found.exists() || found.unsure || is_imported(full);
}

// In a circle of imports, much hangs on which module was entered first. A package always comes before its
// modules, and the rest is sure only while no import can have been missed.
bool Modules::is_order_sure(const Object& partial) {
  if (is_within_package(importing(), partial.name) ||
      (!evaluator_.has_skipped_imports() && extensions_.empty()))
    return true;
  // A library does not import the application by name.
  const Value file = partial.attributes->get("__file__");
  const Frame* asker = evaluator_.user_frame();
  return asker != nullptr && asker->source->is_own && file.is_text() && is_own_code(partial, file.text()) &&
         !evaluator_.has_skipped_own_imports();
}

Certainty Modules::lack_in_extension(const Value& module, std::string_view name) {
  const InitWalk* walk = compiled_.at(module.object);
  const Value file = module.object->attributes->get("__file__");
  if (walk == nullptr || walk->naming == InitWalk::Naming::kAnywhere || walk->names.contains(name) ||
      !file.is_text())
    return Certainty::kUnknown;

  const auto bytes = evaluator_.machine().read_file(file.text());
  evaluator_.charge(bytes ? bytes->size() / 4096 : 0);
  if (!bytes) return Certainty::kUnknown;
  if (walk->naming == InitWalk::Naming::kMostlyListed) {
    // A type's name is a text of C, which a linker may keep as the end of the dotted one.
    const auto is_there_after = [&](char before) {
      return has_bytes(bytes->view(), before + std::string(name) + '\0');
    };
    return is_there_after('\0') || is_there_after('.') ? Certainty::kUnknown : Certainty::kProbable;
  }
  if (has_bytes(bytes->view(), name) || has_bytes(bytes->view(), "__getattr__")) return Certainty::kUnknown;
  const Dict& attributes = *module.object->attributes;
  return attributes.stale || evaluator_.may_have_set(attributes, name) ? Certainty::kProbable
                                                                       : Certainty::kCertain;
}

Certainty Modules::lack_of(const Value& module, std::string_view name) {
  if (!module.is(Type::kModule) || may_be_special(*module.object, name)) return Certainty::kUnknown;
  const Object& object = *module.object;
  const Dict& attributes = *object.attributes;
  if (attributes.get(name).is_set()) return Certainty::kUnknown;
  if (object.is_standard) {
    // Shims put back what Python has removed.
    if (attributes.is_entry_stale(name)) return Certainty::kUnknown;
    return attributes.stale || evaluator_.may_have_set(attributes, name) ? Certainty::kProbable
                                                                         : Certainty::kCertain;
  }
  const bool is_partial = contains(chain_, object.name);
  if (is_extension(module)) return is_partial ? Certainty::kUnknown : lack_in_extension(module, name);
  const Value file = attributes.get("__file__");
  if (object.foreign || (attributes.open && !attributes.is_open_by_star) ||
      !(file.is(Type::kStr) || file.is(Type::kNone)) || (is_partial && !is_order_sure(object)))
    return Certainty::kUnknown;
  const std::string_view package = top_level(object.name);
  // Another distribution can add to a namespace package.
  if (file.is(Type::kNone) && (evaluator_.machine().supply_of(package) >= Supply::kPossible))
    return Certainty::kUnknown;
  const Certainty by_star = lack_by_star(attributes, name);
  if (evaluator_.may_have_set(attributes, name) || by_star == Certainty::kUnknown ||
      is_submodule(object, name))
    return Certainty::kUnknown;

  const bool is_doubtful = by_star == Certainty::kProbable || attributes.stale ||
                           evaluator_.may_gain_names(object) || evaluator_.heap().hangs_on_stale();
  // A package agrees with itself, so there a doubt is more likely the model's fault.
  const Frame* asker = evaluator_.user_frame();
  if (is_doubtful && (asker == nullptr || top_level(asker->source->module) == package))
    return Certainty::kUnknown;
  // Compiled code fills a module that has nothing of its own with names that it puts together.
  if (is_named_by_extension(object.name, is_empty_shell(attributes) ? object.name : name))
    return Certainty::kUnknown;
  return is_doubtful ? Certainty::kProbable : Certainty::kCertain;
}

// The tree leaves out some ways to bind a name, such as patterns. A name that stands only once is not bound.
bool Modules::lacks_variable(const Frame& frame, std::string_view name) {
  const Value module = loaded_->get(frame.source->module);
  if (name.starts_with('_') || !module.is(Type::kModule) || module.object->attributes != frame.globals)
    return false;
  evaluator_.charge(frame.source->text.size() / 256);
  return count_name(frame.source->text, name) == 1 && lack_of(module, name) == Certainty::kCertain;
}

}  // namespace hostfit::python
