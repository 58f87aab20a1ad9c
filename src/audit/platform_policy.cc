#include "audit/platform_policy.h"

#include <fmt/format.h>

#include "base/data.h"
#include "model/object_facts.h"

namespace hostfit {
namespace {

PlatformPolicy policy_at(const Architecture& architecture, Libc libc, std::string_view release) {
  PlatformPolicy policy{.tag = fmt::format("{}_{}_{}", libc == Libc::kMusl ? "musllinux" : "manylinux",
                                           replace_all(release, ".", "_"), architecture.name),
                        .release = std::string(release)};
  for (const Table::Row& row : Table(data_file("wheel-libraries.tsv"))) {
    if (row["libc"] != name_of(libc)) continue;
    const int order = compare_versions(release, row["release"]);
    if (row["symbols"].empty() && order >= 0) policy.libraries.emplace(row["library"]);
    if (order > 0) continue;
    for (const std::string_view symbol : words(row["symbols"]))
      policy.forbidden_symbols.emplace(row["library"], symbol);
  }
  if (libc == Libc::kMusl) return policy;

  bool is_published = false;
  for (const Table::Row& row : Table(data_file("manylinux.tsv"))) {
    // A tag below an architecture's first policy is held to that policy.
    if (row["architecture"] != architecture.name ||
        (!policy.highest.empty() && VersionLess()(release, row["glibc"])))
      continue;
    for (const char* family : {"GLIBC", "GLIBCXX", "CXXABI", "GCC", "ZLIB", "LIBATOMIC"})
      policy.highest[family] = row[family];
    for (const std::string_view name : words(row["names"])) policy.named_versions.emplace(name);
    is_published = row["glibc"] == release;
  }
  if (!is_published) policy.highest["GLIBC"] = release;
  return policy;
}

}  // namespace

bool PlatformPolicy::allows_version(std::string_view name) const {
  const auto limit = highest.find(cut(name, "_").first);
  if (limit == highest.end() || named_versions.contains(name)) return true;
  const auto [family, number] = split_version_name(name);
  return family == limit->first && !limit->second.empty() && compare_versions(number, limit->second) <= 0;
}

std::vector<PlatformPolicy> platform_policies(const Architecture& architecture, Libc libc) {
  if (libc == Libc::kMusl)
    return {policy_at(architecture, libc, "1.1"), policy_at(architecture, libc, "1.2")};
  std::vector<PlatformPolicy> policies;
  for (const Table::Row& row : Table(data_file("manylinux.tsv"))) {
    if (row["architecture"] == architecture.name)
      policies.push_back(policy_at(architecture, libc, row["glibc"]));
  }
  return policies;
}

std::optional<PlatformPolicy> policy_of(const PlatformTag& tag) {
  if (!tag.architecture || !tag.libc) return std::nullopt;
  return policy_at(*tag.architecture, *tag.libc, tag.least_version);
}

}  // namespace hostfit
