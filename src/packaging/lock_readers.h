// One reader for each format of lock, and what they share.
#pragma once

#include "packaging/lock.h"
#include "packaging/toml_values.h"

namespace hostfit {

Lock read_standard_lock(TomlView top, const std::string& folder);
Lock read_uv_lock(TomlView top, const std::string& folder, const std::string& member);
Lock read_poetry_lock(TomlView top, const std::string& folder);
Lock read_pdm_lock(TomlView top, const std::string& folder);
Lock read_pipfile_lock(std::string_view text, const std::string& folder);

// Throws Error for a major version above `highest`.
void require_format(const std::string& found, std::string_view highest, std::string_view kind);
// With the name and version of the entry.
LockedPackage named_package(TomlView entry);
// With the entry's hashes and size. Without a place, the package's indexes have it.
LockedFile locked_wheel(TomlView entry, const std::string& place, const std::string& folder,
                        const std::string& name = "");
// Poetry's and PDM's `files`. `place` is the URL or path of a package that comes from no index.
void add_listed_files(LockedPackage& package, TomlView files, const std::string& place,
                      const std::string& folder);
Strings normal_names(const Strings& names);

}  // namespace hostfit
