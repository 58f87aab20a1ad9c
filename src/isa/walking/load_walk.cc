#include "isa/walking/load_walk.h"

#include "base/error.h"
#include "elf/sections.h"

namespace hostfit::isa {
namespace {

bool ends_badly(const Outcome& outcome) {
  return outcome.kind == Outcome::Kind::kAborts ||
         (outcome.kind == Outcome::Kind::kExits && outcome.result.bits != 0);
}

// Shares instructions among calls. Most need far less than their share, so each may overdraw.
class Allowance {
 public:
  Allowance(const Walker& walker, uint64_t total, size_t calls)
      : walker_(walker), end_(walker.counts().instructions + total), calls_(calls) {}

  uint64_t left() const { return end_ - std::min(end_, walker_.counts().instructions); }
  uint64_t next() {
    constexpr uint64_t kOverdraft = 4;
    const size_t calls = std::max<size_t>(calls_--, 1);
    return calls == 1 ? left() : std::min(left() / 2, kOverdraft * left() / calls);
  }

 private:
  const Walker& walker_;
  uint64_t end_;
  size_t calls_;
};

}  // namespace

std::vector<Value> constructors_of(const Module& module, AddressSpace& memory) {
  const CodeImage& image = *module.image;
  std::vector<Value> constructors;
  if (image.init_function() != 0) constructors.push_back(Value::of(module.base + image.init_function()));
  Range array = image.init_array();
  // Without a dynamic section, only the section table tells where it is.
  if (array.size() == 0 && is_static_program(image)) {
    const ElfSections sections(image.bytes().view(), image.format());
    if (const ElfSection* section = sections.named(".init_array"))
      array = {section->address, section->address + section->bytes.size()};
  }
  for (uint64_t at = array.start; at < array.end; at += 8)
    constructors.push_back(memory.peek(module.base + at));
  return constructors;
}

void forget_static_slots(Module& module, AddressSpace& memory) {
  const CodeImage& image = *module.image;
  if (!is_static_program(image) || !image.file().facts->is_fixed_executable) return;
  const ElfSections sections(image.bytes().view(), image.format());
  constexpr uint64_t kLargestTable = 1 << 16;
  if (const ElfSection* table = sections.named(".got.plt"))
    memory.forget(table->address, std::min<uint64_t>(table->bytes.size(), kLargestTable));
  module.is_stale |= sections.all().empty();
}

LoadWalk::Loaded LoadWalk::load(const CodeLoad& load) {
  std::vector<Module*> added;
  for (const CodeImage* image : load.init_order) {
    if (!modules_.contains(image)) added.push_back(modules_[image] = &walker_.memory().map(*image));
  }
  const auto scope = std::make_shared<std::vector<Module*>>();
  for (const CodeImage* image : load.scope) scope->push_back(modules_[image]);
  for (Module* module : added) module->scope = scope;
  Loaded loaded;
  for (Module* module : added) {
    try {
      if (!loaded.refusal) loaded.refusal = initialise(*module, load);
    } catch (const Error&) {
      add_once(unread_files_, module->image->file().path);
    }
  }
  loaded.sightings = walker_.take_sightings();
  methods_[&load.root()] = walker_.take_methods();
  return loaded;
}

void LoadWalk::choose_indirect_functions(Module& module) {
  constexpr uint64_t kResolverBudget = 20000;
  Allowance allowance(walker_, budget_.of(*module.image), 1);
  const auto& exports = module.image->file().facts->exports.all();
  const bool exports_any = std::ranges::count(exports, Export::Kind::kIndirect, &Export::kind) != 0;
  for (const Relocation& relocation : module.image->symbolic_relocations()) {
    // The resolvers of other files run when a call arrives at them.
    if (relocation.kind != Relocation::Kind::kIndirect &&
        !(exports_any && module.image->symbol(relocation.symbol).is_indirect)) {
      continue;
    }
    const Value address = walker_.memory().resolve(module, relocation);
    if ((address.bits & AddressSpace::kIndirectTag) != 0)
      walker_.choose_indirect(address.bits, std::min(kResolverBudget, allowance.left()));
  }
}

std::optional<Outcome> LoadWalk::initialise(Module& module, const CodeLoad& load) {
  const CodeImage& image = *module.image;
  walker_.set_in_module_init(false);
  choose_indirect_functions(module);

  const std::vector<Value> constructors = constructors_of(module, walker_.memory());
  forget_static_slots(module, walker_.memory());
  const CodeLoad::Kind kind = &image == &load.root() ? load.kind : CodeLoad::Kind::kLibrary;
  const uint64_t budget = budget_.of(image);
  const uint64_t kept = kind == CodeLoad::Kind::kLibrary ? 0 : budget / 3;
  Allowance allowance(walker_, budget - kept, constructors.size());
  for (const Value& constructor : constructors) {
    if (Outcome outcome = walker_.enter(constructor, {}, allowance.next()); ends_badly(outcome))
      return outcome;
  }

  walker_.set_in_module_init(kind == CodeLoad::Kind::kModule);
  if (kind == CodeLoad::Kind::kModule) return import_module(module, kept + allowance.left());
  if (kind == CodeLoad::Kind::kProgram) {
    if (is_static_program(image)) walker_.expect_main();
    Outcome outcome =
        walker_.enter(Value::of(module.base + image.entry_point()), {}, kept + allowance.left());
    if (ends_badly(outcome)) return outcome;
  }
  return std::nullopt;
}

std::optional<Outcome> LoadWalk::import_module(const Module& module, uint64_t budget) {
  const auto init = module.image->find_export("PyInit_" + std::string(module_name_of(*module.image)));
  if (!init) return std::nullopt;
  Allowance allowance(walker_, budget, 1);
  walker_.take_module_executors();
  Outcome outcome = walker_.enter(Value::of(module.base + init->address), {}, allowance.left());
  if (ends_badly(outcome) || (outcome.kind == Outcome::Kind::kReturns && outcome.result.is(0)))
    return outcome;
  for (const uint64_t executor : walker_.take_module_executors()) {
    outcome = walker_.enter(Value::of(executor), {kSuccess}, allowance.left());
    const bool fails = outcome.kind == Outcome::Kind::kReturns && truncate(outcome.result, 4).bits != 0;
    if (ends_badly(outcome) || fails) return outcome;
  }
  return std::nullopt;
}

std::vector<LoadWalk::Used> LoadWalk::use(const CodeLoad& load) {
  const CodeImage& image = load.root();
  const uint64_t base = modules_.at(&image)->base;
  std::vector<Used> used;
  try {
    std::vector<uint64_t> entries = methods_[&image];
    std::vector<std::string_view> names(entries.size());
    // What the file refers to itself may be one of the variants that it chooses among.
    std::unordered_set<uint32_t> referred_to;
    // Nothing links against a module or a program, so what they export is there by accident.
    std::span<const Export> exports;
    if (load.kind == CodeLoad::Kind::kLibrary) {
      exports = image.file().facts->exports.all();
      for (const Relocation& relocation : image.symbolic_relocations()) referred_to.insert(relocation.symbol);
    }
    for (const Export& each : exports) {
      if (referred_to.contains(each.index)) continue;
      const DynamicSymbol symbol = image.symbol(each.index);
      if (!symbol.is_defined) continue;
      if (!symbol.is_function && !symbol.is_indirect) continue;
      entries.push_back((base + symbol.address) | (symbol.is_indirect ? AddressSpace::kIndirectTag : 0));
      names.push_back(symbol.name);
    }

    // Better a fair look at some of them than a glance at all.
    constexpr uint64_t kLeastForEntry = 300;
    Allowance allowance(walker_, budget_.of(image) / 3, entries.size());
    for (size_t index = 0; index < entries.size(); ++index) {
      if (allowance.left() == 0) {
        walker_.note_skipped(entries.size() - index);
        break;
      }
      walker_.enter(Value::of(entries[index]), {}, std::max(kLeastForEntry, allowance.next()));
      for (Sighting& sighting : walker_.take_sightings()) {
        used.push_back({std::move(sighting),
                        names[index].empty() ? std::nullopt : std::optional(entries[index] - base),
                        names[index]});
      }
    }
  } catch (const Error&) {
    add_once(unread_files_, image.file().path);
  }
  return used;
}

FeatureSet features_demanded(const CodeLoad& load, LoadWalk::Setting setting) {
  const FeatureSet own = setting.processor.has;
  const auto refuses = [&](const FeatureSet& added) {
    setting.processor.has = own | added;
    return LoadWalk(setting).load(load).refusal.has_value();
  };
  FeatureSet demanded = all_features(setting.processor.family) & ~own;
  if (refuses(demanded)) return {};
  // Takes features away, many at a time while that goes well.
  std::vector<std::vector<size_t>> groups = {members(demanded)};
  while (!groups.empty()) {
    const std::vector<size_t> group = std::move(groups.back());
    groups.pop_back();
    FeatureSet without = demanded;
    for (const size_t feature : group) without.reset(feature);
    if (!refuses(without)) {
      demanded = without;
    } else if (group.size() > 1) {
      const auto middle = group.begin() + std::ssize(group) / 2;
      groups.emplace_back(group.begin(), middle);
      groups.emplace_back(middle, group.end());
    }
  }
  return demanded;
}

}  // namespace hostfit::isa
