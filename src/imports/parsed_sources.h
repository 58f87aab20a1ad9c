#pragma once

#include "hostfit/session.h"
#include "python/summary/parsed_source.h"
#include "tree/file.h"

namespace hostfit {

// The session's one parse of a Python file. Null when it cannot be read. Any thread may ask.
std::shared_ptr<const python::ParsedSource> parsed_source(const FilePointer& file, Session& session);

}  // namespace hostfit
