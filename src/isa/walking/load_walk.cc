#include "isa/walking/load_walk.h"

#include "base/error.h"

namespace hostfit::isa {

LoadWalk::Loaded LoadWalk::load(const CodeLoad& load) {
  Loaded loaded;
  const std::vector<Module*> added = driver_.map(load);
  file_count_ += added.size();
  for (Module* module : added) {
    if (loaded.refusal) break;
    try {
      if (Outcome outcome = initialise(*module, load); outcome.fails) loaded.refusal = std::move(outcome);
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
  const Allowance allowance(walker_, budget_for(*module.image));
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

Outcome LoadWalk::initialise(Module& module, const CodeLoad& load) {
  const CodeImage& image = *module.image;
  choose_indirect_functions(module);
  const CodeLoad::Kind kind = &image == &load.root() ? load.kind : CodeLoad::Kind::kLibrary;
  const uint64_t budget = budget_for(image);
  const uint64_t kept = kind == CodeLoad::Kind::kLibrary ? 0 : budget / 3;
  const Allowance allowance(walker_, budget - kept);
  Outcome outcome = driver_.run_constructors(module, allowance.left());
  return outcome.fails ? outcome
                       : driver_.run_root(module, kind, module_name_of(image), kept + allowance.left());
}

std::vector<LoadWalk::Used> LoadWalk::use(const CodeLoad& load) {
  const CodeImage& image = load.root();
  const uint64_t base = driver_.module_of(image).base;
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
    Allowance allowance(walker_, budget_.of(image, file_count_) / 3, entries.size());
    for (size_t index = 0; index < entries.size(); ++index) {
      if (allowance.left() == 0) {
        walker_.note_skipped(entries.size() - index);
        break;
      }
      walker_.enter(EntryKind::kPlain, Value::of(entries[index]), {},
                    std::max(kLeastForEntry, allowance.next()));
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

FeatureSet features_demanded(const Processor& processor,
                             const std::function<bool(const FeatureSet&)>& refuses) {
  FeatureSet demanded = all_features(processor.family) & ~processor.has;
  if (refuses(processor.has | demanded)) return {};
  // Takes features away, many at a time while that goes well.
  std::vector<std::vector<size_t>> groups = {members(demanded)};
  while (!groups.empty()) {
    const std::vector<size_t> group = std::move(groups.back());
    groups.pop_back();
    FeatureSet without = demanded;
    for (const size_t feature : group) without.reset(feature);
    if (!refuses(processor.has | without)) {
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
