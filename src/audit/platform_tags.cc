// Each platform tag against what the files need, and the best tag that they deserve.
#include <fmt/format.h>

#include <ranges>

#include "audit/arm_variants.h"
#include "audit/audit.h"
#include "audit/outside_needs.h"
#include "audit/platform_policy.h"
#include "elf/object_reader.h"
#include "gpu_facts/gpu_stack.h"

namespace hostfit {
namespace {

void add_users(const OutsideNeeds::Users& users, Diagnostic& finding) {
  for (const std::string& file : users.files) add_once(finding.files, file);
  for (const std::string& symbol : users.symbols) finding.symbols.push_back({symbol, demangle(symbol)});
}

// One finding for each family that goes too high, naming its highest version.
void add_version_breaches(const PlatformPolicy& policy, const OutsideNeeds& needs, Diagnostics& breaches) {
  std::map<std::string_view, size_t> by_family;
  for (const auto& [name, users] : std::views::reverse(needs.versions)) {
    if (policy.allows_version(name)) continue;
    const std::string_view family = split_version_name(name).first;
    const auto [entry, is_new] = by_family.try_emplace(family, breaches.size());
    if (is_new) {
      const auto limit = policy.highest.find(family);
      const bool has_limit = limit != policy.highest.end() && !limit->second.empty();
      breaches.push_back(
          {.rule = "tag-version",
           .message =
               fmt::format("needs {}, {}", name,
                           has_limit ? fmt::format("and {} stops at {}_{}", policy.tag, family, limit->second)
                                     : fmt::format("which {} does not allow", policy.tag)),
           .fixes = {fix::rebuild(
               fmt::format("build in an image with glibc {} and its C++ runtime", policy.release))}});
    }
    add_users(users, breaches[entry->second]);
  }
}

Diagnostics breaches_of(const PlatformPolicy& policy, const OutsideNeeds& needs) {
  Diagnostics breaches;
  add_version_breaches(policy, needs, breaches);
  Strings foreign;
  Diagnostic libraries{
      .rule = "tag-library",
      .fixes = {fix::in_request("pass --exclude for what another package or the driver supplies")}};
  for (const auto& [name, users] : needs.libraries) {
    if (policy.libraries.contains(name)) continue;
    foreign.push_back(name);
    add_users(users, libraries);
  }
  libraries.message = fmt::format("needs {} from the system, which {} does not promise",
                                  list_in_words(foreign, 12), policy.tag);
  if (!foreign.empty()) breaches.push_back(std::move(libraries));

  Diagnostic symbols{.rule = "tag-symbol",
                     .message = fmt::format("uses symbols that not every {} system exports", policy.tag),
                     .fixes = {fix::rebuild("avoid them, or link the library statically")}};
  for (const auto& forbidden : policy.forbidden_symbols) {
    const auto use = needs.imported.find(forbidden);
    if (use != needs.imported.end()) add_users({use->second.files, {forbidden.second}}, symbols);
  }
  if (!symbols.files.empty()) breaches.push_back(std::move(symbols));
  return breaches;
}

// The platform that the tags name, or else that the files are built for.
PlatformTag own_platform(const AuditSubject& subject) {
  PlatformTag own;
  for (const NativeFile& file : subject.files) {
    if (!own.architecture) own.architecture = file.facts->architecture;
    if (!own.libc) own.libc = file.facts->libc();
  }
  for (const WheelTag& tag : subject.tags) {
    const PlatformTag named = audited_platform_of(tag).value_or(PlatformTag());
    const auto is_for_it = [&](const NativeFile& file) {
      return file.facts->architecture == named.architecture &&
             (!named.libc || file.facts->libc().value_or(*named.libc) == named.libc);
    };
    if (named.architecture && std::ranges::any_of(subject.files, is_for_it)) {
      return {named.architecture, named.libc ? named.libc : own.libc, named.least_version};
    }
  }
  return own;
}

std::vector<PlatformPolicy> policies_for(const PlatformTag& own) {
  std::vector<PlatformPolicy> policies =
      platform_policies(*own.architecture, own.libc.value_or(Libc::kGlibc));
  // musl has no symbol versions, so nothing in the files shows that an older one would do.
  std::erase_if(policies, [&](const PlatformPolicy& policy) {
    return own.libc == Libc::kMusl && policy.release != (own.least_version == "1.1" ? "1.1" : "1.2");
  });
  return policies;
}

void find_deserved_tag(const PlatformTag& own, const OutsideNeeds& needs, TagAssessment& audit) {
  audit.deserved = "linux_" + own.architecture->name;
  for (const PlatformPolicy& policy : policies_for(own)) {
    Diagnostics breaches = breaches_of(policy, needs);
    if (breaches.empty()) {
      audit.deserved = policy.tag;
      return;
    }
    audit.next = policy.tag;
    audit.blockers = std::move(breaches);
    for (Diagnostic& blocker : audit.blockers) blocker.severity = Severity::kNote;
  }
}

// Nothing when no tag is within reach.
std::optional<PlatformPolicy> policy_after_repair(const PlatformTag& own, const OutsideNeeds& needs) {
  for (PlatformPolicy& policy : policies_for(own)) {
    const Diagnostics breaches = breaches_of(policy, needs);
    if (std::ranges::all_of(breaches, [](const Diagnostic& each) { return each.rule == "tag-library"; }))
      return std::move(policy);
  }
  return std::nullopt;
}

// The names come from the wheel, and the command is pasted into a shell.
std::string as_shell_word(std::string_view text) {
  const bool is_plain =
      std::ranges::all_of(text, [](char c) { return in_word(c) || has_text("+-./", {&c, 1}); });
  return is_plain ? std::string(text) : "'" + replace_all(text, "'", R"('\'')") + "'";
}

// The libraries that it would bundle are not at hand, and may need more than the wheel's own files.
Fix repair_advice(const AuditSubject& subject, const PlatformTag& own, const OutsideNeeds& needs) {
  const auto policy = policy_after_repair(own, needs);
  if (!policy)
    return fix::rebuild("build it in a manylinux or musllinux image: no repair can give it a portable tag");
  Strings excluded = subject.excluded, bundled;
  for (const auto& [name, users] : needs.libraries) {
    if (!policy->libraries.contains(name)) (is_gpu_stack_library(name) ? excluded : bundled).push_back(name);
  }
  std::string command = "auditwheel repair --plat " + policy->tag;
  for (const std::string& name : excluded) command += " --exclude " + as_shell_word(name);
  command += " " + as_shell_word(subject.input->given);
  if (bundled.empty()) return fix::rebuild(fmt::format("repair it to {}: {}", policy->tag, command));
  return fix::rebuild(
      fmt::format("bundle {}, which reaches {} at best: {}", list_in_words(bundled), policy->tag, command));
}

// auditwheel knows ARMv7 with hard float alone, and installers on older machines take none of its tags.
// Returns whether the wheel is of another kind.
bool keep_to_own_arm(const AuditSubject& subject, TagAssessment& audit) {
  for (const WheelTag& tag : subject.tags) {
    const std::string machine(arm_machine_of(tag));
    if (machine.empty() || !audit.deserved.ends_with("_armv7l")) continue;
    const bool is_older =
        machine < "armv7" &&
        std::ranges::count(arm_breaches_of(subject, tag), Severity::kError, &Diagnostic::severity) == 0;
    if (!is_older && !has_soft_float_file(subject)) continue;
    const std::string family =
        is_older && audit.deserved.starts_with("musllinux") ? audit.deserved : "linux_armv7l";
    audit = {.claimed = audit.claimed,
             .deserved = is_older ? replace_all(family, "armv7l", machine) : family};
    return true;
  }
  return false;
}

// A stray file for another machine does no harm while the files that Python loads fit.
void check_architecture(const AuditSubject& subject, const WheelTag& tag, Assessment& result) {
  const auto platform = audited_platform_of(tag);
  Diagnostic finding{.rule = "tag-architecture", .severity = Severity::kWarning, .stage = Stage::kRisk};
  bool any_fits = false;
  for (const NativeFile& file : subject.files) {
    const ObjectFacts& facts = *file.facts;
    if (!facts.is_elf()) continue;
    const bool other_libc = platform && platform->libc && facts.libc() && facts.libc() != platform->libc;
    if (platform && facts.architecture == platform->architecture && !other_libc) {
      any_fits = true;
      continue;
    }
    if (finding.files.empty()) {
      finding.message = fmt::format("the tag is {}, and {} is for Linux on {}{}", tag.platform, file.path,
                                    facts.architecture_name(),
                                    facts.libc() ? fmt::format(" with {}", name_of(*facts.libc())) : "");
    }
    finding.files.push_back(file.path);
    if (file.kind == NativeFile::Kind::kExtension) finding.severity = Severity::kError;
  }
  if (!any_fits && platform) finding.severity = Severity::kError;
  if (finding.severity == Severity::kError) finding.stage = Stage::kImport;
  finding.fixes = {fix::rebuild("correct the tag"), fix::rebuild("leave those files out")};
  if (!finding.files.empty()) result.diagnostics.push_back(std::move(finding));
}

}  // namespace

void audit_platform_tags(const AuditSubject& subject, Assessment& result) {
  TagAssessment& audit = result.tags.emplace();
  for (const WheelTag& tag : subject.tags) add_once(audit.claimed, tag.platform);
  const PlatformTag own = own_platform(subject);
  audit.deserved = subject.files.empty() ? "any" : "";
  if (!own.architecture) return;
  const Libc libc = own.libc.value_or(Libc::kGlibc);
  const OutsideNeeds needs = find_outside_needs(*subject.input, *own.architecture, libc, subject.excluded);
  find_deserved_tag(own, needs, audit);
  const Fixes repair = keep_to_own_arm(subject, audit) ? Fixes() : Fixes{repair_advice(subject, own, needs)};

  // Of several tags for one platform, the lowest promises the most.
  std::vector<WheelTag> tags = subject.tags;
  std::ranges::stable_sort(tags, VersionLess(), [](const WheelTag& tag) {
    return tag.linux_platform().value_or(PlatformTag()).least_version;
  });
  std::set<std::tuple<const Architecture*, std::optional<Libc>, std::string_view>> judged;
  for (const WheelTag& tag : tags) {
    const PlatformTag platform = audited_platform_of(tag).value_or(PlatformTag());
    if (tag.platform == "any" ||
        !judged.emplace(platform.architecture, platform.libc, arm_machine_of(tag)).second)
      continue;
    check_architecture(subject, tag, result);
    append_to(result.diagnostics, arm_breaches_of(subject, tag));
    if (const auto policy = policy_of(platform)) {
      const bool is_own = platform.architecture == own.architecture && platform.libc == libc;
      const OutsideNeeds others = is_own ? OutsideNeeds()
                                         : find_outside_needs(*subject.input, *platform.architecture,
                                                              *platform.libc, subject.excluded);
      for (Diagnostic& breach : breaches_of(*policy, is_own ? needs : others)) {
        if (is_own && breach.rule == "tag-library")
          breach.fixes.insert(breach.fixes.begin(), repair.begin(), repair.end());
        if (is_own && !audit.deserved.starts_with("linux_"))
          breach.fixes.emplace_back(fix::rebuild("tag it " + audit.deserved));
        result.diagnostics.push_back(std::move(breach));
      }
    } else if (tag.platform.starts_with("linux_")) {
      result.diagnostics.push_back(
          {.rule = "tag-plain-linux",
           .severity = Severity::kNote,
           .stage = Stage::kRisk,
           .message = fmt::format(
               "{} promises nothing: it installs on any distribution, whether it loads there or not",
               tag.platform),
           .fixes = repair});
    }
  }
}

}  // namespace hostfit
