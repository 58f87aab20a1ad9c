// Ways of linking that work on the build machine and fail elsewhere.
#include <fmt/format.h>

#include <array>

#include "audit/audit.h"
#include "base/path.h"
#include "loader/glibc_candidate.h"

namespace hostfit {
namespace {

// Each gives what is wrong with the file, or nothing.

std::string unreadable(const AuditSubject&, const NativeFile& file) {
  if (!file.facts->is_elf()) return fmt::format("is {}", describe(file.facts->format));
  const std::string& damage = file.facts->own_damage();
  return damage.empty() ? "" : "is damaged: " + damage;
}

std::string links_libpython(const AuditSubject& subject, const NativeFile& file) {
  if (subject.input->entry_points == EntryPoints::kPrograms) return "";
  for (const Dependency& dependency : file.facts->dependencies) {
    const auto is_it = [&](const NativeFile& other) { return base_name(other.path) == dependency.name; };
    const auto excludes_it = [&](const std::string& pattern) {
      return matches_pattern(pattern, dependency.name);
    };
    if (dependency.name.starts_with("libpython") && std::ranges::none_of(subject.files, is_it) &&
        std::ranges::none_of(subject.excluded, excludes_it)) {
      return fmt::format("links {}, which many Pythons do not have", dependency.name);
    }
  }
  return "";
}

std::string build_machine_rpath(const AuditSubject& subject, const NativeFile& file) {
  const bool has_fixed_place = subject.input->main_mount().place == Mount::Place::kRoot;
  const std::string tag = file.facts->runpath.value_or(file.facts->rpath.value_or(""));
  for (const std::string_view folder : split(tag, ":")) {
    if (tag.empty() || folder.starts_with("$ORIGIN") || folder.starts_with("${ORIGIN}")) continue;
    if (has_fixed_place && (is_within(folder, "/usr") || is_within(folder, "/opt"))) continue;
    return folder.starts_with('/') ? fmt::format("searches {}, a folder of the build machine", folder)
                                   : "searches the working directory";
  }
  return "";
}

std::string executable_stack(const AuditSubject&, const NativeFile& file) {
  const ObjectFacts& facts = *file.facts;
  const bool asks = file.kind != NativeFile::Kind::kProgram && facts.architecture && facts.damage.empty() &&
                    facts.libc() != Libc::kMusl && wants_executable_stack(facts, *facts.architecture);
  return asks ? "asks for an executable stack, which dlopen refuses from glibc 2.41" : "";
}

std::string small_pages(const AuditSubject&, const NativeFile& file) {
  const Architecture* architecture = file.facts->architecture;
  if (!architecture) return "";
  const uint64_t page = architecture->largest_page();
  const bool rejected = std::ranges::any_of(file.facts->loads, [&](const Segment& load) {
    return load.alignment % page != 0 || (load.address - load.offset) % page != 0;
  });
  return rejected ? fmt::format("has segments that a kernel with {} KiB pages rejects", page / 1024) : "";
}

struct LinkingRule {
  const char* id;
  Severity severity;
  std::string (*fault_of)(const AuditSubject&, const NativeFile&);
  const char* how;  // to rebuild it
};

constexpr auto kLinkingRules = std::to_array<LinkingRule>({
    {"library-invalid", Severity::kError, unreadable, "build it again, for Linux"},
    {"links-libpython", Severity::kError, links_libpython,
     "link without -lpython: the interpreter supplies those symbols"},
    {"executable-stack", Severity::kError, executable_stack, "link with -z noexecstack"},
    {"page-alignment", Severity::kError, small_pages,
     "link with -z max-page-size=65536, and strip before patchelf"},
    {"build-rpath", Severity::kWarning, build_machine_rpath,
     "keep only $ORIGIN entries: patchelf --set-rpath"},
});

}  // namespace

void audit_linking(const AuditSubject& subject, Assessment& result) {
  // A wheel for another system holds that system's binaries, which are not hostfit's to judge.
  const auto is_for_linux = [](const WheelTag& tag) { return tag.platform == "any" || tag.linux_platform(); };
  if (!subject.tags.empty() && std::ranges::none_of(subject.tags, is_for_linux)) {
    result.diagnostics.push_back(
        {.rule = "tag-not-linux",
         .severity = Severity::kNote,
         .stage = Stage::kRisk,
         .message = fmt::format("{} is not a Linux tag, so only the metadata was audited",
                                subject.tags[0].platform)});
    return;
  }
  for (const LinkingRule& rule : kLinkingRules) {
    Diagnostic finding{.rule = rule.id,
                       .severity = rule.severity,
                       .stage = rule.severity == Severity::kError ? Stage::kImport : Stage::kRisk,
                       .fixes = {fix::rebuild(rule.how)}};
    for (const NativeFile& file : subject.files) {
      const std::string fault = rule.fault_of(subject, file);
      if (fault.empty()) continue;
      if (finding.files.empty()) finding.message = file.path + " " + fault;
      finding.files.push_back(file.path);
    }
    if (!finding.files.empty()) result.diagnostics.push_back(std::move(finding));
  }
}

}  // namespace hostfit
