// Importing an extension module: its load, and what its start-up code does.
#include <fmt/format.h>

#include "elf/constant_strings.h"
#include "python/importing/modules.h"
#include "python/models/natives.h"
#include "python/module_name.h"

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

// Compiled code tries many libraries that it can do without, so only a failure that it returns is noted.
void Modules::open_for_init(const InitCode& code, const InitWalk::Step& step, size_t attempt,
                            std::vector<FailedImport>& failures) {
  OpenMode mode = mode_of(integer(step.import.dlopen_flags.value_or(0)));
  mode.caller = attempt;
  const Opened opened = evaluator_.machine().open_library(step.import.module, mode);
  if (opened.status == Opened::Status::kLoaded) {
    const auto note = [&] { evaluator_.note_load(opened, "ImportError"); };
    return step.is_certain ? note() : evaluator_.perhaps(note);
  }
  failures.push_back({step.import});
  const InitWalk& walk = code.walk(failures);
  const auto raise = [&] {
    evaluator_.note_load(opened, "ImportError");
    throw Raised{evaluator_.load_error(walk.exception.empty() ? "ImportError" : walk.exception, opened)};
  };
  if (walk.ending == InitWalk::Ending::kFails) raise();
  if (walk.ending == InitWalk::Ending::kProbablyFails) evaluator_.perhaps(raise);
}

void Modules::import_for_init(const InitCode& code, const InitWalk::Step& step,
                              std::vector<FailedImport>& failures) {
  using enum InitWalk::Ending;
  const std::string_view top = top_level(step.import.module);
  // A dependency that was not supplied leaves no doubt where the code does without it.
  if (!is_imported(top) && describe(top).is(Type::kNone)) {
    failures.push_back({step.import, FailedImport::Error::kNotFound});
    const InitWalk::Ending ending = code.walk(failures).ending;
    if (ending == kGoesOn || (ending == kUndecided && !step.is_certain && !is_expected(top))) return;
    failures.pop_back();
  }

  std::optional<Value> error;
  const auto attempt = [&] { error = try_import(step.import); };
  step.is_certain ? attempt() : evaluator_.perhaps(attempt);
  if (!error) return;
  const Value raised = *error;
  failures.push_back({step.import, class_of_failure(raised)});
  const InitWalk& walk = code.walk(failures);
  if (walk.ending == kGoesOn) return;
  const auto pass_on = [&] {
    throw Raised{walk.exception.empty()
                     ? raised
                     : evaluator_.exception(walk.exception, walk.message, raised.object->failure)};
  };
  if (walk.ending == kFails) pass_on();
  evaluator_.perhaps(pass_on);
  if (failures.back().error == FailedImport::Error::kNotFound && !is_expected(step.import.module) &&
      (walk.ending == kProbablyFails || step.is_certain)) {
    evaluator_.doubt(Doubt::Kind::kSource,
                     fmt::format("the init function of {} cannot import {}, and may not do without it",
                                 importing(), step.import.module));
  }
}

// Those that the summary took to fail, less any that the import system can make after all. None if the code
// does not go on then.
std::vector<FailedImport> Modules::optional_imports_of(const InitCode& code) {
  std::vector<FailedImport> absent = code.likely_failures();
  std::erase_if(absent, [&](const FailedImport& failure) {
    const std::string_view top = top_level(failure.import.module);
    return !is_pending(top) || !describe(top).is(Type::kNone) || is_expected(top);
  });
  if (code.walk(absent).ending != InitWalk::Ending::kGoesOn) absent.clear();
  return absent;
}

// Makes the imports in turn. After one that fails, the code takes another way, so it is walked again.
const InitWalk& Modules::run_init(const InitCode& code, std::string_view file, size_t attempt) {
  std::vector<FailedImport> failures = optional_imports_of(code);
  std::set<InitWalk::Step> taken;
  for (size_t index = 0;;) {
    const InitWalk& walk = code.walk(failures);
    if (index >= walk.steps.size()) return walk;
    const InitWalk::Step& step = walk.steps[index++];
    if (!taken.insert(step).second || std::ranges::count(failures, step.import, &FailedImport::import) != 0)
      continue;
    add_once(init_imports_[std::string(file)], step.import.module);
    const size_t known = failures.size();
    step.import.dlopen_flags ? open_for_init(code, step, attempt, failures)
                             : import_for_init(code, step, failures);
    if (failures.size() != known) index = 0;
  }
}

// One that is neither installed nor declared is evidently wanted only later.
void Modules::import_if_marked(const CompiledImport& guess, std::string_view file) {
  if (is_imported(guess.module) || (describe(guess.module).is(Type::kNone) && !is_expected(guess.module)))
    return;
  const auto bytes = evaluator_.machine().read_file(file);
  if (!bytes || !may_have_constant(bytes->view(), guess.mark + '\0')) return;
  const size_t first = loaded_->entries.size();
  import(guess.module);
  for (const Dict::Entry& entry : std::span(loaded_->entries).subspan(first)) {
    if (entry.key.is_text()) Heap::make_stale(*loaded_, entry.key.text());
  }
  guessed_packages_.push_back(guess.module);
}

void Modules::take_summary(const Value& module, const InitWalk& walk) {
  if (const std::optional<InitError>& error = walk.error) {
    const int failure = evaluator_.note_failure(
        {.kind = Failure::Kind::kRaise, .name = error->type, .message = error->message});
    throw Raised{evaluator_.exception(error->type, error->message, failure)};
  }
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

void Modules::run_extension(const Value& module, std::string_view file) {
  const std::string_view name = module.object->name;
  OpenMode mode = mode_of(sys_->get("_dlopenflags"));
  mode.is_guarded = evaluator_.is_guarded();
  const Opened opened = evaluator_.machine().import_extension(file, name, mode);
  evaluator_.note_load(opened, "ImportError");
  if (opened.status == Opened::Status::kFailed) {
    const Value error = evaluator_.load_error("ImportError", opened);
    error.object->attributes->put("name", text_view(last_component(name)));
    throw Raised{error};
  }
  if (const std::optional<InitError>& refusal = opened.startup.refusal) {
    const int failure = evaluator_.note_failure(
        {.kind = Failure::Kind::kRefusal, .attempt = opened.attempt, .message = refusal->message});
    throw Raised{evaluator_.exception(refusal->type, refusal->message, failure)};
  }
  module.object->foreign = true;
  Heap::expose(module);
  extensions_[std::string(top_level(name))].emplace_back(file);
  const CompiledStartup& startup = opened.startup;
  if (startup.source.empty()) compiled_[module.object] = nullptr;
  // These come first, or the walk might import them only perhaps.
  for (const CompiledImport& other : startup.imports) {
    if (other.kind == CompiledImport::Kind::kIfMarked) import_if_marked(other, file);
    if (other.kind == CompiledImport::Kind::kIfNamed)
      named_dependencies_.push_back({other.module, std::string(file), chain_});
  }
  if (startup.code != nullptr) {
    const InitWalk& walk = run_init(*startup.code, file, opened.attempt);
    if (startup.source.empty()) compiled_[module.object] = &walk;
    take_summary(module, walk);
  }
  if (!startup.source.empty()) return run_source(module, startup.source);
  for (const CompiledImport& other : startup.imports) {
    if (other.kind == CompiledImport::Kind::kPossible) evaluator_.perhaps([&] { import(other.module); });
  }
}

void Modules::probe_named_dependencies() {
  for (const NamedDependency& each : std::exchange(named_dependencies_, {})) {
    if (!is_pending(each.module)) continue;
    if (describe(each.module).is(Type::kNone) && !is_expected(each.module)) continue;
    const auto bytes = evaluator_.machine().read_file(each.file);
    evaluator_.charge(bytes ? bytes->size() / 4096 : 0);
    // A linker may keep a string only as the end of a longer one.
    if (!bytes || !may_have_constant(bytes->view(), each.module + '\0') || !has_failing_file(each.module))
      continue;
    const Scoped chain(chain_, each.chain);
    evaluator_.perhaps([&] { import(each.module); });
  }
}

}  // namespace hostfit::python
