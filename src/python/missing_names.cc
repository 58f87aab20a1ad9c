// Whether a module really lacks a name, or only its model does.
#include <fmt/format.h>

#include "base/search.h"
#include "elf/dotted_names.h"
#include "python/module_name.h"
#include "python/modules.h"

namespace hostfit::python {
namespace {

bool has_word(std::string_view text, std::string_view word) {
  for (size_t at = 0; (at = find_bytes(text, word, at)) != std::string_view::npos; at += word.size()) {
    const size_t end = at + word.size();
    if ((at == 0 || !in_word(text[at - 1])) && (end == text.size() || !in_word(text[end]))) return true;
  }
  return false;
}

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

// In a source of the package other than the one that asks for it.
bool Modules::is_mentioned(std::string_view package, std::string_view name) {
  const Frame* asker = evaluator_.user_frame();
  return std::ranges::any_of(texts_[std::string(package)], [&](const Text& text) {
    evaluator_.charge(text.characters.size() / 4096);
    return (asker == nullptr || text.file != asker->source->file) && has_word(text.characters, name);
  });
}

// From outside its module: as `module.name = ...`, or by a string.
bool Modules::may_be_assigned(std::string_view package, std::string_view name) {
  const std::array forms = {fmt::format(".{} = ", name), fmt::format("'{}'", name),
                            fmt::format("\"{}\"", name)};
  return std::ranges::any_of(texts_[std::string(package)], [&](const Text& text) {
    evaluator_.charge(text.characters.size() / 1024);
    return std::ranges::any_of(forms,
                               [&](const std::string& form) { return has_bytes(text.characters, form); });
  });
}

std::string_view Modules::text_of(const Object& module) {
  const Value file = module.attributes->get("__file__");
  const std::vector<Text>& texts = texts_[std::string(top_level(module.name))];
  const auto own = std::ranges::find(texts, file.is_text() ? file.text() : "", &Text::file);
  return own != texts.end() ? own->characters : "";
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
  // Its functions, or Python code that was skipped, could add to it later.
  const std::string_view package = top_level(module.object->name);
  return evaluator_.is_followed_whole(package) || !is_mentioned(package, name) ? Lack::kCertain
                                                                               : Lack::kProbable;
}

Lack Modules::lack_of(const Value& module, std::string_view name) {
  if (!module.is(Type::kModule) || is_built_in_attribute(name)) return Lack::kUnclear;
  const Object& object = *module.object;
  const Dict& attributes = *object.attributes;
  if (attributes.get(name).is_set()) return Lack::kUnclear;
  if (is_extension(module))
    return contains(chain_, object.name) ? Lack::kUnclear : lack_in_extension(module, name);
  const Value file = attributes.get("__file__");
  if (object.foreign || attributes.open || !(file.is(Type::kStr) || file.is(Type::kNone)))
    return Lack::kUnclear;
  const std::string_view package = top_level(object.name);
  // Another distribution can add to a namespace package.
  if (file.is(Type::kNone) && (evaluator_.machine().supply_of(package) >= Supply::kPossible))
    return Lack::kUnclear;
  // An import that was not followed would have made a submodule an attribute.
  const std::string full = fmt::format("{}.{}", object.name, name);
  const Value folders = attributes.get("__path__");
  const Found found = folders.is_set() ? find(full, folders) : Found();
  if (found.exists() || found.unsure || is_imported(full) || made_by_other_means(full)) return Lack::kUnclear;

  // In a circle of imports, much hangs on an order that the model may have wrong.
  if (contains(chain_, object.name)) return Lack::kUnclear;
  // A hook has been asked. One from elsewhere may look in tables that were not filled.
  const Value hook = attributes.get("__getattr__");
  const bool has_hook =
      hook.is_set() && (!hook.is(Type::kFunction) || hook.function->enclosing->globals != &attributes);
  if (evaluator_.is_followed_whole(package) && !has_hook) return Lack::kCertain;
  // A package agrees with itself, so there the model is more likely at fault.
  const Frame* asker = evaluator_.user_frame();
  if (asker == nullptr || top_level(asker->source->module) == package) return Lack::kUnclear;
  const std::string_view text = text_of(object);
  const bool is_named = has_word(text, name) || may_be_assigned(package, name);
  const bool sets_names =
      has_hook || std::ranges::any_of(std::array{"globals()", "setattr(", "exec(", "sys.modules"},
                                      [&](const char* word) { return has_bytes(text, word); });
  if (is_named && sets_names) return Lack::kUnclear;
  return is_named || sets_names || evaluator_.may_compute_names(package) ? Lack::kProbable : Lack::kCertain;
}

}  // namespace hostfit::python
