// Whether a module really lacks a name, or only its model does.
#include <fmt/format.h>

#include "base/search.h"
#include "elf/constant_strings.h"
#include "python/importing/modules.h"
#include "python/module_name.h"

namespace hostfit::python {
namespace {

// Every module has these, and the model leaves them out.
bool is_built_in_attribute(std::string_view name) { return name.starts_with("__") && name != "__version__"; }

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

// Through `import *` from a module whose names are not all known.
bool Modules::may_come_by_star(const Dict& attributes, std::string_view name, int depth) {
  constexpr int kDeepest = 8;
  const auto sources = star_sources_.find(&attributes);
  if (sources == star_sources_.end()) return false;
  return depth > kDeepest || std::ranges::any_of(sources->second, [&](const Value& source) {
           if (!source.is(Type::kModule)) return true;
           const Dict& theirs = *source.object->attributes;
           if (theirs.get(name).is_set() || theirs.get("__getattr__").is_set()) return true;
           if (is_extension(source)) return lack_in_extension(source, name) != Lack::kCertain;
           return (theirs.open && !theirs.is_open_by_star) || theirs.stale ||
                  evaluator_.may_have_set(theirs, name) || is_submodule(*source.object, name) ||
                  may_come_by_star(theirs, name, depth + 1);
         });
}

bool Modules::may_hold_unlisted(const Dict& attributes, std::string_view name) {
  return attributes.open && (!attributes.is_open_by_star || may_come_by_star(attributes, name));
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
bool Modules::is_order_sure(const Object& partial) const {
  const std::string_view asker = importing();
  return asker == partial.name || asker.starts_with(std::string(partial.name) + ".") ||
         (!evaluator_.has_skipped_imports() && extensions_.empty());
}

Lack Modules::lack_in_extension(const Value& module, std::string_view name) {
  const InitWalk* walk = compiled_.at(module.object);
  const Value file = module.object->attributes->get("__file__");
  if (walk == nullptr || walk->naming == InitWalk::Naming::kAnywhere || walk->names.contains(name) ||
      !file.is_text())
    return Lack::kUnclear;

  const auto bytes = evaluator_.machine().read_file(file.text());
  evaluator_.charge(bytes ? bytes->size() / 4096 : 0);
  if (!bytes || has_bytes(bytes->view(), name)) return Lack::kUnclear;
  if (walk->naming == InitWalk::Naming::kMostlyListed) return Lack::kProbable;
  if (has_bytes(bytes->view(), "__getattr__")) return Lack::kUnclear;
  const Dict& attributes = *module.object->attributes;
  return attributes.stale || evaluator_.may_have_set(attributes, name) ? Lack::kProbable : Lack::kCertain;
}

Lack Modules::lack_of(const Value& module, std::string_view name) {
  if (!module.is(Type::kModule) || is_built_in_attribute(name)) return Lack::kUnclear;
  const Object& object = *module.object;
  const Dict& attributes = *object.attributes;
  if (attributes.get(name).is_set()) return Lack::kUnclear;
  if (object.is_standard) {
    // Shims put back what Python has removed.
    if (attributes.is_entry_stale(name)) return Lack::kUnclear;
    return attributes.stale || evaluator_.may_have_set(attributes, name) ? Lack::kProbable : Lack::kCertain;
  }
  const bool is_partial = contains(chain_, object.name);
  if (is_extension(module)) return is_partial ? Lack::kUnclear : lack_in_extension(module, name);
  const Value file = attributes.get("__file__");
  if (object.foreign || (attributes.open && !attributes.is_open_by_star) ||
      !(file.is(Type::kStr) || file.is(Type::kNone)) || (is_partial && !is_order_sure(object)))
    return Lack::kUnclear;
  const std::string_view package = top_level(object.name);
  // Another distribution can add to a namespace package.
  if (file.is(Type::kNone) && (evaluator_.machine().supply_of(package) >= Supply::kPossible))
    return Lack::kUnclear;
  if (evaluator_.may_have_set(attributes, name) || may_come_by_star(attributes, name) ||
      is_submodule(object, name))
    return Lack::kUnclear;

  const bool is_doubtful =
      attributes.stale || evaluator_.may_compute_names(package) || evaluator_.heap().hangs_on_stale();
  // A package agrees with itself, so there a doubt is more likely the model's fault.
  const Frame* asker = evaluator_.user_frame();
  if (is_doubtful && (asker == nullptr || top_level(asker->source->module) == package)) return Lack::kUnclear;
  if (is_named_by_extension(object.name, name)) return Lack::kUnclear;
  return is_doubtful ? Lack::kProbable : Lack::kCertain;
}

// The tree leaves out some ways to bind a name, such as patterns. A name that stands only once is not bound.
bool Modules::lacks_variable(const Frame& frame, std::string_view name) {
  const Value module = loaded_->get(frame.source->module);
  if (name.starts_with('_') || !module.is(Type::kModule) || module.object->attributes != frame.globals)
    return false;
  evaluator_.charge(frame.source->text.size() / 256);
  return count_name(frame.source->text, name) == 1 && lack_of(module, name) == Lack::kCertain;
}

}  // namespace hostfit::python
