#include "elf/numpy_marks.h"

#include "base/error.h"
#include "base/search.h"
#include "elf/elf_image.h"
#include "elf/llvm_records.h"

namespace hostfit {
namespace {

// From where the text starts to the end of its C string. Empty when the file lacks it.
std::string_view constant_from(const ElfImage& image, std::string_view text) {
  constexpr size_t kLongest = 400;
  for (const std::string_view segment : image.constant_data()) {
    const size_t at = find_bytes(segment, text);
    if (at != std::string_view::npos)
      return cut(segment.substr(at, kLongest), std::string_view("\0", 1)).first;
  }
  return {};
}

// The level is asked of entry 211 of NumPy's table, and compared with a constant: `call *0x698(%reg)`, `cmp
// $N, %eax`, and a jump on "above" or on "below".
std::optional<uint64_t> compared_api_level(const ElfImage& image) {
  constexpr std::string_view kOffset("\x98\x06\0\0", 4);
  constexpr size_t kWindow = 12;
  if (image.header().machine != elf::EM_X86_64) return std::nullopt;
  for (const ProgramHeader& header : image.program_headers()) {
    if (header.type != elf::PT_LOAD || (header.flags & elf::PF_X) == 0) continue;
    const ByteReader code(image.contents(header.segment), "the code");
    const std::string_view bytes = code.slice(0, code.size());
    for (size_t at = 2; (at = find_bytes(bytes, kOffset, at)) != std::string_view::npos; ++at) {
      if (code.u8(at - 2) != 0xff || (code.u8(at - 1) & 0xf8) != 0x90) continue;
      // NumPy 2's headers store the answer first.
      const size_t compare = bytes.substr(at + 4, kWindow).find("\x83\xf8");
      if (compare == std::string_view::npos) continue;
      size_t jump = at + 4 + compare + 3;
      const uint64_t constant = code.u8(jump - 1);
      // GCC may fetch the table's address again first: `mov table(%rip), %reg`.
      if (code.u8(jump) == 0x48 && code.u8(jump + 1) == 0x8b && (code.u8(jump + 2) & 0xc7) == 0x05) jump += 7;
      const bool is_short = (code.u8(jump) & 0xf0) == 0x70;
      if (!is_short && (code.u8(jump) != 0x0f || (code.u8(jump + 1) & 0xf0) != 0x80)) continue;
      switch (code.u8(is_short ? jump : jump + 1) & 0x0e) {
        case 0x2:                       // jb, jae
        case 0xc: return constant;      // jl, jge
        case 0x6:                       // jbe, ja
        case 0xe: return constant + 1;  // jle, jg
        default: break;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<bool> is_built_for_numpy_1(std::string_view bytes) {
  try {
    const ElfImage image(bytes);
    if (constant_from(image, "compiled against ABI version 0x%x but this version of numpy").empty())
      return std::nullopt;
    // NumPy 2's headers try numpy._core first.
    return constant_from(image, "numpy._core._multiarray_umath").empty();
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<uint64_t> least_numpy_level(std::string_view bytes) {
  try {
    return compared_api_level(ElfImage(bytes));
  } catch (const Error&) {
    return std::nullopt;
  }
}

NumpyRefusal numpy_refusal_of(std::string_view bytes, bool is_built_for_1) {
  try {
    const ElfImage image(bytes);
    const std::string_view added_call =
        constant_from(image, "numpy.core.multiarray failed to import (auto-generated");
    if (!added_call.empty()) return {std::string(added_call)};
    return {std::string(constant_from(
                image, is_built_for_1 ? "numpy.core.multiarray failed" : "numpy._core.multiarray failed")),
            !constant_from(image, "size changed, may indicate binary incompatibility").empty()};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace hostfit
