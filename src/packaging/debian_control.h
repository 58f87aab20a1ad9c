#pragma once

#include "base/text.h"

namespace hostfit {

// A field of one stanza of a control file, in any letter case and with its further lines. Empty when it is
// absent.
std::string control_field(std::string_view stanza, std::string_view name);
// The stanzas of such a file, without the blank lines between them.
std::vector<std::string_view> control_stanzas(std::string_view text);
// "libfoo1:any (>= 2)" gives "libfoo1".
std::string related_package(std::string_view relation);
// The names of all that dpkg's status file lists as installed, and of what those provide.
Strings installed_debian_packages(std::string_view status);

}  // namespace hostfit
