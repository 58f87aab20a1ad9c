// What a trial has not followed: could that code need what the CPU lacks?
#include "isa/scanning/descent.h"
#include "isa/walking/walker.h"

namespace hostfit::isa {
namespace {

constexpr uint64_t kMostOutlinedBytes = 16 << 20;

}  // namespace

// All of a function, whatever would decide its branches.
const Walker::Outline& Walker::outline_of(const Module& module, uint64_t address) {
  const auto described = module.image->function_around(address - module.base);
  const Range function = described.value_or(function_bounds(*module.image, address - module.base));
  const auto [entry, is_new] = outlines_.try_emplace(module.base + function.start);
  Outline& outline = entry->second;
  if (!is_new) return outline;
  const auto visit = [&](uint64_t place, const Instruction& instruction) {
    const Form& form = *instruction.form;
    if (form.has_target && !function.holds(instruction.target))
      (form.flow == Flow::kNext ? outline.addresses : outline.callees)
          .push_back(module.base + instruction.target);
    if (!form.has_needs || outline.need) return;
    for (const size_t feature : members(form.needs & ~processor_.has)) {
      if (!features()[feature].silent) outline.need = {feature, false, {{module.image, place}}};
    }
  };
  Descent descent(*module.image);
  descent.begin(function);
  descent.follow(function.start, visit);
  // The cases of a switch, and the handlers of exceptions.
  for (uint64_t at = function.start; described && at < function.end; at += descent.length_at(at))
    descent.follow(at, visit);
  outlined_bytes_ += function.size();
  return outline;
}

// Python may call it back. It is likely to be one of those whose address the caller takes.
void Walker::note_unknown_method(const Value& definition) {
  if (call_sites_.empty() || (definition.is_known() && memory_.peek(definition.bits + 8).is_known())) return;
  const Module* module = memory_.module_at(call_sites_.back());
  if (module == nullptr) return;
  for (const uint64_t address : outline_of(*module, call_sites_.back()).addresses) {
    if (module->image->function_around(address - module->base)) note_gap(address);
  }
}

void Walker::note_indirect_gaps(Module& module, const std::function<bool(uint64_t)>& is_exempt) {
  const CodeImage& image = *module.image;
  const auto note = [&](uint64_t address) {
    const Module* holder = memory_.module_at(address);
    if (!trial_->has_gap && holder != nullptr && !holder->image->code_at(address - holder->base).empty())
      note_gap(address);
  };
  // Those addresses are plain numbers, or are chosen as it runs.
  trial_->has_gap |= image.file().facts->is_fixed_executable || image.file().facts->refers_to("dlsym");
  image.relocations().for_each_relative([&](uint64_t place, uint64_t target) {
    if (!is_exempt(module.base + place)) note(module.base + target);
  });
  for (const Relocation& relocation : image.symbolic_relocations()) {
    const Value address = memory_.resolve(module, relocation);
    trial_->has_gap |= address.is_known() && (address.bits & AddressSpace::kIndirectTag) != 0;
    if (!relocation.is_for_plt) note(address.bits);
  }
  for (size_t index = 0; index < image.function_count() && !trial_->has_gap; ++index) {
    for (const uint64_t address : outline_of(module, module.base + image.function(index).start).addresses)
      note(address);
    trial_->has_gap |= outlined_bytes_ > kMostOutlinedBytes;
  }
}

// Follows the direct calls and jumps from there.
void Walker::note_gap(uint64_t address) {
  if (trial_ == nullptr) return;
  std::unordered_set<uint64_t> seen = {address};
  for (std::vector<uint64_t> open = {address}; !open.empty();) {
    const uint64_t next = open.back();
    open.pop_back();
    const Module* module = memory_.module_at(next);
    trial_->has_gap |= outlined_bytes_ > kMostOutlinedBytes;
    if (outlined_bytes_ > kMostOutlinedBytes || (trial_->has_gap && next != address)) break;
    if (module == nullptr || harmless_.contains(next) || system_callee(Value::of(next), false) != nullptr)
      continue;
    // An entry of the PLT may lead to another function of the files, or to what a resolver chooses.
    if (const uint64_t target = stub_targets_[next]; target != next) {
      trial_->has_gap |= memory_.module_at(target) == nullptr && target != 0;
      if (seen.insert(target).second) open.push_back(target);
      continue;
    }
    const Outline& outline = outline_of(*module, next);
    if (outline.need && next == address && !trial_->near_miss) trial_->near_miss = outline.need;
    trial_->has_gap |= outline.need.has_value();
    for (const uint64_t callee : trial_->has_gap ? std::span<const uint64_t>() : outline.callees) {
      if (seen.insert(callee).second) open.push_back(callee);
    }
  }
  if (!trial_->has_gap) harmless_.merge(seen);
}

}  // namespace hostfit::isa
