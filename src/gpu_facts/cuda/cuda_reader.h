#pragma once

#include <string_view>

#include "gpu_facts/cuda/cuda_facts.h"
#include "model/object_facts.h"

namespace hostfit {

// Scans the file's data. `object` are the facts of the same bytes.
// Bad input never throws: it is recorded in `unread`.
CudaFacts read_cuda_facts(std::string_view bytes, const ObjectFacts& object);

// Reads only the section table.
bool has_fatbin_section(std::string_view bytes);

}  // namespace hostfit
