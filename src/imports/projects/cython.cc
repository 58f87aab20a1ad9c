#include "imports/projects/cython.h"

#include <bzlib.h>
#include <libdeflate.h>
#include <zstd.h>

#include <cstring>

#include "base/bytes.h"

namespace hostfit::cython {
namespace {

// Gives the size, which is zero when it fails.
size_t unpack_into(std::string packed, std::span<char> room) {
  if (packed.starts_with("BZh")) {
    auto size = static_cast<unsigned>(room.size());
    return BZ2_bzBuffToBuffDecompress(room.data(), &size, packed.data(), packed.size(), 0, 0) == BZ_OK ? size
                                                                                                       : 0;
  }
  if (packed.starts_with("\x28\xb5\x2f\xfd")) {
    const size_t size = ZSTD_decompress(room.data(), room.size(), packed.data(), packed.size());
    return ZSTD_isError(size) == 0 ? size : 0;
  }
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  size_t size = 0;
  return inflater && libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), room.data(),
                                                room.size(), &size) == LIBDEFLATE_SUCCESS
             ? size
             : 0;
}

// A copy of earlier text, which ends `gap` bytes back.
struct EarlierText {
  size_t gap;
  size_t length;
  size_t code_size;
};

// The top bits of the first two bytes choose among three layouts.
EarlierText earlier_text(const ByteReader& packed, size_t at) {
  constexpr size_t kShortest = 3, kNear = 128;
  const size_t first = packed.u8(at), second = packed.u8(at + 1);
  if (first < kNear) return {first, kShortest + second, 2};
  if (second < kNear) return {first + second / 32 * kNear, kShortest + second % 32, 2};
  return {first + (second - kNear) * kNear, kShortest + (packed.holds(at, 3) ? packed.u8(at + 2) : 0), 3};
}

}  // namespace

// It shows by the tracebacks that it builds.
bool has_generated(const ObjectFacts& facts) {
  return facts.refers_to("PyTraceBack_Here") &&
         (facts.refers_to("PyImport_AddModule") || facts.refers_to("PyImport_AddModuleRef"));
}

std::optional<std::string> unpack_by_library(std::string_view packed, size_t most) {
  size_t size = 0;
  const Bytes data =
      Bytes::filled(most, [&](std::span<char> room) { size = unpack_into(std::string(packed), room); });
  return size != 0 ? std::optional(std::string(data.view().substr(0, size))) : std::nullopt;
}

// Each byte of flags is followed by eight items, lowest bit first: a byte for a one, earlier text for a zero.
std::optional<std::string> unpack_lzss(std::string_view packed, size_t size) {
  const ByteReader reader(packed, "the packed strings");
  std::string text(size, '\0');
  size_t done = 0;
  for (size_t at = 0, item = 0, flags = 0; done < size; ++item) {
    if (item % 8 == 0 && at < packed.size()) flags = reader.u8(at++);
    const bool is_plain = (flags >> item % 8 & 1) != 0;
    if (!reader.holds(at, is_plain ? 1 : 2)) return std::nullopt;
    if (is_plain) {
      text[done++] = packed[at++];
      continue;
    }
    const auto [gap, length, code_size] = earlier_text(reader, at);
    if (gap + length > done || length > size - done) return std::nullopt;
    std::memcpy(&text[done], &text[done - gap - length], length);
    done += length;
    at += code_size;
  }
  return text;
}

// `from x import *` brings names that no table has.
bool lists_all_names(const python::NameSet& strings) {
  return !strings.contains("*") && strings.contains("__main__") && strings.contains("__test__");
}

}  // namespace hostfit::cython
