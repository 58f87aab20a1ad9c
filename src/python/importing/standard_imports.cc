// The standard library is not run, but a program's start depends on its being whole: an image is often
// slimmed by deleting parts of it. So the imports that its modules make outright are looked for.
#include "base/path.h"
#include "python/importing/modules.h"
#include "python/importing/standard_tables.h"
#include "python/module_name.h"

namespace hostfit::python {
namespace {

// Built in, with no function named like those of other modules.
constexpr std::string_view kCoreModules =
    "__main__ _frozen_importlib _frozen_importlib_external _imp _warnings builtins marshal sys zipimport";
// From 3.11 on the interpreter holds their byte code, and reads no source for them.
constexpr std::string_view kFrozenModules =
    "_collections_abc _sitebuiltins abc codecs genericpath importlib.machinery importlib.util io ntpath os "
    "posixpath runpy site stat";

}  // namespace

void Modules::raise_absent_standard(std::string_view name) {
  const std::string message = fmt::format("No module named '{}'", name);
  const int failure = evaluator_.note_failure(
      {.kind = Failure::Kind::kStandardModule, .name = std::string(name), .message = message});
  throw Raised{evaluator_.exception("ModuleNotFoundError", message, failure)};
}

void Modules::require_standard(const std::string& name) {
  Machine& machine = evaluator_.machine();
  const Platform& platform = machine.platform();
  if (!platform.program || platform.standard_library.empty() || evaluator_.speculating() ||
      is_standard(name) != true || !required_standard_.insert(name).second)
    return;
  try {
    if (has_text(name, ".")) require_standard(std::string(parent_module(name)));
    const Value folder =
        heap().text(join_path(platform.standard_library, replace_all(parent_module(name), ".", "/")));
    const Found found = find_along(name, heap().sequence(Type::kList, {&folder, 1}));
    if (found.file.ends_with(".py")) {
      if (platform.has_user) raise_if_refused(FileUse::kRead, found.file);
      require_imports_of(found.file, found.folders.empty() ? parent_module(name) : name);
    } else if (found.exists() || found.unsure || contains(words(kCoreModules), name) ||
               (minor_ >= 11 && contains(words(kFrozenModules), name))) {
      return;
    } else if (name == "encodings" || is_left_out(name)) {
      raise_absent_standard(name);
    } else if (!has_text(name, ".")) {
      import_standard_extension(name, name, true);
    }
  } catch (const Raised&) {
    required_standard_.erase(name);
    throw;
  }
}

void Modules::require_imports_of(const std::string& file, std::string_view package) {
  const auto source = evaluator_.machine().read_source(file);
  if (source == nullptr || source->tree() == nullptr) return;
  Dict& scope = *heap().dict();
  scope.put("__package__", heap().text(package));
  for (const Node* statement : source->tree()->parts) {
    if (statement == nullptr) continue;
    if (statement->kind == Syntax::kImport) require_standard(std::string(statement->text));
    const auto name = statement->kind == Syntax::kImportFrom
                          ? absolute_name(statement->text, statement->number, scope)
                          : std::nullopt;
    if (!name) continue;
    require_standard(*name);
    for (const Node* member : statement->parts) {
      const std::string full = fmt::format("{}.{}", *name, member->text);
      if (standard_module(full) != nullptr) require_standard(full);
    }
  }
}

}  // namespace hostfit::python
