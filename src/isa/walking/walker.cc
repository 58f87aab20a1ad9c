// Control: calls, branches, and how certain each place is.
#include "isa/walking/walker.h"

#include "isa/scanning/descent.h"

namespace hostfit::isa {
namespace {

constexpr size_t kDeepestCalls = 100;
constexpr size_t kMostRegions = 128;
// A function that only may be called is entered this often, unless it is cheap.
constexpr size_t kMostUncertainCalls = 2;
constexpr size_t kMostDullCalls = 2;
constexpr uint64_t kCheapFunction = 150, kCheapUnderModel = 3000, kUncertainCallUnderModel = 10000;
constexpr size_t kMostCertainIterations = 4096, kMostUncertainIterations = 64;
// How far behind a pointer a function that is not followed is taken to write.
constexpr uint64_t kUnseenWrite = 256;
// Copying is several times as fast as filling.
constexpr auto kTaintedRegisters = [] {
  std::array<Value, kRegisterCount> registers;
  registers.fill(kTainted);
  return registers;
}();

}  // namespace

Walker::Walker(Processor processor, std::function<bool(const std::string&)> is_set)
    : processor_(std::move(processor)),
      is_set_(std::move(is_set)),
      convention_(Convention::of(processor_.family)) {}

bool Walker::is_failure(const Value& result) const {
  return entry_ == EntryKind::kInit ? result.is(0)
                                    : entry_ == EntryKind::kExecSlot && truncate(result, 4).bits != 0;
}

Outcome Walker::enter(EntryKind kind, const Value& function, const Value& first_argument, uint64_t budget) {
  using enum Outcome::Kind;
  Path path;
  // Room above, for arguments that are passed on the stack.
  path.slots[convention_.stack] = Value::of(AddressSpace::kStackTop - 256);
  path.slots[convention_.arguments.front()] = first_argument;
  memory_.release_stack(AddressSpace::kStackTop);
  call_sites_.clear();
  runs_.use_this_thread();
  entry_ = kind;
  last_import_.reset();
  last_progress_ = counts_.instructions;
  patient_until_ = patience_ == kAllBits ? kAllBits : counts_.instructions + patience_;
  outcome_ = {};
  is_unwinding_ = has_given_up_ = has_guessed_ = false;
  has_thrown_ = has_fallback_ = catches_illegal_instructions_ = false;
  if (trial_ != nullptr) {
    if (!trial_->first_death) trial_->first_death = trial_->death;
    trial_->death.reset();
    trial_->has_guessed = false;
  }

  const size_t skipped = counts_.skipped_calls;
  const bool had_open_death = trial_ != nullptr && trial_->has_open_death;
  if (call(path, function, {.deadline = counts_.instructions + budget})) {
    outcome_.kind = kReturns;
    outcome_.result = path.slots[convention_.result];
  } else if (has_thrown_) {
    outcome_.kind = kUnknown;
  }
  const bool dies = trial_ != nullptr && trial_->death;
  if (trial_ != nullptr) {
    trial_->has_fallback = (has_fallback_ || has_thrown_) && !trial_->is_bold;
    if (has_fallback_) trial_->has_open_death = had_open_death;
  }
  outcome_.fails = outcome_.kind == kReturns ? is_failure(outcome_.result)
                   : outcome_.kind == kExits
                       ? outcome_.result.bits != 0
                       : (dies || outcome_.kind == kAborts) && !(trial_ && trial_->has_fallback);
  outcome_.succeeds =
      outcome_.kind == kReturns &&
      (kind == EntryKind::kInit ? outcome_.result.bits != 0
                                : kind == EntryKind::kPlain || truncate(outcome_.result, 4).is(0));
  outcome_.is_proved = !has_guessed_ && counts_.skipped_calls == skipped;
  expects_main_ = false;
  return outcome_;
}

void Walker::choose_indirect(uint64_t tagged, uint64_t budget) {
  runs_.use_this_thread();
  call_sites_.clear();
  has_fallback_ = false;
  chosen_function(tagged, {.deadline = counts_.instructions + budget});
}

Value Walker::chosen_function(uint64_t tagged, const Context& context) {
  const auto [entry, is_new] = chosen_.try_emplace(tagged, kTainted);
  if (!is_new) return entry->second;
  Path path;
  path.slots[convention_.stack] = Value::of(memory_.free_stack());
  if (processor_.family == Family::kAarch64) {
    // glibc passes AT_HWCAP with a bit that announces a second argument: a size, AT_HWCAP and AT_HWCAP2.
    has_asked_the_cpu_ = true;
    const Value hwcap = processor_.auxiliary("hwcap");
    const std::array fields = {Value::of(24), hwcap, processor_.auxiliary("hwcap2")};
    path.slots[0] = bit_or(hwcap, Value::of(uint64_t{1} << 62));
    path.slots[1] = memory_.allocate(fields[0]);
    for (size_t index = 0; index < fields.size(); ++index)
      memory_.store(Value::of(path.slots[1].bits + 8 * index), 8, fields[index], true);
  }
  const bool returns = call(path, Value::of(tagged & ~AddressSpace::kIndirectTag), context);
  if (returns) note_chosen(path.slots[convention_.result]);
  return chosen_[tagged] = returns ? path.slots[convention_.result] : kTainted;
}

void Walker::mark_stale(uint64_t address) {
  Module* module = memory_.module_at(address);
  if (module != nullptr && (trial_ == nullptr || !trial_->is_bold)) module->is_stale = true;
}

[[gnu::noinline]] void Walker::note_chosen(const Value& pointer) {
  const Module* module = notes_chosen_ && pointer.is_known() ? memory_.module_at(pointer.bits) : nullptr;
  if (module != nullptr && !module->image->code_at(pointer.bits - module->base).empty())
    chosen_functions_.emplace(module->image, pointer.bits - module->base);
}

// A static program's C library starts from values that only the kernel has, so the walk goes straight on.
bool Walker::is_start_of_main(const Path& path) {
  const Value main = argument(path, 0);
  const Module* module = expects_main_ && main.is_known() ? memory_.module_at(main.bits) : nullptr;
  return module != nullptr && !module->image->code_at(main.bits - module->base).empty();
}

void Walker::skip_call(Path& path, uint64_t function) {
  ++counts_.skipped_calls;
  if (trial_ != nullptr) trial_->stored_code.push_back(0);
  mark_stale(function);
  forget_pointees(path, kUnseenWrite, kTainted);
  path.slots[convention_.result] = kTainted;
}

bool Walker::call(Path& path, Value function, const Context& context) {
  const Value& stack = path.slots[convention_.stack];
  std::array<Value, 16> kept;
  for (size_t index = 0; index < convention_.preserved.size(); ++index)
    kept[index] = path.slots[convention_.preserved[index]];
  const uint64_t frame_top = stack.is_known() ? stack.bits : memory_.free_stack();
  const uint64_t return_address = path.address;
  const bool was_guarded = path.is_guarded;

  if (function.is_known() && function.bits >> 56 == 1) function = chosen_function(function.bits, context);
  if (model_ != nullptr && function.is_known() && memory_.module_at(function.bits) != nullptr)
    function = past_stub(function.bits);
  const CFunction* system = function.is_known() ? memory_.system_symbol_at(function.bits) : nullptr;
  if (is_start_of_main(path)) {
    expects_main_ = false;
    return call_system(Behaviour::kMain, path, context).has_value();
  }
  if (has_asked_for_pages_) note_complaint(path);
  if (system != nullptr && watcher_) {
    const Module* module = memory_.module_at(path.address - 1);
    watcher_({system->name, module != nullptr ? module->image : nullptr, argument(path, 0),
              context.is_certain, has_guessed_});
  }
  if (call_sites_.size() >= kDeepestCalls) {
    ++counts_.cut_short;
    note_gap(function.bits);
    skip_call(path, call_sites_.back());
  } else if (system != nullptr || (model_ != nullptr && !function.is_known())) {
    if (system != nullptr && system->behaviour == Behaviour::kModuleDefinition &&
        (context.is_certain || model_ != nullptr))
      note_exec_slots(argument(path, 0));
    const auto result =
        model_ != nullptr ? call_model(system, path, context) : call_system(system->behaviour, path, context);
    if (!result) return false;
    path.slots[convention_.result] = *result;
  } else if (!function.is_known() || memory_.module_at(function.bits) == nullptr) {
    ++counts_.unknown_destinations;
    skip_call(path, call_sites_.empty() ? 0 : call_sites_.back());
  } else if (!call_own(path, function.bits, frame_top, context) && !is_unwinding_) {
    return false;
  }

  // A caller may rely on more registers than the convention preserves, but only if it can see the callee.
  if (system != nullptr || path.address == return_address) {
    const Value result = path.slots[convention_.result];
    std::ranges::copy(kTaintedRegisters, path.slots.begin());
    path.slots[convention_.result] = result;
  }
  for (size_t index = 0; index < convention_.preserved.size(); ++index)
    path.slots[convention_.preserved[index]] = kept[index];
  path.address = return_address;
  path.is_guarded = was_guarded;
  return !is_unwinding_;
}

bool Walker::call_own(Path& path, uint64_t function, uint64_t frame_top, const Context& context) {
  History& history = histories_[function];
  if (history.dull_calls >= kMostDullCalls && model_->allows_shortcuts()) {
    path.slots[convention_.result] = history.result;
    return true;
  }
  if (!context.is_certain && history.cost > (model_ != nullptr ? kCheapUnderModel : kCheapFunction) &&
      ++history.uncertain_calls >= kMostUncertainCalls) {
    // What it writes to its own variables has been seen.
    note_gap(function);
    skip_call(path, kAllBits);
    return true;
  }
  Context inner = context;
  inner.private_below = std::max(context.private_below, frame_top);
  const uint64_t before = counts_.instructions;
  // A call that may not happen must leave time for what certainly does.
  if (!context.is_certain && context.deadline > before)
    inner.deadline = model_ != nullptr && trial_ == nullptr
                         ? std::min(context.deadline, before + kUncertainCallUnderModel)
                         : before + (context.deadline - before) / 4;
  path.slots[convention_.stack] = Value::of(frame_top - convention_.pushed_by_call);
  path.address = function;
  path.is_guarded = false;
  history.cost = kAllBits;  // so that recursion counts as costly
  const Traces traces = model_ != nullptr ? begin_traces() : Traces();
  const bool returns = run(path, inner);
  history.cost = counts_.instructions - before;
  if (model_ != nullptr)
    end_traces(traces, history, returns ? path.slots[convention_.result] : Value(), frame_top);
  memory_.release_stack(frame_top);
  return returns;
}

Walker::Step Walker::leave(const Path& path, Frame& frame) {
  if (frame.has_one_path() && !frame.has_endless_loop()) return Step::kReturned;
  frame.finish(path);
  return Step::kEnded;
}

Walker::Context Walker::context_within(const Context& outer, const Frame& frame, const Path& path) {
  if (frame.has_one_path()) return outer;
  return {false, outer.is_guarded || path.is_guarded, 0, outer.deadline};
}

const BlockOrder& Walker::order_from(const Module& module, uint64_t address) {
  const auto [entry, is_new] = orders_.try_emplace({module.image, address}, *module.image, address);
  const size_t cost = is_new ? entry->second.instruction_count() : 0;
  counts_.instructions += cost;
  last_progress_ += cost;
  return entry->second;
}

Frame::Place Walker::place_in(Frame& frame, uint64_t address, uint64_t deadline) {
  counts_.instructions += frame.region_count() / 2;
  const Frame::Place known = frame.place_of(address);
  const Module* module = memory_.module_at(address);
  if (known.block != nullptr || module == nullptr || frame.region_count() >= kMostRegions) return known;
  const uint64_t local = address - module->base;
  const Range bounds = function_bounds(*module->image, local);
  // Ordering a function means decoding all of it, which the work that is left must cover.
  constexpr uint64_t kBytesPerInstruction = 5;
  if (counts_.instructions + bounds.size() / kBytesPerInstruction > std::min(deadline, patient_until_) &&
      !orders_.contains({module->image, bounds.start}))
    return known;
  const BlockOrder& whole = order_from(*module, bounds.start);
  frame.add_region(whole.find(local) != nullptr ? whole : order_from(*module, local), module->base);
  return frame.place_of(address);
}

// Gives up on a path. It is taken to return, having done anything.
void Walker::abandon(Path& path, Frame& frame, size_t& reason) {
  ++reason;
  if (trial_ != nullptr && &reason == &counts_.undecodable) trial_->has_gap = true;
  note_gap(path.address);
  skip_call(path, path.address);
  std::fill_n(path.slots.begin(), kRegisterCount, kTainted);
  frame.finish(path);
}

bool Walker::run(Path& path, const Context& context) {
  // Cython unpacks and makes all its strings in loops.
  Frame frame(model_ != nullptr && context.is_certain);
  Frame::Place place;
  // Queues a path that has left `place`, unless it is `path` and may run on at once.
  const auto advance = [&](Path& moving) {
    const Frame::Place next = place_in(frame, moving.address, context.deadline);
    if (next.block == nullptr) {
      abandon(moving, frame, counts_.cut_short);
    } else if (frame.admits(moving, place, next)) {
      if (&moving == &path && frame.is_first(next)) {
        place = next;
        return true;
      }
      frame.wait(moving, next);
    }
    return false;
  };

  for (std::vector<uint64_t> other_targets;;) {
    const uint64_t start = path.address;
    if (ends_after_imports_ && call_sites_.empty() && is_past_imports(frame, place, start)) {
      path.slots[convention_.result] = Value::of(0);
      has_guessed_ = has_ended_early_ = true;
      return true;
    }
    other_targets.clear();
    const Step step =
        run_block(path, frame.is_ordered() ? frame.end_of(place) : kAllBits, frame, context, other_targets);
    if (step == Step::kReturned) return true;
    if (step == Step::kForked) {
      frame.note_fork();
      // The function itself must be the first region.
      if (!frame.is_ordered()) place_in(frame, start, context.deadline);
      for (const uint64_t address : other_targets) {
        Path other = path;
        other.address = address;
        advance(other);
      }
    } else if (step == Step::kMoved && !frame.is_ordered()) {
      const size_t most = context.is_certain ? kMostCertainIterations : kMostUncertainIterations;
      if (path.address > start || frame.allows_iteration(path.address, most)) continue;
    }
    if (step != Step::kEnded && advance(path)) continue;
    if (!frame.resume(path, place)) break;
  }
  if (frame.has_endless_loop()) abandon(path, frame, counts_.cut_short);
  if (frame.returned()) path = *frame.returned();
  return frame.returned().has_value();
}

Walker::Step Walker::run_block(Path& path, uint64_t end, Frame& frame, const Context& outer,
                               std::vector<uint64_t>& other_targets) {
  if (frame.has_one_path()) path.is_guarded = false;
  const Context context = context_within(outer, frame, path);
  if (model_ != nullptr) note_progress(context);
  // A block outside the code is empty. Its first step is tried all the same, or the path would never move.
  StraightRun straight;
  do {
    const bool is_late = counts_.instructions >= context.deadline || has_given_up_;
    if (is_late || !runs_.take(path, end, context.deadline - counts_.instructions, straight)) {
      abandon(path, frame, is_late ? counts_.cut_short : counts_.undecodable);
      return Step::kEnded;
    }
    counts_.instructions += straight.count;
    const uint64_t address = straight.address;
    const Form& form = *straight.form;
    if (form.has_needs && !note_needs(form.needs, address, context)) return Step::kEnded;
    apply(straight.effects, path, context);
    if (form.flow == Flow::kNext) continue;

    const Value destination = form.has_target ? Value::of(straight.target) : path.slots[kDestination];
    switch (form.flow) {
      case Flow::kCall: {
        call_sites_.push_back(address);
        const bool returns = call(path, destination, context);
        call_sites_.pop_back();
        if (returns) continue;
        if (is_unwinding_) return land(path, address) ? Step::kMoved : Step::kEnded;
        // An exception behind a possible CPU test may be how a fallback is reached.
        if (has_thrown_ && path.is_guarded && std::exchange(has_thrown_, false))
          abandon(path, frame, counts_.unknown_destinations);
        return Step::kEnded;
      }
      case Flow::kBranch: {
        auto taken = holds(form.condition, path.slots[form.tested]);
        const Slot tested = form.tested;  // looking ahead uses the decoder
        has_guessed_ |= !taken.has_value();
        if (memory_.has_veiled()) taken = way_out(path, straight.target, taken);
        if (!taken.has_value() && model_ != nullptr) {
          taken = succeeding_way(path, straight.target);
          if (taken.has_value() && trial_ != nullptr) trial_->has_guessed |= path.slots[tested].tainted;
        }
        if (taken == true) path.address = straight.target;
        if (taken.has_value()) return Step::kMoved;
        other_targets.push_back(straight.target);
        path.is_guarded |= path.slots[tested].tainted;
        return Step::kForked;
      }
      case Flow::kJump:
        has_guessed_ |= !destination.is_known();
        if (!destination.is_known()) other_targets = switch_cases(path, address);
        if (other_targets.empty()) return jump(path, destination, frame, context);
        path.address = other_targets.back();
        other_targets.pop_back();
        path.is_guarded = true;
        return Step::kForked;
      case Flow::kReturn: return leave(path, frame);
      default: end_process(Outcome::Kind::kAborts, kUnknownValue, address, context); return Step::kEnded;
    }
  } while (path.address < end);
  return Step::kMoved;
}

const std::vector<bool>& Walker::instruction_starts(const CodeImage& image, Range function) {
  std::vector<bool>& starts = instruction_starts_[{&image, function.start}];
  if (starts.size() == function.size()) return starts;
  starts.assign(function.size(), false);
  const std::string_view code = image.code_at(function.start).substr(0, function.size());
  Instruction instruction;
  for (size_t at = 0;
       at < code.size() &&
       Decoder::of(processor_.family).decode(code.substr(at), function.start + at, instruction);
       at += instruction.form->length) {
    starts[at] = true;
    ++counts_.instructions;
  }
  return starts;
}

// On x86, a switch jumps by a table of distances from the table itself, whose address a register still holds.
// Its length is not known, so a case too many may be found, which only makes less certain.
std::vector<uint64_t> Walker::switch_cases(const Path& path, uint64_t address) {
  constexpr uint64_t kLongestTable = 512;
  constexpr size_t kMostCases = 48;
  Module& module = *memory_.module_at(address);
  const auto function = module.image->function_around(address - module.base);
  constexpr uint64_t kLargestFunction = 1 << 20;
  if (!function || function->size() > kLargestFunction) return {};
  std::set<uint64_t> cases;
  for (Slot slot = 0; processor_.family == Family::kX86 && slot < 16; ++slot) {
    const Value& table = path.slots[slot];
    if (!table.is_known() || memory_.module_at(table.bits) != &module) continue;
    for (uint64_t index = 0; index < kLongestTable; ++index) {
      const Value distance = sign_extend(memory_.load(Value::of(table.bits + 4 * index), 4), 4);
      const uint64_t target = table.bits + distance.bits;
      if (!distance.is_known() || function->holds(table.bits - module.base) ||
          !function->holds(target - module.base))
        break;
      // The next table may follow at once, and its distances would lead into the middle of instructions.
      if (!instruction_starts(*module.image, *function)[target - module.base - function->start]) break;
      cases.insert(target);
    }
  }
  return cases.size() < 2 || cases.size() > kMostCases ? std::vector<uint64_t>()
                                                       : std::vector(cases.begin(), cases.end());
}

Walker::Step Walker::jump(Path& path, const Value& destination, Frame& frame, const Context& context) {
  if (!destination.is_known() && model_ == nullptr) {
    abandon(path, frame, counts_.unknown_destinations);
    return Step::kEnded;
  }
  if (destination.is_known() && memory_.module_at(destination.bits) != nullptr && !is_start_of_main(path)) {
    if (has_asked_for_pages_) note_complaint(path);
    path.address = destination.bits;
    return Step::kMoved;
  }
  // A tail call of the system, or of what an IFUNC resolver chooses.
  call_sites_.push_back(call_sites_.empty() ? path.address - 1 : call_sites_.back());
  const bool returns = call(path, destination, context);
  call_sites_.pop_back();
  return returns ? leave(path, frame) : Step::kEnded;
}

std::vector<Location> Walker::trail_to(uint64_t address) {
  std::vector<Location> trail;
  call_sites_.push_back(address);
  for (const uint64_t site : call_sites_) {
    if (const Module* module = memory_.module_at(site)) trail.push_back({module->image, site - module->base});
  }
  call_sites_.pop_back();
  return trail;
}

bool Walker::note_needs(const FeatureSet& needs, uint64_t address, const Context& context) {
  features_met_ |= needs;
  if (catches_illegal_instructions_) return true;
  if (trial_ != nullptr) {
    const FeatureSet lacking = needs & ~processor_.has;
    if (lacking.none() || !trial_->ends_paths) return true;
    for (const size_t feature : members(lacking)) {
      if (features()[feature].silent) continue;
      trial_->has_open_death |= !context.is_guarded;
      if (!trial_->death || context.is_certain)
        trial_->death = {feature, context.is_certain, trail_to(address)};
      return false;
    }
    return true;
  }
  if (context.is_guarded || has_fallback_) return true;
  FeatureSet& seen = context.is_certain ? seen_certainly_ : seen_possibly_;
  const FeatureSet lacking = needs & ~processor_.has & ~seen;
  if (lacking.none()) return true;
  seen |= lacking;
  for (const size_t feature : members(lacking))
    sightings_.push_back({feature, context.is_certain, trail_to(address)});
  return true;
}

std::vector<Sighting> Walker::take_sightings() {
  seen_certainly_.reset();
  seen_possibly_.reset();
  return std::exchange(sightings_, {});
}

void Walker::end_process(Outcome::Kind kind, const Value& status, uint64_t address, const Context& context) {
  has_fallback_ |= kind == Outcome::Kind::kExits && status.is(0) && context.is_guarded;
  // When every way ends the process, the last one speaks for all; but one that ends it well is no refusal.
  if (outcome_.kind == Outcome::Kind::kExits && outcome_.result.bits == 0 && !context.is_certain) return;
  outcome_.kind = kind;
  outcome_.result = status;
  if (outcome_.exception.empty()) outcome_.trail = trail_to(address);
}

}  // namespace hostfit::isa
