// An abstract interpreter for Python. It evaluates what it can, and the rest is Unknown.
//
// Three rules keep its gaps from becoming verdicts:
// - Under a condition that is not known, both branches are followed and merged. A raise in only one of them
//   is not certain, so the code goes on.
// - Its own errors (a missing attribute, key or name) are raised only when a handler is waiting for them.
//   Otherwise the value is Unknown.
// - An exception ends an import only when it tells of a Failure: a load, an absent module, or a raise that is
//   certain (certainty.h, raises.cc).
//
// Work is bounded by usefulness: a function that has used up its allowance without leading to an import or a
// load is no longer called. What it could have loaded is tried afterwards (skipped.cc), and what it
// could have written is stale (writes.h).
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/scoped.h"
#include "base/session.h"
#include "python/evaluation/certainty.h"
#include "python/evaluation/heap.h"
#include "python/evaluation/value.h"
#include "python/machine.h"
#include "python/outcome.h"
#include "python/summary/reach.h"
#include "python/summary/writes.h"

namespace hostfit::python {

class Evaluator;
class Modules;

struct Native {
  std::string_view name;
  Value (*call)(Evaluator&, Arguments&);
};

struct Source {
  std::string_view file;
  std::string_view module;
  bool is_model = false;  // of the standard library, or a package note
  std::string_view text;
  bool may_declare_globals = false;  // found with the parse, off the evaluating thread
  bool is_note = false;
  bool is_own = false;  // the application's, where that is judged whole
};

struct Frame {
  const Source* source = nullptr;
  Dict* globals = nullptr;
  Dict* locals = nullptr;
  Frame* enclosing = nullptr;
  Frame* caller = nullptr;
  Function* function = nullptr;
  Object* defines = nullptr;  // the class whose body this is
  bool is_module = false;
  bool is_comprehension = false;
  uint32_t line = 0;
  uint32_t withheld_reads = 0;  // grows when an expression hangs on a withheld variable
  Dict* declared = nullptr;     // global and nonlocal names, each with the dict that holds it
  Value self;
  Value result;
  const std::function<void(const Value&)>* on_yield = nullptr;
  List* yielded = nullptr;
};

// A Python exception on its way out of an expression.
struct Raised {
  Value exception;
};

// Ends the import at once: the process has died, or a limit was reached.
struct Stopped {
  std::optional<Failure> failure;
  std::string reason;
};

class Evaluator {
 public:
  Evaluator(Machine& machine, Modules& modules, const Session& session)
      : machine_(machine), modules_(modules), session_(session) {}

  const Limits& limits() const { return session_.limits(); }

  Machine& machine() { return machine_; }
  Modules& modules() { return modules_; }
  Heap& heap() { return heap_; }
  // The innermost frame that is not in a model.
  Frame* user_frame() const;
  bool is_in_model() const { return frame_->source->is_model; }

  static constexpr Source kProgram{.file = "<string>", .module = "__main__", .is_model = true};

  // evaluator.cc
  // Follows `work` as a program of its own.
  Outcome follow(const std::function<void()>& work, const Source& source = kProgram);
  void run_module(const Node& body, const Source& source, Dict& globals);
  // As exec; or as eval, which gives the value.
  enum class TextKind { kStatements, kExpression };
  Value run_text(std::string_view text, Dict& globals, Dict& locals, TextKind kind = TextKind::kStatements);
  void set_builtins(Dict* builtins) { builtins_ = builtins; }
  Place place() const;
  void doubt(Doubt::Kind kind, std::string reason, std::string_view name = "");
  void note_load(const Opened& opened, std::string_view error_type);
  void note_failed_module(std::string_view name) { add_once(outcome_.failed_modules, name); }
  void note_missed_library(std::string_view name) {
    note_memory(name.size());
    outcome_.missed_libraries.emplace_back(name);
  }
  const Strings& written() const { return outcome_.written; }
  void note_written(const std::string& path) { add_once(outcome_.written, path); }
  int note_failure(Failure failure);
  // Something happened that the work was worth doing for.
  void note_progress();
  void charge(size_t steps);
  // That the process uses outside its heap.
  void note_memory(size_t bytes) { other_memory_ += bytes; }
  // In a handler that is followed only for the variables that it sets.
  bool speculating() const { return footing_.is_speculation; }
  // Whether the running statement is surely reached, and is not one by which a model sets itself up.
  bool is_surely_reached() const {
    return footing_.is_beyond_doubt() && (!frame_->source->is_model || !frame_->is_module);
  }
  // A skipped function, or one that it could call, is being tried with unknown arguments (skipped.cc).
  enum class Probe { kOff, kNear, kDistant };
  Probe probe() const { return probe_; }

  // exceptions.cc
  Value exception(std::string_view type, std::string_view message, int failure = -1);
  // The exception of a load that failed.
  Value load_error(std::string_view type, const Opened& opened);
  // Raises if a handler in this module waits for it. Otherwise returns Unknown.
  Value raise_if_awaited(std::string_view type, std::string_view message = "");
  bool would_be_caught(const Value& exception, bool in_this_module = false);
  // By a handler that does not end in a raise.
  bool may_be_swallowed(std::string_view type);
  bool is_guarded() const { return !catchers_.empty(); }
  // A search came up empty: a raise that soon follows tells of `failure`.
  void suspect(int failure);
  // What this package has just given to find_library in vain.
  std::optional<std::string> library_not_found() const;
  // Follows `work` under a condition that is not known.
  void perhaps(const std::function<void()>& work);
  // The result of something that might have raised instead.
  Value guess();
  Value guess_import();
  // What follows hangs on something that is only assumed.
  void assume() { heap_.hangs_on_stale() = true; }
  void note_order_read(const List& list) { heap_.hangs_on_stale() |= !list.has_known_order(); }
  void note_key_read(const Dict& dict, const Value& key);

  // raises.cc
  // Whether code that was not followed may have set this attribute of a module, by its name.
  bool may_have_set(const Dict& attributes, std::string_view name) const {
    return attributes.is_entry_stale(name) || writes_.may_have_set(name);
  }
  // The running statement hangs on what the holder has, or lacks, under this name.
  void note_read(const Value& holder, std::string_view name, const Value& found);
  // Whether skipped code may have imported modules in another order.
  bool has_skipped_imports() const { return !skipped_.empty(); }
  bool has_skipped_own_imports() const;
  bool has_skipped_code() const { return !writes_.is_empty(); }
  // Whether skipped code may have given the module variables whose names it computes.
  bool may_gain_names(const Object& module) const;
  // For a missing name. One that is certainly missing ends the import if nothing catches the error, and one
  // that probably is leaves a doubt. Gives Unknown if it raises nothing.
  Value raise_for(Certainty lack, std::string_view type, std::string_view message);
  // A SystemExit that is not known to tell of a failure.
  static bool is_clean_exit(const Value& exception);
  // A search for entry points has found none, so what indexes the result really fails.
  void note_empty_search() { empty_search_ = user_frame(); }

  // skipped.cc
  // Code in this frame has set variables whose names are not known.
  void note_computed_names(Namespace where, const Frame& writer);

  // own_functions.cc
  void follow_own_functions();

  // callbacks.cc
  // Gives the arguments to code that is not followed.
  Value call_unseen(const Arguments& arguments, bool may_change_them = true);
  // The result of an operation that is not modelled, and that may call special methods of its operands.
  Value operate_unseen(const Value& operand, const Value& other = {});
  // An item or attribute whose key is not known.
  Value any_member_of(const Value& container);

  // expressions.cc
  Truth truth(const Value& value);
  // What iterating gives. Never null.
  List* items(const Value& value);
  // The same for a caller that may stop early, and so raises an iterator's error itself.
  List* first_items(const Value& value);
  // The same again, but an iterator is not used up.
  List* peek_items(const Value& value);
  static void raise_error_of(const List& iterator);

  // operators.cc
  Value subscript(const Value& object, const Value& index);
  Value binary(uint64_t operation, const Value& left, const Value& right);
  Truth holds(const Value& container, const Value& item);
  Value to_text(const Value& value);
  Value to_repr(const Value& value);

  // compiled_calls.cc
  struct CompiledFile {
    std::string_view module;
    std::optional<size_t> library;  // the attempt that opened it

    auto operator<=>(const CompiledFile&) const = default;
  };
  // What was taken from an extension module, or from a library.
  struct CompiledName {
    CompiledFile file;
    std::string_view name;
    std::optional<std::string_view> owner;  // of a member; empty when it is not known
    bool is_result = false;                 // of calling `name`
    bool is_surely_called = false;
    bool is_implied = false;  // as in MethodCall

    auto operator<=>(const CompiledName&) const = default;
    CompiledCall call() const;
  };
  Value compiled_name(CompiledName source, std::string_view name);
  // The running package may call into it from now on.
  void note_compiled_file(const CompiledFile& file);

  // attributes.cc
  // Unset when it is certainly absent.
  Value find_attribute(const Value& object, std::string_view name);
  Value attribute(const Value& object, std::string_view name);
  // A name that is not listed in a scope. It may have come by `import *` from an extension module.
  Value unlisted_name(const Dict& scope, std::string_view name);
  // One that the walk of an extension module did not show. The error is for when it is missing.
  Value compiled_attribute(const Value& module, std::string_view name, std::string_view type,
                           std::string_view message);
  // The variables of an object that is not known, which may be a module.
  Value unknown_namespace();
  void set_attribute(const Value& object, std::string_view name, const Value& value);
  void set_item(const Value& object, const Value& key, const Value& value);

  // calls.cc
  Value call(const Value& callee, Arguments& arguments);
  Value call(const Value& callee, std::initializer_list<Value> positional);
  // Of the class of an instance, bound. Unset when there is none.
  Value special_method(const Value& object, std::string_view name);
  Value super_object();
  // Spent in calls of a function since the last one that led to an import or a load.
  uint64_t& wasted_steps(const Code& code) { return wasted_steps_[&code]; }

 private:
  // The ways in which control may leave a statement. kRaise stands alone, with the exception in `raised_`.
  using Flow = unsigned;
  static constexpr Flow kNext = 1, kBreak = 2, kContinue = 4, kReturn = 8, kRaise = 16;
  using Path = llvm::function_ref<Flow()>;
  using Nodes = std::span<const Node* const>;

  // A `try` or `with` whose body is running.
  struct Catcher {
    const Node* statement;
    Frame* frame;
    Value manager;
  };
  struct Suspect {
    int failure;
    const Source* source;
    const Function* function;  // that caught it; null for a module's own code
  };
  struct Shortfall {
    bool name_needed = false;
    bool call_passed_over = false;
    bool thorough = false;
  };
  struct Skipped {
    const Reachable* reachable;
    Strings chain;
  };
  struct OwnFunction {
    Function* function;
    Strings chain;
    bool is_sure;  // to be defined
  };
  struct Guesses {
    bool import_error = false;
    bool other_error = false;
    bool stale_read = false;
    bool failed_import = false;     // of a module that may have raised the error of one of its own
    size_t first_write = SIZE_MAX;  // among the watched ones, after the first of these

    bool has_any() const { return import_error || other_error || stale_read || failed_import; }
    void add(const Guesses& more);
  };
  // What the body of a `try` did, that its handlers may answer.
  struct TryBody {
    const Heap::Watch& watch;
    Guesses guessed;
    size_t first_conditional;
  };

  // evaluator.cc
  Frame* new_frame(Frame* enclosing);
  Flow run_in(Frame& frame, const Node& body);
  void step();
  bool exhausted() const;

  // statements.cc
  Flow run(const Node* statement);
  const Node* decisive_for(const Node& statement) const;
  void note_ruled_out(const Node* statement);
  void note_unfollowed(const Node* statement);
  Truth decide(const Node& statement);
  Flow run_if(const Node& statement);
  Flow run_by_stale_choice(Path path, Nodes statements);
  Flow dispatch(const Node& statement);
  Flow run_block(Nodes statements);
  Flow run_at_top(const Node* statement);
  void declare(const Node& statement);
  void augment(const Node& statement);
  void assign(const Node& target, const Value& value);
  void unpack(const Node& targets, const Value& value);
  void bind(std::string_view name, const Value& value);
  Flow run_import(const Node& statement);
  Value import_module(std::string_view name);
  void import_name(const Node& statement);
  void import_from(const Node& statement);

  // loops.cc
  Flow run_loop(const Node& loop);
  Flow run_while(const Node& loop);
  Flow run_for(const Node& loop);
  Flow for_each(const Node& target, const Value& iterable, Path body);
  Flow for_each_item(const Node& target, const List& list, bool is_lazy, Path body);
  Flow run_unknown_rounds(std::string_view variable, Path round);
  Flow after_loop(Flow flow, const Node* otherwise);

  // exceptions.cc
  void note_guess(bool Guesses::* kind);
  Flow fork(Path first, Path second);
  Flow maybe(Path path);
  Flow guarded(Path path);
  void note_conditional_raise(const Value& exception);

  Flow run_raise(const Node& statement);
  Flow raise(const Value& exception, const Value& cause);
  static bool is_of_package(const Suspect& suspect, const Frame& frame);
  int blame(const Value& exception);
  Flow run_try(const Node& statement);
  Flow run_handlers(const Node& statement, Flow flow, const TryBody& body);
  Flow handle_raised(const Node& statement, const Value& raised, const TryBody& body);
  Flow handle_guessed(const Node& statement, Path go_on, const TryBody& body);
  void note_possible_handler(const Node& statement, const Node& handler, const TryBody& body);
  Flow run_guessed_handler(const Node& handler, const TryBody& body);
  Value class_caught_by(const Node& handler);
  const Node* handler_for(const Node& statement, const Value& exception);
  Flow run_handler(const Node& handler, const Value& exception);
  Flow run_suppressing(const Node& body, const Value& classes);
  Flow run_with(const Node& statement);
  Flow run_with_generator(const Node& statement, Frame& generator);

  // raises.cc
  void note_raise(const Value& exception);
  void note_read(const Dict& holder, Name name, const Value& found);
  void note_content_read(const Value& value);
  Certainty certainty_here();
  bool is_absent_stand_in(const Node& expression, const Value& value);
  bool may_be_caught(const Value& exception);
  std::string class_name_of(const Value& exception) const;
  bool ignore_unexplained_raise(const Value& exception);
  void note_undecided_guard(const Node& statement);
  void note_absent_variable(std::string_view name);
  void note_withheld_guard(const Node& statement);
  Value note_withheld(const Value& value);

  // callbacks.cc
  enum class Methods { kHooks, kSpecial, kAll };
  void note_methods(const Object& type, Methods which);
  void note_members(const Value& container);
  void hand_over(const Value& argument, bool may_be_changed);
  void note_metaclass(const Object& metaclass);
  void note_methods_called_by(Function& function, const Arguments& arguments);
  void run_class_hooks(Object& type, const Value& metaclass);
  void call_hook(const Value& object, std::string_view name, std::initializer_list<Value> arguments);

  // compiled_calls.cc
  Value compiled_value(const CompiledName& name);
  Value compiled_member(const Value& object, std::string_view name);
  Value call_compiled(const Value& callee, const Arguments& arguments);
  void list_possible_call(CompiledName called, bool is_implied);
  void note_possible_call(const CompiledCallee& callee, bool is_implied = false);
  void note_compiled_operand(const Value& operand);
  void note_compiled_callees(Function& function);
  void note_unplaced_method(const Source& caller, std::string_view name);
  void list_unplaced_methods();

  // skipped.cc
  void note_skipped(const Value& callee);
  void note_module_given_to(Function& function);
  void note_name_writers(Function& function);
  void note_reachable(Function& function);
  void note_fallback(const Node& handler);
  Strings modules_named(const ImportSite& site) const;
  bool is_pending(const ImportSite& site) const;
  bool may_load(const Reachable& reachable) const;
  void call_if_it_may_load(const Value& callee, Arguments arguments);
  void probe_import(const ImportSite& site);
  void probe_call(const Opener& opener);
  void probe_skipped_code();

  // own_functions.cc
  void note_own_function(Function& function);
  bool guards_imports(const Node& statement);
  bool is_described_call(const Node& node);
  Frame& frame_of_unknowns(Function& function, const Node& body);
  bool survey(const Node& body);
  bool skim(const Node* statement);

  // expressions.cc
  Value evaluate(const Node& expression);
  Value evaluate_compound(const Node& expression);
  Value look_up(std::string_view name);
  void note_global_read(std::string_view name, const Value& found);
  Value undefined(std::string_view name);
  Value either_of(llvm::function_ref<Value()> first, llvm::function_ref<Value()> second);
  Truth test(const Node& condition);
  Value short_circuit(const Node& expression);
  Value format(const Node& expression);
  void add_to(const Value& container, const Node& display);
  Value empty_like(const Node& display);
  Value comprehension(const Node& expression);
  Flow run_clauses(const Value& container, const Node& display, Nodes clauses, const Value& iterable = {});
  void yield(const Value& value);
  List* run_generator(Frame& generator);
  List* keys_of(const Dict& dict);

  // operators.cc
  void note_patch_release(uint64_t operation, const Value& left, const Value& right);
  void check_union(const Value& left, const Value& right);
  Value compare(uint64_t operation, const Value& left, const Value& right);
  Value slice(const Value& object, const Node& bounds);

  // attributes.cc
  Value member_of(const Value& object, std::string_view name);
  Value inherited(const Object& type, std::string_view name, const Object* after = nullptr);
  Value bound(const Value& member, const Value& self, Object& type);
  Value class_attribute(const Value& type, std::string_view name);
  Value missing_class_attribute(const Object& type, std::string_view name);
  Value function_attribute(const Function& function, std::string_view name);
  Value module_attribute(const Value& module, std::string_view name);
  Value instance_attribute(const Value& instance, std::string_view name);
  Value ask_getattr(const Value& hook, std::string_view name, bool open);

  // enums.cc
  Value enum_member(Object& type, std::string_view name);
  Value enum_members(Object& type);
  Value enum_item(Object& type, const Value& name);

  // calls.cc
  Value evaluate_call(const Node& expression);
  Value call_with_each_text(const Value& callee, Arguments& arguments);
  void check_keywords(const Function& function, const Arguments& arguments);
  Value call_function(const Value& callee, Arguments& arguments);
  bool worth_calling(Function& function);
  bool is_demanded();
  bool bind_parameters(Frame& frame, const Arguments& arguments);
  Value run_function(Frame& frame);
  Value run_cached(Frame& frame);
  Value skip_call(const Value& callee, const Arguments& arguments);
  Value instantiate(Object& type, Arguments& arguments);
  Value define_function(const Node& definition);
  Value evaluate_base(const Node& base);
  Value define_class(const Node& definition);
  Value decorate(const Node& expression);

  Machine& machine_;
  Modules& modules_;
  const Session& session_;
  Heap heap_;
  Reach reach_{session_.limits()};
  Writes writes_{reach_, machine_.platform()};
  Dict* builtins_ = nullptr;
  Frame* frame_ = nullptr;

  Value raised_;
  Value handling_;
  Value refusal_;  // what the last __getattr__ raised
  std::vector<Catcher> catchers_;
  size_t module_catchers_ = 0;  // how many of them belong to importing modules
  // Load failures under unknown conditions, which no handler has taken yet.
  std::vector<Value> conditional_failures_;
  std::vector<Suspect> suspects_;  // failures that were caught
  Guesses guesses_;
  Shortfall shortfall_;
  Footing footing_;

  const Frame* managed_frame_ = nullptr;  // of the innermost `with`
  bool decorating_ = false;
  const Node* decisive_ = nullptr;  // the outermost such statement that is being evaluated
  std::unordered_map<const Node*, int> demanded_calls_;
  llvm::DenseMap<const Code*, uint64_t> wasted_steps_;
  llvm::DenseMap<const Code*, bool> mentions_loading_;
  const Frame* empty_search_ = nullptr;
  std::vector<CompiledName> compiled_names_;  // see Value::size
  size_t first_unswept_name_ = 0;
  std::set<CompiledName> possible_calls_;
  llvm::DenseSet<const Function*> compiled_callers_;
  llvm::DenseSet<const MethodsCalled*> unplaced_callers_;
  struct CompiledUser {
    std::set<CompiledFile> files;
    std::set<std::string_view> methods;  // that it has called on unknown values
  };
  std::map<std::string, CompiledUser, std::less<>> compiled_users_;  // by top-level package
  std::vector<size_t> failed_loads_;                                 // in `outcome_.loads`

  Probe probe_ = Probe::kOff;
  std::vector<Skipped> skipped_;
  llvm::DenseSet<const Function*> noted_functions_;
  std::unordered_set<const Node*> probed_;
  llvm::DenseSet<std::pair<const void*, int>> noted_holders_;  // with the Methods
  llvm::DenseSet<std::pair<const Function*, const Object*>> noted_receivers_;
  std::deque<Reachable> fallbacks_;
  std::set<std::string_view> packages_that_compute_names_;
  std::unordered_map<const Object*, Place> certain_raises_;

  std::vector<OwnFunction> own_functions_;
  std::string_view skimmed_;
  std::unordered_set<const Node*> own_definitions_;
  std::unordered_set<const Node*> guarded_imports_;  // of own code, that ran with a handler waiting
  std::map<std::string_view, bool> is_only_called_guarded_;

  std::vector<Failure> failures_;
  Outcome outcome_;
  uint64_t steps_ = 0;
  uint64_t other_memory_ = 0;
  uint64_t useful_step_ = 0;
  uint64_t progress_ = 0;
  std::optional<uint64_t> loop_start_;  // in a loop: its first step, or the last useful one
  uintptr_t stack_start_ = 0;
};

}  // namespace hostfit::python
