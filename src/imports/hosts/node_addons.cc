#include "imports/hosts/node_addons.h"

#include <fmt/format.h>

#include "base/data.h"
#include "base/search.h"
#include "imports/hosts/init_calls.h"

namespace hostfit {
namespace {

// An addon's constructor calls one of the first two, or else node looks up one of the others.
constexpr const char* kRegisterV8 = "node_module_register";
constexpr const char* kRegisterNapi = "napi_module_register";
constexpr std::string_view kV8InitPrefix = "node_register_module_v";
constexpr std::string_view kNapiInit = "napi_register_module_v1";
// The words of node_module and napi_module that hold init functions. The first holds the version.
constexpr size_t kV8InitAt = 3, kContextInitAt = 4, kNapiInitAt = 2;
constexpr uint32_t kAnyAbi = UINT32_MAX;

std::optional<uint64_t> number_after_prefix(std::string_view text) {
  text = text.substr(kV8InitPrefix.size(), 8);
  return parse_number(text.substr(0, text.find_first_not_of("0123456789")));
}

std::optional<uint64_t> exported_abi(const ObjectFacts& facts) {
  for (const std::string_view name : facts.exports.names()) {
    if (name.starts_with(kV8InitPrefix)) return number_after_prefix(name);
  }
  return std::nullopt;
}

Fault unregistered(const LoadedFile& addon) {
  // It may reach node's functions by their names.
  return {.kind = Fault::Kind::kAddonUnregistered,
          .effect = addon.facts->refers_to("dlsym") ? Fault::Effect::kUnknown : Fault::Effect::kError,
          .line = fmt::format("Module did not self-register: '{}'.", addon.path),
          .requester = addon,
          .chain = {addon.path}};
}

const EntryWalk::Call* call_of(const EntryWalk& walk, std::string_view function) {
  const auto found = std::ranges::find(walk.calls(), function, &EntryWalk::Call::function);
  return found == walk.calls().end() ? nullptr : &*found;
}

void run_addon_init(EntryWalk& walk, std::optional<uint64_t> abi) {
  if (const EntryWalk::Call* v8 = call_of(walk, kRegisterV8)) {
    walk.run(v8->record.at(v8->record[kContextInitAt].is(0) ? kV8InitAt : kContextInitAt));
  } else if (const EntryWalk::Call* napi = call_of(walk, kRegisterNapi)) {
    walk.run(napi->record[kNapiInitAt]);
  } else {
    walk.run_export(abi ? fmt::format("{}{}", kV8InitPrefix, *abi) : std::string(kNapiInit));
  }
}

}  // namespace

std::string node_release_of(uint64_t abi) {
  static const Table releases(data_file("node-releases.tsv"));
  const Table::Row* row = releases.find("abi", std::to_string(abi));
  return row != nullptr ? fmt::format("Node.js {} (ABI {})", (*row)["release"], abi)
                        : fmt::format("a Node.js of ABI {}", abi);
}

// It holds the name that it looks up.
std::optional<uint64_t> AddonLoader::read_real_abi() const {
  const auto bytes = deployment_.files().read(node_.runtime().path);
  const std::string_view text = bytes ? bytes->view() : "";
  for (size_t at = find_bytes(text, kV8InitPrefix); at != std::string_view::npos;
       at = find_bytes(text, kV8InitPrefix, at + 1)) {
    if (const auto abi = number_after_prefix(text.substr(at))) return abi;
  }
  return std::nullopt;
}

std::optional<Fault> AddonLoader::abi_fault(std::optional<uint64_t> needed, bool is_only_build,
                                            const LoadedFile& addon) {
  if (node_.is_assumed() && !assumed_abi_ && is_only_build) assumed_abi_ = needed;
  const std::optional<uint64_t> own = node_.is_assumed() ? assumed_abi_ : real_abi_();
  Fault fault{.kind = Fault::Kind::kNodeAbi, .requester = addon, .chain = {addon.path}};
  if (!needed || !own) {
    fault.effect = Fault::Effect::kUnknown;
    return node_.is_assumed() ? std::nullopt : std::optional(fault);
  }
  if (*needed == *own) return std::nullopt;
  fault.line = fmt::format(
      "The module '{}' was compiled against a different Node.js version using NODE_MODULE_VERSION {}. This "
      "version of Node.js requires NODE_MODULE_VERSION {}.",
      addon.path, *needed, *own);
  fault.version = node_release_of(*needed);
  fault.detail = fmt::format("{} {}", node_.is_assumed() ? "another addon needs" : node_.program() + " is",
                             node_release_of(*own));
  return fault;
}

LoadResult AddonLoader::load(const std::string& path, bool is_only_build) {
  const std::unique_ptr<Loader> loader = node_.fork();
  LoadResult result = node_.open(*loader, path);
  if (result.added.empty() || result.unknown()) return result;
  const LoadedFile addon = result.added.front();
  const auto is_used = [&](const char* function) {
    return std::ranges::any_of(result.added,
                               [&](const LoadedFile& file) { return file.facts->refers_to(function); });
  };
  std::optional<uint64_t> abi = exported_abi(*addon.facts);
  const bool registers_v8 = is_used(kRegisterV8);
  const bool is_napi =
      is_used(kRegisterNapi) || (!result.failure() && loader->defines(result.handle, kNapiInit));
  // After a missing symbol, another ABI is the likely cause, and worth finding.
  const bool is_open = result.failure() == nullptr;
  if (!is_open && result.failure()->kind != Fault::Kind::kSymbolMissing) return result;

  auto watched = risky_functions(result);
  const bool is_risky = !watched.empty();
  watched.insert({kRegisterV8, kRegisterNapi});
  std::optional<EntryWalk> walk;
  if (is_risky || (registers_v8 && !abi)) walk.emplace(deployment_, result, std::move(watched));
  if (const EntryWalk::Call* call = walk && !abi ? call_of(*walk, kRegisterV8) : nullptr) {
    const isa::Value version = isa::truncate(call->record[0], 4);
    if (version.is_known()) abi = version.bits;
  }

  std::optional<Fault> fault;
  if (registers_v8 ? abi != kAnyAbi : abi && !is_napi) fault = abi_fault(abi, is_only_build, addon);
  // node never learns the version of one that only exports its init function.
  if (fault && !registers_v8 && !fault->line.empty()) fault->line = unregistered(addon).line;
  if (is_open && !registers_v8 && !is_napi && !abi) fault = unregistered(addon);
  if (fault) {
    std::erase_if(result.faults, [](const Fault& each) { return each.kind == Fault::Kind::kLazySymbol; });
    result.faults.push_back(std::move(*fault));
  } else if (is_risky) {
    run_addon_init(*walk, abi);
    settle_init_calls(*walk, node_, *loader, result);
  }
  return result;
}

}  // namespace hostfit
