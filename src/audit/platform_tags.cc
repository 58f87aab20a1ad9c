// Each platform tag against what the files need, and the best tag that they deserve.
#include <fmt/format.h>

#include <ranges>

#include "audit/audit.h"
#include "audit/outside_needs.h"
#include "audit/platform_policy.h"
#include "elf/object_reader.h"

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
      .fixes = {fix::rebuild("bundle with auditwheel repair"),
                fix::in_request("pass --exclude for what another package or the driver supplies")}};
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
    const PlatformTag named = tag.linux_platform().value_or(PlatformTag());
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

void find_deserved_tag(const PlatformTag& own, const OutsideNeeds& needs, TagAssessment& audit) {
  const Libc libc = own.libc.value_or(Libc::kGlibc);
  audit.deserved = "linux_" + own.architecture->name;
  for (const PlatformPolicy& policy : platform_policies(*own.architecture, libc)) {
    // musl has no symbol versions, so nothing in the files shows that an older one would do.
    if (libc == Libc::kMusl && policy.release != (own.least_version == "1.1" ? "1.1" : "1.2")) continue;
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

// A stray file for another machine does no harm while the files that Python loads fit.
void check_architecture(const AuditSubject& subject, const WheelTag& tag, Assessment& result) {
  const auto platform = tag.linux_platform();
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

  // Of several tags for one platform, the lowest promises the most.
  std::vector<WheelTag> tags = subject.tags;
  std::ranges::stable_sort(tags, VersionLess(), [](const WheelTag& tag) {
    return tag.linux_platform().value_or(PlatformTag()).least_version;
  });
  std::set<std::pair<const Architecture*, std::optional<Libc>>> judged;
  for (const WheelTag& tag : tags) {
    const PlatformTag platform = tag.linux_platform().value_or(PlatformTag());
    if (tag.platform == "any" || !judged.emplace(platform.architecture, platform.libc).second) continue;
    check_architecture(subject, tag, result);
    if (const auto policy = policy_of(platform)) {
      const bool is_own = platform.architecture == own.architecture && platform.libc == libc;
      const OutsideNeeds others = is_own ? OutsideNeeds()
                                         : find_outside_needs(*subject.input, *platform.architecture,
                                                              *platform.libc, subject.excluded);
      for (Diagnostic& breach : breaches_of(*policy, is_own ? needs : others)) {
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
           .fixes = {fix::rebuild("run auditwheel repair")}});
    }
  }
}

}  // namespace hostfit
