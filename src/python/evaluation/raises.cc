// When an exception that tells of no failed load ends an import.
//
// It may come of a gap in the model, and a false alarm is costly. So it is certain only when the code itself
// raises it, no unknown condition leads there, nothing that it hangs on is stale (heap.h), and nothing could
// catch it. Any other is dropped at the top of its module. It leaves a doubt if it is an ImportError or
// OSError, or if the package's requirements are not met.
#include <fmt/format.h>

#include "python/evaluation/evaluator.h"
#include "python/evaluation/exception_classes.h"
#include "python/importing/modules.h"
#include "python/module_name.h"
#include "python/summary/decisive.h"

namespace hostfit::python {
namespace {

bool is_known_class(const Value& type) {
  if (!type.is(Type::kTuple)) return type.is(Type::kClass);
  return type.list->exact() &&
         std::ranges::all_of(type.list->items, [](const Value& each) { return each.is(Type::kClass); });
}

// Unseen code that writes all over an object still leaves its functions, classes and modules in place.
bool is_fixture(const Value& value) {
  return value.is_function() || value.is(Type::kMethod) || value.is(Type::kClass) || value.is(Type::kModule);
}

}  // namespace

void Evaluator::note_content_read(const Value& value) {
  const bool is_stale = value.is_sequence() ? value.list->stale && !value.is(Type::kTuple)
                                            : value.is(Type::kDict) && value.dict != modules_.loaded() &&
                                                  (value.dict->stale || value.dict->has_stale_entry);
  if (!is_stale || frame_->source->is_model) return;
  assume();
  footing_.has_read_stale_table |= value.is(Type::kDict);
}

// sys.modules really holds more: what the standard library, compiled code and skipped code have imported.
void Evaluator::note_key_read(const Dict& dict, const Value& key) {
  if (!key.is(Type::kStr) || (&dict != modules_.loaded() && !dict.may_gain_names)) return;
  const Dict::Entry* entry = dict.find(key);
  if (entry != nullptr ? entry->stale : dict.may_gain_names || modules_.may_have_been_imported(key.text()))
    assume();
}

Certainty Evaluator::certainty_here() {
  if (!footing_.is_sure_within_module() || speculating()) return Certainty::kUnknown;
  return heap_.hangs_on_stale() ? Certainty::kProbable : Certainty::kCertain;
}

// An unknown value is as unknown as it can be, and a model reads only what it was given or made.
void Evaluator::note_read(const Dict& holder, Name name, const Value& found) {
  note_content_read(found);
  if (heap_.hangs_on_stale() || found.is(Type::kUnknown) || frame_->source->is_model) return;
  heap_.hangs_on_stale() =
      (holder.stale && !is_fixture(found) && &holder != builtins_) || holder.is_entry_stale(name);
}

void Evaluator::note_read(const Value& holder, std::string_view name, const Value& found) {
  if (!holder.is_object() || heap_.hangs_on_stale() || found.is(Type::kUnknown) || frame_->source->is_model)
    return;
  const Object& object = *holder.object;
  const Name sought(name);
  note_read(*object.attributes, sought, found);
  if (holder.is(Type::kModule) && name == "__all__" && may_gain_names(object)) assume();
  const bool is_instance = holder.is(Type::kInstance);
  const Dict::Entry* entry = object.attributes->find(sought);
  const bool is_own = entry != nullptr;
  for (const Object* ancestor : is_instance ? object.type->ancestors : object.ancestors) {
    if (entry != nullptr) break;
    note_read(*ancestor->attributes, sought, found);
    entry = ancestor->attributes->find(sought);
  }
  if (!object.is_standard && writes_.may_have_changed(name, found, holder.is(Type::kModule))) assume();
  // If it is not there, a class may supply another.
  if (entry != nullptr && entry->doubtful && !holder.is(Type::kModule)) assume();
  // The methods of a base that is not modelled may have changed an instance.
  heap_.hangs_on_stale() |= is_instance ? is_own && object.type->has_unseen_base
                                        : !is_fixture(found) && !found.is(Type::kNative) &&
                                              !object.is_standard && writes_.may_have_set(name);
}

void Evaluator::note_global_read(std::string_view name, const Value& found) {
  if (!found.is_unknown() && !is_fixture(found) && !found.is(Type::kNative) && !frame_->source->is_model &&
      (writes_.may_have_set(name) || writes_.may_have_changed(name, found, true)))
    heap_.hangs_on_stale() = true;
}

void Evaluator::note_raise(const Value& exception) {
  if (certainty_here() != Certainty::kCertain || exception.object->foreign) return;
  // A model marks the few classes that it raises for sure.
  const bool is_sure = !frame_->source->is_model || exception.object->type->inherited("_is_certain").is_set();
  // An error that is raised in answer to one of the model's own is no surer than that.
  const bool answers_guess =
      handling_.is_set() && !(handling_.is(Type::kInstance) && certain_raises_.contains(handling_.object));
  if (is_sure && !answers_guess && user_frame() != nullptr)
    certain_raises_.emplace(exception.object, place());
}

Value Evaluator::raise_for(Certainty lack, std::string_view type, std::string_view message) {
  const Certainty certainty = std::min(lack, certainty_here());
  if (certainty == Certainty::kUnknown) return raise_if_awaited(type, message);
  const Value error = exception(type, message);
  if (would_be_caught(error, true) || may_be_caught(error)) return raise_if_awaited(type, message);
  if (certainty == Certainty::kProbable) {
    // The note of a server speaks for the program.
    const bool is_users = user_frame() == frame_ || (type == "SystemExit" && modules_.is_running_program());
    if (footing_.is_sure() && is_users && !would_be_caught(error))
      doubt(Doubt::Kind::kRaise,
            fmt::format("unless code that was not followed prevents it, it raises {}: {}", type, message));
    return kUnknown;
  }
  certain_raises_.emplace(error.object, place());
  error.object->is_standard = true;
  throw Raised{error};
}

// A module's variable that is None, as when an optional import has failed. A None from deeper within is more
// likely the model's fault.
bool Evaluator::is_absent_stand_in(const Node& expression, const Value& value) {
  return value.is(Type::kNone) && expression.kind == Syntax::kName && !frame_->source->is_model &&
         (frame_->is_module || frame_->defines != nullptr) && certainty_here() == Certainty::kCertain;
}

// By a handler or a context manager that is not understood.
bool Evaluator::may_be_caught(const Value& exception) {
  if (footing_.managers > 0) return true;
  const std::vector<Catcher> catchers = catchers_;
  const Scoped none(catchers_, {});
  for (const Catcher& catcher : catchers) {
    if (exception.object->type->foreign) return true;
    const Scoped frame(frame_, catcher.frame);
    if (catcher.statement == nullptr) {
      if (!is_known_class(catcher.manager)) return true;
      continue;
    }
    for (const Node* handler : catcher.statement->parts.subspan(3)) {
      if (handler->parts[0] != nullptr && !is_known_class(class_caught_by(*handler))) return true;
    }
  }
  return false;
}

// As a traceback names it.
std::string Evaluator::class_name_of(const Value& exception) const {
  const Object& type = *exception.object->type;
  const Value module = type.attributes->get("__module__");
  const bool is_qualified = module.is(Type::kStr) && module.text() != "builtins";
  return is_qualified ? fmt::format("{}.{}", module.text(), type.name) : std::string(type.name);
}

bool Evaluator::is_clean_exit(const Value& exception) {
  const Value arguments = exception.object->attributes->get("args");
  if (!exception.object->type->derives_from("SystemExit") || exception.object->failure >= 0) return false;
  const Value status =
      arguments.is(Type::kTuple) && !arguments.list->items.empty() ? arguments.list->items[0] : kNone;
  return status.is_unknown() || status.is(Type::kNone) || (status.is_number() && status.number == 0);
}

// Decides on an exception that has reached the top of a module. Gives whether the module goes on without it.
bool Evaluator::ignore_unexplained_raise(const Value& exception) {
  if (exception.object->failure >= 0 || would_be_caught(exception)) return false;
  if (!footing_.is_sure_within_module()) return true;
  const auto certain = certain_raises_.find(exception.object);
  const bool is_certain = certain != certain_raises_.end() && !may_be_caught(exception);
  if (!is_certain && !footing_.is_sure()) return true;
  if (modules_.is_running_program() && is_clean_exit(exception)) return !is_certain;

  const Place origin = is_certain ? certain->second : Place();
  const Value text = to_text(exception);
  const std::string_view message = text.is_text() ? cut(trim(text.text()), "\n").first : "";
  if (!is_certain) {
    if (footing_.has_read_stale_table && !is_loading_error(exception)) return true;
    doubt(is_loading_error(exception) ? Doubt::Kind::kRaise : Doubt::Kind::kVersionCheck,
          fmt::format("it raises {}: {}", exception.object->type->name, text.is_text() ? message : "..."),
          top_level(frame_->source->module));
    return true;
  }
  const bool exits = exception.object->type->derives_from("SystemExit");
  exception.object->failure = note_failure({.kind = exits ? Failure::Kind::kExit : Failure::Kind::kRaise,
                                            .name = class_name_of(exception),
                                            .message = std::string(message),
                                            .is_lack_of_name = exception.object->is_standard});
  failures_.back().place = origin;
  return false;
}

void Evaluator::note_absent_variable(std::string_view name) {
  if (frame_->source->is_own && footing_.is_sure() && !would_be_caught(exception("KeyError", "")))
    doubt(Doubt::Kind::kAbsentVariable, fmt::format("'{}'", name), name);
}

// For an `if` or `assert` that the text of a withheld variable would have decided.
void Evaluator::note_withheld_guard(const Node& statement) {
  if (footing_.is_sure() && catchers_.empty() && !frame_->source->is_model && may_raise(statement))
    doubt(Doubt::Kind::kWithheldVariable,
          "it raises an error or not by an environment variable whose value is withheld");
}

// For an `if` whose condition is not known.
void Evaluator::note_undecided_guard(const Node& statement) {
  // A function with parameters more likely checks those than what is installed.
  const bool has_parameters = frame_->function != nullptr && !frame_->function->definition->parts.empty();
  if (!footing_.is_sure() || !catchers_.empty() || frame_->source->is_model || has_parameters ||
      !raises_by_comparison(statement))
    return;
  doubt(Doubt::Kind::kVersionCheck, "it raises an error or not by a comparison that could not be evaluated",
        top_level(frame_->source->module));
}

}  // namespace hostfit::python
