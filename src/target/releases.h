// The releases that are known by name: the rows of data/distributions.tsv.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/data.h"
#include "base/text.h"
#include "model/architecture.h"

namespace hostfit {

// One release on one architecture.
struct Release {
  std::string_view name;  // "ubuntu:22.04"
  const Architecture* architecture;
  Libc libc;
  std::string_view libc_version;
  const Table::Row* row;
  const Table::Row* family;  // in data/distribution-families.tsv

  std::string_view number() const { return cut(name, ":").second; }
  std::string_view family_name() const { return (*family)["family"]; }
  bool has_role(std::string_view role) const { return (*family)["role"] == role; }
  // "Ubuntu 22.04".
  std::string title() const;
  // Whether its core libraries reach that version, such as GLIBCXX_3.4.29. Nothing when the version belongs
  // to some other library.
  std::optional<bool> reaches(std::string_view version) const;
  // The update that brings a version to one of its libraries; empty when none is known to.
  std::string_view update_with(std::string_view library, std::string_view version) const;
};

// Oldest first within a family.
const std::vector<Release>& releases();
// Null when there is no such row.
const Release* find_release(std::string_view name, const Architecture& architecture);

// The names that `typed` stands for: one for "Ubuntu 22.04" or "rocky:9", several for "ubuntu:*", or none.
Strings release_names(std::string_view typed);
// What to try instead of a name that stands for nothing. May be empty.
std::string suggest_release(std::string_view typed);

// What files ask of a core runtime.
struct RuntimeNeeds {
  const Architecture* architecture = nullptr;
  std::optional<Libc> libc;
  std::string least_libc;
  Strings versions;

  bool met_by(const Release& release) const;
};
// For each distribution, the oldest release from which on all will do.
std::vector<const Release*> oldest_releases(const RuntimeNeeds& needs);

}  // namespace hostfit
