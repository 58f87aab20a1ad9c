// Code that was not followed must not hide a load that fails.
//
// A function may be skipped for its cost, or handed to code that is not modelled. If it could reach a load,
// it is noted. Once the import is over, each such load that is still to be made is tried under an unknown
// condition. One that works says nothing, and one that fails makes the answer unknown, with its file and
// line.
#include "python/evaluation/evaluator.h"
#include "python/importing/modules.h"
#include "python/module_name.h"

namespace hostfit::python {

void Evaluator::note_skipped(const Value& callee) {
  for (Function* function : Reach::functions_of(callee)) {
    if (function->enclosing->source->is_model || speculating()) continue;
    note_name_writers(*function);
    note_reachable(*function);
  }
}

void Evaluator::note_computed_names(Namespace where, const Frame& writer) {
  writer.globals->may_gain_names |= where == Namespace::kOwn;
  if (where == Namespace::kAny)
    packages_that_compute_names_.insert(
        {top_level(writer.source->module), top_level(frame_->source->module)});
  for (const Frame* frame = frame_; frame != nullptr && where != Namespace::kOwn; frame = frame->caller) {
    frame->globals->may_gain_names = true;
    if (frame->is_module) break;
  }
}

bool Evaluator::may_gain_names(const Object& module) const {
  return module.attributes->may_gain_names || packages_that_compute_names_.contains(top_level(module.name));
}

// A module that gives its own name away may have any of its variables deleted.
void Evaluator::note_module_given_to(Function& function) {
  for (const auto& [writer, where] : reach_.of(function).name_writers) {
    if (count_name(writer->definition->code->text, "delattr") != 0)
      Heap::make_entries_stale(*frame_->globals);
  }
}

void Evaluator::note_name_writers(Function& function) {
  for (const auto& [writer, where] : reach_.of(function).name_writers)
    note_computed_names(where, *writer->enclosing);
}

void Evaluator::note_reachable(Function& function) {
  if (function.enclosing->source->is_model || speculating() || noted_functions_.contains(&function)) return;
  writes_.note(function);
  note_compiled_callees(function);
  const Reachable& reachable = reach_.of(function);
  const bool is_harmless = reachable.openers.empty() && reachable.imports.empty();
  if (!is_harmless && !catchers_.empty() &&
      would_be_caught(exception(reachable.opens_library ? "OSError" : "ImportError", "")))
    return;
  noted_functions_.insert(&function);
  if (!is_harmless) skipped_.push_back({&reachable, modules_.chain()});
}

// The handler of an import that is not modelled, and that most likely works.
void Evaluator::note_fallback(const Node& handler) {
  if (speculating() || frame_->source->is_model || !probed_.insert(&handler).second) return;
  Reachable reachable = reach_.of(handler[1], *frame_);
  for (Opener& opener : reachable.openers) opener.is_distant = true;
  if (may_load(reachable) && !would_be_caught(exception("ImportError", "")))
    skipped_.push_back({&fallbacks_.emplace_back(std::move(reachable)), modules_.chain()});
}

bool Evaluator::has_skipped_own_imports() const {
  return std::ranges::any_of(skipped_, [](const auto& skipped) {
    const auto& [reachable, chain] = skipped;
    return std::ranges::any_of(reachable->imports,
                               [](const ImportSite& site) { return site.scope->source->is_own; });
  });
}

Strings Evaluator::modules_named(const ImportSite& site) const {
  const Node& statement = *site.statement;
  const auto name = modules_.absolute_name(statement.text, statement.number, *site.scope->globals);
  if (!name) return {};
  Strings names = {*name};
  if (statement.kind != Syntax::kImportFrom) return names;
  // A member of a package may be a submodule.
  const Value package = modules_.loaded()->get(*name);
  if (!package.is(Type::kModule) || !package.object->attributes->get("__path__").is_set()) return names;
  for (const Node* member : statement.parts) {
    if (package.object->attributes->holds(text_view(member->text)) != true)
      names.push_back(*name + "." + std::string(member->text));
  }
  return names;
}

bool Evaluator::is_pending(const ImportSite& site) const {
  return std::ranges::any_of(modules_named(site),
                             [&](const std::string& name) { return modules_.is_pending(name); });
}

bool Evaluator::may_load(const Reachable& reachable) const {
  return reachable.opens_library || !reachable.openers.empty() ||
         std::ranges::any_of(reachable.imports, [&](const ImportSite& site) { return is_pending(site); });
}

void Evaluator::call_if_it_may_load(const Value& callee, Arguments arguments) {
  const auto loads = [&](Function* function) { return may_load(reach_.of(*function)); };
  const Functions functions = Reach::functions_of(callee);
  if (std::ranges::any_of(functions, loads)) {
    call(callee, arguments);
    return;
  }
  for (Function* function : functions) {
    writes_.note(*function);
    note_name_writers(*function);
    note_compiled_callees(*function);
    if (!writes_.may_change_arguments(*function)) continue;
    for (const Value& argument : arguments.positional) Heap::make_stale(argument);
    // A hook of a class fills the tables that its bases hold.
    if (function->owner != nullptr) Heap::make_stale(value_of(function->owner, Type::kClass));
  }
}

// Following an import is slow, so it is done only when a file near the module does not load.
void Evaluator::probe_import(const ImportSite& site) {
  if (!probed_.insert(site.statement).second || !is_pending(site)) return;
  const auto could_fail = [&](const std::string& name) {
    return modules_.is_pending(name) && modules_.has_failing_file(name);
  };
  if (std::ranges::none_of(modules_named(site), could_fail)) return;
  Frame& frame = *new_frame(site.scope);
  perhaps([&] {
    if (run_in(frame, *site.statement) == kRaise) throw Raised{raised_};
  });
}

// With arguments that are not known.
void Evaluator::probe_call(const Opener& opener) {
  Function& function = *opener.function;
  const Scoped probe(probe_, opener.is_distant ? Probe::kDistant : Probe::kNear);
  if (!probed_.insert(function.definition).second) return;
  const Scoped thorough(shortfall_, {.thorough = true});
  useful_step_ = steps_;
  Arguments arguments{.open = true};
  perhaps([&] { call({.type = Type::kFunction, .function = &function}, arguments); });
}

void Evaluator::probe_skipped_code() {
  // What the probes themselves skip is not probed, since nothing shows that it runs.
  for (const Skipped& skipped : std::exchange(skipped_, {})) {
    const Scoped chain(modules_.chain(), skipped.chain);
    const Reachable& reachable = *skipped.reachable;
    for (const ImportSite& site : reachable.imports) probe_import(site);
    for (const Opener& opener : reachable.openers) {
      const bool opens_library = !opener.is_distant && reach_.of(*opener.function).opens_library;
      if (opens_library || modules_.has_failing_file(top_level(opener.function->enclosing->source->module)))
        probe_call(opener);
    }
  }
  skipped_.clear();
}

}  // namespace hostfit::python
