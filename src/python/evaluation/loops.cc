// Loops. Rounds are followed one by one while they are known and affordable, and the rest all at once.
#include "python/evaluation/evaluator.h"

namespace hostfit::python {
namespace {

constexpr int kWhileRounds = 200;
constexpr int kUnknownRounds = 3;

}  // namespace

Evaluator::Flow Evaluator::run_loop(const Node& loop) {
  const bool is_outermost = !loop_start_;
  if (is_outermost) loop_start_ = steps_;
  const Flow flow = guarded([&] { return loop.kind == Syntax::kFor ? run_for(loop) : run_while(loop); });
  if (is_outermost) loop_start_.reset();
  note_ruled_out(&loop);
  return flow;
}

// Turns the flow of a loop's rounds, in which kNext means that they ran out, into that of the whole.
Evaluator::Flow Evaluator::after_loop(Flow flow, const Node* otherwise) {
  const Flow left = (flow & (kReturn | kRaise)) | ((flow & kBreak) != 0 ? kNext : 0);
  if ((flow & kNext) == 0) return left;
  if (left == 0) return run(otherwise);
  return fork([&] { return run(otherwise); }, [&] { return left; });
}

// Any number of rounds. One that makes a value unknown may open other ways to the next, so that is followed
// too.
Evaluator::Flow Evaluator::run_unknown_rounds(std::string_view variable, Path round) {
  Flow left = 0;
  for (int count = 0; count < kUnknownRounds; ++count) {
    const Heap::Watch watch(heap_);
    Flow flow = kRaise;
    left |= maybe([&] { return flow = round(); }) & (kBreak | kReturn);
    if ((flow & (kNext | kContinue)) == 0 || !watch.has_forgotten(frame_->locals, variable)) return left;
  }
  assume();
  return left;
}

Evaluator::Flow Evaluator::run_while(const Node& loop) {
  Flow left = 0;
  for (int round = 0;; ++round) {
    const Truth holds = test(loop[0]);
    if (holds == false) break;
    if (!holds || left != 0 || round == kWhileRounds || exhausted()) {
      left |= run_unknown_rounds("", [&] {
        const Flow flow = run(&loop[1]);
        if ((flow & (kNext | kContinue)) != 0) test(loop[0]);
        return flow;
      });
      break;
    }
    const Flow flow = run(&loop[1]);
    left |= flow & ~(kNext | kContinue);
    if ((flow & (kNext | kContinue)) == 0) return after_loop(left, nullptr);
  }
  return after_loop(left | kNext, loop.parts[2]);
}

Evaluator::Flow Evaluator::run_for(const Node& loop) {
  return after_loop(for_each(loop[0], evaluate(loop[1]), [&] { return run(&loop[2]); }), loop.parts[3]);
}

Evaluator::Flow Evaluator::for_each(const Node& target, const Value& iterable, Path body) {
  const List& list = *first_items(iterable);
  const bool is_lazy = iterable.is(Type::kGenerator) && !iterable.frame->source->is_model &&
                       !frame_->is_comprehension && !frame_->source->is_model;
  if (list.has_known_order()) return for_each_item(target, list, is_lazy, body);
  const Heap::Watch watch(heap_);
  const Flow flow = for_each_item(target, list, is_lazy, body);
  watch.shuffle();
  if ((flow & (kBreak | kReturn)) != 0 && !frame_->source->is_model) assume();
  return flow;
}

// A generator has run to its end, though it should have waited for each round, and seen what that did.
Evaluator::Flow Evaluator::for_each_item(const Node& target, const List& list, bool is_lazy, Path body) {
  Flow left = 0;
  Flow last = kNext;
  const auto round = [&](const Value& item) {
    last = kNext;
    assign(target, item);
    return last = body();
  };
  size_t index = 0;
  for (; index < list.items.size() && !exhausted(); ++index) {
    const Value item = list.items[index];
    const bool listed = index < list.sure;
    const Flow flow = listed && left == 0 ? round(item) : maybe([&] { return round(item); });
    left |= flow & ~(kNext | kContinue);
    if (is_lazy) assume();
    if (listed && (last & (kNext | kContinue)) == 0) return left;
  }
  Heap::make_items_stale(list, index);
  if (index < list.items.size() || (!list.exact() && list.sure >= list.items.size())) {
    left |= run_unknown_rounds(target.text, [&] { return round(kUnknown); });
  } else if (!list.exact()) {
    assume();  // that it has no items but those listed
  }
  if (list.error == nullptr) return left | kNext;
  const auto ask_for_more = [&]() -> Flow {
    raise_error_of(list);
    return kNext;
  };
  return left == 0 ? guarded(ask_for_more) : fork(ask_for_more, [&] { return left; });
}

}  // namespace hostfit::python
