#include "isa/walking/straight_runs.h"

#include "isa/decoding/simplify.h"

namespace hostfit::isa {

bool StraightRuns::take(Path& path, uint64_t end, uint64_t most, StraightRun& run) {
  const uint64_t address = path.address;
  if (address != midway_ || address == kAllBits) {
    const Module* module = memory_.module_at(address);
    if (module == nullptr) return false;
    const StraightRun* joined = joined_at(*module, address, end);
    if (joined != nullptr && joined->count != 0 && joined->count <= most) {
      run = *joined;
      path.address = run.end;
      return true;
    }
    code_ = module->image->code_at(address - module->base);
  }
  midway_ = kAllBits;
  Instruction instruction;
  if (!decoder_->decode(code_, address, instruction)) return false;
  const Form& form = *instruction.form;
  path.address += form.length;
  path.slots[kNextAddress] = Value::of(path.address);
  path.slots[kDisplacement] = Value::of(instruction.displacement);
  path.slots[kImmediate] = Value::of(instruction.immediate);
  run = {decoder_->effects(code_), 1, path.address, address, &form, instruction.target};
  code_.remove_prefix(form.length);
  if (form.flow == Flow::kNext && !form.has_needs && path.address < end) midway_ = path.address;
  return true;
}

inline const StraightRun* StraightRuns::joined_at(const Module& module, uint64_t address, uint64_t end) {
  constexpr unsigned kVisitsToJoin = 4;
  constexpr size_t kMostJoined = 8192;
  Visits& visits = visits_[(address * 0x9e3779b97f4a7c15 >> 32) % visits_.size()];
  if (visits.address != address) {
    // Code that runs once should not drive out a loop's.
    if (visits.count > 1) {
      --visits.count;
    } else {
      visits = {address, 1};
    }
    return nullptr;
  }
  visits.count = std::min(visits.count + 1, kVisitsToJoin);
  if (visits.joined == nullptr && visits.count < kVisitsToJoin) return nullptr;
  // One program may have taken another's place; and where blocks end is known only once a path has forked.
  if (visits.joined == nullptr || visits.joined->image != module.image || visits.joined->run.end > end) {
    if (joined_.size() == kMostJoined) {
      visits_ = {};
      joined_.clear();
      return nullptr;
    }
    visits.joined = &join(module, address, end);
  }
  return &visits.joined->run;
}

[[gnu::noinline]] const StraightRuns::Joined& StraightRuns::join(const Module& module, uint64_t address,
                                                                 uint64_t end) {
  constexpr size_t kLongestRun = 32;
  Joined& joined = joined_.emplace_back(Joined{module.image});
  joined.effects.reserve(2 * kLongestRun);
  StraightRun& run = joined.run;
  std::string_view code = module.image->code_at(address - module.base);
  for (Instruction instruction; run.count < kLongestRun && joined.form.flow == Flow::kNext &&
                                decoder_->decode(code, address, instruction);) {
    const Form& form = *instruction.form;
    const auto effects = decoder_->effects(code);
    if (form.has_needs || address + form.length > end || !can_simplify(effects)) break;
    joined.form = form;
    run = {{}, run.count + 1, address + form.length, address, &joined.form, instruction.target};
    for (const auto& [slot, number] : {std::pair(kNextAddress, run.end),
                                       {kDisplacement, instruction.displacement},
                                       {kImmediate, instruction.immediate}})
      joined.effects.push_back({.operation = Effect::Operation::kConstant, .result = slot, .number = number});
    joined.effects.insert(joined.effects.end(), effects.begin(), effects.end());
    address = run.end;
    code.remove_prefix(form.length);
  }
  run.effects = joined.effects = simplified(std::move(joined.effects));
  return joined;
}

}  // namespace hostfit::isa
