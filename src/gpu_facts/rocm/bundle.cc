#include "gpu_facts/rocm/bundle.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/MD5.h>
#include <zlib.h>
#include <zstd.h>

#include <map>

#include "base/bytes.h"
#include "base/error.h"
#include "base/limits.h"
#include "gpu_facts/cuda/container.h"
#include "gpu_facts/rocm/kpack.h"

namespace hostfit {
namespace {

constexpr std::string_view kPlainSignature = "__CLANG_OFFLOAD_BUNDLE__";
constexpr uint64_t kBundleAlignment = 4096;
constexpr uint64_t kMostBundleEntries = 1024;
constexpr size_t kMostBundleGroups = 10000;

struct Bundle {
  std::vector<CodeObject> entries;
  uint64_t size = 0;
};

int code_object_version(std::string_view bytes) {
  const ByteReader object(bytes, "code object");
  const auto header = object.copy<llvm::ELF::Elf64_Ehdr>(0);
  if (!header.checkMagic() || header.e_machine != llvm::ELF::EM_AMDGPU)
    fail("an entry is no code for an AMD GPU");
  object.slice(header.e_shoff, uint64_t{header.e_shnum} * header.e_shentsize);
  return header.e_ident[llvm::ELF::EI_ABIVERSION] + 2;
}

// "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", with one dash fewer before code object 4.
GfxTarget target_in(std::string_view id) {
  const size_t start = std::min(id.find("-gfx"), id.find("-amdgcnspirv"));
  const auto target = id.starts_with("hip") && start != std::string_view::npos
                          ? GfxTarget::parse(id.substr(start + 1))
                          : std::nullopt;
  if (!target) fail("an entry is for a target that hostfit does not know");
  return *target;
}

Bundle read_plain_bundle(std::string_view bytes) {
  if (!bytes.starts_with(kPlainSignature)) fail("it has no bundle's signature");
  const ByteReader reader(bytes, "bundle");
  const uint64_t count = reader.u64(kPlainSignature.size());
  if (count > kMostBundleEntries) fail("it claims {} entries", count);
  Bundle bundle;
  uint64_t at = kPlainSignature.size() + 8;
  for (uint64_t index = 0; index < count; ++index) {
    const std::string_view id = reader.slice(at + 24, reader.u64(at + 16));
    const std::string_view payload = reader.slice(reader.u64(at), reader.u64(at + 8));
    bundle.size = std::max(bundle.size, reader.u64(at) + payload.size());
    at += 24 + id.size();
    if (id.starts_with("host-")) continue;
    GfxTarget target = target_in(id);
    if (payload.empty()) fail("the entry for {} is empty", target.text());
    const int version = target.is_spirv() ? 0 : code_object_version(payload);
    bundle.entries.push_back({std::move(target), version});
  }
  if (bundle.entries.empty()) fail("it has no entry for a GPU");
  bundle.size = std::max(bundle.size, at);
  std::ranges::sort(bundle.entries);
  return bundle;
}

// Gives how many bytes of `packed` it took.
uint64_t unpack_bundle(uint16_t method, std::string_view packed, std::span<char> plain) {
  if (method == 0) {
    uLongf size = plain.size();
    uLong taken = packed.size();
    const int status = uncompress2(reinterpret_cast<Bytef*>(plain.data()), &size,
                                   reinterpret_cast<const Bytef*>(packed.data()), &taken);
    if (status != Z_OK || size != plain.size()) fail("it does not unpack");
    return taken;
  }
  if (method != 1) fail("its compression is of the unknown kind {}", method);
  const size_t taken = ZSTD_findFrameCompressedSize(packed.data(), packed.size());
  if (ZSTD_isError(taken) != 0 ||
      ZSTD_decompress(plain.data(), plain.size(), packed.data(), taken) != plain.size())
    fail("it does not unpack");
  return taken;
}

// `allowance` is what may still be unpacked of this file.
Bundle read_compressed_bundle(std::string_view bytes, uint64_t& allowance) {
  const ByteReader reader(bytes, "bundle");
  const uint16_t version = reader.u16(4);
  if (version < 1 || version > 3) fail("its format is of the unknown version {}", version);
  const uint64_t header = version == 1 ? 20 : version == 2 ? 24 : 32;
  const uint64_t total = version == 1 ? bytes.size() : version == 2 ? reader.u32(8) : reader.u64(8);
  const uint64_t size = version == 3 ? reader.u64(16) : reader.u32(header - 12);
  if (size > allowance) fail("it claims to unpack to {} bytes", size);
  allowance -= size;

  const std::string_view packed = reader.slice(header, total - header);
  uint64_t taken = 0;
  const auto unpack = [&](std::span<char> plain) { taken = unpack_bundle(reader.u16(6), packed, plain); };
  constexpr uint64_t kLargestInMemory = uint64_t{128} << 20;
  const Bytes plain =
      size > kLargestInMemory ? Bytes::filled_on_disk(size, unpack) : Bytes::filled(size, unpack);
  llvm::MD5 hash;
  const std::string_view unpacked = plain.view();
  hash.update(llvm::StringRef(unpacked.data(), unpacked.size()));
  llvm::MD5::MD5Result sum;
  hash.final(sum);
  if (sum.low() != reader.u64(header - 8)) fail("it does not match its hash");
  return {read_plain_bundle(plain.view()).entries, header + taken};
}

void read_bundles(const ElfSection& section, HipFacts& facts) {
  std::map<std::pair<std::vector<CodeObject>, bool>, size_t> counts;
  // Real bundles for many GPUs shrink by as much as a hundred times.
  uint64_t allowance = std::min(section.bytes.size() * limits::kDeflateRatio, uint64_t{32} << 30);
  size_t at = 0;
  try {
    if (section.is_cut) fail("the file does not hold all of the section");
    while (at < section.bytes.size()) {
      const size_t start = std::min(section.bytes.find_first_not_of('\0', at), section.bytes.size());
      if (start - at > kBundleAlignment) fail("it is overwritten with zeros");
      at = start;
      if (at == section.bytes.size()) break;
      const std::string_view rest = section.bytes.substr(at);
      const bool is_compressed = rest.starts_with("CCOB");
      Bundle bundle = is_compressed ? read_compressed_bundle(rest, allowance) : read_plain_bundle(rest);
      ++counts[{std::move(bundle.entries), is_compressed}];
      if (counts.size() > kMostBundleGroups) fail("too many unlike bundles come before it");
      at += bundle.size;
    }
    if (counts.empty()) fail("it is empty");
  } catch (const Error& error) {
    facts.unread = fmt::format("the bundle at {:#x} in .hip_fatbin: {}", at, error.what());
  }
  for (const auto& [key, count] : counts) facts.groups.push_back({key.first, key.second, count});
}

}  // namespace

HipFacts read_hip_facts(std::string_view file) {
  HipFacts facts;
  const ElfSections sections = cuda_sections(file);
  if (const ElfSection* reference = sections.named(".rocm_kpack_ref")) {
    read_kpack_reference(reference->bytes, facts);
  } else if (const ElfSection* section = sections.named(".hip_fatbin")) {
    read_bundles(*section, facts);
  }
  return facts;
}

}  // namespace hostfit
