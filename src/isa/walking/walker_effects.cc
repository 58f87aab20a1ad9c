// Data: what an instruction's effects do to registers and memory.
#include "isa/decoding/x86.h"
#include "isa/walking/walker.h"

namespace hostfit::isa {
namespace {

// Longer fills and copies are followed this far.
constexpr uint64_t kLongestBlock = 4096, kLongestCopyUnderModel = 65536;
constexpr uint64_t kBlockOfUnknownLength = 64;

Value shifted(Effect::Operation operation, const Value& a, const Value& count, unsigned size) {
  if (!count.is_known()) return derived(0, 0, a, count);
  const unsigned by = count.bits % 64;
  if (operation == Effect::Operation::kShiftLeft) return shift_left(a, by);
  if (operation == Effect::Operation::kShiftRight) return shift_right(truncate(a, size), by);
  return shift_right_signed(sign_extend(a, size), by);
}

}  // namespace

[[gnu::flatten]] void Walker::apply(std::span<const Effect> effects, Path& path, const Context& context) {
  using enum Effect::Operation;
  auto& slots = path.slots;
  slots[kOwnNumber] = Value::of(0);
  for (const Effect& effect : effects) {
    slots[kOwnNumber].bits = effect.number;
    const Value& a = slots[effect.a];
    const Value& b = slots[effect.b];
    Value& result = slots[effect.result];
    const unsigned size = effect.size;
    switch (effect.operation) {
      case kConstant: result = Value::of(effect.number); break;
      case kForget: result = truncate(kTainted, size); break;
      case kMove: result = truncate(a, size); break;
      case kAdd: result = truncate(b.is(0) ? a : add(a, b), size); break;
      case kSubtract: result = truncate(subtract(a, b), size); break;
      case kMultiply: result = truncate(multiply(a, b), size); break;
      case kDivide: {
        const Value left = truncate(a, size), right = truncate(b, size);
        result = left.is_known() && right.is_known() && right.bits != 0 ? Value::of(left.bits / right.bits)
                                                                        : truncate(derived(0, 0, a, b), size);
        break;
      }
      case kAnd: result = truncate(bit_and(a, b), size); break;
      case kOr: result = truncate(bit_or(a, b), size); break;
      case kXor: result = truncate(bit_xor(a, b), size); break;
      case kShiftLeft:
      case kShiftRight:
      case kShiftRightSigned: result = truncate(shifted(effect.operation, a, b, size), size); break;
      case kSignExtend: result = sign_extend(a, size); break;
      case kMergeBits: result = merge_bits(a, b, effect.number); break;
      case kSelect: {
        const auto first = holds(static_cast<Condition>(effect.number), slots[kFlags]);
        const bool is_tainted = a.is_tainted() || b.is_tainted() || slots[kFlags].tainted;
        result = !first.has_value() ? merge(a, b) : *first ? a : b;
        if (!first.has_value()) result.tainted = is_tainted;
        break;
      }
      case kLoad:
        result = model_ != nullptr && !a.is_known() && b.is(0) && size >= 4
                     ? truncate(model_->first_word(a), size)
                     : memory_.load(add(a, b), size);
        break;
      case kStore: store(add(a, b), size, result, context); break;
      case kResultFlags: result = flags_of_result(a, size); break;
      case kSumFlags: result = flags_of_sum(a, b, size); break;
      case kDifferenceFlags: result = flags_of_difference(a, b, size); break;
      case kFloat: result = float_result(static_cast<FloatOperation>(effect.number), a, b, size); break;
      case kFillString: fill(a, b, size, result, context); break;
      case kCopyString: copy(a, b, result, context); break;
      case kCpuid: answer_cpuid(path); break;
      case kEnabledState:
        result = truncate(a, 4).is(0) && (model_ == nullptr || trial_ != nullptr) ? processor_.enabled_state()
                                                                                  : kTainted;
        break;
    }
  }
}

[[gnu::noinline]] void Walker::answer_cpuid(Path& path) {
  auto& slots = path.slots;
  has_asked_the_cpu_ = true;
  // What a model learns must hold on any CPU.
  const Value leaf = truncate(model_ != nullptr && trial_ == nullptr ? Value() : slots[kRax], 4);
  const Value subleaf = truncate(slots[kRcx], 4);
  const auto key = [](const Value& value) { return value.is_known() ? value.bits : kAllBits; };
  const auto [entry, is_new] = cpuid_answers_.try_emplace({key(leaf), key(subleaf)});
  if (is_new) entry->second = processor_.cpuid(leaf, subleaf);
  std::tie(slots[kRax], slots[kRbx], slots[kRcx], slots[kRdx]) = std::tuple_cat(entry->second);
}

void Walker::store(const Value& address, unsigned size, const Value& value, const Context& context) {
  if (model_ != nullptr && address.is_known()) trace_store(address.bits);
  if (const CFunction* stored = ends_after_imports_ ? memory_.system_symbol_at(value.bits) : nullptr;
      stored != nullptr && stored->imports() && import_slots_.insert(address.bits).second)
    last_import_.reset();
  if (trial_ != nullptr && size == 8 && memory_.is_function(value)) trial_->stored_code.push_back(value.bits);
  if (notes_chosen_ && !AddressSpace::is_on_stack(address.bits)) note_chosen(value);
  const bool is_private = address.bits < context.private_below && AddressSpace::is_on_stack(address.bits);
  memory_.store(address, size, value, context.is_certain || is_private);
}

[[gnu::noinline]] void Walker::fill(const Value& address, const Value& value, unsigned size,
                                    const Value& length, const Context& context) {
  if (!address.is_known()) return;
  if (!length.is_known()) return memory_.forget(address.bits, kBlockOfUnknownLength);
  Value word = truncate(value, size);
  for (unsigned width = 8 * size; width < 64; width *= 2) word = bit_or(word, shift_left(word, width));
  const uint64_t followed = std::min(length.bits, kLongestBlock);
  for (uint64_t done = 0; done < followed; done += 8)
    store(Value::of(address.bits + done), std::min<uint64_t>(followed - done, 8), word, context);
  counts_.instructions += followed / 8;
  if (followed < length.bits && !word.is(0)) mark_stale(address.bits);
}

[[gnu::noinline]] void Walker::copy(const Value& to, const Value& from, const Value& length,
                                    const Context& context) {
  if (!from.is_known() || !to.is_known() || !length.is_known()) return fill(to, kTainted, 8, length, context);
  // Cython copies the lengths of all its strings onto the stack.
  const uint64_t followed = std::min(length.bits, model_ != nullptr ? kLongestCopyUnderModel : kLongestBlock);
  // The ranges may overlap.
  std::vector<Value> contents;
  for (uint64_t done = 0; done < followed; done += 8)
    contents.push_back(memory_.load(Value::of(from.bits + done), 8));
  for (uint64_t done = 0; done < followed; done += 8)
    store(Value::of(to.bits + done), std::min<uint64_t>(followed - done, 8), contents[done / 8], context);
  counts_.instructions += followed / 8;
  if (followed < length.bits) mark_stale(to.bits);
}

void Walker::forget_pointees(const Path& path, uint64_t size, const Value& unknown) {
  for (const Slot slot : convention_.arguments) {
    const Value& pointer = path.slots[slot];
    if (!pointer.is_known() || pointer.bits < 4096) continue;
    Module* module = memory_.module_at(pointer.bits);
    if (module == nullptr || module->image->is_writable(pointer.bits - module->base)) {
      memory_.forget(pointer.bits, size, unknown);
    } else if (unknown.tainted && !module->is_stale) {
      // It may call the function that it is given.
      const auto function = module->image->function_around(pointer.bits - module->base);
      module->is_stale = function && module->base + function->start == pointer.bits;
    }
  }
}

}  // namespace hostfit::isa
