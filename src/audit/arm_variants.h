// 32-bit Arm is one ELF machine, and several platforms to an installer.
#pragma once

#include "audit/audit.h"

namespace hostfit {

// "armv6l" of linux_armv6l. Empty for a tag of any other family.
std::string_view arm_machine_of(const WheelTag& tag);
// As `linux_platform`, and knows the architecture of every Arm machine.
std::optional<PlatformTag> audited_platform_of(const WheelTag& tag);
// What keeps the wheel's Arm files from running on the tag's machine.
Diagnostics arm_breaches_of(const AuditSubject& subject, const WheelTag& tag);
// Whether armv7l's tags cannot be true of it, as they promise the hard-float ABI.
bool has_soft_float_file(const AuditSubject& subject);

}  // namespace hostfit
