// Parts of a floor, for the commands that state or judge one.
#pragma once

#include "artifact/input.h"
#include "floor/search.h"
#include "hostfit/inspection.h"

namespace hostfit {

// The C and C++ runtimes that one input needs by itself. It sets the inspection's oldest releases. Empty when
// the files are not for one kind of system that has a table.
Floor add_system_floor(const InputPointer& input, Inspection& inspection, Session& session);
// Why the import fails on the least CPU that common systems ask for: x86-64-v2 or ARMv8.0.
std::optional<Diagnostic> fault_on_usual_cpu(const InputPointer& input, Session& session);
// The CPU of an image. Throws Error.
FoundFloor cpu_floor_of(const Target& image, Session& session);

}  // namespace hostfit
