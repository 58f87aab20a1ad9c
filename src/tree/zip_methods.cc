#include "tree/zip_methods.h"

#include <bzlib.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <array>
#include <climits>

#include "base/bytes.h"
#include "base/error.h"

namespace hostfit {
namespace {

bool expand_deflate(std::string_view stored, std::span<char> output) {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      decompressor(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  return libdeflate_deflate_decompress(decompressor.get(), stored.data(), stored.size(), output.data(),
                                       output.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

bool expand_bzip2(std::string_view stored, std::span<char> output) {
  if (stored.size() > UINT_MAX || output.size() > UINT_MAX) fail("it is too large for bzip2");
  auto size = static_cast<unsigned>(output.size());
  return BZ2_bzBuffToBuffDecompress(output.data(), &size, const_cast<char*>(stored.data()),
                                    static_cast<unsigned>(stored.size()), 0, 0) == BZ_OK &&
         size == output.size();
}

// A version, the size of the properties, the properties, and a raw stream whose end marker is optional.
bool expand_lzma(std::string_view stored, std::span<char> output) {
  constexpr size_t kHeaderSize = 9;
  const ByteReader header(stored, "an LZMA header");
  const unsigned model = header.u8(4);
  if (header.u16(2) != 5) return false;
  // The dictionary is allocated as claimed, and need never be larger than the output.
  lzma_options_lzma options{
      .dict_size = static_cast<uint32_t>(std::min<uint64_t>(header.u32(5), output.size())),
      .lc = model % 9,
      .lp = model / 9 % 5,
      .pb = model / 45};
  const std::array<lzma_filter, 2> filters = {{{LZMA_FILTER_LZMA1, &options}, {LZMA_VLI_UNKNOWN, nullptr}}};
  lzma_stream stream{};
  if (lzma_raw_decoder(&stream, filters.data()) != LZMA_OK) return false;
  stream.next_in = reinterpret_cast<const uint8_t*>(stored.data()) + kHeaderSize;
  stream.avail_in = stored.size() - kHeaderSize;
  stream.next_out = reinterpret_cast<uint8_t*>(output.data());
  stream.avail_out = output.size();
  const lzma_ret status = lzma_code(&stream, LZMA_RUN);
  lzma_end(&stream);
  return (status == LZMA_OK || status == LZMA_STREAM_END) && stream.avail_out == 0;
}

}  // namespace

bool expand_zip_member(uint16_t method, std::string_view stored, std::span<char> output) {
  constexpr uint16_t kStored = 0, kBzip2 = 12, kLzma = 14, kZstd = 93;
  if (stored.empty()) return output.empty();
  switch (method) {
    // A copy, since the ELF reader wants aligned bytes.
    case kStored:
      return stored.size() == output.size() && stored.copy(output.data(), output.size()) == output.size();
    case kZipDeflate: return expand_deflate(stored, output);
    case kBzip2: return expand_bzip2(stored, output);
    case kLzma: return expand_lzma(stored, output);
    case kZstd:
      return ZSTD_decompress(output.data(), output.size(), stored.data(), stored.size()) == output.size();
    default: fail("it uses zip method {}, which hostfit does not read", method);
  }
}

}  // namespace hostfit
