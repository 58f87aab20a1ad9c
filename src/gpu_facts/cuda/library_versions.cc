#include "gpu_facts/cuda/library_versions.h"

#include <fmt/format.h>

#include <map>

#include "base/bytes.h"
#include "base/search.h"
#include "gpu_facts/cuda/container.h"

namespace hostfit {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// The dotted number between two texts in the string constants.
std::string version_between(const ElfSections& sections, std::string_view before, std::string_view after) {
  const ElfSection* constants = sections.named(".rodata");
  const std::string_view bytes = constants ? constants->bytes : "";
  for (size_t at = 0; (at = find_bytes(bytes, before, at)) != kNowhere; ++at) {
    const auto [number, rest] = cut(bytes.substr(at + before.size(), 48), after);
    if (!rest.empty() && has_text(number, ".") && is_dotted_number(number)) return std::string(number);
  }
  return "";
}

// The first `mov eax, N` in a function whose N is a version of this major.
// Each later part of the version has two digits.
std::string returned_version(std::string_view function, uint32_t major, uint32_t major_unit) {
  const ByteReader code(function, "a function");
  for (size_t at = 0; code.holds(at, 5); ++at) {
    const uint32_t number = code.u32(at + 1);
    if (code.u8(at) == 0xb8 && number / major_unit == major)
      return fmt::format("{}.{}.{}", major, number % major_unit / 100, number % 100);
  }
  return "";
}

std::string cudnn_version(const ElfSections& sections, uint32_t major) {
  for (const char* name : {"cudnn_graph_version", "cudnn_ops_infer_version", "cudnn_adv_infer_version"}) {
    const ByteReader parts(sections.exported(name), "a version");
    if (parts.size() == 4) return fmt::format("{}.{}.{}", parts.u8(2), parts.u8(1), parts.u8(0));
  }
  return returned_version(sections.exported("cudnnGetVersion"), major, major < 9 ? 1000 : 10000);
}

// It exports its functions once for each release up to its own.
std::string nvjitlink_version(const ExportTable& exports) {
  constexpr std::string_view kPrefix = "__nvJitLinkCreate_";
  std::optional<CudaVersion> newest;
  for (const std::string_view name : exports.names()) {
    if (name.starts_with(kPrefix))
      newest = std::max(newest, CudaVersion::parse(replace_all(name.substr(kPrefix.size()), "_", ".")));
  }
  return newest ? newest->text() : "";
}

// The note holds {"format":1,"CUDA version":"13.2","driver":[535,570],"device":[...]}.
void read_compatibility_note(const ElfSections& sections, CudaFacts& facts) {
  const ElfSection* note = sections.named(".note.cuda.fwd_compatibility");
  if (!note) return;
  const std::string text = replace_all(note->bytes.substr(0, 1024), " ", "");
  facts.driver_level = CudaVersion::parse(cut(cut(text, R"("CUDAversion":")").second, "\"").first);
  for (const std::string_view branch : words(cut(cut(text, R"("driver":[)").second, "]").first, ",")) {
    if (const auto number = CudaVersion::parse(branch)) facts.kernel_branches.push_back(number->major);
  }
}

}  // namespace

std::optional<CudaVersion> runtime_release(const ElfSections& sections) {
  // cudaRuntimeGetVersion and its twin both hold `mov dword [rdi], 1000 * major + 10 * minor`.
  const ElfSection* text = sections.named(".text");
  const ByteReader code(text ? text->bytes : "", "the code");
  std::map<uint32_t, int> votes;
  for (size_t at = 0; text && (at = find_bytes(text->bytes, "\xc7\x07", at)) != kNowhere && code.holds(at, 8);
       ++at) {
    const uint32_t number = code.u32(at + 2);
    const bool returns_success = code.slice(at + 6, 2) == "\x31\xc0";
    if (number >= 9000 && number < 20000 && number % 1000 < 100 && number % 10 == 0)
      votes[number] += returns_success ? 4 : 1;
  }
  const auto best = std::ranges::max_element(votes, {}, &std::pair<const uint32_t, int>::second);
  if (best == votes.end() || best->second < 2) return std::nullopt;
  return CudaVersion{static_cast<int>(best->first / 1000), static_cast<int>(best->first % 1000 / 10)};
}

void read_library_version(const CudaLibrary& library, const ObjectFacts& object, const ElfSections& sections,
                          CudaFacts& facts) {
  const auto major = static_cast<uint32_t>(CudaVersion::parse(library.number).value_or(CudaVersion()).major);
  if (library.stem == "libcuda") {
    facts.version = version_between(sections, "Version ", ". Copyright");
    read_compatibility_note(sections, facts);
  } else if (library.stem == "libcudart") {
    facts.version = facts.runtime ? facts.runtime->text() : "";
  } else if (library.component == "cuDNN") {
    facts.version = cudnn_version(sections, major);
  } else if (library.component == "NCCL") {
    facts.version = version_between(sections, "NCCL version ", "+cuda");
  } else if (library.stem == "libcublasLt") {
    facts.version = returned_version(sections.exported("cublasLtGetVersion"), major, 10000);
  } else if (library.component == "nvJitLink") {
    facts.version = nvjitlink_version(object.exports);
  } else if (const ElfSection* constants = sections.named(".rodata");
             constants && library.stem == "libnvrtc") {
    facts.version = compiler_version_in(constants->bytes);
  }
}

}  // namespace hostfit
