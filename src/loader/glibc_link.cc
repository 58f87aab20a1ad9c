// What glibc does once a graph is mapped: version needs, the ISA note, then relocation.
#include <elf.h>
#include <fmt/format.h>

#include <bit>

#include "loader/binding_memo.h"
#include "loader/glibc_loader.h"
#include "loader/relocation_order.h"
#include "model/cpu.h"

namespace hostfit {
namespace {

constexpr std::string_view kKnowsSizeRelocations = "2.18";

bool same_version(const SymbolVersion& left, const SymbolVersion& right) {
  return left.hash == right.hash && left.name == right.name;
}

bool defines_version(const ObjectFacts& provider, const SymbolVersion& need) {
  return std::ranges::any_of(provider.version_definitions,
                             [&](const SymbolVersion& own) { return same_version(own, need); });
}

bool can_serve(const Export& symbol, RelocationKind kind, const GlibcBehaviours& behaviours) {
  switch (symbol.kind) {
    case Export::Kind::kPltStub: return kind == RelocationKind::kPlain || kind == RelocationKind::kGlibcOnly;
    case Export::Kind::kHidden: return !behaviours.honours_visibility;
    case Export::Kind::kAbsoluteZero: return behaviours.accepts_absolute_zero;
    default: return true;
  }
}

template <typename Usable>
const Export* find_match(const ObjectFacts& provider, const Reference& reference, const SymbolVersion* wanted,
                         const Usable& usable) {
  const auto find = [&](const auto& accept) {
    return provider.exports.find(reference.name, reference.hash,
                                 [&](const Export& symbol) { return usable(symbol) && accept(symbol); });
  };
  if (wanted) {
    return find([&](const Export& symbol) {
      const SymbolVersion* own = provider.version_at(symbol.version);
      if (own && !own->base) return same_version(*own, *wanted);
      return !provider.has_symbol_versions || (!wanted->hidden && !symbol.hidden_version);
    });
  }
  // An unversioned reference is taken for an old one: it prefers the file's first version, even a hidden one.
  if (const Export* oldest = find([](const Export& symbol) { return symbol.version <= 2; })) return oldest;
  const Export* only = find([](const Export& symbol) { return !symbol.hidden_version; });
  return find([&](const Export& symbol) { return !symbol.hidden_version && &symbol != only; }) ? nullptr
                                                                                               : only;
}

std::string assertion_line(std::string_view source, std::string_view function, std::string_view condition) {
  return fmt::format("Inconsistency detected by ld.so: {}: *: {}: Assertion `{}' failed!", source, function,
                     condition);
}

}  // namespace

void GlibcLoader::link(const Handles& graph) {
  if (!variable("LD_BIND_NOW").empty()) mode_.lazy = false;
  const auto is_new = [&](Handle handle) { return !objects_[handle].relocated; };
  if (std::ranges::none_of(graph, is_new)) return;

  if (starting_) {
    std::vector<Segment> blocks;
    for (Loaded& object : objects_) {
      object.has_static_tls = true;
      if (object.facts().tls) blocks.push_back(*object.facts().tls);
    }
    static_tls_ = StaticTls(*config_, blocks);
  }
  if (!starting_) check_opened_filter();
  for (const Handle handle : graph) {
    if (!is_new(handle)) continue;
    check_versions(handle);
    check_relr(handle);
  }
  Handles order = relocation_order(graph);
  std::erase_if(order, std::not_fn(is_new));
  for (const Handle handle : order) check_isa_level(handle);

  const StaticTls before = static_tls_;
  Handles without_static_tls;
  for (const Handle handle : scope_) {
    if (!objects_[handle].has_static_tls) without_static_tls.push_back(handle);
  }
  for (const Handle handle : order) relocate(handle);
  if (result_.failure()) {
    static_tls_ = before;
    for (const Handle handle : without_static_tls) objects_[handle].has_static_tls = false;
  }
}

Loader::Handles GlibcLoader::relocation_order(Handles graph) const {
  const DependenciesOf dependencies_of = [&](Handle handle) -> const Handles& {
    return objects_[handle].dependencies;
  };
  // Only its own filtees can stand ahead of the object that was opened.
  const auto opened = std::ranges::find(graph, result_.handle);
  if (config_->behaviours.depth_first_order || starting_ || config_->at_least("2.32")) {
    std::rotate(graph.begin(), opened, opened + 1);
    return config_->behaviours.depth_first_order ? depth_first_order(graph, dependencies_of)
                                                 : shifting_order(graph, dependencies_of, true);
  }
  // Older loaders sort only what they have just mapped, in load order, and overlook those filtees.
  graph.erase(graph.begin(), opened);
  std::erase_if(graph, [&](Handle handle) { return objects_[handle].relocated; });
  return shifting_order(graph, dependencies_of, false);
}

void GlibcLoader::check_opened_filter() {
  if (!config_->behaviours.asserts_on_opened_filter || objects_[result_.handle].filtees.empty()) return;
  report(result_.handle,
         {.kind = Fault::Kind::kLoaderCrash,
          .effect = Fault::Effect::kDeath,
          .line = assertion_line("dl-deps.c", "_dl_map_object_deps", "map->l_searchlist.r_list[0] == map"),
          .detail = "it is a filter, which this loader cannot dlopen",
          .involves_filter = true});
}

void GlibcLoader::check_versions(Handle handle) {
  const Loaded& object = objects_[handle];
  for (const SymbolVersion& need : object.facts().version_needs) {
    if (contains(object.missing, need.file)) continue;
    const auto provider = loaded_as(need.file, false);
    if (!provider) {
      if (graph_is_incomplete()) continue;
      return report(
          handle,
          {.kind = Fault::Kind::kLoaderCrash,
           .effect = Fault::Effect::kDeath,
           .line = config_->at_least("2.18")
                       ? assertion_line("dl-version.c", "_dl_check_map_versions", "needed != NULL")
                       : "Segmentation fault",
           .name = need.file,
           .detail = fmt::format("it needs versions of {}, which no DT_NEEDED entry names", need.file)});
    }
    const LoadedFile& file = objects_[*provider].file;
    if (need.weak || file.facts->version_definitions.empty() || defines_version(*file.facts, need)) continue;

    Fault fault{.kind = Fault::Kind::kVersionMissing,
                .line = fmt::format("{}{}: version `{}' not found (required by {})",
                                    starting_ ? objects_[kProgram].file.path + ": " : "", file.path,
                                    need.name, object.file.path),
                .name = need.file,
                .provider = file,
                .version = need.name};
    for (const Reference& reference : object.facts().references) {
      if (reference.version == need.index) fault.symbols.push_back(reference.name);
    }
    report(handle, std::move(fault));
  }
}

void GlibcLoader::check_relr(Handle handle) {
  const Loaded& object = objects_[handle];
  const ObjectFacts& facts = object.facts();
  const auto is_marker = [](const SymbolVersion& need) { return need.name == kRelrMarker; };
  if (!facts.has_relr || !knows_relr() || std::ranges::any_of(facts.version_needs, is_marker)) return;

  const auto is_libc = [](const Dependency& dependency) { return dependency.name.starts_with("libc.so."); };
  if (!facts.version_needs.empty() && std::ranges::any_of(facts.dependencies, is_libc)) {
    report(handle, {.kind = Fault::Kind::kRelr,
                    .line = error_line(object.file.path, "DT_RELR without GLIBC_ABI_DT_RELR dependency")});
  }
}

void GlibcLoader::check_isa_level(Handle handle) {
  const LoadedFile& file = objects_[handle].file;
  const int level = static_cast<int>(std::bit_width(file.facts->isa_needed));
  if (!config_->behaviours.checks_isa_level || !config_->x86_level || level <= *config_->x86_level) return;
  report(handle, {.kind = Fault::Kind::kIsaLevel,
                  .line = file.path + ": CPU ISA level is lower than required",
                  .detail = x86_level_name(level)});
  // Such a loader was built for the same level as its C library, and gives up before it loads anything.
  if (config_->behaviours.checks_own_isa_level && file.facts->soname == "libc.so.6") {
    result_.faults.back().line =
        "Fatal glibc error: CPU does not support " + x86_level_name(*config_->x86_level + 1);
    std::ranges::rotate(result_.faults, result_.faults.end() - 1);
  }
}

bool GlibcLoader::is_too_new(const Reference& reference) const {
  const bool is_size = config_->architecture->machine == EM_X86_64 &&
                       (reference.type == R_X86_64_SIZE32 || reference.type == R_X86_64_SIZE64);
  return is_size && !config_->at_least(kKnowsSizeRelocations);
}

RelocationKind GlibcLoader::kind_of(const Reference& reference) const {
  return is_too_new(reference) ? RelocationKind::kUnknown
                               : config_->architecture->relocation_kind(reference.type);
}

// Whether the reference is bound only at its first use.
bool GlibcLoader::defers(Handle handle, const Reference& reference, RelocationKind kind) const {
  if (!reference.in_plt || !binds_lazily(objects_[handle])) return false;
  if (kind != RelocationKind::kTlsDescriptor) return kind == RelocationKind::kJumpSlot;
  // ARM dropped lazy descriptors long before x86, as did the vendors that backport the depth-first order.
  const bool x86 = config_->architecture->machine == EM_X86_64 || config_->architecture->machine == EM_386;
  return x86 && config_->behaviours.lazy_tls_descriptors && !config_->behaviours.depth_first_order;
}

// May be empty.
llvm::BitVector GlibcLoader::served_references(Handle handle) const {
  if (memo_ == nullptr) return {};
  const FactsPointer& facts = objects_[handle].file.facts;
  std::vector<const FactsPointer*> scope;
  scope.reserve(scope_.size());
  for (const Handle each : scope_) scope.push_back(&objects_[each].file.facts);
  const GlibcBehaviours& behaviours = config_->behaviours;
  const unsigned rules = (behaviours.honours_visibility ? 1 : 0) | (behaviours.accepts_absolute_zero ? 2 : 0);
  return memo_->served(facts, scope, rules, [&](const ObjectFacts& provider, const Reference& reference) {
    // Only where it does not matter which file serves it.
    const RelocationKind kind = config_->architecture->relocation_kind(reference.type);
    return (kind == RelocationKind::kPlain || kind == RelocationKind::kJumpSlot) &&
           find_match(provider, reference, facts->version_at(reference.version),
                      [&](const Export& symbol) { return can_serve(symbol, kind, behaviours); }) != nullptr;
  });
}

// The objects that go by the name of the version's file.
Loader::Handles GlibcLoader::named_by(const SymbolVersion* version) const {
  Handles named;
  for (const Handle each : scope_) {
    if (version != nullptr && contains(objects_[each].names, version->file)) named.push_back(each);
  }
  return named;
}

// All but those that are known to bind, with no further effect.
llvm::BitVector GlibcLoader::references_to_bind(Handle handle) const {
  const ObjectFacts& facts = objects_[handle].facts();
  llvm::BitVector open = served_references(handle);
  if (open.empty()) return llvm::BitVector(facts.references.size(), true);
  open.flip();
  // Such a file can end a lookup before it comes to one that serves it.
  const auto may_stop_lookup = [&](Handle named) {
    return config_->behaviours.lookup_stops_at_named_file || !objects_[named].facts().has_symbol_versions;
  };
  std::vector<uint16_t> unsafe;
  for (const auto* versions : {&facts.version_needs, &facts.version_definitions}) {
    for (const SymbolVersion& version : *versions) {
      const auto stops_it = [&](Handle each) {
        return may_stop_lookup(each) && contains(objects_[each].names, version.file);
      };
      if (std::ranges::any_of(scope_, stops_it)) unsafe.push_back(version.index);
    }
  }
  if (unsafe.empty() && config_->at_least(kKnowsSizeRelocations)) return open;
  for (size_t index = 0; index < facts.references.size(); ++index) {
    const Reference& reference = facts.references[index];
    if (is_too_new(reference) || contains(unsafe, reference.version)) open.set(index);
  }
  return open;
}

void GlibcLoader::relocate(Handle handle) {
  const LoadedFile file = objects_[handle].file;
  const llvm::BitVector open = references_to_bind(handle);
  std::map<uint16_t, Handles> named_by_version;
  for (const unsigned index : open.set_bits()) {
    const Reference& reference = file.facts->references[index];
    const auto [named, is_new] = named_by_version.try_emplace(reference.version);
    if (is_new) named->second = named_by(file.facts->version_at(reference.version));
    const RelocationKind kind = kind_of(reference);
    const auto definition = bind(handle, reference, kind, named->second);
    if (kind == RelocationKind::kUnknown) {
      const bool lazy = reference.in_plt && binds_lazily(objects_[handle]);
      const std::string text = fmt::format("unexpected {}reloc type 0x{:0{}x}", lazy ? "PLT " : "",
                                           reference.type, reference.type > 0xff ? 8 : 2);
      return report(handle, {.kind = Fault::Kind::kRelocationUnsupported,
                             .line = error_line(file.path, text),
                             .detail = std::to_string(reference.type)});
    }
    if (definition && (kind == RelocationKind::kStaticTls || kind == RelocationKind::kTlsDescriptor)) {
      claim_static_tls(handle, definition->owner, reference, kind == RelocationKind::kTlsDescriptor);
    }
  }
}

std::optional<Loader::Definition> GlibcLoader::bind(Handle handle, const Reference& reference,
                                                    RelocationKind kind, const Handles& named) {
  if (reference.local || (reference.hidden && config_->behaviours.honours_visibility) ||
      (reference.is_protected && reference.defined_here)) {
    return Definition{handle, nullptr};
  }
  const ObjectFacts& facts = objects_[handle].facts();
  const SymbolVersion* wanted = facts.version_at(reference.version);
  const bool lazy = defers(handle, reference, kind);
  const auto usable = [&](const Export& symbol) { return can_serve(symbol, kind, config_->behaviours); };
  if (facts.symbolic) {
    if (const Export* own = find_match(facts, reference, wanted, usable)) return Definition{handle, own};
  }

  for (const Handle candidate : scope_) {
    if (kind == RelocationKind::kCopy && candidate == kProgram) continue;
    const Loaded& provider = objects_[candidate];
    const Export* match = provider.facts().exports.may_have(reference.hash)
                              ? find_match(provider.facts(), reference, wanted, usable)
                              : nullptr;
    const auto is_named_file = [&] { return wanted && contains(named, candidate); };
    if (match && !provider.facts().has_symbol_versions &&
        config_->behaviours.asserts_on_unversioned_provider && is_named_file()) {
      report(
          handle,
          {.kind = Fault::Kind::kLoaderCrash,
           .effect = lazy ? Fault::Effect::kRisk : Fault::Effect::kDeath,
           .line = assertion_line("dl-lookup.c", "check_match",
                                  "version->filename == NULL || ! _dl_name_match_p (version->filename, map)"),
           .name = wanted->file,
           .provider = provider.file,
           .symbols = {reference.name},
           .detail = fmt::format("it needs versioned symbols of {}, and the copy found has no versions",
                                 wanted->file)});
    }
    if (match) return Definition{candidate, match};
    if (config_->behaviours.lookup_stops_at_named_file && is_named_file()) {
      report_unbound(handle, reference, lazy, candidate);
      return std::nullopt;
    }
  }
  if (!reference.weak) report_unbound(handle, reference, lazy, std::nullopt);
  return std::nullopt;
}

void GlibcLoader::report_unbound(Handle handle, const Reference& reference, bool lazy,
                                 std::optional<Handle> stopped_at) {
  const Loaded& object = objects_[handle];
  const SymbolVersion* wanted = object.facts().version_at(reference.version);
  const auto named = wanted && !wanted->file.empty() ? loaded_as(wanted->file, false) : std::nullopt;
  // Leave out what only follows from a fault that is reported already.
  if (!named && graph_is_incomplete()) return;
  if (named && !wanted->weak && !objects_[*named].facts().version_definitions.empty() &&
      !defines_version(objects_[*named].facts(), *wanted)) {
    return;
  }

  Fault fault{.kind = lazy ? Fault::Kind::kLazySymbol : Fault::Kind::kSymbolMissing,
              .effect = lazy ? Fault::Effect::kRisk : Fault::Effect::kError,
              .provider = named ? objects_[*named].file : LoadedFile(),
              .version = wanted ? wanted->name : "",
              .symbols = {reference.name}};
  if (stopped_at && wanted) {
    const std::string text =
        fmt::format("symbol {}{} version {} not defined in file {} with link time reference", reference.name,
                    config_->at_least("2.27") ? "" : ",", wanted->name, wanted->file);
    fault.line = error_line(object.file.path, text, "relocation error");
  } else {
    const std::string text =
        "undefined symbol: " + reference.name + (wanted ? ", version " + wanted->name : "");
    fault.line = error_line(object.file.path, text, "symbol lookup error");
  }
  report(handle, std::move(fault));
}

void GlibcLoader::claim_static_tls(Handle requester, Handle owner, const Reference& reference,
                                   bool optional) {
  Loaded& object = objects_[owner];
  // Where blocks lie below the thread pointer, the loader divides by their alignment.
  if (owner == requester && config_->architecture->tls_below_thread_pointer &&
      object.facts().tls.value_or(Segment()).alignment == 0) {
    return report(owner, {.kind = Fault::Kind::kLibraryInvalid,
                          .effect = Fault::Effect::kDeath,
                          .line = "Floating point exception",
                          .provider = object.file,
                          .detail = "it has thread-local variables, but no sound PT_TLS segment"});
  }
  if (object.has_static_tls || !object.facts().tls) return;
  const Segment& block = *object.facts().tls;
  const uint64_t free_bytes = static_tls_.free_bytes();
  object.has_static_tls = static_tls_.claim(block, optional);
  if (object.has_static_tls || optional) return;
  report(requester, {.kind = Fault::Kind::kStaticTls,
                     .line = error_line(object.file.path, "cannot allocate memory in static TLS block"),
                     .provider = object.file,
                     .symbols = {reference.name},
                     .detail = fmt::format("needs {} bytes of static TLS aligned to {}, and {} are left",
                                           block.memory_size, block.alignment, free_bytes)});
}

}  // namespace hostfit
