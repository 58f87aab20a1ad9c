// When an exception that tells of no failed load ends an import.
//
// It may come of a gap in the model, and a false alarm is costly. So it is certain only when the code itself
// raises it, no unknown condition leads there, that package has no gap, and nothing could catch
// it. Any other is dropped at the top of its module. It leaves a doubt if it is an ImportError or OSError, or
// if the package's requirements are not met.
#include <fmt/format.h>

#include "python/evaluator.h"
#include "python/exception_classes.h"
#include "python/lexer.h"
#include "python/module_name.h"
#include "python/modules.h"

namespace hostfit::python {
namespace {

bool is_known_class(const Value& type) {
  if (!type.is(Type::kTuple)) return type.is(Type::kClass);
  return type.list->exact() &&
         std::ranges::all_of(type.list->items, [](const Value& each) { return each.is(Type::kClass); });
}

bool mentions_version(const Node& condition, int depth = 0) {
  constexpr int kDeepest = 6;
  const bool is_name = condition.kind == Syntax::kName || condition.kind == Syntax::kAttribute;
  if (is_name && has_text(lower_case(condition.text), "version")) return true;
  return depth < kDeepest &&
         std::ranges::any_of(
             condition.parts,
             [&](const Node* part) { return part != nullptr && mentions_version(*part, depth + 1); });
}

bool is_comparison(const Node& condition, int depth = 0) {
  constexpr int kDeepest = 4;
  if (condition.kind == Syntax::kCompare) return condition.number != "is"_s && condition.number != "in"_s;
  if (condition.kind == Syntax::kCall) return condition.parts.size() > 2;
  const bool combines =
      condition.kind == Syntax::kNot || condition.kind == Syntax::kAnd || condition.kind == Syntax::kOr;
  return combines && depth < kDeepest && is_comparison(*condition.parts.back(), depth + 1);
}

}  // namespace

void Evaluator::note_gap() { packages_with_gaps_.insert(top_level(frame_->source->module)); }

// A call that was skipped could have set a flag or filled a table that its package tests later.
bool Evaluator::is_followed_whole(std::string_view module) const {
  return !packages_with_gaps_.contains(top_level(module));
}

// A comparison of versions does not hang on what skipped code would have set, as a flag may.
bool Evaluator::is_in_version_check() const {
  if (condition_ == nullptr) return false;
  if (!is_comparison(*condition_)) {
    // A pattern that does not match the version's text.
    return condition_->kind == Syntax::kNot && mentions_version(*condition_) &&
           has_text((*condition_)[0].text, "match");
  }
  return mentions_version(*condition_) ||
         (frame_->function != nullptr && has_text(frame_->function->definition->text, "ersion"));
}

void Evaluator::note_raise(const Value& exception) {
  if (!is_certain_here() || exception.object->foreign) return;
  const Frame* frame = user_frame();
  // A model marks the few classes that it raises for sure.
  const bool is_sure = !frame_->source->is_model || exception.object->type->inherited("_is_certain").is_set();
  // An error that is raised in answer to one of the model's own is no surer than that.
  const bool answers_guess =
      handling_.is_set() && !(handling_.is(Type::kInstance) && certain_raises_.contains(handling_.object));
  if (is_sure && !answers_guess && frame != nullptr &&
      (is_followed_whole(frame->source->module) || is_in_version_check() || frame_->source->is_model))
    certain_raises_.emplace(exception.object, place());
}

Value Evaluator::raise_for(Lack lack, std::string_view type, std::string_view message) {
  if (lack == Lack::kUnclear || !is_certain_here() || speculating()) return raise_if_awaited(type, message);
  const Value error = exception(type, message);
  if (would_be_caught(error, true) || may_be_caught(error)) return raise_if_awaited(type, message);
  if (lack == Lack::kProbable) {
    if (uncertain_ == 0 && user_frame() == frame_ && !would_be_caught(error))
      doubt(Doubt::Kind::kRaise,
            fmt::format("unless code that was not followed adds the name, it raises {}: {}", type, message));
    return kUnknown;
  }
  certain_raises_.emplace(error.object, place());
  throw Raised{error};
}

// By a handler or a context manager that is not understood.
bool Evaluator::may_be_caught(const Value& exception) {
  if (unknown_managers_ > 0) return true;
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
      if (handler->parts[0] != nullptr && !is_known_class(evaluate((*handler)[0]))) return true;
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

// Decides on an exception that has reached the top of a module. Gives whether the module goes on without it.
bool Evaluator::ignore_unexplained_raise(const Value& exception) {
  if (exception.object->failure >= 0 || would_be_caught(exception)) return false;
  if (!is_certain_here()) return true;
  const auto certain = certain_raises_.find(exception.object);
  const bool is_certain = certain != certain_raises_.end() && !may_be_caught(exception);
  if (!is_certain && uncertain_ != 0) return true;

  const Place origin = is_certain ? certain->second : Place();
  const Value text = to_text(exception);
  const std::string_view message = text.is_text() ? cut(trim(text.text()), "\n").first : "";
  if (!is_certain) {
    const bool may_name_version =
        !text.is_text() || has_text(lower_case(message), "version") || std::ranges::any_of(message, is_digit);
    if (!is_loading_error(exception) && !may_name_version) return true;
    doubt(is_loading_error(exception) ? Doubt::Kind::kRaise : Doubt::Kind::kVersionCheck,
          fmt::format("it raises {}: {}", exception.object->type->name, text.is_text() ? message : "..."));
    return true;
  }
  const bool exits = exception.object->type->derives_from("SystemExit");
  exception.object->failure = note_failure({.kind = exits ? Failure::Kind::kExit : Failure::Kind::kRaise,
                                            .name = class_name_of(exception),
                                            .message = std::string(message)});
  failures_.back().place = origin;
  return false;
}

// For an `if` whose condition is not known.
void Evaluator::note_version_check(const Node& statement) {
  const auto raises = [](const Node* block) {
    return block != nullptr && std::ranges::any_of(block->parts, [](const Node* each) {
             return each != nullptr && each->kind == Syntax::kRaise;
           });
  };
  if (uncertain_ != 0 || !catchers_.empty() || frame_->source->is_model) return;
  if ((raises(statement.parts[1]) || raises(statement.parts[2])) && mentions_version(statement[0]))
    doubt(Doubt::Kind::kVersionCheck,
          "it raises an error for some versions, and the version could not be read");
}

}  // namespace hostfit::python
