// Groups the loader's faults by cause, and explains the kinds that take a sentence or two.
#include <fmt/format.h>

#include <array>
#include <set>

#include "base/path.h"
#include "checks/fault_group.h"
#include "elf/object_reader.h"
#include "gpu_facts/cuda/cuda_library.h"

namespace hostfit {
namespace {

std::string_view requester_name(const FaultGroup& group) { return base_name(group.first().requester.path); }

void explain_missing_interpreter(const FaultGroup& group, Finding& finding) {
  finding.message = fmt::format("needs the loader {}, which this target lacks", group.first().name);
  if (!explain_other_libc(group, finding))
    finding.fixes = {"relink it for the system's loader, or statically"};
}

void explain_relocation(const FaultGroup& group, Finding& finding) {
  finding.message = fmt::format("{} has a relocation of type {}, which {} does not support",
                                requester_name(group), group.first().detail, group.loader().libc_name());
  if (!explain_other_libc(group, finding))
    finding.fixes = {"rebuild it with -fPIC and the target's own toolchain"};
}

void explain_static_tls(const FaultGroup& group, Finding& finding) {
  const std::string& owner = group.first().provider.path;
  finding.message = fmt::format("{} {}", base_name(owner), group.first().detail);
  finding.fixes = {"rebuild it without -ftls-model=initial-exec",
                   fmt::format("start Python with LD_PRELOAD={}", normal_path(owner))};
  if (group.loader().behaviours.caps_optional_static_tls) {
    const uint64_t room = std::bit_ceil(group.first().provider.facts->tls->memory_size + 4096);
    finding.fixes.push_back(fmt::format("set GLIBC_TUNABLES=glibc.rtld.optional_static_tls={}", room));
  }
}

void explain_executable_stack(const FaultGroup& group, Finding& finding) {
  finding.message = fmt::format("{} asks for an executable stack, which dlopen refuses from glibc 2.41",
                                requester_name(group));
  if (!group.first().requester.facts->executable_stack)
    finding.cause = "it has no PT_GNU_STACK header, which counts as asking";
  finding.fixes = {"link it with -z noexecstack", "clear the flag with patchelf --clear-execstack",
                   "set GLIBC_TUNABLES=glibc.rtld.execstack=2"};
}

void explain_alignment(const FaultGroup& group, Finding& finding) {
  const uint64_t page = group.loader().page_size;
  finding.message =
      fmt::format("the segments of {} are not aligned for {} KiB pages", requester_name(group), page / 1024);
  finding.fixes = {fmt::format("link it with -z max-page-size={}", page)};
  if (page == 4096) {
    finding.cause = "a tool has damaged it, as strip does when it runs after patchelf";
    finding.fixes = {"strip it before patchelf or auditwheel repair, not after"};
  }
}

void explain_isa_level(const FaultGroup& group, Finding& finding) {
  const std::string level = x86_level_name(group.loader().x86_level.value_or(1));
  finding.message = fmt::format("{} is marked as needing {}, and this CPU is {}", requester_name(group),
                                group.first().detail, level);
  finding.fixes = {"rebuild it with -march=" + level,
                   fmt::format("deploy on an {} CPU", group.first().detail)};
}

void explain_relr(const FaultGroup& group, Finding& finding) {
  const bool ignored = group.first().effect != Fault::Effect::kError;
  finding.message = ignored ? fmt::format("{} has packed relocations (DT_RELR), which {} ignores",
                                          requester_name(group), group.loader().libc_name())
                            : fmt::format("{} has packed relocations (DT_RELR) and does not declare them",
                                          requester_name(group));
  if (ignored) finding.cause = "it loads with its pointers unrelocated, and crashes when it uses one";
  finding.fixes = {"link it without -z pack-relative-relocs or --pack-dyn-relocs"};
}

void explain_loader_crash(const FaultGroup& group, Finding& finding) {
  finding.message = fmt::format("{} kills the process: {}", requester_name(group), group.first().detail);
  if (has_text(group.first().detail, "a filter")) {
    finding.fixes = {"link to the library that it stands for"};
  } else if (group.first().provider.facts) {
    finding.fixes = {fmt::format("use the build of {} that it was linked against", group.first().name)};
  } else {
    finding.fixes = {"rename a dependency with patchelf --replace-needed, which updates both tables"};
  }
}

void explain_missing_init(const FaultGroup& group, Finding& finding) {
  const Strings& defined = group.first().requester.facts->python_modules;
  finding.message =
      fmt::format("{} does not export {}", requester_name(group), group.first().symbols.front());
  finding.cause =
      defined.empty() ? "it exports no init function at all" : "it is the module " + list_in_words(defined);
  finding.fixes = {defined.empty() ? "declare the init function with PyMODINIT_FUNC"
                                   : "give the file its module's name"};
  finding.symbols.clear();
}

void explain_suffix(const FaultGroup& group, Finding& finding) {
  const std::string python = group.deployment().python()->interpreter.version.text();
  const ExtensionName name = parse_extension_name(requester_name(group)).value_or(ExtensionName());
  finding.message = fmt::format("Python {} looks for {} files, and does not see {}", python,
                                group.first().detail, name.suffix);
  finding.fixes = {fmt::format("use a build for Python {} on {} with {}", python,
                               group.loader().architecture->name, name_of(group.loader().libc))};
  if (name.suffix.ends_with("-darwin.so")) {
    finding.cause = "this is a macOS binary";
  } else if (name.version() && name.version()->text() != python) {
    finding.cause = "it was built for Python " + name.version()->text();
    finding.fixes.push_back("deploy with Python " + name.version()->text());
  }
}

void explain_preload(const FaultGroup& group, Finding& finding) {
  finding.message = fmt::format("the preload {} cannot be loaded, and is ignored", group.first().name);
  finding.fixes = {"install it, or take it out of LD_PRELOAD and /etc/ld.so.preload"};
}

void explain_lazy_symbol(const FaultGroup& group, Finding& finding) {
  explain_missing_symbol(group, finding);
  finding.message += "; binding is lazy, so the process dies at the first call";
}

void explain_noexec(const FaultGroup& group, Finding& finding) {
  finding.message = fmt::format("{} lies on a file system that is mounted noexec",
                                normal_path(group.first().provider.path));
  finding.fixes = {"install it on another file system", "mount this one without noexec"};
}

struct FaultRule {
  Fault::Kind kind;
  const char* id;
  void (*explain)(const FaultGroup&, Finding&);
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
    {Fault::Kind::kInitMissing, "init-missing", explain_missing_init},
    {Fault::Kind::kSuffixMismatch, "suffix-mismatch", explain_suffix},
    {Fault::Kind::kPreloadIgnored, "preload-ignored", explain_preload},
    {Fault::Kind::kLazySymbol, "symbol-missing-lazy", explain_lazy_symbol},
    {Fault::Kind::kLibraryNotSupplied, "library-unseen", explain_unsupplied_library},
    {Fault::Kind::kModuleNotSupplied, "module-not-supplied", explain_unsupplied_module},
    {Fault::Kind::kModuleMissing, "module-missing", explain_missing_module},
    {Fault::Kind::kFunctionMissing, "symbol-missing", explain_missing_function},
    {Fault::Kind::kUndecided, "import-undecided", explain_undecided},
    {Fault::Kind::kNoexecMount, "noexec-mount", explain_noexec},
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
    case kSuffixMismatch: return std::string(cut(base_name(fault.requester.path), ".").second);
    default: return normal_path(fault.requester.path);
  }
}

Severity severity_of(const Attempt& attempt, const Fault& fault) {
  if (fault.effect == Fault::Effect::kRisk || !attempt.mandatory) return Severity::kWarning;
  return fault.effect == Fault::Effect::kUnknown || !attempt.doubt.empty() ? Severity::kUnknown
                                                                           : Severity::kError;
}

Stage stage_of(const Attempt& attempt, const Fault& fault) {
  if (fault.effect == Fault::Effect::kRisk) return Stage::kRisk;
  if (!attempt.mandatory) return Stage::kFeatureUnavailable;
  return fault.effect == Fault::Effect::kDeath ? Stage::kCrashAtImport : Stage::kImport;
}

Finding finding_of(const FaultGroup& group, const Strings& lost) {
  const Fault& first = group.first();
  const FaultRule& rule = *std::ranges::find(kFaultRules, first.kind, &FaultRule::kind);
  Finding finding{.rule = rule.id,
                  .severity = severity_of(group.attempt, first),
                  .stage = stage_of(group.attempt, first),
                  .loader_message = first.line,
                  .exception = first.effect == Fault::Effect::kError && !first.line.empty()
                                   ? group.attempt.exception
                                   : "",
                  .lost = list_in_words(lost, 3),
                  .through = group.attempt.through};
  for (const std::string& path : first.chain) finding.through.push_back(normal_path(path));
  const std::string last(first.name.empty() ? base_name(first.provider.path) : first.name);
  const bool is_named = !finding.through.empty() && base_name(finding.through.back()) == base_name(last);
  if (!last.empty() && !is_named) finding.through.push_back(last);
  for (const SearchStep& step : first.searched)
    finding.searched.push_back({step.path, step.rule, step.outcome});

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
  finding.fixes.insert(finding.fixes.begin(), group.attempt.fixes.begin(), group.attempt.fixes.end());
  if (!group.attempt.doubt.empty()) finding.cause = group.attempt.doubt;
  return finding;
}

}  // namespace

void check_loads(const Evidence& evidence, Findings& findings) {
  std::vector<std::pair<FaultGroup, Strings>> groups;
  std::map<std::tuple<Fault::Kind, std::string, bool>, size_t> group_of;
  // Mandatory loads go first, so that a cause that also breaks optional ones is reported once, as an error.
  for (const int rank : {0, 1, 2}) {
    for (const Attempt& attempt : evidence.simulation.attempts) {
      if ((!attempt.mandatory ? 2 : attempt.doubt.empty() ? 0 : 1) != rank) continue;
      for (const Fault& fault : attempt.result.faults) {
        const auto [entry, is_new] = group_of.try_emplace(
            {fault.kind, cause_key(fault, evidence.deployment), fault.effect == Fault::Effect::kRisk},
            groups.size());
        if (is_new) groups.emplace_back(FaultGroup{evidence, attempt}, Strings());
        auto& [group, lost] = groups[entry->second];
        group.faults.push_back(&fault);
        if (!group.attempt.mandatory && !attempt.lost.empty()) add_once(lost, attempt.lost);
      }
    }
  }
  for (const auto& [group, lost] : groups) findings.push_back(finding_of(group, lost));
}

}  // namespace hostfit
