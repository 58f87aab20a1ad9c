// The Python and ABI tags against the modules' suffixes and the C API that they use.
#include <fmt/format.h>

#include <set>

#include "audit/audit.h"
#include "base/data.h"
#include "base/path.h"

namespace hostfit {
namespace {

// The Pythons on which the tag lets the wheel be installed and for which it must therefore hold a module.
std::vector<PythonVersion> promised_pythons(const WheelTag& tag, const Distribution& wheel) {
  std::vector<PythonVersion> promised;
  if (const auto named = tag.named_python()) promised.push_back(*named);
  for (const int minor : pythons_exporting("*", false)) {
    if (tag.fits(PythonVersion{minor}) && wheel.allows({minor})) add_once(promised, PythonVersion{minor});
  }
  return promised;
}

}  // namespace

void audit_suffixes(const AuditSubject& subject, Assessment& result) {
  std::map<std::string, Strings> suffixes_by_stem;
  for (const NativeFile& file : subject.input->main_native_files()) {
    if (file.kind != NativeFile::Kind::kExtension) continue;
    const ExtensionName name = parse_extension_name(base_name(file.path)).value();
    suffixes_by_stem[join_path(parent_path(file.path), name.module)].push_back(name.suffix);
  }
  Diagnostic finding{.rule = "suffix-claim",
                     .fixes = {fix::rebuild("tag the wheel for the Python that built it"),
                               fix::rebuild("build the module for the stable ABI")}};
  for (const WheelTag& tag : subject.tags) {
    const auto platform = tag.linux_platform();
    if (!platform || !platform->architecture) continue;
    for (const PythonVersion python : promised_pythons(tag, subject.input->distributions.front())) {
      Strings seen;
      for (const Libc libc : {Libc::kGlibc, Libc::kMusl}) {
        if (platform->libc.value_or(libc) != libc) continue;
        for (const std::string& suffix : extension_suffixes(python, *platform->architecture, libc, ""))
          add_once(seen, suffix);
      }
      for (const auto& [stem, suffixes] : suffixes_by_stem) {
        if (std::ranges::find_first_of(suffixes, seen) != suffixes.end() ||
            subject.input->main_mount().tree->entry(stem + ".py").file)
          continue;
        if (finding.files.empty()) {
          finding.message = fmt::format("{} installs on Python {}, which does not see {}{}", tag.text(),
                                        python.text(), stem, suffixes[0]);
        }
        add_once(finding.files, stem + suffixes[0]);
      }
    }
  }
  if (!finding.files.empty()) result.diagnostics.push_back(std::move(finding));
}

void audit_stable_abi(const AuditSubject& subject, Assessment& result) {
  std::optional<int> claimed;
  for (const WheelTag& tag : subject.tags) {
    const auto python = tag.named_python();
    if (python && tag.abi.starts_with("abi3"))
      claimed = std::min(claimed.value_or(python->minor), python->minor);
  }
  if (!claimed) return;
  StringMap<int> added;
  for (const Table::Row& row : Table(data_file("stable-abi.tsv")))
    added.emplace(row["symbol"], parse_number(row["added"]).value());

  Diagnostic newer{.rule = "abi3-version"};
  Diagnostic unstable{.rule = "abi3-unstable",
                      .message = "is tagged abi3, and uses C API outside the stable ABI",
                      .fixes = {fix::rebuild("compile with Py_LIMITED_API defined"),
                                fix::rebuild("build one wheel for each Python")}};
  std::set<std::string> listed;
  int needed = *claimed;
  for (const NativeFile& file : subject.files) {
    // A module with a version in its suffix is only ever loaded by that version.
    const auto name = parse_extension_name(base_name(file.path));
    if (file.kind == NativeFile::Kind::kProgram || (name && name->version())) continue;
    for (const Reference& reference : file.facts->references) {
      if (reference.defined_here || reference.weak || !is_python_symbol(reference.name)) continue;
      const auto entry = added.find(reference.name);
      const auto is_own = [&](const NativeFile& other) { return other.facts->exports.has(reference.name); };
      // Other projects' names start with Py too.
      if (entry == added.end() ? pythons_exporting(reference.name, false).empty() : entry->second <= *claimed)
        continue;
      if (std::ranges::any_of(subject.files, is_own)) continue;
      Diagnostic& finding = entry == added.end() ? unstable : newer;
      if (entry != added.end()) needed = std::max(needed, entry->second);
      add_once(finding.files, file.path);
      if (listed.insert(reference.name).second) finding.symbols.push_back({reference.name, reference.name});
    }
  }
  newer.message =
      fmt::format("is tagged cp3{}-abi3, and uses the stable ABI of Python 3.{}", *claimed, needed);
  newer.fixes = {fix::rebuild(fmt::format("tag it cp3{}-abi3", needed)),
                 fix::rebuild(fmt::format("compile with Py_LIMITED_API=0x03{:02x}0000", *claimed))};
  for (Diagnostic* finding : {&newer, &unstable}) {
    if (!finding->files.empty()) result.diagnostics.push_back(std::move(*finding));
  }
}

}  // namespace hostfit
