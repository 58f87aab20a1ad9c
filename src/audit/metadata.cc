// The file's name against WHEEL and METADATA, and RECORD against the members.
#include <fmt/format.h>
#include <llvm/Support/Base64.h>

#include <set>

#include "artifact/wheel_validity.h"
#include "audit/audit.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/sha256.h"

namespace hostfit {
namespace {

std::set<std::string> tag_texts(const std::vector<WheelTag>& tags) {
  std::set<std::string> texts;
  for (const WheelTag& tag : tags) texts.insert(tag.text());
  return texts;
}

// 1.0-rc1 and 1.0rc1 are one version, and a file name may hold _ for + and !.
std::string version_key(std::string_view version) {
  std::string key;
  for (const std::string_view part : words(version, "-_.+!")) {
    if (!key.empty() && is_digit(key.back()) && is_digit(part[0])) key += '.';
    key += lower_case(part);
  }
  return key;
}

// As RECORD spells it.
std::string recorded_sha256(std::string_view bytes) {
  const std::string text = llvm::encodeBase64(sha256_of(bytes));
  return "sha256=" + replace_all(replace_all(trim(text, "="), "+", "-"), "/", "_");
}

}  // namespace

void audit_metadata(const AuditSubject& subject, Assessment& result) {
  const Distribution& wheel = subject.input->distributions.front();
  if (auto fault = layout_fault(*subject.input)) result.diagnostics.push_back(std::move(*fault));
  const auto disagree = [&](std::string message) {
    result.diagnostics.push_back(
        {.rule = "wheel-metadata",
         .stage = Stage::kInstall,
         .message = std::move(message),
         .fixes = {fix::rebuild("change tags with `wheel tags`, not by renaming the file")}});
  };
  const std::string_view file_name = base_name(subject.input->given);
  if (!tags_in_file_name(file_name).empty()) {
    const auto parts = split(file_name, "-");
    if (normal_project_name(parts[0]) != wheel.key() || version_key(parts[1]) != version_key(wheel.version)) {
      disagree(fmt::format("the file is named {} {}, and its METADATA says {}", parts[0], parts[1],
                           wheel.label()));
    }
    if (tag_texts(wheel.tags) != tag_texts(wheel.declared_tags)) {
      disagree(
          fmt::format("the file is tagged {}, and its WHEEL says {}", join(tag_texts(wheel.tags), ", "),
                      wheel.declared_tags.empty() ? "nothing" : join(tag_texts(wheel.declared_tags), ", ")));
    }
  }

  const bool any_platform = std::ranges::count(subject.tags, "any", &WheelTag::platform) != 0;
  if (subject.files.empty() || !(any_platform || wheel.is_pure)) return;
  Diagnostic finding{
      .rule = "native-in-pure",
      .severity = any_platform ? Severity::kError : Severity::kWarning,
      .stage = any_platform ? Stage::kImport : Stage::kRisk,
      .message =
          fmt::format("holds native code, such as {}, yet {}", subject.files.front().path,
                      any_platform ? "is tagged for any platform" : "its WHEEL says Root-Is-Purelib: true"),
      .fixes = {fix::rebuild("tell the build backend that the wheel is platform specific")}};
  for (const NativeFile& file : subject.files) finding.files.push_back(file.path);
  result.diagnostics.push_back(std::move(finding));
}

void audit_record(const AuditSubject& subject, Assessment& result) {
  const auto& members = subject.input->archived;
  StringMap<std::string> hashes;
  for (RecordedFile& file : recorded_files(subject.input->distributions.front(), subject.session.limits()))
    hashes[normal_path(file.path)] = std::move(file.hash);

  enum State : uint8_t { kSound, kUnlisted, kChanged, kUnchecked };
  std::vector<State> states(members.size(), kSound);
  parallel_for(subject.session, members.size(), [&](size_t index) {
    const std::string& name = members[index]->record().name;
    const auto listed = hashes.find(name);
    // RECORD cannot hold its own hash, nor its signature's.
    if (parent_path(name).ends_with(".dist-info") && base_name(name).starts_with("RECORD")) return;
    if (!members[index]->problem().empty()) return;
    if (listed == hashes.end() || listed->second.empty()) {
      states[index] = kUnlisted;
    } else if (!listed->second.starts_with("sha256=")) {
      states[index] = kUnchecked;
    } else if (trim(listed->second, "=") != recorded_sha256(members[index]->read().view())) {
      states[index] = kChanged;
    }
  });

  std::array<Strings, 4> by_state;
  for (size_t index = 0; index < members.size(); ++index) {
    by_state.at(states[index]).push_back(members[index]->record().name);
    hashes.erase(members[index]->record().name);
  }
  Strings absent;
  for (const auto& [name, hash] : hashes) {
    if (!hash.empty() && subject.input->main_mount().tree->entry(name).kind != Entry::Kind::kFolder)
      absent.push_back(name);
  }
  std::ranges::sort(absent);
  const auto report = [&](const Strings& files, Severity severity, const char* what) {
    if (files.empty()) return;
    result.diagnostics.push_back(
        {.rule = "wheel-record",
         .severity = severity,
         .stage = severity == Severity::kError ? Stage::kInstall : Stage::kRisk,
         .message = fmt::format("RECORD {} {}", what, list_in_words(files, 1)),
         .files = files,
         .fixes = {fix::rebuild("after changing a wheel, pack it again with `wheel pack`")}});
  };
  report(by_state[kChanged], Severity::kError, "has the wrong hash for");
  report(by_state[kUnlisted], Severity::kError, "has no hash for");
  report(absent, Severity::kError, "lists files that are not in the wheel:");
  report(by_state[kUnchecked], Severity::kUnknown,
         "uses a hash other than SHA-256, which hostfit does not check, for");
}

}  // namespace hostfit
