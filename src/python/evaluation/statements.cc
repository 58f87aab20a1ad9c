#include "python/evaluation/evaluator.h"
#include "python/importing/modules.h"
#include "python/summary/decisive.h"
#include "python/syntax/lexer.h"

namespace hostfit::python {
namespace {

// For a module's loop, after which its statements get no new shares of work.
constexpr uint64_t kLoopSteps = 200'000;
// A comparison that takes so many steps counts as progress, so many times.
constexpr uint64_t kCostlyCheck = 100;
constexpr int kUsefulChecks = 32;

}  // namespace

Evaluator::Flow Evaluator::run(const Node* statement) {
  if (statement == nullptr) return kNext;
  Flow flow = kRaise;
  step();
  try {
    flow = dispatch(*statement);
  } catch (const Raised& raised) {
    raised_ = raised.exception;
  }
  if (flow != kRaise || frame_->function != nullptr || heap_.in_branch()) return flow;
  const Value exception = raised_;
  if (ignore_unexplained_raise(exception)) {
    writes_.note(*statement, *frame_);
    return kNext;
  }
  raised_ = exception;
  return kRaise;
}

const Node* Evaluator::decisive_for(const Node& statement) const {
  return decisive_ == nullptr && statement.is_decisive && !frame_->source->is_model ? &statement : decisive_;
}

// A branch, or more rounds of a loop, that a stale value has ruled out is skipped code.
void Evaluator::note_ruled_out(const Node* statement) {
  if (heap_.hangs_on_stale()) note_unfollowed(statement);
}

void Evaluator::note_unfollowed(const Node* statement) {
  if (statement == nullptr) return;
  // What a model reads is not traced, and a way out that is not taken decides all that follows.
  if (frame_->source->is_model || may_leave(*statement)) assume();
  if (frame_->source->is_model) return;
  charge(writes_.note(*statement, *frame_) / 16);
}

// The condition of an `if` or `assert`.
Truth Evaluator::decide(const Node& statement) {
  const Scoped decisive(decisive_, decisive_for(statement));
  const uint64_t first_step = steps_;
  const uint32_t reads = frame_->withheld_reads;
  const Truth holds = test(statement[0]);
  if (!holds && frame_->withheld_reads != reads) note_withheld_guard(statement);
  // The functions that led here are worth calling again: they check one requirement after another.
  if (holds && steps_ - first_step > kCostlyCheck && footing_.is_sure_within_module() &&
      raises_by_comparison(statement) && demanded_calls_[statement.parts[0]]++ < kUsefulChecks)
    note_progress();
  return holds;
}

Evaluator::Flow Evaluator::run_if(const Node& statement) {
  const bool was_stale = heap_.hangs_on_stale();
  // A proof asks of each condition whether it is stale itself.
  const bool hid_stale = was_stale && !writes_.is_wary();
  heap_.hangs_on_stale() = hid_stale;
  const Truth holds = decide(statement);
  const bool is_stale = heap_.hangs_on_stale() && !hid_stale;
  heap_.hangs_on_stale() |= was_stale;
  if (!holds) {
    note_undecided_guard(statement);
    return fork([&] { return run(statement.parts[1]); }, [&] { return run(statement.parts[2]); });
  }
  note_ruled_out(statement.parts[*holds ? 2 : 1]);
  const Scoped decisions(footing_.decisions, footing_.decisions + (frame_->source->is_model ? 0 : 1));
  const Node* branch = statement.parts[*holds ? 1 : 2];
  const Node* whole = &statement;
  return is_stale ? run_by_stale_choice([&] { return run(branch); }, {&whole, 1}) : run(branch);
}

// An import or a load that only a stale value has led to proves nothing.
Evaluator::Flow Evaluator::run_by_stale_choice(Path path, Nodes statements) {
  const size_t earlier_failures = failures_.size();
  const Scoped conditions(footing_.stale_conditions, footing_.stale_conditions + 1);
  const Flow flow = path();
  if (flow != kRaise || frame_->source->is_model) return flow;
  const Value exception = raised_;
  if (exception.object->failure < static_cast<int>(earlier_failures) || would_be_caught(exception)) {
    raised_ = exception;
    return kRaise;
  }
  conditional_failures_.push_back(exception);
  std::ranges::for_each(statements, std::bind_front(&Evaluator::note_unfollowed, this));
  return kNext;
}

Evaluator::Flow Evaluator::dispatch(const Node& statement) {
  if (statement.kind != Syntax::kBlock) frame_->line = statement.line;
  switch (statement.kind) {
    case Syntax::kBlock: return run_block(statement.parts);
    case Syntax::kBreak: return kBreak;
    case Syntax::kContinue: return kContinue;
    case Syntax::kWhile:
    case Syntax::kFor: return run_loop(statement);
    case Syntax::kTry: return run_try(statement);
    case Syntax::kWith: return run_with(statement);
    case Syntax::kRaise: return run_raise(statement);
    case Syntax::kIf: return run_if(statement);
    case Syntax::kAssert: {
      const Truth holds = decide(statement);
      if (!holds) guess();
      if (holds != false) return kNext;
      // A stale value in the message does not make the failure less certain.
      const bool was_stale = heap_.hangs_on_stale();
      const Value message = statement.parts[1] != nullptr ? evaluate(statement[1]) : kUnknown;
      const Value error = call(builtins_->get("AssertionError"), {message});
      heap_.hangs_on_stale() = was_stale;
      return raise(error, {});
    }
    case Syntax::kReturn: {
      const Value result = evaluate(statement[0]);
      frame_->result = Heap::either(frame_->result, result);
      return kReturn;
    }
    case Syntax::kAnnotation:
      if (machine_.platform().minor < 10) evaluate(statement[0]);
      break;
    case Syntax::kAssign: {
      const Scoped decisive(decisive_, decisive_for(statement));
      const Value value = evaluate(statement[0]);
      // A view or a generator is made at once, and does not see what its source gains later.
      const bool is_kept = frame_->is_module || statement.parts.back()->kind == Syntax::kAttribute;
      if (is_kept && stands_in(value) && !frame_->source->is_model) value.list->stale = true;
      for (const Node* target : statement.parts.subspan(1)) assign(*target, value);
      break;
    }
    case Syntax::kAugmented: augment(statement); break;
    case Syntax::kDelete: assign(statement[0], {}); break;
    case Syntax::kGlobal:
    case Syntax::kNonlocal: declare(statement); break;
    case Syntax::kImport:
    case Syntax::kImportFrom: return run_import(statement);
    default: evaluate(statement);
  }
  return kNext;
}

Evaluator::Flow Evaluator::run_block(Nodes statements) {
  const bool at_top = frame_->is_module;
  for (size_t index = 0; index < statements.size(); ++index) {
    const bool was_stale = heap_.hangs_on_stale();
    const Flow flow = at_top ? run_at_top(statements[index]) : run(statements[index]);
    // With no `return` or `break` to pass by, the next statement runs whatever this one has read.
    if (heap_.hangs_on_stale() && !was_stale) {
      note_guess(&Guesses::stale_read);
      heap_.hangs_on_stale() =
          flow != kNext || (frame_->source->is_model && !at_top) || may_leave(*statements[index]);
      if (const Nodes rest = statements.subspan(index + 1); flow == kNext && heap_.hangs_on_stale())
        return run_by_stale_choice([&] { return run_block(rest); }, rest);
    }
    if (flow == kNext) continue;
    if ((flow & kNext) == 0) {
      if (flow != kRaise || is_guarded())
        std::ranges::for_each(statements.subspan(index + 1),
                              std::bind_front(&Evaluator::note_ruled_out, this));
      return flow;
    }
    if (index + 1 == statements.size()) return flow;
    // Some paths have left, so that the rest is not certain to run.
    return fork([&] { return run_block(statements.subspan(index + 1)); }, [&] { return flow & ~kNext; });
  }
  return kNext;
}

// Each statement of a module gets a new share of work. One that needed a name from a call that was passed
// over is followed again, with no function's allowance counted.
Evaluator::Flow Evaluator::run_at_top(const Node* statement) {
  if (!loop_start_ || steps_ - *loop_start_ < kLoopSteps) useful_step_ = steps_;
  const size_t doubts = outcome_.doubts.size();
  const Scoped shortfall(shortfall_, {});
  const Scoped table(footing_.has_read_stale_table, false);
  const Flow flow = run(statement);
  if (flow != kNext || !shortfall_.name_needed || !shortfall_.call_passed_over) return flow;
  auto& all = outcome_.doubts;
  all.erase(std::remove_if(all.begin() + static_cast<ptrdiff_t>(doubts), all.end(),
                           std::mem_fn(&Doubt::is_about_name)),
            all.end());
  useful_step_ = steps_;
  shortfall_.thorough = true;
  return run(statement);
}

void Evaluator::declare(const Node& statement) {
  if (frame_->declared == nullptr) frame_->declared = heap_.dict();
  for (const Node* name : statement.parts) {
    Dict* home = frame_->globals;
    for (const Frame* outer = frame_->enclosing; outer != nullptr && statement.kind == Syntax::kNonlocal;
         outer = outer->enclosing) {
      if (outer->function == nullptr) continue;
      home = outer->locals;
      if (home->get(name->text).is_set()) break;
    }
    frame_->declared->put(name->text, value_of(home));
  }
}

void Evaluator::bind(std::string_view name, const Value& value) {
  const Value home = frame_->declared != nullptr ? frame_->declared->get(name) : Value();
  heap_.store(home.is_set() ? *home.dict : *frame_->locals, name, value);
}

void Evaluator::augment(const Node& statement) {
  const Value old = evaluate(statement[0]);
  const Value change = evaluate(statement[1]);
  if ((old.is(Type::kList) && statement.number == "+"_s) ||
      (old.is(Type::kSet) && statement.number == "|"_s)) {
    heap_.extend(old, *items(change));
    return;
  }
  // Other operators may work in place too.
  if (old.is_changeable()) Heap::make_stale(old);
  assign(statement[0], binary(statement.number, old, change));
}

// An unset value deletes.
void Evaluator::assign(const Node& target, const Value& value) {
  switch (target.kind) {
    case Syntax::kName: return bind(target.text, value);
    case Syntax::kAttribute: return set_attribute(evaluate(target[0]), target.text, value);
    case Syntax::kTuple:
    case Syntax::kList: return unpack(target, value);
    case Syntax::kStar: return assign(target[0], value);
    case Syntax::kSubscript: break;
    default: return;
  }
  const Value object = evaluate(target[0]);
  const Node& index = target[1];
  if (index.kind != Syntax::kSlice || !object.is(Type::kList))
    return set_item(object, evaluate(index), value);

  // Only `list[:] = ...` and `list[:0] = ...` are followed.
  const Value start = index.parts[0] != nullptr ? evaluate(index[0]) : integer(0);
  const Value stop = index.parts[1] != nullptr ? evaluate(index[1]) : kNone;
  const bool prepends = identical(stop, integer(0));
  if (!identical(start, integer(0)) || index.parts[2] != nullptr || !(prepends || stop.is(Type::kNone))) {
    return heap_.forget_from(*object.list, 0);
  }
  const Value content = heap_.sequence(Type::kList);
  if (value.is_set()) heap_.extend(content, *items(value));
  // A branch cannot give a list its items back, so it keeps them as possible ones.
  if (prepends || heap_.is_older_than_branch(*object.list)) heap_.extend(content, *object.list);
  heap_.will_change(*object.list, 0);
  object.list->items = content.list->items;
  object.list->sure = heap_.is_older_than_branch(*object.list) ? 0 : content.list->sure;
  object.list->is_unordered = content.list->is_unordered;
}

void Evaluator::unpack(const Node& targets, const Value& value) {
  const size_t count = targets.parts.size();
  const auto is_star = [](const Node* target) { return target->kind == Syntax::kStar; };
  const size_t star = std::ranges::find_if(targets.parts, is_star) - targets.parts.begin();
  const List* list = value.is_unknown() ? nullptr : items(value);
  if (list == nullptr || !list->exact() ||
      (star == count ? list->items.size() != count : list->items.size() + 1 < count)) {
    if (list != nullptr && list->exact() && list->items.empty() && star == count)
      raise_if_awaited("ValueError", fmt::format("not enough values to unpack (expected {}, got 0)", count));
    if (value.is_set()) guess();
    if (list != nullptr) Heap::make_items_stale(*list);
    for (const Node* target : targets.parts) assign(*target, value.is_set() ? kUnknown : value);
    return;
  }
  note_order_read(*list);
  const std::vector<Value> values = snapshot(list->items);
  for (size_t index = 0; index < count; ++index) {
    if (index == star) {
      assign(targets[index],
             heap_.sequence(Type::kList, std::span(values).subspan(star, values.size() + 1 - count)));
    } else {
      assign(targets[index], values[index < star ? index : values.size() - (count - index)]);
    }
  }
}

// A module in __lazy_modules__ is imported on first use: by Python 3.15, or by a context manager that
// stands in for it.
Evaluator::Flow Evaluator::run_import(const Node& statement) {
  const auto import = [&]() -> Flow {
    statement.kind == Syntax::kImport ? import_name(statement) : import_from(statement);
    return kNext;
  };
  if (frame_->source->is_own && is_guarded() && would_be_caught(exception("ModuleNotFoundError", "")))
    guarded_imports_.insert(&statement);
  const bool may_be_lazy = frame_->is_module && (managed_frame_ == frame_ || machine_.platform().minor >= 15);
  const Value lazy = may_be_lazy ? frame_->globals->get("__lazy_modules__") : Value();
  if (!lazy.is_sequence()) return import();
  const auto name = modules_.absolute_name(statement.text, statement.number, *frame_->globals);
  return name && lazy.list->holds(text_view(*name)) == true ? maybe(import) : import();
}

Value Evaluator::import_module(std::string_view name) {
  const Value module = modules_.import(name);
  if (module.is_unknown() && is_guarded() && !footing_.may_have_left)
    footing_.may_have_left = would_be_caught(exception("ModuleNotFoundError", ""));
  return module;
}

void Evaluator::import_name(const Node& statement) {
  const Value module = import_module(statement.text);
  if (statement.parts[0] != nullptr) return bind(statement[0].text, module);
  const std::string_view top = cut(statement.text, ".").first;
  bind(top, top == statement.text ? module : modules_.import(top));
}

void Evaluator::import_from(const Node& statement) {
  const auto name = modules_.absolute_name(statement.text, statement.number, *frame_->globals);
  // Only a command shows by which name the application's module is really imported.
  if (const Value package = name ? Value() : frame_->globals->get("__package__");
      frame_->source->is_own && modules_.is_running_program() &&
      (package.is(Type::kNone) || package.is(Type::kStr)))
    raise_for(Certainty::kCertain, "ImportError",
              package.is(Type::kStr) && !package.text().empty()
                  ? "attempted relative import beyond top-level package"
                  : "attempted relative import with no known parent package");
  const Value module = name ? import_module(*name) : guess_import();
  if (statement.parts.empty()) return modules_.import_all(module, *frame_->locals);
  for (const Node* imported : statement.parts) {
    const Value member = modules_.import_member(module, imported->text);
    const Scoped stale(heap_.hangs_on_stale(), heap_.hangs_on_stale());
    note_read(module, imported->text, member);
    bind(imported->parts[0] != nullptr ? (*imported)[0].text : imported->text, member);
  }
}

}  // namespace hostfit::python
