// Branches under unknown conditions, and the flow of exceptions.
#include <ranges>

#include "base/error.h"
#include "python/evaluation/evaluator.h"
#include "python/evaluation/exception_classes.h"
#include "python/module_name.h"

namespace hostfit::python {
namespace {

bool is_dotted_name(const Node& node) {
  const Node* part = &node;
  while (part->kind == Syntax::kAttribute) part = part->parts[0];
  return part->kind == Syntax::kName;
}

bool is_absent_module(const Failure& failure) {
  return failure.kind == Failure::Kind::kModule || failure.kind == Failure::Kind::kStandardModule;
}

// Sound packages are full of modules that cannot be imported, behind conditions that see to it that they are
// not.
bool matters_if_conditional(const Failure& failure) {
  const bool is_raise = failure.kind == Failure::Kind::kRaise || failure.kind == Failure::Kind::kExit ||
                        failure.kind == Failure::Kind::kRefusal || failure.kind == Failure::Kind::kWrite;
  return failure.is_expected || (failure.kind != Failure::Kind::kModule && !is_raise);
}

bool ends_in_raise(const Node& handler) {
  return !handler[1].parts.empty() && handler[1].parts.back()->kind == Syntax::kRaise;
}

}  // namespace

void Evaluator::Guesses::add(const Guesses& more) {
  import_error |= more.import_error;
  other_error |= more.other_error;
  stale_read |= more.stale_read;
  failed_import |= more.failed_import;
  first_write = std::min(first_write, more.first_write);
}

void Evaluator::note_guess(bool Guesses::* kind) {
  guesses_.*kind = true;
  if (guesses_.first_write == SIZE_MAX) guesses_.first_write = heap_.watched_writes();
}

Value Evaluator::guess() {
  note_guess(&Guesses::other_error);
  return kUnknown;
}

Value Evaluator::guess_import() {
  note_guess(&Guesses::import_error);
  return kUnknown;
}

Value Evaluator::exception(std::string_view type, std::string_view message, int failure) {
  const Value kind = builtins_->get(type);
  if (!kind.is(Type::kClass)) throw Stopped{.reason = fmt::format("it replaces the built-in {}", type)};
  Object* made = heap_.object();
  made->type = kind.object;
  made->failure = failure;
  const Value text = heap_.text(message);
  made->attributes->put("args", heap_.sequence(Type::kTuple, {&text, 1}));
  made->attributes->open = true;
  return value_of(made, Type::kInstance);
}

Value Evaluator::load_error(std::string_view type, const Opened& opened) {
  return exception(type, opened.error, note_failure({.attempt = opened.attempt, .message = opened.error}));
}

Value Evaluator::raise_if_awaited(std::string_view type, std::string_view message) {
  if (empty_search_ != nullptr && empty_search_ == user_frame() && type != "AttributeError" &&
      type != "NameError") {
    empty_search_ = nullptr;
    return raise_for(Certainty::kCertain, type, message);
  }
  if (catchers_.size() <= module_catchers_) return kUnknown;
  const Value error = exception(type, message);
  if (would_be_caught(error, true)) throw Raised{error};
  return kUnknown;
}

bool Evaluator::may_be_swallowed(std::string_view type) {
  const auto ends_in_raise = [](const Node* handler) {
    const auto body = (*handler)[1].parts;
    return !body.empty() && body.back()->kind == Syntax::kRaise;
  };
  if (catchers_.empty()) return false;
  const Value raised = exception(type, "");
  const std::vector<Catcher> catchers = catchers_;
  const Scoped none(catchers_, {});
  // A handler may raise any other class in its place.
  bool is_replaced = false;
  for (const Catcher& catcher : std::views::reverse(catchers)) {
    const Scoped frame(frame_, catcher.frame);
    if (catcher.statement == nullptr) {
      if (is_replaced || is_of_class(raised, catcher.manager)) return true;
    } else if (is_replaced) {
      if (!std::ranges::all_of(catcher.statement->parts.subspan(3), ends_in_raise)) return true;
    } else if (const Node* handler = handler_for(*catcher.statement, raised)) {
      if (!ends_in_raise(handler)) return true;
      is_replaced = true;
    }
  }
  return false;
}

bool Evaluator::would_be_caught(const Value& exception, bool in_this_module) {
  // Evaluating a handler's type must not ask this again.
  const std::vector<Catcher> catchers = catchers_;
  const Scoped none(catchers_, {});
  for (size_t index = in_this_module ? module_catchers_ : 0; index < catchers.size(); ++index) {
    const Catcher& catcher = catchers[index];
    const Scoped frame(frame_, catcher.frame);
    if (catcher.statement != nullptr ? handler_for(*catcher.statement, exception) != nullptr
                                     : is_of_class(exception, catcher.manager)) {
      return true;
    }
  }
  return false;
}

Evaluator::Flow Evaluator::guarded(Path path) {
  try {
    return path();
  } catch (const Raised& raised) {
    raised_ = raised.exception;
    return kRaise;
  }
}

Evaluator::Flow Evaluator::fork(Path first, Path second) {
  struct Followed {
    Flow flow;
    Value raised;
    Heap::Changes changes;
  };
  const auto follow_path = [&](Path path) {
    const Scoped uncertain(footing_.conditions, footing_.conditions + 1);
    const Heap::Branch branch = heap_.begin_branch();
    const Flow flow = guarded(path);
    return Followed{flow, raised_, heap_.end_branch(branch)};
  };
  step();
  Followed one = follow_path(first);
  Followed other = follow_path(second);
  charge((one.changes.size() + other.changes.size()) / 8);
  if (one.flow != kRaise && other.flow != kRaise) {
    const auto left_behind = [&](const Followed& path) {
      return path.flow == kReturn ? frame_->locals : nullptr;
    };
    heap_.merge(one.changes, other.changes, left_behind(one), left_behind(other));
    return one.flow | other.flow;
  }
  // Keep the path that goes on; when both raise, one that tells of a failure.
  if (other.flow != kRaise || (one.flow == kRaise && one.raised.object->failure < 0)) std::swap(one, other);
  if (one.flow != kRaise) note_conditional_raise(other.raised);
  // A handler would see what the path that raised has stored.
  if (catchers_.size() > module_catchers_) Heap::make_stale(other.changes);
  if (one.flow == kRaise && catchers_.size() > module_catchers_) {
    Heap::make_stale(one.changes);
    if (one.raised.object->type != other.raised.object->type) guess();
  }
  heap_.apply(one.changes);
  raised_ = one.raised;
  return one.flow;
}

Evaluator::Flow Evaluator::maybe(Path path) {
  return fork(path, [] { return kNext; });
}

void Evaluator::perhaps(const std::function<void()>& work) {
  maybe([&] {
    work();
    return kNext;
  });
}

void Evaluator::note_conditional_raise(const Value& exception) {
  const int failure = exception.object->failure;
  if (failure >= 0 && matters_if_conditional(failures_[failure])) {
    conditional_failures_.push_back(exception);
  } else if (is_loading_error(exception)) {
    guess_import();
  } else {
    guess();
  }
}

Evaluator::Flow Evaluator::run_raise(const Node& statement) {
  const bool was_stale = heap_.hangs_on_stale();
  Value value = statement.parts[0] != nullptr ? evaluate(statement[0]) : handling_;
  // What only words an error does not decide whether it is raised. Its class does, so that is read again.
  if (!was_stale && heap_.hangs_on_stale() && statement[0].kind == Syntax::kCall &&
      is_dotted_name(statement[0][0])) {
    heap_.hangs_on_stale() = false;
    if (!evaluate(statement[0][0]).is(Type::kClass)) assume();
  }
  if (value.is(Type::kClass)) value = call(value, {});
  if (!value.is(Type::kInstance)) {
    value = exception("Exception", "");
    // Its class is not known, so neither is what would catch it.
    value.object->foreign = true;
  }
  return raise(value, statement.parts[1] != nullptr ? evaluate(statement[1]) : Value());
}

Evaluator::Flow Evaluator::raise(const Value& exception, const Value& cause) {
  int& failure = exception.object->failure;
  if (failure < 0 && cause.is(Type::kInstance)) failure = cause.object->failure;
  if (failure < 0 && handling_.is(Type::kInstance)) failure = handling_.object->failure;
  if (failure < 0) failure = blame(exception);
  if (failure < 0) note_raise(exception);
  raised_ = exception;
  return kRaise;
}

void Evaluator::suspect(int failure) {
  const Frame* frame = user_frame();
  if (frame == nullptr || failures_[failure].kind == Failure::Kind::kWrite) return;
  // Of several names for one library, the first is the usual one.
  const auto is_search = [&](int index) { return failures_[index].kind == Failure::Kind::kLibrary; };
  if (!suspects_.empty() && suspects_.back().source == frame->source && is_search(failure) &&
      is_search(suspects_.back().failure))
    return;
  suspects_.push_back({failure, frame->source, frame->function});
}

bool Evaluator::is_of_package(const Suspect& suspect, const Frame& frame) {
  return top_level(suspect.source->module) == top_level(frame.source->module);
}

std::optional<std::string> Evaluator::library_not_found() const {
  const Frame* frame = user_frame();
  if (frame == nullptr || suspects_.empty() || !is_of_package(suspects_.back(), *frame)) return std::nullopt;
  const Failure& failure = failures_[suspects_.back().failure];
  return failure.kind == Failure::Kind::kLibrary ? std::optional(failure.name) : std::nullopt;
}

// The failure that was caught earlier and that a new exception is about: the one that it quotes; or the last
// load that failed in the same module, or for an ImportError or OSError in the same package.
int Evaluator::blame(const Value& exception) {
  constexpr size_t kRemembered = 32;
  const Frame* frame = user_frame();
  if (frame == nullptr || suspects_.empty() || frame_->source->is_model || speculating()) return -1;
  const auto recent = std::span(suspects_).last(std::min(suspects_.size(), kRemembered));
  const Value arguments = exception.object->attributes->get("args");
  const Value message =
      arguments.is(Type::kTuple) && !arguments.list->items.empty() ? arguments.list->items[0] : kUnknown;
  // Of several back ends, one that was tried tells more than one that was searched for, or is not installed.
  const auto rank = [&](const Suspect& suspect) {
    const Failure& failure = failures_[suspect.failure];
    const bool is_quoted =
        !failure.message.empty() && message.is_text() && has_text(message.text(), failure.message);
    if (is_quoted) return is_absent_module(failure) ? 1 : 3;
    return failure.kind == Failure::Kind::kLibrary && message.is_text() && is_of_package(suspect, *frame) ? 2
                                                                                                          : 0;
  };
  const Suspect& best = *std::ranges::max_element(recent, {}, rank);
  if (rank(best) == 2) {
    const auto load = std::ranges::find_if(recent, [&](const Suspect& suspect) {
      const Failure& failure = failures_[suspect.failure];
      return suspect.source == best.source && failure.kind == Failure::Kind::kLoad &&
             has_text(failure.message, ".so");
    });
    if (load != recent.end()) return load->failure;
  }
  if (rank(best) != 0) return best.failure;
  const bool loading = is_loading_error(exception);
  if (!loading && (heap_.in_branch() || exception.object->type->derives_from("AttributeError"))) return -1;
  for (size_t index = recent.size(); index-- > 0;) {
    const Suspect* suspect = &recent[index];
    const Failure& failure = failures_[suspect->failure];
    const bool same_module = suspect->source == frame->source;
    const bool same_package = is_of_package(*suspect, *frame);
    // Looking for a function that may be absent is how code tells versions apart.
    if (failure.kind == Failure::Kind::kSymbol && !loading) continue;
    // One function does without a module, and another raises for a reason of its own.
    if (is_absent_module(failure) && suspect->function != nullptr && frame->function != nullptr &&
        suspect->function != frame->function && message.is_text() && !has_text(message.text(), failure.name))
      continue;
    if (is_absent_module(failure) ? same_module && loading : same_module || (same_package && loading)) {
      return suspect->failure;
    }
  }
  return -1;
}

// Python evaluates it only when there is an exception, so `except WindowsError` is no error by itself.
Value Evaluator::class_caught_by(const Node& handler) {
  const Scoped uncertain(footing_.conditions, footing_.conditions + 1);
  const Scoped stale(heap_.hangs_on_stale(), heap_.hangs_on_stale());
  return handler.parts[0] != nullptr ? evaluate(handler[0]) : kUnknown;
}

const Node* Evaluator::handler_for(const Node& statement, const Value& exception) {
  for (const Node* handler : statement.parts.subspan(3)) {
    if (handler->parts[0] == nullptr || is_of_class(exception, class_caught_by(*handler))) return handler;
  }
  return nullptr;
}

Evaluator::Flow Evaluator::run_handler(const Node& handler, const Value& exception) {
  const Scoped handling(handling_, exception);
  if (handler.text.empty()) return run(&handler[1]);
  bind(handler.text, exception);
  const Flow flow = run(&handler[1]);
  bind(handler.text, {});
  return flow;
}

Evaluator::Flow Evaluator::run_try(const Node& statement) {
  const Guesses outer = std::exchange(guesses_, {});
  const size_t first_conditional = conditional_failures_.size();
  const Heap::Watch watch(heap_);
  catchers_.push_back({&statement, frame_});
  const bool had_left = footing_.may_have_left;
  Flow flow = run(&statement[0]);
  footing_.may_have_left = had_left;
  catchers_.pop_back();
  const TryBody body{watch, guesses_, first_conditional};
  guesses_.add(outer);
  flow = guarded([&] { return run_handlers(statement, flow, body); });

  const Value passing = raised_;
  const Flow final_flow = run(statement.parts[2]);
  if ((final_flow & kNext) == 0) return final_flow;
  raised_ = passing;
  return flow == kRaise ? flow : flow | (final_flow & ~kNext);
}

Evaluator::Flow Evaluator::run_handlers(const Node& statement, Flow flow, const TryBody& body) {
  const size_t first_conditional = body.first_conditional;
  // A load that may have failed in the body goes to its handler, which may raise it again.
  const Value raised = raised_;
  Flow others = 0;
  const std::vector<Value> pending(conditional_failures_.begin() + static_cast<ptrdiff_t>(first_conditional),
                                   conditional_failures_.end());
  conditional_failures_.resize(first_conditional);
  for (const Value& exception : pending) {
    if (const Node* handler = handler_for(statement, exception)) {
      others |= maybe([&] { return run_handler(*handler, exception); }) & ~kNext;
    } else {
      conditional_failures_.push_back(exception);
    }
  }

  if (flow == kRaise) return handle_raised(statement, raised, body);
  const auto go_on = [&]() -> Flow {
    const Flow left = (flow & ~kNext) | others;
    if ((flow & kNext) == 0 || statement.parts[1] == nullptr) return flow | others;
    if (left == 0) return run(statement.parts[1]);
    return fork([&] { return run(statement.parts[1]); }, [&] { return left; });
  };
  return body.guessed.has_any() ? handle_guessed(statement, go_on, body) : go_on();
}

Evaluator::Flow Evaluator::handle_raised(const Node& statement, const Value& raised, const TryBody& body) {
  // The body may have gone on, or left earlier.
  note_ruled_out(&statement);
  const Node* handler = handler_for(statement, raised);
  if (body.guessed.has_any() && handler != nullptr) body.watch.doubt(body.guessed.first_write);
  for (const Node* other : statement.parts.subspan(3)) {
    if (other == handler || ends_in_raise(*other) || !body.guessed.has_any()) continue;
    note_possible_handler(statement, *other, body);
    if (handler != nullptr) note_unfollowed(handler);
  }
  if (handler == nullptr) throw Raised{raised};
  if (raised.object->failure >= 0) suspect(raised.object->failure);
  return run_handler(*handler, raised);
}

// One that is not followed, and that runs if something which is not modelled raises its error.
void Evaluator::note_possible_handler(const Node& statement, const Node& handler, const TryBody& body) {
  if (ends_in_raise(handler) || frame_->source->is_model) return;
  body.watch.doubt(body.guessed.first_write);
  note_unfollowed(&handler);
  note_unfollowed(statement.parts[1]);
}

Evaluator::Flow Evaluator::run_guessed_handler(const Node& handler, const TryBody& body) {
  if (!ends_in_raise(handler)) body.watch.doubt(body.guessed.first_write);
  return run_handler(handler, kUnknown);
}

// The body did something that is not modelled, so a handler might have run.
Evaluator::Flow Evaluator::handle_guessed(const Node& statement, Path go_on, const TryBody& body) {
  const Guesses& guessed = body.guessed;
  const bool may_have_raised = guessed.import_error || guessed.other_error;
  const Node* followed = nullptr;
  bool is_speculation = true;
  std::vector<const Node*> possible;
  for (const Node* handler : statement.parts.subspan(3)) {
    const Value type = class_caught_by(*handler);
    const bool is_possible = guessed.import_error || guessed.failed_import || !type.is(Type::kClass) ||
                             !type.object->derives_from("ImportError");
    if (is_possible) possible.push_back(handler);
    if (!may_have_raised || !is_speculation) continue;
    // A handler of an import that may have failed is a fallback, and is followed only for what it sets.
    const bool is_fallback = guessed.import_error || only_for_loading(type);
    if (!is_fallback && !speculating() && may_load(reach_.of((*handler)[1], *frame_))) {
      followed = handler;
      is_speculation = false;
      continue;
    }
    if (is_possible) note_fallback(*handler);
    if (followed == nullptr && (guessed.import_error || !is_fallback)) followed = handler;
  }
  for (const Node* handler : possible) {
    if (handler != followed) note_possible_handler(statement, *handler, body);
  }
  if (followed == nullptr) return go_on();
  return fork(go_on, [&] {
    const Scoped speculating(footing_.is_speculation, footing_.is_speculation || is_speculation);
    return run_guessed_handler(*followed, body);
  });
}

Evaluator::Flow Evaluator::run_suppressing(const Node& body, const Value& classes) {
  const Guesses outer = std::exchange(guesses_, {});
  const Heap::Watch watch(heap_);
  catchers_.push_back({nullptr, frame_, classes});
  const Flow flow = run(&body);
  catchers_.pop_back();
  if (guesses_.import_error || guesses_.failed_import || (guesses_.has_any() && !only_for_loading(classes)))
    watch.doubt(guesses_.first_write);
  if (flow == kRaise) note_ruled_out(&body);
  guesses_.add(outer);
  return flow;
}

Evaluator::Flow Evaluator::run_with(const Node& statement) {
  const Value manager = evaluate(statement[0]);
  const Scoped<const Frame*> managed(managed_frame_, frame_);
  if (manager.is(Type::kContext)) return run_with_generator(statement, *manager.frame);
  const Value enter = special_method(manager, "__enter__");
  const Value entered = enter.is_set() ? call(enter, {}) : guess();
  if (statement.parts[1] != nullptr) assign(statement[1], entered);

  // The model of contextlib.suppress names its classes.
  const Value suppressed =
      manager.is(Type::kInstance) ? manager.object->attributes->get("_suppressed") : Value();
  const size_t first_conditional = conditional_failures_.size();
  const Scoped managers(footing_.managers,
                        footing_.managers + (enter.is_set() || suppressed.is_set() ? 0 : 1));
  const Flow flow = suppressed.is_set() ? run_suppressing(statement[2], suppressed) : run(&statement[2]);
  conditional_failures_.erase(
      std::remove_if(conditional_failures_.begin() + static_cast<ptrdiff_t>(first_conditional),
                     conditional_failures_.end(),
                     [&](const Value& exception) { return is_of_class(exception, suppressed); }),
      conditional_failures_.end());

  const Value exit = special_method(manager, "__exit__");
  if (flow != kRaise) {
    if (exit.is_set()) call(exit, {kNone, kNone, kNone});
    return flow;
  }
  const Value exception = raised_;
  const Scoped handling(handling_, exception);
  if (is_of_class(exception, suppressed) ||
      (exit.is_set() &&
       truth(call(exit, {value_of(exception.object->type, Type::kClass), exception, kUnknown})) == true)) {
    if (exception.object->failure >= 0) suspect(exception.object->failure);
    return kNext;
  }
  raised_ = exception;
  return kRaise;
}

// The body of the `with` runs inside the generator's yield.
Evaluator::Flow Evaluator::run_with_generator(const Node& statement, Frame& generator) {
  Frame* const home = frame_;
  std::optional<Flow> flow;
  const auto run_body = [&](const Value& entered) {
    const Scoped frame(frame_, home);
    flow = kNext;
    if (statement.parts[1] != nullptr) assign(statement[1], entered);
    if (const Flow left = run(&statement[2]); left != kRaise) {
      flow = left;
    } else {
      throw Raised{raised_};
    }
  };
  // Under an unknown condition the body waits for the generator's end, so that it stays certain.
  const std::function<void(const Value&)> on_yield = [&, depth = footing_.conditions](const Value& entered) {
    if (!flow && footing_.conditions == depth) run_body(entered);
  };
  if (generator.yielded == nullptr) {
    generator.yielded = items(kUnknown);
    const Scoped yielding(generator.on_yield, &on_yield);
    run_function(generator);
  }
  if (!flow) run_body(kUnknown);
  return *flow;
}

}  // namespace hostfit::python
