// A target's facts as named lists, which profiles save, `inspect` prints and `diff` compares.
// A new section is one function and one row of the table in sections.cc.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/session.h"
#include "target/target.h"

namespace hostfit {

// From a name to a version or other text, which is empty where presence is all that counts.
using Section = std::map<std::string, std::string>;
using Sections = std::vector<std::pair<std::string, Section>>;

// As saved, for a profile. Nothing when the target cannot show it, as a root cannot show its CPU.
std::optional<Section> section_of(const Target& target, std::string_view name, Session& session);
// All that the target shows, the most telling first.
Sections all_sections(const Target& target, Session& session);
// Whether a machine is worse off for lacking one of the section's entries, or having it older.
bool is_capability_section(std::string_view name);

// The only variables that a profile keeps; docs/profile-format.md lists them.
Section kept_variables(const Target& target);

}  // namespace hostfit
