// The fatbin container. NVIDIA does not document it; the layout is the same from CUDA 10.2 to 13.
//
// A container has a 16-byte header (the signature, then the size of its entries). Each entry has a header of
// 64 bytes or more, which tells its kind and target, and then its payload. No verdict needs the payload.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "elf/sections.h"
#include "gpu_facts/cuda/cuda_facts.h"

namespace hostfit {

constexpr std::string_view kContainerSignature("\x50\xed\x55\xba\x01\x00\x10\x00", 8);

struct ContainerEntry {
  DeviceCode code;
  std::string_view payload;
  std::optional<uint64_t> unpacked_size;  // nothing when it is not compressed

  uint64_t size() const { return unpacked_size.value_or(payload.size()); }
};

struct Container {
  std::vector<ContainerEntry> entries;
  uint64_t size = 0;  // with its header
};

// The sections of a cubin or its host, both of which are 64-bit and little-endian. None for any other file.
ElfSections cuda_sections(std::string_view file);

// Whether bytes that start with the signature go on like a container, and are not some other constant.
bool looks_like_container(std::string_view bytes);
// `bytes` start with the container. Throws Error.
Container read_container(std::string_view bytes);

// Whether it has no kernel at all, as the one that nvcc's link step adds. Throws Error.
bool is_empty(const Container& container);
// The release that compiled it, by its smallest cubin or else its PTX. Throws Error.
std::optional<CudaVersion> toolkit_of(const Container& container);
// From the banner "Cuda compilation tools, release 13.0, V13.0.88": "13.0.88". Empty when there is none.
std::string compiler_version_in(std::string_view bytes);

}  // namespace hostfit
