// Importing an extension module: its load, and what its start-up code does.
#include "python/module_name.h"
#include "python/modules.h"
#include "python/natives.h"

namespace hostfit::python {
namespace {

FailedImport::Error class_of_failure(const Value& exception) {
  const Object& type = *exception.object->type;
  return type.derives_from("ModuleNotFoundError") ? FailedImport::Error::kNotFound
         : type.derives_from("ImportError")       ? FailedImport::Error::kImportError
                                                  : FailedImport::Error::kOther;
}

}  // namespace

// The exception, when it fails.
std::optional<Value> Modules::try_import(const InitImport& wanted) {
  try {
    const Value module = import(wanted.module);
    for (const std::string& member : wanted.members) {
      if (module.is_object() && !module.object->attributes->get(member).is_set())
        import_submodule(module, member);
    }
  } catch (const Raised& raised) {
    return raised.exception;
  }
  return std::nullopt;
}

// Makes the imports in turn. After one that fails, the code takes another way, so it is walked again.
const InitWalk& Modules::run_init(const InitCode& code) {
  using enum InitWalk::Ending;
  std::vector<FailedImport> failures;
  std::set<InitImport> tried;
  const InitWalk* walk = &code.walk(failures);
  for (size_t index = 0; index < walk->steps.size();) {
    const InitWalk::Step& step = walk->steps[index++];
    const std::string& name = step.import.module;
    if (!tried.insert(step.import).second) continue;
    const auto walk_without = [&](FailedImport::Error error) {
      failures.push_back({step.import, error});
      walk = &code.walk(failures);
      index = 0;
    };
    // A dependency that was not supplied leaves no doubt where the code does without it.
    if (!is_imported(top_level(name)) && describe(top_level(name)).is(Type::kNone)) {
      std::vector<FailedImport> more = failures;
      more.push_back({step.import, FailedImport::Error::kNotFound});
      const InitWalk::Ending ending = code.walk(more).ending;
      if (ending == kGoesOn || (ending == kUnknown && !step.is_certain)) {
        walk_without(FailedImport::Error::kNotFound);
        continue;
      }
    }

    std::optional<Value> error;
    const auto attempt = [&] {
      error = try_import(step.import);
      if (error) walk_without(class_of_failure(*error));
    };
    const auto pass_on = [&] {
      if (!error || walk->ending == kGoesOn) return;
      if (walk->exception.empty()) throw Raised{*error};
      throw Raised{evaluator_.exception(walk->exception, walk->message, error->object->failure)};
    };
    step.is_certain ? attempt() : evaluator_.perhaps(attempt);
    if (!error || walk->ending == kGoesOn) continue;
    if (walk->ending == kFails) pass_on();
    evaluator_.perhaps(pass_on);
    if (failures.back().error == FailedImport::Error::kNotFound &&
        (walk->ending == kProbablyFails || step.is_certain)) {
      evaluator_.doubt(Doubt::Kind::kSource,
                       fmt::format("the init function of {} imports {}, which needs a module that is not "
                                   "installed, and may not do without it",
                                   importing(), name));
    }
  }
  return *walk;
}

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
  const CompiledStartup& startup = opened.startup;
  if (startup.code != nullptr) {
    const InitWalk& walk = run_init(*startup.code);
    for (const std::string& made : walk.made_modules) {
      if (!has_text(made, ".") && !is_imported(made) && describe(made).is(Type::kNone))
        loaded_->put(heap().arena().copy(made), kUnknown);
    }
    for (const auto& [attribute, constant] : walk.constants) {
      const auto* number = std::get_if<int64_t>(&constant);
      module.object->attributes->put(
          heap().arena().copy(attribute),
          number != nullptr ? integer(*number) : heap().text(std::get<std::string>(constant)));
    }
  }
  if (!startup.source.empty()) return run_source(module, startup.source);
  for (const CompiledImport& other : startup.imports) {
    if (other.kind == CompiledImport::Kind::kPossible) {
      evaluator_.perhaps([&] { import(other.module); });
    } else if (!describe(other.module).is(Type::kNone)) {
      import(other.module);
    }
  }
}

}  // namespace hostfit::python
