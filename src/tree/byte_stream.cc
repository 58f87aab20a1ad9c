#include "tree/byte_stream.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"

namespace hostfit {
namespace {

[[noreturn]] void cut_short() { fail("the archive is cut short"); }

class PlainStream : public ByteStream {
 public:
  explicit PlainStream(Bytes bytes) : bytes_(std::move(bytes)) {}

  Bytes take(uint64_t size) override {
    if (size > bytes_.size() - position_) cut_short();
    return bytes_.slice(std::exchange(position_, position_ + size), size);
  }
  size_t read(std::span<char> buffer) override {
    const size_t count = bytes_.view().copy(buffer.data(), buffer.size(), position_);
    position_ += count;
    return count;
  }

 private:
  Bytes bytes_;
  size_t position_ = 0;
};

// Keeps what it decompresses in chunks: the first in memory, the others in nameless temporary files.
class CompressedStream : public ByteStream {
 public:
  CompressedStream(Bytes bytes, const Limits& limits)
      : bytes_(std::move(bytes)),
        input_(bytes_.view()),
        limits_(limits),
        allowance_(limits::expanded_size(limits, bytes_.size())) {}

  Bytes take(uint64_t size) final {
    limits::check_member_size(limits_, size);
    if (size > allowance_) limits::refuse_expansion(limits_);
    if (size > free_.size()) start_chunk(size);
    if (read(free_.first(size)) != size) cut_short();
    const size_t offset = chunk_.size() - free_.size();
    free_ = free_.subspan(size);
    return chunk_.slice(offset, size);
  }

  size_t read(std::span<char> buffer) final {
    size_t count = 0;
    while (count < buffer.size() && !(input_.empty() && at_frame_end_)) {
      const size_t before = input_.size();
      const size_t produced = decompress(buffer.subspan(count));
      if (produced == 0 && input_.size() == before && !at_frame_end_) cut_short();
      count += produced;
    }
    if (count > allowance_) limits::refuse_expansion(limits_);
    allowance_ -= count;
    return count;
  }

 protected:
  // Takes some of `input_`, sets `at_frame_end_`, and gives the number of bytes that it put into `buffer`.
  virtual size_t decompress(std::span<char> buffer) = 0;

  Bytes bytes_;
  std::string_view input_;
  bool at_frame_end_ = false;

 private:
  static constexpr uint64_t kChunk = uint64_t{16} << 20;

  void start_chunk(uint64_t least) {
    const auto remember = [&](std::span<char> room) { free_ = room; };
    const bool in_memory = chunk_.size() == 0 && least <= kChunk;
    chunk_ = in_memory ? Bytes::filled(kChunk, remember)
                       : Bytes::filled_on_disk(std::max(least, kChunk), remember);
  }

  Limits limits_;
  uint64_t allowance_;
  Bytes chunk_;
  std::span<char> free_;  // the end of the chunk, of which no slice has been given out
};

class GzipStream : public CompressedStream {
 public:
  GzipStream(Bytes bytes, const Limits& limits) : CompressedStream(std::move(bytes), limits) {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&state_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  GzipStream(const GzipStream&) = delete;
  ~GzipStream() override { inflateEnd(&state_); }

 private:
  size_t decompress(std::span<char> buffer) override {
    constexpr size_t kLargestStep = size_t{1} << 30;
    if (at_frame_end_) inflateReset(&state_);
    state_.next_in = reinterpret_cast<const Bytef*>(input_.data());
    state_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    const size_t offered = state_.avail_in = std::min(input_.size(), kLargestStep);
    const size_t room = state_.avail_out = std::min(buffer.size(), kLargestStep);
    const int status = inflate(&state_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      fail("the gzip stream is damaged: {}", state_.msg ? state_.msg : "it cannot be inflated");
    input_.remove_prefix(offered - state_.avail_in);
    at_frame_end_ = status == Z_STREAM_END;
    // Several members may follow one another, and after the last there may be padding.
    if (at_frame_end_ && compression_of(input_) != "gzip") input_ = {};
    return room - state_.avail_out;
  }

  z_stream state_{};
};

class ZstdStream : public CompressedStream {
 public:
  using CompressedStream::CompressedStream;

 private:
  size_t decompress(std::span<char> buffer) override {
    ZSTD_inBuffer input{input_.data(), input_.size(), 0};
    ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
    const size_t status = ZSTD_decompressStream(state_.get(), &output, &input);
    if (ZSTD_isError(status) != 0) fail("the zstd stream is damaged: {}", ZSTD_getErrorName(status));
    input_.remove_prefix(input.pos);
    at_frame_end_ = status == 0;
    return output.pos;
  }

  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

std::string_view compression_of(std::string_view bytes) {
  if (bytes.starts_with("\x1f\x8b")) return "gzip";
  if (bytes.starts_with("\x28\xb5\x2f\xfd")) return "zstd";
  if (bytes.starts_with("\3757zXZ")) return "xz";
  return bytes.starts_with("BZh") && bytes.size() > 10 && bytes.substr(4, 6) == "1AY&SY" ? "bzip2" : "";
}

std::unique_ptr<ByteStream> ByteStream::open(const Bytes& bytes, const Limits& limits) {
  const std::string_view compression = compression_of(bytes.view());
  if (compression == "gzip") return std::make_unique<GzipStream>(bytes, limits);
  if (compression == "zstd") return std::make_unique<ZstdStream>(bytes, limits);
  if (!compression.empty())
    fail("it is compressed with {}; decompress it first, or use gzip or zstd", compression);
  return std::make_unique<PlainStream>(bytes);
}

}  // namespace hostfit
