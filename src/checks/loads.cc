// Groups the loader's faults by cause, and explains the kinds that take a sentence or two.
#include <fmt/format.h>

#include <array>
#include <set>

#include "base/path.h"
#include "checks/built_in.h"
#include "checks/fault_group.h"
#include "checks/profile_limits.h"
#include "checks/start.h"
#include "elf/object_reader.h"
#include "gpu_facts/cuda/cuda_library.h"
#include "target/library_packages.h"

namespace hostfit {
namespace {

std::string_view requester_name(const FaultGroup& group) { return base_name(group.first().requester.path); }

void explain_missing_interpreter(const FaultGroup& group, Diagnostic& finding) {
  finding.message = fmt::format("needs the loader {}, which this target lacks", group.first().name);
  if (!explain_other_libc(group, finding))
    finding.fixes = {fix::rebuild("relink it for the system's loader, or statically")};
}

void explain_relocation(const FaultGroup& group, Diagnostic& finding) {
  finding.message = fmt::format("{} has a relocation of type {}, which {} does not support",
                                requester_name(group), group.first().detail, group.loader().libc_name());
  if (!explain_other_libc(group, finding))
    finding.fixes = {fix::rebuild("rebuild it with -fPIC and the target's own toolchain")};
}

void explain_static_tls(const FaultGroup& group, Diagnostic& finding) {
  const std::string& owner = group.first().provider.path;
  finding.message = fmt::format("{} {}", base_name(owner), group.first().detail);
  finding.fixes = {fix::rebuild("rebuild it without -ftls-model=initial-exec"),
                   fix::Preload{normal_path(owner), true}};
  if (group.loader().libc == Libc::kMusl) finding.concerns.insert(HostPart::kLibc);
  // Every thread would set the room aside, so a huge block is not mended that way.
  constexpr uint64_t kMostRoom = uint64_t{1} << 30;
  const std::optional<Segment>& block = group.first().provider.facts->tls;
  if (group.loader().behaviours.caps_optional_static_tls && block && block->memory_size < kMostRoom) {
    const uint64_t room = std::bit_ceil(block->memory_size + 4096);
    finding.fixes.emplace_back(
        fix::SetVariable{"GLIBC_TUNABLES", fmt::format("glibc.rtld.optional_static_tls={}", room)});
  }
}

void explain_executable_stack(const FaultGroup& group, Diagnostic& finding) {
  finding.message = fmt::format("{} asks for an executable stack, which dlopen refuses from glibc 2.41",
                                requester_name(group));
  if (!group.first().requester.facts->executable_stack)
    finding.cause = "it has no PT_GNU_STACK header, which counts as asking";
  finding.fixes = {fix::rebuild("link it with -z noexecstack"),
                   fix::rebuild("clear the flag with patchelf --clear-execstack"),
                   fix::SetVariable{"GLIBC_TUNABLES", "glibc.rtld.execstack=2"}};
}

void explain_alignment(const FaultGroup& group, Diagnostic& finding) {
  const uint64_t page = group.loader().page_size;
  finding.message =
      fmt::format("the segments of {} are not aligned for {} KiB pages", requester_name(group), page / 1024);
  finding.fixes = {fix::rebuild(fmt::format("link it with -z max-page-size={}", page))};
  if (page == 4096) {
    finding.cause = "a tool has damaged it, as strip does when it runs after patchelf";
    finding.fixes = {fix::rebuild("strip it before patchelf or auditwheel repair, not after")};
  }
}

void explain_isa_level(const FaultGroup& group, Diagnostic& finding) {
  const std::string level = x86_level_name(group.loader().x86_level.value_or(1));
  finding.message = fmt::format("{} is marked as needing {}, and this CPU is {}", requester_name(group),
                                group.first().detail, level);
  finding.fixes = {fix::rebuild("rebuild it with -march=" + level),
                   fix::on_target(fmt::format("deploy on an {} CPU", group.first().detail))};
}

void explain_relr(const FaultGroup& group, Diagnostic& finding) {
  const bool ignored = group.first().effect != Fault::Effect::kError;
  finding.message = ignored ? fmt::format("{} has packed relocations (DT_RELR), which {} ignores",
                                          requester_name(group), group.loader().libc_name())
                            : fmt::format("{} has packed relocations (DT_RELR) and does not declare them",
                                          requester_name(group));
  if (ignored) finding.cause = "it loads with its pointers unrelocated, and crashes when it uses one";
  finding.fixes = {fix::rebuild("link it without -z pack-relative-relocs or --pack-dyn-relocs")};
}

void explain_loader_crash(const FaultGroup& group, Diagnostic& finding) {
  finding.message = fmt::format("{} kills the process: {}", requester_name(group), group.first().detail);
  if (group.first().involves_filter) {
    finding.fixes = {fix::rebuild("link to the library that it stands for")};
  } else if (group.first().provider.facts) {
    finding.fixes = {
        fix::other_build(fmt::format("use the build of {} that it was linked against", group.first().name))};
  } else {
    finding.fixes = {
        fix::rebuild("rename a dependency with patchelf --replace-needed, which updates both tables")};
  }
}

void explain_half_loaded(const FaultGroup& group, Diagnostic& finding) {
  finding.message =
      fmt::format("{} kills the process: it needs {}, which an earlier load that failed left half loaded",
                  requester_name(group), group.first().name);
  finding.cause = "glibc before 2.22 cannot take back a library that is marked NODELETE";
  finding.fixes = {fix::other_build("use a build of the file whose load failed that fits this target")};
}

void explain_missing_init(const FaultGroup& group, Diagnostic& finding) {
  const Strings& defined = group.first().requester.facts->python_modules;
  finding.message =
      fmt::format("{} does not export {}", requester_name(group), group.first().symbols.front());
  finding.cause =
      defined.empty() ? "it exports no init function at all" : "it is the module " + list_in_words(defined);
  finding.fixes = {fix::rebuild(defined.empty() ? "declare the init function with PyMODINIT_FUNC"
                                                : "give the file its module's name")};
  finding.symbols.clear();
}

void explain_suffix(const FaultGroup& group, Diagnostic& finding) {
  const std::string python = group.deployment().python()->interpreter.version.text();
  const ExtensionName name = parse_extension_name(requester_name(group)).value_or(ExtensionName());
  finding.message = fmt::format("Python {} looks for {} files, and does not see {}", python,
                                group.first().detail, name.suffix);
  finding.fixes = {
      fix::other_build(fmt::format("use a build for Python {} on {} with {}", python,
                                   group.loader().architecture->name, name_of(group.loader().libc)))};
  if (name.suffix.ends_with("-darwin.so")) {
    finding.cause = "this is a macOS binary";
  } else if (name.version() && name.version()->text() != python) {
    finding.cause = "it was built for Python " + name.version()->text();
    finding.fixes.emplace_back(fix::UsePython{*name.version()});
  }
}

void explain_preload(const FaultGroup& group, Diagnostic& finding) {
  finding.message = fmt::format("the preload {} cannot be loaded, and is ignored", group.first().name);
  finding.fixes = {fix::on_target("install it, or take it out of LD_PRELOAD and /etc/ld.so.preload")};
  if (!has_text(group.first().name, "/"))
    finding.installable = installation_on(group.deployment().target(), group.first().name);
}

void explain_lazy_symbol(const FaultGroup& group, Diagnostic& finding) {
  explain_missing_symbol(group, finding);
  const Fault::Effect effect = group.first().effect;
  finding.message += effect == Fault::Effect::kRisk
                         ? "; binding is lazy, so the process dies at the first call"
                         : fmt::format("; binding is lazy, and it {} {} as it starts",
                                       effect == Fault::Effect::kDeath ? "calls" : "may call",
                                       finding.symbols.front().demangled);
}

void explain_noexec(const FaultGroup& group, Diagnostic& finding) {
  finding.message = fmt::format("{} lies on a file system that is mounted noexec",
                                normal_path(group.first().provider.path));
  finding.fixes = {fix::on_target("install it on another file system"),
                   fix::on_target("mount this one without noexec")};
}

void explain_refusal(const FaultGroup& group, Diagnostic& finding) {
  const Fault& fault = group.first();
  const Deployment& deployment = group.deployment();
  finding.through = group.attempt.through;
  if (fault.kind == Fault::Kind::kDenied)
    return explain_denial(fault.name, fault.provider.path, deployment.files().user(), deployment, finding);
  explain_forbidden_write(fault.name, fault.provider.path, deployment.files().user(), deployment.target(),
                          finding);
  finding.cause = group.attempt.source_line;
}

struct FaultRule {
  Fault::Kind kind;
  const char* id;
  void (*explain)(const FaultGroup&, Diagnostic&);
};

constexpr auto kFaultRules = std::to_array<FaultRule>({
    {Fault::Kind::kLibraryMissing, "library-missing", explain_missing_library},
    {Fault::Kind::kLibraryUnseen, "library-unseen", explain_unseen_library},
    {Fault::Kind::kLibraryInvalid, "library-invalid", explain_invalid_library},
    {Fault::Kind::kWrongArchitecture, "wrong-architecture", explain_wrong_architecture},
    {Fault::Kind::kInterpreterMissing, "interpreter-missing", explain_missing_interpreter},
    {Fault::Kind::kVersionMissing, "version-missing", explain_missing_version},
    {Fault::Kind::kSymbolMissing, "symbol-missing", explain_missing_symbol},
    {Fault::Kind::kRelocationUnsupported, "relocation-unsupported", explain_relocation},
    {Fault::Kind::kStaticTls, "static-tls", explain_static_tls},
    {Fault::Kind::kExecutableStack, "executable-stack", explain_executable_stack},
    {Fault::Kind::kPageAlignment, "page-alignment", explain_alignment},
    {Fault::Kind::kIsaLevel, "isa-level", explain_isa_level},
    {Fault::Kind::kRelr, "relr-unsupported", explain_relr},
    {Fault::Kind::kLoaderCrash, "loader-crash", explain_loader_crash},
    {Fault::Kind::kHalfLoaded, "loader-crash", explain_half_loaded},
    {Fault::Kind::kInitMissing, "init-missing", explain_missing_init},
    {Fault::Kind::kSuffixMismatch, "suffix-mismatch", explain_suffix},
    {Fault::Kind::kPreloadIgnored, "preload-ignored", explain_preload},
    {Fault::Kind::kLazySymbol, "symbol-missing-lazy", explain_lazy_symbol},
    {Fault::Kind::kLibraryNotSupplied, "library-unseen", explain_unsupplied_library},
    {Fault::Kind::kNeedsSettings, "import-undecided", explain_needed_settings},
    {Fault::Kind::kModuleNotSupplied, "module-not-supplied", explain_unsupplied_module},
    {Fault::Kind::kModuleMissing, "module-missing", explain_missing_module},
    {Fault::Kind::kStandardModuleMissing, "module-missing", explain_missing_standard_module},
    {Fault::Kind::kRaises, "import-raises", explain_raise},
    {Fault::Kind::kExits, "import-raises", explain_raise},
    {Fault::Kind::kFunctionMissing, "symbol-missing", explain_missing_function},
    {Fault::Kind::kDenied, "permission-denied", explain_refusal},
    {Fault::Kind::kWriteForbidden, "write-forbidden", explain_refusal},
    {Fault::Kind::kUndecided, "import-undecided", explain_undecided},
    {Fault::Kind::kNoexecMount, "noexec-mount", explain_noexec},
    {Fault::Kind::kBuildMissing, "build-missing", explain_missing_build},
    {Fault::Kind::kNodeAbi, "node-abi", explain_node_abi},
    {Fault::Kind::kAddonUnregistered, "addon-unregistered", explain_unregistered_addon},
    {Fault::Kind::kFrozenModuleMissing, "module-missing", explain_missing_frozen_module},
    {Fault::Kind::kByteCodeUnread, "byte-code-unread", explain_unread_byte_code},
});

// Faults of one kind and severity share a cause when this is equal.
std::string cause_key(const Fault& fault, const Deployment& deployment) {
  using enum Fault::Kind;
  if ((fault.kind == kLibraryMissing || fault.kind == kSymbolMissing) && is_for_other_libc(fault, deployment))
    return "other libc";
  // One wheel or package brings all parts of cuDNN or cuBLAS.
  const auto of_cuda = fault.kind == kLibraryMissing ? cuda_library_named(fault.name) : std::nullopt;
  if (of_cuda && !of_cuda->is_from_driver()) return of_cuda->component + of_cuda->number;
  std::string provider = normal_path(fault.provider.path);
  switch (fault.kind) {
    case kLibraryMissing:
    case kLibraryUnseen:
    case kInterpreterMissing:
    case kModuleMissing:
    case kStandardModuleMissing:
    case kPreloadIgnored: return fault.name;
    case kLibraryNotSupplied:
    case kModuleNotSupplied: return "";
    // libc, libm and the loader are one release.
    case kVersionMissing: return fault.version.starts_with("GLIBC_") ? "glibc" : provider;
    case kSymbolMissing:
    case kLazySymbol:
      if (is_python_symbol(fault.symbols.front())) return "python";
      return provider.empty() ? fault.symbols.front() : provider;
    case kWrongArchitecture: return fault.provider.facts->architecture_name();
    case kLibraryInvalid:
      return fault.provider.facts && !fault.provider.facts->is_elf()
                 ? std::string(describe(fault.provider.facts->format))
                 : provider;
    case kStaticTls: return provider;
    case kNoexecMount: return "";
    case kNodeAbi: return fault.version;
    case kSuffixMismatch: return std::string(cut(base_name(fault.requester.path), ".").second);
    default: return normal_path(fault.requester.path);
  }
}

Severity severity_of(const Attempt& attempt, const Fault& fault) {
  if (fault.effect == Fault::Effect::kRisk || !attempt.is_mandatory()) return Severity::kWarning;
  return fault.effect == Fault::Effect::kUnknown || attempt.doubt ? Severity::kUnknown : Severity::kError;
}

Stage stage_of(const Attempt& attempt, const Fault& fault) {
  if (fault.effect == Fault::Effect::kRisk) return Stage::kRisk;
  if (!attempt.is_mandatory()) return Stage::kFeatureUnavailable;
  return fault.effect == Fault::Effect::kDeath ? Stage::kCrashAtImport : Stage::kImport;
}

std::string reason_for(const LoadDoubt& doubt) {
  if (doubt.kind == LoadDoubt::Kind::kUsedLater)
    return doubt.source_line +
           " loads it and the error is caught, but the code that follows may depend on it";
  if (doubt.kind == LoadDoubt::Kind::kUntracedCall)
    return "values lead to " + doubt.source_line + ", and a call that hostfit cannot trace may change them";
  return (doubt.source_line.empty() ? "compiled code" : doubt.source_line) +
         (doubt.kind == LoadDoubt::Kind::kCondition
              ? " loads it under a condition that hostfit cannot decide"
              : " opens a library whose name could not be worked out, and which may supply this");
}

// Those that the kind of fault and its library tell. An explanation may add others.
std::set<HostPart> concerns_of(const Fault& fault) {
  using enum Fault::Kind;
  std::set<HostPart> parts;
  for (const std::string_view name : {base_name(fault.name), base_name(fault.provider.path)}) {
    if (name.starts_with("libstdc++") || name.starts_with("libgcc_s")) parts.insert(HostPart::kCppRuntime);
    if (name.starts_with("ld-musl") || name.starts_with("libc.musl")) parts.insert(HostPart::kLibc);
  }
  switch (fault.kind) {
    case kWrongArchitecture:
    case kRelocationUnsupported:
    case kExecutableStack:
    case kRelr: parts.insert(HostPart::kLibc); break;
    case kSuffixMismatch: parts.insert(HostPart::kPython); break;
    case kIsaLevel: parts.insert(HostPart::kCpu); break;
    case kPageAlignment: parts.insert(HostPart::kPageSize); break;
    case kNoexecMount: parts.insert(HostPart::kMounts); break;
    default: break;
  }
  return parts;
}

// Another release of a file may well stop at another line, for another reason.
Strings cause_in(const FaultGroup& group) {
  const Fault& first = group.first();
  Strings subject = {cause_key(first, group.deployment())};
  if (first.kind == Fault::Kind::kRaises || first.kind == Fault::Kind::kExits)
    append_to(subject, Strings{group.attempt.source_line, first.name});
  return subject;
}

Diagnostic finding_of(const FaultGroup& group) {
  const Fault& first = group.first();
  const FaultRule& rule = *std::ranges::find(kFaultRules, first.kind, &FaultRule::kind);
  Diagnostic finding{.rule = rule.id,
                     .severity = severity_of(group.attempt, first),
                     .stage = stage_of(group.attempt, first),
                     .loader_message = first.line,
                     .exception = first.effect == Fault::Effect::kError && !first.line.empty()
                                      ? name_of(group.attempt.exception) + std::string(group.attempt.thrown)
                                      : "",
                     .lost = group.lost,
                     .through = group.attempt.through,
                     .searched = first.searched,
                     .concerns = concerns_of(first),
                     .about = cause_in(group)};
  for (const std::string& path : first.chain) finding.through.push_back(ChainStep::file(normal_path(path)));
  const std::string last(first.name.empty() ? base_name(first.provider.path) : first.name);
  const bool is_named = !finding.through.empty() && finding.through.back().kind != ChainStep::Kind::kImport &&
                        base_name(finding.through.back().name) == base_name(last);
  if (!last.empty() && !is_named) finding.through.push_back(ChainStep::file(last));

  std::set<std::string> symbols;
  for (const Fault* fault : group.faults) {
    const std::string& file = fault->requester.path.empty() ? fault->provider.path : fault->requester.path;
    add_once(finding.files, normal_path(file.empty() ? fault->name : file));
    for (const std::string& symbol : fault->symbols) {
      if (!symbol.empty() && symbols.insert(symbol).second)
        finding.symbols.push_back({symbol, demangle(symbol)});
    }
  }
  rule.explain(group, finding);
  explain_hidden_file(group, finding);
  finding.fixes.insert(finding.fixes.begin(), group.attempt.fixes.begin(), group.attempt.fixes.end());
  if (group.attempt.doubt) finding.cause = reason_for(*group.attempt.doubt);
  if (const std::string& function = group.attempt.uncalled; !function.empty()) {
    finding.cause +=
        fmt::format("{}it happens once {}() is called; the application's own code is judged whole",
                    finding.cause.empty() ? "" : "; ", function);
  }
  explain_table_limits(group, finding);
  explain_profile_limits(group, finding);
  return finding;
}

std::vector<FaultGroup> group_faults(const Evidence& evidence) {
  std::vector<FaultGroup> groups;
  std::map<std::tuple<Fault::Kind, std::string, bool>, size_t> group_of;
  // Mandatory loads go first, so that a cause that also breaks optional ones is reported once, as an error.
  for (const int rank : {0, 1, 2}) {
    for (const Attempt& attempt : evidence.simulation.attempts) {
      if ((!attempt.is_mandatory() ? 2 : attempt.doubt ? 1 : 0) != rank) continue;
      for (const Fault& fault : attempt.result.faults) {
        // A back end for GPUs lacks CUDA as a whole.
        const bool lacks_cuda = attempt.lost && attempt.lost->kind == Loss::Kind::kGpu &&
                                fault.kind == Fault::Kind::kLibraryMissing && cuda_library_named(fault.name);
        const auto [entry, is_new] = group_of.try_emplace(
            {fault.kind, lacks_cuda ? "CUDA of " + attempt.lost->name : cause_key(fault, evidence.deployment),
             fault.effect == Fault::Effect::kRisk},
            groups.size());
        if (is_new) groups.push_back({evidence, attempt});
        FaultGroup& group = groups[entry->second];
        group.faults.push_back(&fault);
        if (!group.attempt.is_mandatory() && !attempt.is_mandatory() && attempt.lost)
          add_once(group.lost, *attempt.lost);
      }
    }
  }
  return groups;
}

}  // namespace

Diagnostics check_loads(const Evidence& evidence) {
  Diagnostics findings;
  std::set<Strings> doubted_folders;
  for (const FaultGroup& group : group_faults(evidence)) {
    if (is_found_past_unscanned(group) && !doubted_folders.insert(unscanned_folders(group)).second) continue;
    findings.push_back(finding_of(group));
  }
  return findings;
}

}  // namespace hostfit
