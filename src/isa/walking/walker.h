// Follows code as a given CPU would run it, with whatever cannot be known left unknown.
//
// Nothing here recognises a CPU test. CPUID and the auxiliary vector answer as that CPU would, the answers
// flow through flags, tables and pointers like any other value, and so the walk takes the branch that the CPU
// would take: past a sound guard it meets only what the CPU has. A branch on an unknown value is taken both
// ways, and what lies between it and the place where the ways meet is not certain.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <functional>
#include <map>
#include <set>
#include <unordered_set>

#include "isa/image/address_space.h"
#include "isa/walking/frame.h"
#include "isa/walking/straight_runs.h"
#include "isa/walking/system_model.h"

namespace hostfit::isa {

// Not null as a pointer, and not negative as an int or a long: whichever a function returns, it succeeded.
constexpr Value kSuccess{uint64_t{1} << 55, (uint64_t{1} << 63) | (uint64_t{1} << 55) | (uint64_t{1} << 31)};

struct Location {
  const CodeImage* image = nullptr;
  uint64_t address = 0;  // as in the file
};

// The first instruction met that needs a feature.
struct Sighting {
  size_t feature = 0;
  bool is_certain = false;      // otherwise it may run, and no CPU test stands in its way
  std::vector<Location> trail;  // the calls that lead there, then the instruction
};

// Why a function is entered from outside, which tells what its result means.
enum class EntryKind { kPlain, kInit, kExecSlot };

// How it ends.
struct Outcome {
  enum class Kind { kReturns, kAborts, kExits, kUnknown };
  Kind kind = Kind::kUnknown;
  Value result;                 // or the exit status
  std::vector<Location> trail;  // to where it gave up, or raised its exception
  std::string exception;        // that was certainly raised in Python: "RuntimeError"
  std::string message;          // of the exception, when it is a plain string
  int signal = 0;               // of an abort, unless it is a trap
  bool fails = false;           // on every path that was left, so that the load goes no further
  bool succeeds = false;        // it returns what means that
  bool is_proved = false;       // one path led there, and no code was passed over on the way
};

struct WalkCounts {
  uint64_t instructions = 0;
  size_t unknown_destinations = 0;  // of calls and jumps
  size_t undecodable = 0;
  size_t cut_short = 0;  // functions left at the limit of work
  size_t skipped_calls = 0;
};

// A walk that asks whether any way through start-up survives: a path ends at an instruction that the CPU
// lacks, and so the others become certain. It runs under a model, which keeps to the ways that succeed.
struct Trial {
  bool ends_paths = true;
  // For code that was built for a newer CPU throughout. Variables keep their first values though code ran
  // unseen, and no exception leads to a fallback.
  bool is_bold = false;
  std::optional<uint64_t> page_size;

  // Whether a text that is passed to a function, once the page size has been asked for, refuses that size.
  std::function<bool(std::string_view)> is_complaint;

  std::optional<Sighting> first_death;  // of the earlier entries
  // What came of the last entry.
  std::optional<Sighting> death;  // the most certain one
  bool has_guessed = false;       // a way was dropped as failing, where a CPU test may have chosen it
  bool has_fallback = false;
  std::optional<Outcome> complaint;   // of the page size
  bool has_gap = false;               // code was passed over that may lead to what the CPU lacks
  std::optional<Sighting> near_miss;  // such an instruction in the very function that was passed over
  bool has_open_death = false;        // a path has died with nothing like a CPU test in its way
  // The functions whose addresses were stored, until someone takes them. 0 stands for code that was not seen.
  std::vector<uint64_t> stored_code;
};

// A call of a function that no file of the walk defines.
struct OutsideCall {
  std::string_view function;
  const CodeImage* stub = nullptr;  // the file whose PLT it goes through
  Value first_argument;
  bool is_certain = false;
  bool is_guessed = false;  // a branch on the way to it could not be decided
};

class Walker {
 public:
  // `is_set` tells whether an environment variable exists.
  Walker(Processor processor, std::function<bool(const std::string&)> is_set);

  AddressSpace& memory() { return memory_; }
  // Calls a function, spending at most `budget` instructions. What it writes stays for later calls.
  Outcome enter(EntryKind kind, const Value& function, const Value& first_argument, uint64_t budget);
  // Runs the resolver of an address that has AddressSpace::kIndirectTag, once.
  void choose_indirect(uint64_t tagged, uint64_t budget);

  // What was met since the last call of these: features that the CPU lacks, and what was handed to CPython.
  std::vector<Sighting> take_sightings();
  std::vector<uint64_t> take_methods() { return std::exchange(methods_, {}); }
  std::vector<uint64_t> take_exec_slots() { return std::exchange(exec_slots_, {}); }
  Value new_module() { return model_ != nullptr ? model_->new_module() : kSuccess; }

  // It must outlive the walk.
  void set_model(SystemModel& model) { model_ = &model; }
  // Likewise.
  void set_trial(Trial& trial) { trial_ = &trial; }
  void watch_calls(std::function<void(const OutsideCall&)> watcher) { watcher_ = std::move(watcher); }
  // Makes the first function that is given one stand for __libc_start_main.
  void expect_main() { expects_main_ = true; }
  // In bytes. A free-threaded Python's objects have a longer one.
  void set_object_header(uint64_t size) { object_header_ = size; }
  // A walk under a model then gives up after so many instructions with no import.
  void set_patience(uint64_t instructions) { patience_ = instructions; }
  // An exec slot of an x86-64 file is then taken to succeed once no import can follow. The file must call the
  // system through its PLT alone.
  void end_after_imports() { ends_after_imports_ = true; }
  bool has_ended_early() const { return has_ended_early_; }
  // In a trial: the function around the address may run, and is not followed.
  void note_gap(uint64_t address);
  // Likewise all that a call through an unknown pointer could lead to: the functions whose addresses the file
  // takes or holds, but for the places in its data that `is_exempt`.
  void note_indirect_gaps(Module& module, const std::function<bool(uint64_t place)>& is_exempt);
  void note_skipped(size_t entries) {
    counts_.cut_short += entries;
    if (trial_ != nullptr) trial_->has_gap = true;
  }
  // The features of all instructions that were met, and the functions whose addresses were stored or chosen.
  const FeatureSet& features_met() const { return features_met_; }
  const std::set<std::pair<const CodeImage*, uint64_t>>& chosen_functions() const {
    return chosen_functions_;
  }
  void note_chosen_functions() { notes_chosen_ = true; }
  bool has_asked_the_cpu() const { return has_asked_the_cpu_; }
  // On the last entry, under a model: it went too long without certainty or news.
  bool has_given_up() const { return has_given_up_; }
  const WalkCounts& counts() const { return counts_; }

 private:
  // What the callers of a function allow it.
  struct Context {
    bool is_certain = true;
    bool is_guarded = false;
    uint64_t private_below = kAllBits;  // no other path can see the stack under this address
    uint64_t deadline = 0;              // in `counts_.instructions`
  };
  struct History {
    size_t uncertain_calls = 0;
    uint64_t cost = 0;
    // Calls in a row that used the system, gave this result, and left nothing else behind. Only under a
    // model.
    size_t dull_calls = 0;
    Value result;
    std::optional<Value> leads_to;  // the function itself, unless it is an entry of the PLT
  };
  // What calls leave behind.
  struct Traces {
    size_t news = 0;
    size_t system_calls = 0;
    uint64_t highest_store = 0;  // on the stack; all bits for a store anywhere else that matters
    uint64_t heap_start = 0;     // of the blocks that the running function has made
  };
  // kReturned: the path was the only one, and so is the result.
  enum class Step { kMoved, kForked, kEnded, kReturned };
  // A path that looks ahead, and changes nothing.
  struct Scout {
    struct Store {
      uint64_t address;
      unsigned size;
      Value value;
    };
    Path path;
    llvm::SmallVector<Store, 4> stores;
    size_t own_calls = 0;

    // Equal for scouts that will fare alike.
    uint64_t hash(const Convention& convention) const;
  };
  struct Outline {
    std::optional<Sighting> need;  // of something that the CPU lacks
    std::vector<uint64_t> callees;
    std::vector<uint64_t> addresses;  // that it takes
  };
  struct Thrown {
    Value object;
    Value type;
  };

  // walker.cc: control. `call` and `run` return false when the function never returns.
  bool is_failure(const Value& result) const;
  bool call(Path& path, Value function, const Context& context);
  bool call_own(Path& path, uint64_t function, uint64_t frame_top, const Context& context);
  bool run(Path& path, const Context& context);
  Step run_block(Path& path, uint64_t end, Frame& frame, const Context& outer,
                 std::vector<uint64_t>& other_targets);
  const std::vector<bool>& instruction_starts(const CodeImage& image, Range function);
  std::vector<uint64_t> switch_cases(const Path& path, uint64_t address);
  Step jump(Path& path, const Value& destination, Frame& frame, const Context& context);
  static Step leave(const Path& path, Frame& frame);
  static Context context_within(const Context& outer, const Frame& frame, const Path& path);
  Frame::Place place_in(Frame& frame, uint64_t address, uint64_t deadline);
  const BlockOrder& order_from(const Module& module, uint64_t address);
  Value chosen_function(uint64_t tagged, const Context& context);
  void skip_call(Path& path, uint64_t function);
  void abandon(Path& path, Frame& frame, size_t& reason);
  void mark_stale(uint64_t address);
  // Gives whether the path goes on.
  bool note_needs(const FeatureSet& needs, uint64_t address, const Context& context);
  void note_chosen(const Value& pointer);
  bool is_start_of_main(const Path& path);
  std::vector<Location> trail_to(uint64_t address);
  void end_process(Outcome::Kind kind, const Value& status, uint64_t address, const Context& context);

  // walker_effects.cc: data.
  void apply(std::span<const Effect> effects, Path& path, const Context& context);
  void answer_cpuid(Path& path);
  void store(const Value& address, unsigned size, const Value& value, const Context& context);
  void fill(const Value& address, const Value& value, unsigned size, const Value& length,
            const Context& context);
  void copy(const Value& to, const Value& from, const Value& length, const Context& context);
  void forget_pointees(const Path& path, uint64_t size, const Value& unknown);

  // walker_system.cc: the target's own functions. They give the result, or nothing when they never return.
  std::optional<Value> call_system(Behaviour behaviour, Path& path, const Context& context);
  Value call_python(Behaviour behaviour, const Path& path, const Context& context);
  std::optional<Value> call_back(const Value& function, const Path& path, const Context& context);
  void note_exception(const Context& context);
  Value page_size();
  Value compare_bytes(const Value& left, const Value& right, const Value& length);
  Value make_old_string(const Value& string, const Value& characters, const Context& context);
  void note_methods(const Value& table, size_t most);
  void note_exec_slots(const Value& definition);
  Value argument(const Path& path, size_t index) const { return path.slots[convention_.arguments[index]]; }

  // walker_gaps.cc
  const Outline& outline_of(const Module& module, uint64_t address);
  void note_unknown_method(const Value& definition);

  // walker_model.cc: under a model. A null `system` is a call through a pointer that is not known.
  std::optional<Value> call_model(const CFunction* system, Path& path, const Context& context);
  void note_progress(const Context& context);
  void note_complaint(const Path& path);
  Traces begin_traces();
  void trace_store(uint64_t address);
  void end_traces(const Traces& outer, History& history, const Value& result, uint64_t frame_top);
  bool is_thrown_type(const Value& wanted);
  bool land(Path& path, uint64_t site);
  bool step_scout(Scout& scout, uint64_t most, StraightRun& taken);
  Value past_stub(uint64_t function);
  const CFunction* system_callee(const Value& destination, bool may_nest = true);
  SystemModel::Sign sign_of_callee(const Value& destination);
  bool is_past_imports(const Frame& frame, const Frame::Place& place, uint64_t address);
  bool is_doomed(const Path& path, uint64_t start);
  // Whether an undecided branch is taken, when one of its ways fails and the other may not.
  std::optional<bool> succeeding_way(const Path& path, uint64_t target);
  bool way_out(const Path& path, uint64_t target, std::optional<bool> decided);

  Processor processor_;
  std::function<bool(const std::string&)> is_set_;
  const Convention& convention_;
  AddressSpace memory_;
  StraightRuns runs_{processor_.family, memory_};
  WalkCounts counts_;
  bool has_asked_the_cpu_ = false;
  bool has_set_variables_ = false;
  bool expects_main_ = false;
  bool has_asked_for_pages_ = false;
  bool notes_chosen_ = false;
  FeatureSet features_met_;
  std::set<std::pair<const CodeImage*, uint64_t>> chosen_functions_;
  Trial* trial_ = nullptr;
  std::function<void(const OutsideCall&)> watcher_;
  uint64_t object_header_ = 16;

  std::map<std::pair<const CodeImage*, uint64_t>, BlockOrder> orders_;
  std::map<std::pair<const CodeImage*, uint64_t>, std::vector<bool>> instruction_starts_;
  std::unordered_map<uint64_t, History> histories_;
  std::unordered_map<uint64_t, Value> chosen_;
  std::map<std::pair<uint64_t, uint64_t>, std::array<Value, 4>> cpuid_answers_;
  std::set<uint64_t> done_once_;
  std::vector<uint64_t> methods_;
  std::vector<uint64_t> exec_slots_;
  std::vector<Sighting> sightings_;
  FeatureSet seen_certainly_;
  FeatureSet seen_possibly_;

  SystemModel* model_ = nullptr;
  std::unordered_map<uint64_t, size_t> pointer_calls_;  // by a hash of the calls that lead there
  std::unordered_map<uint64_t, uint64_t> stub_targets_;
  std::unordered_map<uint64_t, SystemModel::Sign> signs_;  // of the functions of the files
  std::unordered_set<uint64_t> hopeful_;                   // places that are not doomed
  std::unordered_map<uint64_t, size_t> veiled_visits_;
  std::unordered_set<uint64_t> harmless_;  // functions that lead to nothing that the CPU lacks
  std::unordered_map<uint64_t, Outline> outlines_;
  uint64_t outlined_bytes_ = 0;
  bool ends_after_imports_ = false;
  bool has_ended_early_ = false;
  std::set<uint64_t> import_slots_;  // the variables that point to a function which imports
  std::optional<const BlockOrder::Block*> last_import_;  // of the entry in progress, by those
  std::vector<Scout> scouts_;                            // kept for their room
  Traces traces_;
  Thrown thrown_;
  uint64_t last_progress_ = 0;  // in `counts_.instructions`: when it was last certain, or had news
  uint64_t patience_ = kAllBits;
  uint64_t patient_until_ = kAllBits;
  bool has_given_up_ = false;
  bool is_unwinding_ = false;

  // The state of the entry in progress.
  EntryKind entry_ = EntryKind::kPlain;
  bool has_guessed_ = false;  // it has met a branch that it could not decide
  std::vector<uint64_t> call_sites_;
  Outcome outcome_;
  bool has_thrown_ = false;
  // Behind what may be a CPU test, a path has ended well. What the others meet is behind that test too.
  bool has_fallback_ = false;
  bool catches_illegal_instructions_ = false;
};

}  // namespace hostfit::isa
