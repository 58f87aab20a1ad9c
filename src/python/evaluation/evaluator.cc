// Frames, limits, and the record of what happened.
#include "python/evaluation/evaluator.h"

#include "base/error.h"
#include "python/importing/modules.h"

namespace hostfit::python {
namespace {

// For one statement of a module, from its last import or load.
constexpr uint64_t kFruitlessSteps = 20'000;
constexpr uintptr_t kStackBytes = uintptr_t{3} << 20;
// Memory counts as work too.
constexpr size_t kBytesPerStep = 16;
constexpr size_t kDoubts = 100;
constexpr size_t kRecords = 20'000;

uintptr_t stack_position() { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); }

}  // namespace

Outcome Evaluator::follow(const std::function<void()>& work, const Source& source) {
  Dict* globals = heap_.dict();
  frame_ = heap_.arena().make<Frame>(&source, globals, globals);
  stack_start_ = stack_position();
  heap_.hangs_on_stale() = false;
  const Heap::Branch outside = heap_.leave_branches();
  try {
    const Flow flow = guarded([&] {
      work();
      probe_skipped_code();
      modules_.probe_named_dependencies();
      return kNext;
    });
    const Value exception = raised_;
    if (flow == kRaise && !ignore_unexplained_raise(exception) && exception.object->failure >= 0)
      outcome_.failure = failures_[exception.object->failure];
  } catch (const Raised&) {
    outcome_.doubts.push_back({.reason = "it raises an error that cannot be put into words"});
  } catch (const Stopped& stopped) {
    outcome_.failure = stopped.failure;
    if (!stopped.failure) outcome_.doubts.push_back({.reason = stopped.reason});
  }
  list_unplaced_methods();
  catchers_.clear();
  skipped_.clear();
  failed_loads_.clear();
  heap_.end_branch(outside);
  for (const Value& exception : std::exchange(conditional_failures_, {})) {
    const Failure& failure = failures_[exception.object->failure];
    outcome_.doubts.push_back({.kind = Doubt::Kind::kCondition,
                               .reason = "it is loaded under a condition that cannot be decided",
                               .place = failure.place,
                               .failure = failure});
  }
  return std::exchange(outcome_, {});
}

void Evaluator::run_module(const Node& body, const Source& source, Dict& globals) {
  const Guesses outer_guesses = std::exchange(guesses_, {});
  const bool had_left = footing_.may_have_left;
  const Scoped catchers(module_catchers_, catchers_.size());
  const Scoped calls(footing_.calls, 0);
  const Scoped inherited(footing_.inherited_conditions, footing_.conditions);
  const Scoped<const Node*> decisive(decisive_, nullptr);
  const Scoped stale(heap_.hangs_on_stale(), false);
  const Scoped handling(handling_, {});
  const Scoped left(footing_.may_have_left, footing_.may_have_left);
  const Scoped loop(loop_start_, {});
  const Heap::Branch outer = heap_.leave_branches();
  Frame& frame = *heap_.arena().make<Frame>(&source, &globals, &globals);
  frame.is_module = true;
  // It may never have been imported, and then it has changed nothing outside itself.
  std::optional<Heap::Watch> watch;
  if (!footing_.is_sure() && !source.is_model) {
    watch.emplace(heap_);
    heap_.renew(globals);
  }
  const Flow flow = run_in(frame, body);
  if (watch) watch->doubt();
  heap_.end_branch(outer);
  writes_.note_uncalled_writers(source, globals);
  const bool may_have_failed = std::exchange(guesses_, outer_guesses).import_error;
  if (footing_.may_have_left && (!had_left || may_have_failed)) {
    note_guess(&Guesses::failed_import);
    Heap::make_stale(*modules_.loaded(), source.module);
  }
  if (flow == kRaise) throw Raised{raised_};
}

Value Evaluator::run_text(std::string_view text, Dict& globals, Dict& locals, TextKind kind) {
  const Node* body = nullptr;
  charge(text.size() / 16);
  try {
    body = &parse_module(kind == TextKind::kExpression ? trim(text) : text, heap_.arena(), limits());
  } catch (const Error&) {
    if (kind == TextKind::kStatements) locals.make_open();
    return guess();
  }
  Frame* caller = user_frame();
  Frame& frame = *heap_.arena().make<Frame>((caller != nullptr ? caller : frame_)->source, &globals, &locals);
  if (kind == TextKind::kExpression) {
    frame.caller = frame_;
    frame.line = frame_->line;
    const Scoped current(frame_, &frame);
    return body->parts.size() == 1 ? evaluate((*body)[0]) : kUnknown;
  }
  if (run_in(frame, *body) == kRaise) throw Raised{raised_};
  return kNone;
}

Frame* Evaluator::new_frame(Frame* enclosing) {
  return heap_.arena().make<Frame>(enclosing->source, enclosing->globals, heap_.dict(), enclosing);
}

Evaluator::Flow Evaluator::run_in(Frame& frame, const Node& body) {
  frame.caller = frame_;
  const Scoped current(frame_, &frame);
  return run(&body);
}

Frame* Evaluator::user_frame() const {
  Frame* frame = frame_;
  while (frame != nullptr && frame->source->is_model) frame = frame->caller;
  return frame;
}

void Evaluator::step() {
  if (stack_start_ - stack_position() > kStackBytes) {
    throw Stopped{.reason = fmt::format("{} nests too deeply to follow", place().file)};
  }
  charge(1);
}

void Evaluator::charge(size_t steps) {
  throw_if_cancelled(session_);
  steps_ += steps;
  if (steps_ + (heap_.arena().used() + other_memory_) / kBytesPerStep > limits().work)
    throw Stopped{.reason = "the import takes too much work to follow (--limit work=N)"};
  if (failures_.size() > kRecords || outcome_.loads.size() > kRecords) {
    throw Stopped{.reason = "the import takes too much memory to follow"};
  }
}

bool Evaluator::exhausted() const { return steps_ - useful_step_ > kFruitlessSteps; }

void Evaluator::note_progress() {
  ++progress_;
  useful_step_ = steps_;
  if (loop_start_) loop_start_ = steps_;
}

Place Evaluator::place() const {
  const Frame* frame = user_frame();
  if (frame == nullptr) return {.through = modules_.chain()};
  return {std::string(frame->source->file), frame->line, modules_.chain(), std::string(skimmed_)};
}

void Evaluator::doubt(Doubt::Kind kind, std::string reason, std::string_view name) {
  Doubt doubt{kind, std::string(name), std::move(reason), place()};
  if (doubt.is_about_name()) {
    shortfall_.name_needed = true;
    doubt.guarded =
        would_be_caught(exception(kind == Doubt::Kind::kModuleName ? "ImportError" : "OSError", ""));
  }
  const auto same = [&](const Doubt& known) {
    if (kind == Doubt::Kind::kVersionCheck) return known.kind == kind && known.name == doubt.name;
    return known.reason == doubt.reason && (!doubt.is_about_name() || known.place.file == doubt.place.file);
  };
  if (outcome_.doubts.size() < kDoubts && std::ranges::none_of(outcome_.doubts, same))
    outcome_.doubts.push_back(std::move(doubt));
}

void Evaluator::note_load(const Opened& opened, std::string_view error_type) {
  note_progress();
  outcome_.loads.push_back(
      {opened.attempt, footing_.is_sure(), would_be_caught(exception(error_type, "")), place()});
  for (const char* type : {"ImportError", "RuntimeError", "OSError"}) {
    if (may_be_swallowed(type)) outcome_.loads.back().swallowed.emplace_back(type);
  }
  if (opened.status == Opened::Status::kLoaded && error_type == "OSError") {  // a search has ended well
    std::erase_if(suspects_, [&](const Suspect& suspect) {
      return failures_[suspect.failure].kind == Failure::Kind::kLibrary;
    });
  }
  if (opened.status == Opened::Status::kFailed) failed_loads_.push_back(outcome_.loads.size() - 1);
  if (opened.status != Opened::Status::kKilled) return;
  const Failure death{.attempt = opened.attempt, .message = opened.error, .place = place()};
  if (footing_.is_sure()) throw Stopped{.failure = death};
  outcome_.doubts.push_back({.kind = Doubt::Kind::kCondition,
                             .reason = "it is loaded under a condition that cannot be decided",
                             .place = death.place,
                             .failure = death});
}

int Evaluator::note_failure(Failure failure) {
  failure.place = place();
  failure.is_expected |=
      failure.kind == Failure::Kind::kModule && user_frame() != nullptr && user_frame()->source->is_own;
  failure.is_in_branch = footing_.decisions != 0;
  for (const Frame* frame = frame_; frame != nullptr; frame = frame->caller) {
    if (frame->function != nullptr && !frame->source->is_model)
      add_once(failure.functions, place_of(*frame->function));
  }
  failures_.push_back(std::move(failure));
  return static_cast<int>(failures_.size() - 1);
}

}  // namespace hostfit::python
