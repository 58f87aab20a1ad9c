// The functions of the target's own libraries, which are not entered. data/c-functions.tsv names them.
#include <csignal>

#include "isa/walking/walker.h"

namespace hostfit::isa {
namespace {

constexpr uint64_t kUnknownWrite = 64;
constexpr uint64_t kOldStringHeader = 24;
constexpr uint64_t kPageSizeSetting = 30;  // _SC_PAGESIZE

// From CPython's headers: offsets past the object's own header.
constexpr uint64_t kMethodsInModule = 48, kSlotsInModule = 56, kMethodsInType = 216;
constexpr uint64_t kMethodSize = 32, kSlotSize = 16, kExecSlot = 2;
constexpr size_t kLongestTable = 4096;

}  // namespace

std::optional<Value> Walker::call_back(const Value& function, const Path& path, const Context& context) {
  Path inner = path;
  for (const Slot slot : convention_.arguments) inner.slots[slot] = kUnknownValue;
  call_sites_.push_back(call_sites_.empty() ? path.address : call_sites_.back());
  const bool returns = call(inner, function, context);
  call_sites_.pop_back();
  return returns ? std::optional(inner.slots[convention_.result]) : std::nullopt;
}

void Walker::note_exception(const Context& context) {
  const auto may_catch = [&](uint64_t site) {
    const Module* module = memory_.module_at(site);
    return module == nullptr || module->image->may_catch_at(site - module->base);
  };
  if (!call_sites_.empty() && std::ranges::none_of(call_sites_, may_catch))
    return end_process(Outcome::Kind::kAborts, kUnknownValue, call_sites_.back(), context);
  has_thrown_ = true;
  // A module's outermost handler only turns the exception into an ImportError.
  const bool has_fallback =
      std::any_of(call_sites_.begin() + (entry_ != EntryKind::kPlain && !call_sites_.empty() ? 1 : 0),
                  call_sites_.end(), may_catch);
  has_fallback_ |= has_fallback && context.is_guarded;
}

Value Walker::compare_bytes(const Value& left, const Value& right, const Value& length) {
  constexpr uint64_t kLongest = 256;
  if (!length.is_known() || length.bits > kLongest) return kTainted;
  for (uint64_t at = 0; at < length.bits; ++at) {
    const Value a = memory_.load(add(left, Value::of(at)), 1), b = memory_.load(add(right, Value::of(at)), 1);
    if (!a.is_known() || !b.is_known()) return kTainted;
    if (a.bits != b.bits) return Value::of(a.bits - b.bits);
  }
  return Value::of(0);
}

Value Walker::page_size() {
  has_asked_for_pages_ = trial_ && trial_->page_size;
  return has_asked_for_pages_ ? Value::of(*trial_->page_size) : kTainted;
}

// Its text follows a length, a capacity and a count of other owners. Empty ones share a block of the library.
Value Walker::make_old_string(const Value& string, const Value& characters, const Context& context) {
  const auto text = memory_.string_at(characters);
  if (!text || text->empty()) {
    store(string, 8, kTainted, context);
    return kTainted;
  }
  const uint64_t block = memory_.allocate(Value::of(kOldStringHeader + text->size() + 1)).bits;
  const std::array<uint64_t, 3> header = {text->size(), text->size(), 0};
  for (size_t index = 0; index < header.size(); ++index)
    store(Value::of(block + 8 * index), 8, Value::of(header[index]), context);
  store(string, 8, Value::of(block + kOldStringHeader), context);
  return string;
}

std::optional<Value> Walker::call_system(Behaviour behaviour, Path& path, const Context& context) {
  const Value first = argument(path, 0);
  const Value second = argument(path, 1);
  const uint64_t site = call_sites_.empty() ? 0 : call_sites_.back();
  switch (behaviour) {
    case Behaviour::kAbort:
      end_process(Outcome::Kind::kAborts, kUnknownValue, site, context);
      outcome_.signal = SIGABRT;
      return std::nullopt;
    case Behaviour::kExit:
      end_process(Outcome::Kind::kExits, truncate(first, 1), site, context);
      return std::nullopt;
    case Behaviour::kExec:
      end_process(Outcome::Kind::kExits, Value::of(0), site, context);
      return std::nullopt;
    case Behaviour::kCxxThrow: note_exception(context); return std::nullopt;
    case Behaviour::kSetenv: has_set_variables_ = true; return Value::of(0);
    case Behaviour::kRethrow:
    case Behaviour::kThrow: has_thrown_ = true; return std::nullopt;
    case Behaviour::kUnrelatedThrow: return std::nullopt;
    case Behaviour::kAllocate: return memory_.allocate(first);
    case Behaviour::kAllocateZeroed: {
      const Value size =
          first.is_known() && second.is_known() ? Value::of(first.bits * second.bits) : kTainted;
      const Value block = memory_.allocate(size);
      fill(block, Value::of(0), 8, size, context);
      return block;
    }
    case Behaviour::kDuplicate: {
      const auto text = memory_.string_at(first);
      const Value size = text ? Value::of(text->size() + 1) : kUnknownValue;
      const Value block = memory_.allocate(size);
      if (text) copy(block, first, size, context);
      return block;
    }
    case Behaviour::kReallocate: {
      const Value block = memory_.allocate(second);
      if (second.is_known() && !first.is(0)) copy(block, first, second, context);
      return block;
    }
    case Behaviour::kAllocateInto:
      store(first, 8, memory_.allocate(argument(path, 2)), context);
      return Value::of(0);
    case Behaviour::kOldString: return make_old_string(first, second, context);
    case Behaviour::kCompare: {
      const auto left = memory_.string_at(first), right = memory_.string_at(second);
      return left && right ? Value::of(std::clamp(left->compare(*right), -1, 1)) : kTainted;
    }
    case Behaviour::kCompareBytes: return compare_bytes(first, second, argument(path, 2));
    case Behaviour::kOldStringBlock: return memory_.allocate(add(first, Value::of(kOldStringHeader + 1)));
    case Behaviour::kOldStringCopy: store(first, 8, memory_.load(second, 8), context); return first;
    case Behaviour::kThread: return Value::of(AddressSpace::kStackTop);
    case Behaviour::kSysconf: return truncate(first, 4).is(kPageSizeSetting) ? page_size() : kTainted;
    case Behaviour::kPageSize: return page_size();
    case Behaviour::kFill: fill(first, second, 1, argument(path, 2), context); return first;
    case Behaviour::kCopy: copy(first, second, argument(path, 2), context); return first;
    case Behaviour::kLength: {
      const auto text = memory_.string_at(first);
      return text ? Value::of(text->size()) : kTainted;
    }
    case Behaviour::kGetenv: {
      const auto name = memory_.string_at(first);
      if (!name || has_set_variables_) return kTainted;

      if (is_set_(*name)) return trial_ != nullptr ? Value{kSuccess.bits, kSuccess.known, true} : kTainted;
      return Value::of(0);
    }
    case Behaviour::kGetauxval:
      if (first.is(AT_PAGESZ)) return page_size();
      has_asked_the_cpu_ = true;
      return first.is(AT_HWCAP)    ? processor_.auxiliary("hwcap")
             : first.is(AT_HWCAP2) ? processor_.auxiliary("hwcap2")
                                   : kTainted;
    case Behaviour::kSignal:
      // Trying an instruction under a handler is a CPU test too.
      catches_illegal_instructions_ |= truncate(first, 4).is(SIGILL);
      return kTainted;
    case Behaviour::kGuard:
      if (memory_.load(first, 1).bits != 0) return Value::of(0);
      store(first, 1, Value::of(1), context);
      return Value::of(1);
    case Behaviour::kOnce:
      if (!first.is_known() || !done_once_.contains(first.bits)) {
        if (first.is_known() && context.is_certain) done_once_.insert(first.bits);
        // std::call_once hands its function over in thread-local storage.
        if (memory_.module_at(second.bits) == nullptr) mark_stale(site);
        if (!call_back(second, path, context)) return std::nullopt;
      }
      return Value::of(0);
    case Behaviour::kMain:
      if (const auto status = call_back(first, path, context))
        end_process(Outcome::Kind::kExits, truncate(*status, 1), first.bits, context);
      return std::nullopt;
    case Behaviour::kZero: return Value::of(0);
    case Behaviour::kOne: forget_pointees(path, 8, kUnknownValue); return Value::of(1);
    case Behaviour::kNumber: forget_pointees(path, 8, kUnknownValue); return kUnknownValue;
    case Behaviour::kUnlisted:
    case Behaviour::kUnknown: forget_pointees(path, kUnknownWrite, kTainted); return kTainted;
    default: return call_python(behaviour, path, context);
  }
}

Value Walker::call_python(Behaviour behaviour, const Path& path, const Context& context) {
  const Value first = argument(path, 0);
  const auto field = [&](uint64_t offset) {
    return first.is_known() ? memory_.peek(first.bits + object_header_ + offset) : kTainted;
  };
  switch (behaviour) {
    case Behaviour::kModuleDefinition:
    case Behaviour::kModule:
      if (!context.is_guarded) note_methods(field(kMethodsInModule), kLongestTable);
      return kSuccess;
    case Behaviour::kType:
      if (!context.is_guarded) note_methods(field(kMethodsInType), kLongestTable);
      return Value::of(0);
    case Behaviour::kMethod:
      if (!context.is_guarded) note_methods(first, 1);
      return kSuccess;
    case Behaviour::kRaise:
      if (context.is_certain) {
        const CFunction* type = first.is_known() ? memory_.system_symbol_at(first.bits) : nullptr;
        outcome_.exception = type != nullptr ? cut(type->name, "_").second : "Exception";
        outcome_.message = memory_.string_at(argument(path, 1)).value_or("");
        if (has_text(outcome_.message, "%")) outcome_.message.clear();
        outcome_.trail = trail_to(call_sites_.empty() ? 0 : call_sites_.back());
      }
      return Value::of(0);
    case Behaviour::kRaised: return outcome_.exception.empty() ? Value::of(0) : kSuccess;
    case Behaviour::kClear: outcome_.exception.clear(); return Value::of(0);
    default: forget_pointees(path, 8, kUnknownValue); return kSuccess;
  }
}

void Walker::note_methods(const Value& table, size_t most) {
  for (size_t index = 0; table.is_known() && index < most; ++index) {
    const Value function = memory_.peek(table.bits + index * kMethodSize + 8);
    if (!function.is_known() || memory_.module_at(function.bits) == nullptr) return;
    methods_.push_back(function.bits);
  }
}

void Walker::note_exec_slots(const Value& definition) {
  constexpr size_t kMostSlots = 64;
  if (!definition.is_known()) return;
  exec_slots_.clear();
  const Value slots = memory_.peek(definition.bits + object_header_ + kSlotsInModule);
  for (size_t index = 0; slots.is_known() && index < kMostSlots; ++index) {
    const Value kind = truncate(memory_.peek(slots.bits + index * kSlotSize), 4);
    const Value function = memory_.peek(slots.bits + index * kSlotSize + 8);
    if (!kind.is_known() || kind.bits == 0) return;
    if (kind.bits == kExecSlot && function.is_known()) exec_slots_.push_back(function.bits);
  }
}

}  // namespace hostfit::isa
