#include "cpu/findings.h"
#include <fmt/format.h>

#include "base/data.h"
#include "base/path.h"
#include "cpu/requirements.h"

namespace hostfit {
namespace {

// Needs of one kind, which are reported together.
struct NeedGroup {
  const CpuNeed* first = nullptr;
  isa::FeatureSet features;
  Strings files;
  std::vector<Loss> lost;

  void add(const CpuNeed& need, const Attempt& attempt) {
    if (first == nullptr) first = &need;
    features.set(need.feature);
    add_once(files, normal_path(need.evidence.file));
    if (!attempt.is_mandatory() && attempt.lost) add_once(lost, *attempt.lost);
  }
};

struct NeedGroups {
  NeedGroup fatal;      // the import or start certainly ends there
  NeedGroup optional;   // a load that may not be made, or whose refusal is caught
  NeedGroup possible;   // one that dies, if the import makes it
  NeedGroup undecided;  // built for it, and perhaps not past start-up
  NeedGroup in_use;
  NeedGroup present;  // in scanned code, perhaps behind a CPU test
};

// Another file with much the same name may be loaded in its place, and this CPU can run that one.
bool has_stand_in(const Simulation& simulation, const Attempt& attempt) {
  const auto stem_of = [](const Attempt& each) { return cut(base_name(each.path), ".").first; };
  const std::string_view stem = stem_of(attempt);
  return std::ranges::any_of(simulation.attempts, [&](const Attempt& other) {
    const std::string_view other_stem = stem_of(other);
    const auto shared = static_cast<size_t>(std::ranges::mismatch(stem, other_stem).in1 - stem.begin());
    return &other != &attempt && other.reach == Reach::kPossible &&
           3 * shared >= 2 * std::min(stem.size(), other_stem.size()) && !other.result.failure() &&
           !simulation.startup->stops(&other - simulation.attempts.data());
  });
}

// Whether the import may make a load that is not mandatory.
bool may_be_made(const Simulation& simulation, const Attempt& attempt) {
  return (attempt.reach == Reach::kPossible || attempt.is_guessed) && !has_stand_in(simulation, attempt);
}

NeedGroups group_needs(const CpuCase& evidence) {
  NeedGroups groups;
  for (const CpuNeed& need : evidence.cpu.needs) {
    const Attempt& attempt = evidence.simulation.attempts[need.attempt];
    // No handler catches a signal or an exit.
    const bool escapes = !attempt.may_swallow(need.exception);
    if (!need.is_at_load()) continue;
    const bool is_fatal = attempt.is_mandatory() && escapes;
    (is_fatal ? groups.fatal : groups.optional).add(need, attempt);
    if (!is_fatal && escapes && may_be_made(evidence.simulation, attempt)) groups.possible.add(need, attempt);
  }
  if (groups.fatal.first != nullptr) groups.possible = {};
  if (groups.possible.first != nullptr && groups.optional.files == groups.possible.files)
    groups.optional = {};
  // One cause is reported once, however many files it breaks.
  if (groups.optional.first != nullptr && (groups.optional.features & ~groups.fatal.features).none()) {
    for (const std::string& file : groups.optional.files) add_once(groups.fatal.files, file);
    groups.optional = {};
  }
  for (const CpuNeed& need : evidence.cpu.needs) {
    const Attempt& attempt = evidence.simulation.attempts[need.attempt];
    const bool is_reported = groups.fatal.features[need.feature] || groups.possible.features[need.feature] ||
                             contains(groups.optional.files, normal_path(need.evidence.file));
    if (need.is_at_load() || is_reported) continue;
    const bool is_undecided = need.may_stop_load && groups.fatal.first == nullptr &&
                              (attempt.is_mandatory() || may_be_made(evidence.simulation, attempt));
    if (need.unfollowed_call && !is_undecided) continue;
    (is_undecided         ? groups.undecided
     : need.is_required() ? groups.in_use
                          : groups.present)
        .add(need, attempt);
  }
  if ((groups.in_use.features & ~groups.undecided.features).none()) groups.in_use = {};
  return groups;
}

std::string features_in_words(isa::Family family, const isa::FeatureSet& features) {
  const std::string names = list_in_words(isa::titles(features), 5);
  const std::string level = isa::level_of(family, features);
  return level == isa::level_of(family, {}) ? names : fmt::format("{} ({})", names, level);
}

// The -march that suits a CPU.
std::string march_for(isa::Family family, const Cpu& cpu) {
  if (family == isa::Family::kX86) return x86_level_name(cpu.x86_level());
  if (family == isa::Family::kArm32) return cpu.features.contains("vfpv3") ? "armv7-a+fp" : "armv6+fp -marm";
  return cpu.features.contains("atomics") ? "armv8.1-a" : "armv8-a";
}

Fixes cpu_fixes(const CpuCase& evidence, const NeedGroup& group) {
  const isa::Family family = evidence.cpu.family;
  const std::string march = march_for(family, *evidence.target.cpu);
  Fixes fixes = {fix::rebuild(
      fmt::format("rebuild it with -march={}, and put newer instructions behind a CPU test", march))};
  if (auto oldest = isa::oldest_cpus(family, group.features | evidence.cpu.to_go_on); !oldest.empty())
    fixes.emplace_back(fix::UseCpu{std::move(oldest)});
  return fixes;
}

Diagnostic finding_of_needs(const CpuCase& evidence, const NeedGroup& group, std::string_view when) {
  const CpuNeed& need = *group.first;
  const Attempt& attempt = evidence.simulation.attempts[need.attempt];
  Diagnostic finding{.message = fmt::format("needs {} {}, which {} lacks",
                                            features_in_words(evidence.cpu.family, group.features), when,
                                            evidence.target.cpu->name),
                     .lost = group.lost,
                     .files = group.files,
                     .through = attempt.through,
                     .fixes = cpu_fixes(evidence, group),
                     .concerns = {HostPart::kCpu},
                     .disassembly = need.evidence.disassembly};
  finding.through.push_back(ChainStep::file(normal_path(attempt.path)));
  if (need.reason != CpuNeed::Reason::kCompiled) {
    for (const std::string& function : need.evidence.call_path)
      finding.through.push_back({ChainStep::Kind::kFunction, function});
  }

  const std::string_view file = base_name(need.evidence.file);
  const std::string place = describe(need.evidence);
  if (need.reason == CpuNeed::Reason::kRefusal) {
    finding.cause = fmt::format("{} tests the CPU and gives up{}", file, place.empty() ? "" : ", " + place);
  } else if (need.unfollowed_call) {
    finding.cause =
        fmt::format("the import calls {}, which could not be followed, and {} holds {}",
                    need.unfollowed_call->empty() ? "compiled code" : "`" + *need.unfollowed_call + "`", file,
                    place.empty() ? "it" : place);
  } else if (need.reason == CpuNeed::Reason::kCompiled || need.reason == CpuNeed::Reason::kAttributes) {
    finding.cause = fmt::format("{} was compiled for such a CPU{}", file, place.empty() ? "" : ": " + place);
  } else {
    finding.cause =
        fmt::format("{} reaches {} with no CPU test in the way", file, place.empty() ? "it" : place);
  }
  if (isa::features()[need.feature].silent)
    finding.cause += "; this CPU computes something else, and does not stop";
  if (isa::features()[need.feature].name == "thumb2")
    finding.cause +=
        "; this CPU takes some Thumb-2 instructions for calls, so a segmentation fault is possible too";
  return finding;
}

Diagnostic finding_at_load(const CpuCase& evidence, const NeedGroup& group, bool is_fatal) {
  const CpuNeed& need = *group.first;
  Diagnostic finding = finding_of_needs(evidence, group, "to " + name_of(evidence.simulation.action));
  finding.rule = need.reason == CpuNeed::Reason::kRefusal ? "cpu-refused" : "illegal-instruction";
  finding.severity = is_fatal ? Severity::kError : Severity::kWarning;
  finding.stage = !is_fatal                ? Stage::kFeatureUnavailable
                  : need.exception.empty() ? Stage::kCrashAtImport
                                           : Stage::kImport;
  finding.loader_message = need.last_words;
  finding.exception = need.last_words.empty() ? "" : need.exception;
  return finding;
}

Diagnostic note_of_presence(const CpuCase& evidence, const NeedGroup& group) {
  const CpuEvidence& first = group.first->evidence;
  return {.rule = "cpu-present",
          .severity = Severity::kNote,
          .stage = Stage::kRisk,
          .message = fmt::format("contains {}, which {} lacks; a CPU test may guard it",
                                 list_in_words(isa::titles(group.features), 5), evidence.target.cpu->name),
          .cause = fmt::format("{} has {}", base_name(first.file), describe(first)),
          .files = group.files,
          .concerns = {HostPart::kCpu},
          .disassembly = first.disassembly};
}

Diagnostics check_unnamed_cpu(const CpuCase& evidence) {
  if (evidence.cpu.family != isa::Family::kX86 && evidence.cpu.family != isa::Family::kAarch64) return {};
  const isa::FeatureSet assumed = assumed_features(evidence.target, evidence.cpu.family);
  CpuNeeds beyond = evidence.cpu;
  std::erase_if(beyond.needs, [&](const CpuNeed& need) { return assumed[need.feature]; });
  const NeedGroups groups = group_needs({evidence.target, evidence.simulation, beyond});
  const NeedGroup& group = groups.fatal.first != nullptr      ? groups.fatal
                           : groups.possible.first != nullptr ? groups.possible
                                                              : groups.undecided;
  const bool is_sure = &group == &groups.fatal;
  if (group.first == nullptr) return {};
  const Attempt& attempt = evidence.simulation.attempts[group.first->attempt];
  const std::string place = describe(group.first->evidence);
  return {{.rule = "cpu-unnamed",
           .severity = Severity::kUnknown,
           .stage = Stage::kCrashAtImport,
           .message = fmt::format("{} {} to {}, and this target names no CPU", is_sure ? "needs" : "may need",
                                  features_in_words(evidence.cpu.family, group.features),
                                  name_of(evidence.simulation.action)),
           .cause = fmt::format("{} {}{}", base_name(group.files.front()),
                                group.first->is_at_load() ? "needs it as it starts"
                                : group.first->unfollowed_call
                                    ? "holds it, and the import calls code that could not be followed"
                                    : "was compiled for it",
                                place.empty() ? "" : ": " + place),
           .files = group.files,
           .through = attempt.through,
           .fixes = {fix::in_request("name the oldest CPU that it runs on: --cpu NAME")},
           .concerns = {HostPart::kCpu},
           .disassembly = group.first->evidence.disassembly}};
}

bool fails_earlier(const Simulation& simulation, size_t attempt) {
  return std::any_of(simulation.attempts.begin(),
                     simulation.attempts.begin() + static_cast<ptrdiff_t>(attempt),
                     [](const Attempt& each) { return each.is_mandatory() && each.result.failure(); });
}

}  // namespace

Diagnostics check_cpu(const CpuCase& evidence) {
  Diagnostics findings;
  if (!evidence.cpu.coverage.unread_files.empty()) {
    const Strings& files = evidence.cpu.coverage.unread_files;
    findings.push_back(
        {.rule = "code-unread",
         .severity = Severity::kWarning,
         .stage = Stage::kRisk,
         .message = fmt::format("the code of {} cannot be read, so what it needs of the CPU is not known",
                                base_name(files.front())),
         .files = files,
         .fixes = {fix::rebuild("build it again")},
         .concerns = {HostPart::kCpu}});
  }
  if (!evidence.target.cpu) {
    append_to(findings, check_unnamed_cpu(evidence));
    return findings;
  }
  const NeedGroups groups = group_needs(evidence);
  if (groups.fatal.first != nullptr) {
    findings.push_back(finding_at_load(evidence, groups.fatal, true));
    findings.back().is_met_first = !fails_earlier(evidence.simulation, groups.fatal.first->attempt);
  }
  if (groups.optional.first != nullptr) findings.push_back(finding_at_load(evidence, groups.optional, false));
  if (groups.possible.first != nullptr) {
    Diagnostic& finding = findings.emplace_back(finding_at_load(evidence, groups.possible, true));
    finding.rule = "cpu-undecided";
    finding.severity = Severity::kUnknown;
    finding.message += ", and whether the import comes to that file cannot be decided";
    finding.lost.clear();
  }
  if (groups.undecided.first != nullptr) {
    Diagnostic& finding =
        findings.emplace_back(finding_of_needs(evidence, groups.undecided, "when it is used"));
    finding.rule = "cpu-undecided";
    finding.severity = Severity::kUnknown;
    finding.stage = Stage::kCrashAtImport;
    finding.message += ", and its start-up could not be shown to do without";
  }
  if (groups.in_use.first != nullptr) {
    Diagnostic& finding = findings.emplace_back(finding_of_needs(evidence, groups.in_use, "when it is used"));
    finding.rule = "cpu-in-use";
    finding.severity = Severity::kWarning;
    finding.stage = Stage::kRisk;
  }
  // It would add nothing to a crash.
  if (groups.present.first != nullptr && groups.fatal.first == nullptr)
    findings.push_back(note_of_presence(evidence, groups.present));
  return findings;
}

Diagnostics check_page_size(const Simulation& simulation) {
  Diagnostics findings;
  const auto& startup = simulation.startup;
  for (size_t index = 0; startup && index < startup->survivals.size(); ++index) {
    const Survival& survival = startup->survivals[index];
    if (!survival.refusal || survival.demanded.any()) continue;
    const isa::CodeLoad& load = startup->code.loads()[index];
    const Attempt& attempt = simulation.attempts[load.attempt];
    const isa::Outcome& refusal = *survival.refusal;
    const std::string file =
        normal_path((refusal.trail.empty() ? &load.root() : refusal.trail.back().image)->file().path);
    const bool dies = survival.kind == Survival::Kind::kDies;
    Diagnostic& finding = findings.emplace_back(Diagnostic{
        .rule = "page-size-refused",
        .severity = !attempt.is_mandatory() ? Severity::kWarning
                    : dies                  ? Severity::kError
                                            : Severity::kUnknown,
        .stage = attempt.is_mandatory() ? Stage::kCrashAtImport : Stage::kFeatureUnavailable,
        .message = fmt::format("was built for smaller pages than this target's, of {} KiB",
                               *startup->page_size / 1024),
        .loader_message = refusal.message.empty() && refusal.kind == isa::Outcome::Kind::kAborts
                              ? "Aborted"
                              : refusal.message,
        .cause = fmt::format("{} asks for the page size as it starts, and {}", base_name(file),
                             dies ? "gives up" : "its allocator then gives no memory"),
        .files = {file},
        .through = attempt.through,
        .fixes =
            {fix::rebuild(
                 "build it for 64 KiB pages, which serves smaller ones too; for jemalloc, --with-lg-page=16"),
             fix::on_target("use a kernel with 4 KiB pages")},
        .concerns = {HostPart::kPageSize}});
    finding.through.push_back(ChainStep::file(normal_path(attempt.path)));
    if (!attempt.is_mandatory() && attempt.lost) finding.lost = {*attempt.lost};
  }
  return findings;
}

Strings cpu_assumptions(const CpuCase& evidence) {
  if (evidence.target.cpu) return {};
  Strings assumptions;
  const NeedGroups groups = group_needs(evidence);
  const auto state = [&](const NeedGroup& group, std::string_view when) {
    if (group.first == nullptr) return;
    assumptions.push_back(fmt::format("the CPU has {}, which {} needs {} (--cpu)",
                                      features_in_words(evidence.cpu.family, group.features),
                                      base_name(group.files.front()), when));
  };
  state(groups.fatal, "to " + name_of(evidence.simulation.action));
  state(groups.in_use, "when it is used");
  return assumptions;
}

Diagnostics check_cpu_vendor(const CpuCase& evidence) {
  Diagnostics findings;
  const auto& cpu = evidence.target.cpu;
  if (!cpu) return findings;
  for (const Table::Row& row : Table(data_file("vendor-libraries.tsv"))) {
    if (row["vendor"] != cpu->vendor) continue;
    Strings files;
    for (const Attempt& attempt : evidence.simulation.attempts) {
      for (const LoadedFile& file : attempt.result.added) {
        const auto is_mark = [&](std::string_view name) { return name.starts_with(row["export"]); };
        if (base_name(file.path).starts_with(row["file"]) &&
            (row["export"].empty() || std::ranges::any_of(file.facts->exports.names(), is_mark))) {
          add_once(files, normal_path(file.path));
        }
      }
    }
    if (files.empty()) continue;
    findings.push_back({.rule = "cpu-vendor",
                        .severity = Severity::kNote,
                        .stage = Stage::kRisk,
                        .message = fmt::format("loads {}, and this CPU is {}'s", row["product"], cpu->vendor),
                        .cause = std::string(row["known"]),
                        .files = files,
                        .fixes = {fix::on_target(std::string(row["advice"]))}});
  }
  return findings;
}

}  // namespace hostfit
