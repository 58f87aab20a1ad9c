// What a walk does only under a SystemModel: it keeps to the paths that succeed, and catches C++ exceptions.
#include <cstring>

#include "isa/decoding/x86.h"
#include "isa/image/catch_table.h"
#include "isa/scanning/descent.h"
#include "isa/walking/import_sites.h"
#include "isa/walking/walker.h"

namespace hostfit::isa {
namespace {

constexpr uint64_t kHashFactor = 0x9e3779b97f4a7c15;
// In instructions: an entry of the PLT, or a function that only calls another.
constexpr size_t kLongestStub = 10;

}  // namespace

std::optional<Value> Walker::call_model(const CFunction* system, Path& path, const Context& context) {
  static constexpr CFunction kUnnamed{.behaviour = Behaviour::kUnknown, .effect = ApiEffect::kCall};
  SystemCall call{.function = system != nullptr ? *system : kUnnamed, .is_certain = context.is_certain};
  for (size_t index = 0; index < call.arguments.size(); ++index)
    call.arguments[index] = argument(path, index);
  ++traces_.system_calls;
  if (system == nullptr) {
    uint64_t trail = 0;
    for (const uint64_t site : call_sites_) trail = trail * kHashFactor + site;
    call.is_repeated = ++pointer_calls_[trail] > 2;
    return model_->call(call).value_or(Value());
  }
  if (trial_ != nullptr && system->behaviour == Behaviour::kMethod) note_unknown_method(call.arguments[0]);
  const size_t news = model_->news();
  const auto result = model_->call(call);
  if (model_->ends_path()) return std::nullopt;
  if (model_->news() != news) last_progress_ = counts_.instructions;
  if (system->imports() && patience_ != kAllBits) patient_until_ = counts_.instructions + patience_;
  if (context.is_certain) {
    if (system->behaviour == Behaviour::kCxxThrow) thrown_ = {call.arguments[0], call.arguments[1]};
    is_unwinding_ = system->behaviour == Behaviour::kCxxThrow || system->behaviour == Behaviour::kRethrow;
  } else if (model_->sign_of_call(*system) == SystemModel::Sign::kError) {
    if (trial_ != nullptr) trial_->has_guessed |= context.is_guarded;
    return std::nullopt;
  }
  return result ? result : call_system(system->behaviour, path, context);
}

void Walker::note_complaint(const Path& path) {
  for (size_t index = 0; index < 3 && !trial_->complaint; ++index) {
    const Value pointer = argument(path, index);
    const Module* module = pointer.is_known() ? memory_.module_at(pointer.bits) : nullptr;
    if (module == nullptr) continue;
    constexpr size_t kLongestComplaint = 120;
    const std::string_view text =
        cut(module->image->data_at(pointer.bits - module->base).substr(0, kLongestComplaint),
            std::string_view("\0", 1))
            .first;
    if (trial_->is_complaint(text))
      trial_->complaint = {.trail = trail_to(call_sites_.empty() ? path.address : call_sites_.back()),
                           .message = std::string(trim(text, " \n"))};
  }
}

void Walker::note_progress(const Context& context) {
  constexpr uint64_t kLongestWander = 40'000;
  if (context.is_certain) last_progress_ = counts_.instructions;
  has_given_up_ |= trial_ == nullptr && counts_.instructions - last_progress_ > kLongestWander;
  has_given_up_ |= counts_.instructions > patient_until_;
}

Walker::Traces Walker::begin_traces() {
  traces_.news = model_->news();
  return std::exchange(traces_, {.heap_start = memory_.heap_end()});
}

void Walker::trace_store(uint64_t address) {
  if ((address >= traces_.heap_start && address < memory_.heap_end()) || AddressSpace::is_token(address) ||
      memory_.system_symbol_at(address) != nullptr || model_->is_reference_count(address))
    return;
  traces_.highest_store =
      std::max(traces_.highest_store, AddressSpace::is_on_stack(address) ? address : kAllBits);
}

// An init function makes thousands of functions and constants through a few helpers, which need not be
// entered every time.
void Walker::end_traces(const Traces& outer, History& history, const Value& result, uint64_t frame_top) {
  const bool is_opaque = truncate(result, 4).is(0) || (!result.is_known() && result.bits >> 32 != 0);
  const bool is_dull = model_->allows_shortcuts() && outer.news == model_->news() &&
                       traces_.system_calls != 0 && traces_.highest_store < frame_top && is_opaque &&
                       history.cost > kLongestStub;
  const bool is_same = result.bits == history.result.bits && result.known == history.result.known;
  history.dull_calls = !is_dull ? 0 : is_same ? history.dull_calls + 1 : 1;
  history.result = result;
  traces_ = {.system_calls = outer.system_calls + traces_.system_calls,
             .highest_store = std::max(outer.highest_store, traces_.highest_store),
             .heap_start = outer.heap_start};
}

// Only single inheritance is followed. All the classes of the C++ library are taken to be std::exceptions.
bool Walker::is_thrown_type(const Value& wanted) {
  constexpr size_t kMostBases = 16;
  constexpr uint64_t kBaseInTypeInfo = 16;
  const CFunction* standard = memory_.system_symbol_at(wanted.bits);
  Value type = thrown_.type;
  for (size_t depth = 0; depth < kMostBases && type.is_known() && wanted.is_known(); ++depth) {
    if (type.bits == wanted.bits) return true;
    if (memory_.system_symbol_at(type.bits) != nullptr)
      return standard != nullptr && standard->name == "_ZTISt9exception";
    type = memory_.peek(type.bits + kBaseInTypeInfo);
  }
  return false;
}

// Destructors in the frames on the way are not run.
bool Walker::land(Path& path, uint64_t site) {
  const Module& module = *memory_.module_at(site);
  for (const CatchClause& clause : catch_clauses_at(*module.image, site - module.base)) {
    if (clause.type_slot != 0 && !is_thrown_type(memory_.peek(module.base + clause.type_slot))) continue;
    path.address = module.base + clause.landing_pad;
    path.slots[convention_.result] = thrown_.object;
    path.slots[processor_.family == Family::kX86 ? Slot{kRdx} : Slot{1}] = Value::of(clause.selector);
    is_unwinding_ = false;
    return true;
  }
  return false;
}

// Stores go to the scout's own list. False when it cannot go on.
bool Walker::step_scout(Scout& scout, uint64_t most, StraightRun& taken) {
  Path& path = scout.path;
  if (!runs_.take(path, kAllBits, most, taken)) return false;
  counts_.instructions += taken.count;
  for (const Effect& effect : taken.effects) {
    using enum Effect::Operation;
    path.slots[kOwnNumber] = Value::of(effect.number);
    if (effect.operation == kFillString || effect.operation == kCopyString) return false;
    const bool has_address = path.slots[effect.a].is_known() && path.slots[effect.b].is_known();
    const uint64_t address = path.slots[effect.a].bits + path.slots[effect.b].bits;
    if (effect.operation == kStore) {
      if (has_address) scout.stores.push_back({address, effect.size, path.slots[effect.result]});
      continue;
    }
    apply({&effect, 1}, path, {});
    if (effect.operation != kLoad || !has_address) continue;
    for (const Scout::Store& stored : scout.stores) {
      if (address >= stored.address + stored.size || stored.address >= address + effect.size) continue;
      const bool covers = stored.address == address && stored.size >= effect.size;
      path.slots[effect.result] = truncate(covers ? stored.value : Value(), effect.size);
    }
  }
  return true;
}

// An entry of the PLT only jumps on, and most of an init function's calls go through one.
Value Walker::past_stub(uint64_t function) {
  constexpr size_t kLongestEntry = 4;
  std::optional<Value>& known = histories_[function].leads_to;
  if (known) return *known;
  Scout scout;
  scout.path.address = function;
  for (const Slot slot : convention_.arguments) scout.path.slots[slot] = AddressSpace::token(slot);
  StraightRun straight;
  bool has_moved = true;
  for (size_t left = kLongestEntry; has_moved && left != 0; left -= straight.count) {
    has_moved = step_scout(scout, left, straight);
    if (has_moved && straight.form->flow != Flow::kNext) break;
  }
  const Value& pointer = scout.path.slots[kDestination];
  const auto is_kept = [&](Slot slot) { return AddressSpace::token_number(scout.path.slots[slot]) == slot; };
  const bool is_entry = has_moved && straight.form->flow == Flow::kJump && !straight.form->has_target &&
                        scout.stores.empty() && std::ranges::all_of(convention_.arguments, is_kept) &&
                        pointer.is_known() && memory_.system_symbol_at(pointer.bits) != nullptr;
  return known.emplace(is_entry ? pointer : Value::of(function));
}

// Looks through an entry of the PLT, or a function that only calls one which does not return.
const CFunction* Walker::system_callee(const Value& destination, bool may_nest) {
  if (!destination.is_known()) return nullptr;
  if (const auto known = stub_targets_.find(destination.bits); known != stub_targets_.end())
    return memory_.system_symbol_at(known->second);
  uint64_t target = destination.bits;
  Scout scout;
  scout.path.address = target;
  StraightRun straight;
  for (size_t left = kLongestStub; left != 0 && step_scout(scout, left, straight); left -= straight.count) {
    const Form form = *straight.form;
    if (form.flow == Flow::kNext) continue;
    const Value& pointer = scout.path.slots[kDestination];
    if (form.flow == Flow::kJump && !form.has_target && pointer.is_known()) target = pointer.bits;
    if (form.flow == Flow::kCall && form.has_target && may_nest) {
      const CFunction* callee = system_callee(Value::of(straight.target), false);
      if (callee != nullptr && callee->behaviour == Behaviour::kAbort)
        target = stub_targets_[straight.target];
    }
    break;
  }
  return memory_.system_symbol_at(stub_targets_[destination.bits] = target);
}

uint64_t Walker::Scout::hash(const Convention& convention) const {
  uint64_t sum = path.address;
  const auto mix = [&](uint64_t number) { sum = (sum ^ number ^ sum >> 29) * kHashFactor; };
  for (const Slot slot : convention.preserved) mix(path.slots[slot].bits + 3 * path.slots[slot].known);
  const Value& result = path.slots[convention.result];
  mix(result.is_known() ? result.bits : 1);
  mix(stores.size());
  return sum;
}

// A small function of the file is known by the system's functions that it calls.
SystemModel::Sign Walker::sign_of_callee(const Value& destination) {
  using enum SystemModel::Sign;
  constexpr uint64_t kLargestHelper = 3000;
  if (const CFunction* system = system_callee(destination)) return model_->sign_of_call(*system);
  const Module* module = destination.is_known() ? memory_.module_at(destination.bits) : nullptr;
  if (module == nullptr) return kUnclear;
  if (const auto known = signs_.find(destination.bits); known != signs_.end()) return known->second;
  const auto bounds = module->image->function_around(destination.bits - module->base);
  if (!bounds || bounds->size() > kLargestHelper) return signs_[destination.bits] = kUnclear;

  std::vector<Value> callees;
  Descent descent(*module->image);
  descent.begin(*bounds);
  descent.follow(destination.bits - module->base, [&](uint64_t, const Instruction& instruction) {
    const Form& form = *instruction.form;
    ++counts_.instructions;
    const bool leaves = form.flow == Flow::kJump && !(form.has_target && bounds->holds(instruction.target));
    if (form.flow == Flow::kCall || leaves)
      callees.push_back(form.has_target ? Value::of(module->base + instruction.target) : Value());
  });
  SystemModel::Sign sign = callees.empty() ? kUnclear : kTidying;
  for (const Value& callee : callees) {
    const CFunction* system = system_callee(callee);
    const auto own = system != nullptr ? model_->sign_of_call(*system) : kUnclear;
    if (own == kReport) return signs_[destination.bits] = kReport;
    if (own != kTidying) sign = kUnclear;
  }
  return signs_[destination.bits] = sign;
}

// Blocks are ranked before all that they lead to, but for those of their own loop.
bool Walker::is_past_imports(const Frame& frame, const Frame::Place& place, uint64_t address) {
  constexpr size_t kMostImportSlots = 4;
  if (entry_ != EntryKind::kExecSlot || place.block == nullptr || place.region != 0 ||
      !frame.has_one_path() || processor_.family != Family::kX86 || model_->has_failed() ||
      import_slots_.size() > kMostImportSlots || frame.own_order().has_computed_jump())
    return false;
  if (!last_import_) {
    const Module& module = *memory_.module_at(address);
    std::vector<uint64_t> slots(import_slots_.begin(), import_slots_.end());
    for (uint64_t& slot : slots) slot -= module.base;
    // A capsule may bring another such function.
    const auto is_importing_stub = [&](uint64_t target) {
      const CFunction* function = memory_.system_symbol_at(past_stub(module.base + target).bits);
      return function != nullptr
                 ? std::optional(function->imports() || function->effect == ApiEffect::kCapsulePointer)
                 : std::nullopt;
    };
    last_import_ = ImportSites(*module.image, std::move(slots), is_importing_stub).last_in(frame.own_order());
  }
  const BlockOrder::Block* last = *last_import_;
  return last != nullptr && place.block->rank > last->rank && place.block->loop != last->loop;
}

// Whether every way on from `start` soon raises an error, or makes the entered function fail. Error handling
// tends to meet the other paths only at a function's end, and all between would be uncertain.
bool Walker::is_doomed(const Path& path, uint64_t start) {
  constexpr uint64_t kLongestLook = 3000, kLongestInnerLook = 60;
  constexpr size_t kMostOwnCalls = 3, kMostScouts = 128;
  const bool is_outermost = call_sites_.empty();
  if (hopeful_.contains(start)) return false;
  uint64_t deadline = counts_.instructions + (is_outermost ? kLongestLook : kLongestInnerLook);
  std::vector<Scout>& scouts = scouts_;
  scouts.clear();
  scouts.emplace_back(Scout{path}).path.address = start;
  llvm::SmallVector<uint64_t, 32> forked;
  for (StraightRun straight; !scouts.empty();) {
    Scout& scout = scouts.back();
    auto& slots = scout.path.slots;
    if (counts_.instructions > deadline || scouts.size() > kMostScouts ||
        !step_scout(scout, deadline - counts_.instructions, straight))
      break;
    const Form form = *straight.form;
    if (form.flow == Flow::kNext) continue;
    if (form.flow == Flow::kJump) {
      if (!form.has_target) break;
      scout.path.address = straight.target;
    } else if (form.flow == Flow::kBranch) {
      const auto taken = memory_.has_veiled() ? std::nullopt : holds(form.condition, slots[form.tested]);
      if (!taken.has_value()) {
        const uint64_t hash = scout.hash(convention_);
        if (contains(forked, hash)) {
          scouts.pop_back();
          continue;
        }
        forked.push_back(hash);
        scouts.emplace_back(scout);
      }
      if (taken != false) scouts.back().path.address = straight.target;
    } else if (form.flow == Flow::kCall) {
      using enum SystemModel::Sign;
      const uint64_t before = counts_.instructions;
      const auto sign = sign_of_callee(form.has_target ? Value::of(straight.target) : slots[kDestination]);
      deadline += counts_.instructions - before;
      if (sign == kWork || (sign == kUnclear && ++scout.own_calls > kMostOwnCalls)) break;
      std::array<Value, 16> kept;
      for (size_t index = 0; index < convention_.preserved.size(); ++index)
        kept[index] = slots[convention_.preserved[index]];
      std::memset(static_cast<void*>(slots.data()), 0, kRegisterCount * sizeof(Value));
      for (size_t index = 0; index < convention_.preserved.size(); ++index)
        slots[convention_.preserved[index]] = kept[index];
      if (sign == kError || sign == kReport) scouts.pop_back();
    } else if (form.flow == Flow::kTrap || (is_outermost && is_failure(slots[convention_.result]))) {
      scouts.pop_back();
    } else {
      break;
    }
  }
  if (!scouts.empty()) hopeful_.insert(start);
  return scouts.empty();
}

std::optional<bool> Walker::succeeding_way(const Path& path, uint64_t target) {
  const bool is_taken_doomed = is_doomed(path, target);
  const bool is_next_doomed = is_doomed(path, path.address);
  return is_taken_doomed != is_next_doomed ? std::optional(is_next_doomed) : std::nullopt;
}

// A loop over veiled bytes is one whose work has been done for it. One path tries its ways in turn until it
// is out, and passes whatever test follows of how much it has read.
bool Walker::way_out(const Path& path, uint64_t target, std::optional<bool> decided) {
  if (const auto succeeding = succeeding_way(path, target)) return *succeeding;
  const bool is_taken = decided.value_or(veiled_visits_[target] < veiled_visits_[path.address]);
  ++veiled_visits_[is_taken ? target : path.address];
  return is_taken;
}

}  // namespace hostfit::isa
