// Importing an extension module: its load, and what its start-up code does.
#include "python/module_name.h"
#include "python/modules.h"
#include "python/natives.h"

namespace hostfit::python {

void Modules::run_extension(const Value& module, std::string_view file) {
  const std::string_view name = module.object->name;
  const Opened opened = evaluator_.machine().import_extension(file, name, mode_of(sys_->get("_dlopenflags")));
  evaluator_.note_load(opened, "ImportError");
  if (opened.status == Opened::Status::kFailed) {
    const int failure = evaluator_.note_failure({.attempt = opened.attempt, .message = opened.error});
    const Value error = evaluator_.exception("ImportError", opened.error, failure);
    error.object->attributes->put("name", text_view(last_component(name)));
    throw Raised{error};
  }
  module.object->foreign = true;
  Heap::expose(module);
  extensions_[std::string(top_level(name))].emplace_back(file);
  for (const CompiledImport& other : opened.startup.imports) {
    if (other.kind == CompiledImport::Kind::kPossible) {
      evaluator_.perhaps([&] { import(other.module); });
    } else if (!describe(other.module).is(Type::kNone)) {
      import(other.module);
    }
  }
}

}  // namespace hostfit::python
