#include "isa/walking/startup_driver.h"

#include "elf/sections.h"

namespace hostfit::isa {
namespace {

Range constructor_array(const CodeImage& image) {
  if (image.init_array().size() != 0 || !is_static_program(image)) return image.init_array();
  // Without a dynamic section, only the section table tells where it is.
  const ElfSections sections(image.bytes().view(), image.format());
  const ElfSection* section = sections.named(".init_array");
  return section != nullptr ? Range{section->address, section->address + section->bytes.size()} : Range();
}

// A static program's C library fills the slots of its IFUNCs itself, in start-up code that is passed over.
void forget_static_slots(Module& module, AddressSpace& memory) {
  const CodeImage& image = *module.image;
  if (!is_static_program(image) || !image.file().facts->is_fixed_executable) return;
  const ElfSections sections(image.bytes().view(), image.format());
  constexpr uint64_t kLargestTable = 1 << 16;
  if (const ElfSection* table = sections.named(".got.plt"))
    memory.forget(table->address, std::min<uint64_t>(table->bytes.size(), kLargestTable));
  module.is_stale |= sections.all().empty();
}

}  // namespace

std::vector<Module*> StartupDriver::map(const CodeLoad& load) {
  std::vector<Module*> added;
  for (const CodeImage* image : load.init_order) {
    if (!modules_.contains(image)) added.push_back(modules_[image] = &walker_.memory().map(*image));
  }
  const auto scope = std::make_shared<std::vector<Module*>>();
  for (const CodeImage* image : load.scope) scope->push_back(modules_[image]);
  for (Module* module : added) module->scope = scope;
  return added;
}

Outcome StartupDriver::run_constructors(Module& module, uint64_t budget, uint64_t overdraft) {
  forget_static_slots(module, walker_.memory());
  const uint64_t first = module.image->init_function();
  const Range array = constructor_array(*module.image);
  const uint64_t count = array.size() / 8;
  Allowance allowance(walker_, budget, count + (first != 0 ? 1 : 0), overdraft);
  Outcome outcome;
  if (first != 0)
    outcome = walker_.enter(EntryKind::kPlain, Value::of(module.base + first), {}, allowance.next());
  for (uint64_t index = 0; index < count && !outcome.fails; ++index) {
    if (allowance.left() < 2) {
      walker_.note_skipped(count - index);
      module.is_stale = true;
      break;
    }
    const Value constructor = walker_.memory().peek(module.base + array.start + 8 * index);
    outcome = walker_.enter(EntryKind::kPlain, constructor, {}, std::max<uint64_t>(allowance.next(), 1));
  }
  return outcome;
}

Outcome StartupDriver::run_root(Module& module, CodeLoad::Kind kind, std::string_view name, uint64_t budget) {
  if (kind == CodeLoad::Kind::kModule) return run_init(module, name, budget);
  if (kind != CodeLoad::Kind::kProgram) return {};
  if (is_static_program(*module.image)) walker_.expect_main();
  return walker_.enter(EntryKind::kPlain, Value::of(module.base + module.image->entry_point()), {}, budget);
}

Outcome StartupDriver::run_init(const Module& module, std::string_view name, uint64_t budget) {
  module_object_ = {};
  const auto init = module.image->find_export("PyInit_" + std::string(name));
  if (!init) return {};
  const Allowance allowance(walker_, budget);
  walker_.take_exec_slots();
  Outcome outcome = walker_.enter(EntryKind::kInit, Value::of(module.base + init->address), {}, budget);
  const std::vector<uint64_t> slots = walker_.take_exec_slots();
  module_object_ = slots.empty() ? outcome.result : walker_.new_module();
  for (size_t index = 0; index < slots.size() && !outcome.fails; ++index) {
    const bool was_proved = outcome.is_proved;
    outcome = walker_.enter(EntryKind::kExecSlot, Value::of(slots[index]), module_object_, allowance.left());
    outcome.is_proved &= was_proved;
  }
  return outcome;
}

}  // namespace hostfit::isa
