// The GPU part of a profile.
#pragma once

#include <string>
#include <string_view>

#include "base/session.h"
#include "gpu_facts/gpu_host.h"
#include "tree/recording_tree.h"

namespace hostfit {

// Scans the recorded libraries that have to do with CUDA into `host.saved_libraries`.
void save_gpu_libraries(const RecordingTree& seen, Session& session, GpuHost& host);

// Decoding throws Error.
std::string encode_gpu_host(const GpuHost& host);
GpuHost decode_gpu_host(std::string_view bytes);

}  // namespace hostfit
