#include "remedy/error_causes.h"

#include <fmt/format.h>

#include "base/data.h"
#include "model/object_facts.h"
#include "model/python_abi.h"
#include "target/library_packages.h"

namespace hostfit {
namespace {

void explain_named_library(const KnownError& error, const Target* target, Diagnostic& finding) {
  const std::string& name = error.library;
  const bool is_glibcs = name.starts_with("ld-linux") || name == "libc.so.6";
  if (error.libc == Libc::kMusl ? is_glibcs : name.starts_with("libc.musl-")) {
    finding.cause =
        is_glibcs ? "it was built for glibc, and ran on musl" : "it was built for musl, and ran on glibc";
    finding.fixes = {fix::other_build(is_glibcs ? "use a musllinux build" : "use a manylinux build"),
                     fix::UseLibc{is_glibcs ? Libc::kGlibc : Libc::kMusl}};
    return;
  }
  if (const auto packages = packages_with(name); packages && packages->advice) {
    finding.fixes = {*packages->advice};
    return;
  }
  fix::InstallLibrary library =
      target != nullptr ? installation_on(*target, name) : installation_of(name, {});
  if (error.libc && (error.libc == Libc::kMusl) != (library.manager == fix::PackageManager::kApk))
    library = installation_of(name, {.id = error.libc == Libc::kMusl ? "alpine" : ""});
  finding.fixes.insert(finding.fixes.begin(), library);
}

void explain_python_symbol(const KnownError& error, Diagnostic& finding) {
  const std::vector<int> minors = pythons_exporting(error.symbol, false);
  const std::vector<int> covered = pythons_exporting("*", false);
  if (minors.empty() || minors == covered) return;
  const bool came = minors.front() != covered.front(), went = minors.back() != covered.back();
  finding.cause =
      fmt::format("it was built for another Python: {} {}", error.symbol,
                  came && went ? fmt::format("came with Python 3.{}, and 3.{} is the last to have it",
                                             minors.front(), minors.back())
                  : came       ? fmt::format("came with Python 3.{}", minors.front())
                  : went       ? fmt::format("was removed after Python 3.{}", minors.back())
                               : "is not in every release");
  finding.fixes = {fix::other_build("use a build for the Python that runs it")};
  using enum fix::UsePython::Range;
  if (came || went)
    finding.fixes.emplace_back(went ? fix::UsePython{{minors.back()}, came ? kExactly : kOrOlder}
                                    : fix::UsePython{{minors.front()}, kOrNewer});
}

void explain_named_version(const std::string& version, Diagnostic& finding) {
  const auto [family, number] = split_version_name(version);
  const Table runtimes(data_file("gcc-runtimes.tsv"));
  if (family == "GLIBC" && !number.empty()) {
    finding.cause = fmt::format("it needs glibc {}, and the one there is older", number);
    finding.fixes = {fix::other_build("use a build for an older glibc"),
                     fix::UseLibc{Libc::kGlibc, std::string(number)}};
  } else if (const Table::Row* row = runtimes.find("version", version)) {
    finding.cause = fmt::format("it was built with GCC {} or newer, and the runtime that was found is older",
                                (*row)["gcc"]);
    finding.fixes.insert(finding.fixes.begin(), fix::UpgradeCppRuntime{std::string((*row)["gcc"])});
  }
}

}  // namespace

Diagnostic explanation_of(const KnownError& error, const Target* target) {
  const Rule& rule = *error.rule;
  Diagnostic finding{.rule = std::string(rule.id),
                     .message = std::string(rule.title),
                     .loader_message = error.line,
                     .exception = error.exception,
                     .cause = std::string(rule.cause),
                     .fixes = {fix::on_target(std::string(rule.cure))}};
  if (!error.library.empty()) explain_named_library(error, target, finding);
  if (is_python_symbol(error.symbol)) explain_python_symbol(error, finding);
  if (!error.version.empty()) explain_named_version(error.version, finding);
  return finding;
}

}  // namespace hostfit
