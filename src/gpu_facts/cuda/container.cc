#include "gpu_facts/cuda/container.h"

#include <lz4.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/search.h"
#include "elf/headers.h"

namespace hostfit {
namespace {

using Kind = DeviceCode::Kind;

constexpr ElfFormat kCudaFormat{.is_64_bit = true, .order = std::endian::little};
constexpr uint64_t kContainerHeaderSize = 16;
constexpr uint64_t kLeastEntryHeaderSize = 64;
constexpr uint16_t kEntryVersion = 0x0101;
constexpr uint64_t kLz4 = 0x2000;
constexpr uint64_t kZstd = 0x8000;
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
constexpr uint64_t kThatArchitectureOnly = 0x100000;
constexpr uint64_t kThatFamilyOnly = 0x200000;

// A cubin without kernels has 1 to 2 KB, and a few more with debug information.
constexpr uint64_t kLargestEmptyEntry = 16 << 10;
constexpr uint64_t kLargestUnpacked = 64 << 20;

Kind kind_of(uint16_t number) {
  switch (number) {
    case 1: return Kind::kPtx;
    case 2: return Kind::kCubin;
    case 8: return Kind::kLto;
    default: return Kind::kOther;
  }
}

// Reads the entry at `at`, and moves past it.
ContainerEntry read_entry(const ByteReader& entries, uint64_t& at) {
  const ByteReader header(entries.slice(at, kLeastEntryHeaderSize), "an entry");
  const uint64_t header_size = header.u32(0x04);
  if (header_size < kLeastEntryHeaderSize) fail("an entry's header claims {} bytes", header_size);
  const uint64_t flags = header.u64(0x28);
  const uint32_t sm = header.u32(0x1c);
  ContainerEntry entry{.code = {.kind = kind_of(header.u16(0x00)),
                                .sm = static_cast<int>(sm % 1000),
                                .suffix = (flags & kThatArchitectureOnly) != 0 ? "a"
                                          : (flags & kThatFamilyOnly) != 0     ? "f"
                                                                               : "",
                                .zstd = (flags & kZstd) != 0},
                       .payload = entries.slice(at + header_size, header.u64(0x08))};
  at += header_size + entry.payload.size();
  if (entry.code.kind != Kind::kCubin && entry.code.kind != Kind::kPtx) return entry;

  if (sm < 10 || sm > 999) fail("an entry is for compute capability {}", sm);
  if (entry.code.kind == Kind::kPtx) entry.code.isa = {header.u16(0x1a), header.u16(0x18)};
  if ((flags & (kLz4 | kZstd)) != 0) {
    entry.payload = ByteReader(entry.payload, "a compressed entry").slice(0, header.u32(0x10));
    entry.unpacked_size = header.u64(0x38);
  }
  const bool is_plain_cubin = entry.code.kind == Kind::kCubin && !entry.unpacked_size;
  if (!entry.payload.starts_with(entry.code.zstd ? kZstdMagic : is_plain_cubin ? kElfMagic : ""))
    fail("its {} entry is not what its header says", entry.code.target());
  return entry;
}

Bytes unpack(const ContainerEntry& entry) {
  if (!entry.unpacked_size) return Bytes(std::string(entry.payload));
  return Bytes::filled(entry.size(), [&](std::span<char> out) {
    const std::string_view in = entry.payload.substr(0, kLargestUnpacked);
    const size_t size = entry.code.zstd
                            ? ZSTD_decompress(out.data(), out.size(), in.data(), in.size())
                            : LZ4_decompress_safe(in.data(), out.data(), static_cast<int>(in.size()),
                                                  static_cast<int>(out.size()));
    if (size != out.size()) fail("its {} entry does not decompress", entry.code.target());
  });
}

bool has_no_kernel(const ContainerEntry& entry) {
  const Bytes bytes = unpack(entry);
  if (entry.code.kind == Kind::kPtx)
    return has_text(bytes.view(), ".version") && !has_text(bytes.view(), ".entry") &&
           !has_text(bytes.view(), ".func");
  if (!bytes.view().starts_with(kElfMagic)) fail("its {} entry is not a cubin", entry.code.target());
  const ElfSections sections = cuda_sections(bytes.view());
  return !sections.all().empty() && std::ranges::none_of(sections.all(), [](const ElfSection& section) {
    return has_text(section.name, ".text.");
  });
}

std::optional<CudaVersion> toolkit_of_cubin(std::string_view cubin) {
  // Up to ABI 7, e_version holds the release. Later cubins have a note.
  const auto [number, abi] = read_elf_versions({cubin, "a cubin"}, kCudaFormat);
  if (abi < 8 && number >= 30 && number < 200)
    return CudaVersion{static_cast<int>(number / 10), static_cast<int>(number % 10)};
  return CudaVersion::parse(compiler_version_in(cubin));
}

}  // namespace

ElfSections cuda_sections(std::string_view file) {
  if (!file.starts_with(kElfMagic) || !file.substr(kElfMagic.size()).starts_with("\2\1")) return {};
  ElfSections sections(file, kCudaFormat);
  uint64_t total = 0;
  for (const ElfSection& section : sections.all()) total += section.bytes.size();
  // Sections that lie over one another would have the same bytes scanned again and again.
  if (total > 2 * file.size()) return {};
  return sections;
}

bool looks_like_container(std::string_view bytes) {
  const ByteReader reader(bytes, "a container");
  return reader.holds(kContainerHeaderSize, 4) && reader.u16(kContainerHeaderSize + 2) == kEntryVersion;
}

Container read_container(std::string_view bytes) {
  if (!bytes.starts_with(kContainerSignature)) fail("no container's signature is there");
  const ByteReader reader(bytes, "its section");
  const ByteReader entries(reader.slice(kContainerHeaderSize, reader.u64(8)), "the container");
  Container container{.size = kContainerHeaderSize + entries.size()};
  for (uint64_t at = 0; at < entries.size();) container.entries.push_back(read_entry(entries, at));
  return container;
}

bool is_empty(const Container& container) {
  const auto may_be_empty = [](const ContainerEntry& entry) {
    return entry.size() <= kLargestEmptyEntry &&
           (entry.code.kind == Kind::kCubin || entry.code.kind == Kind::kPtx);
  };
  return std::ranges::all_of(container.entries, may_be_empty) &&
         std::ranges::all_of(container.entries, has_no_kernel);
}

std::optional<CudaVersion> toolkit_of(const Container& container) {
  const ContainerEntry* smallest = nullptr;
  std::optional<CudaVersion> by_ptx;
  for (const ContainerEntry& entry : container.entries) {
    if (entry.code.kind == Kind::kPtx) by_ptx = release_of_ptx(entry.code.isa);
    if (entry.code.kind == Kind::kCubin && entry.size() <= (smallest ? smallest->size() : kLargestUnpacked))
      smallest = &entry;
  }
  const auto by_cubin = smallest ? toolkit_of_cubin(unpack(*smallest).view()) : std::nullopt;
  return by_cubin ? by_cubin : by_ptx;
}

std::string compiler_version_in(std::string_view bytes) {
  constexpr std::string_view kBanner = "Cuda compilation tools, release ";
  for (size_t at = 0; (at = find_bytes(bytes, kBanner, at)) != std::string_view::npos; ++at) {
    const auto [release, rest] = cut(bytes.substr(at + kBanner.size(), 32), ", V");
    const std::string_view build = rest.substr(0, rest.find_first_not_of("0123456789."));
    if (is_dotted_number(release)) return std::string(is_dotted_number(build) ? build : release);
  }
  return "";
}

}  // namespace hostfit
