// Whether a .deb, an .rpm or a conda package asks for as new a glibc as its files need.
#include <fmt/format.h>

#include "audit/audit.h"

namespace hostfit {

void audit_declared_glibc(const AuditSubject& subject, Assessment& result) {
  const Declarations& package = subject.input->declared;

  const std::string declared = package.least_glibc.empty() ? package.implied_glibc : package.least_glibc;
  Diagnostic finding{.rule = "declared-glibc", .stage = Stage::kInstall};
  std::string needed = declared;
  for (const NativeFile& file : subject.files) {
    // glibc does not depend on itself.
    if (file.facts->soname == "libc.so.6") return;
    for (const SymbolVersion& need : file.facts->version_needs) {
      const auto [family, number] = split_version_name(need.name);
      if (family != "GLIBC" || need.weak || compare_versions(number, declared) <= 0) continue;
      if (compare_versions(number, needed) > 0) needed = number;
      add_once(finding.files, file.path);
    }
  }
  if (finding.files.empty()) return;
  finding.message = fmt::format("needs glibc {}, and declares {}", needed,
                                package.least_glibc.empty() ? "none" : package.least_glibc);
  finding.fixes = {fix::rebuild("depend on " + fmt::format(fmt::runtime(package.glibc_relation), needed)),
                   fix::rebuild("build it on an older system")};
  result.diagnostics.push_back(std::move(finding));
}

}  // namespace hostfit
