#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "tree/file.h"
#include "tree/zip_directory.h"

namespace hostfit {

// How many inflated bytes may still stay on the heap. One is shared by all the archives of a call.
struct MemoryBudget {
  uint64_t large_members = uint64_t{160} << 20;            // past it, they go to temporary files
  std::atomic<int64_t> small_members = int64_t{96} << 20;  // past it, they are inflated again when wanted
};

class ZipMember : public File {
 public:
  ZipMember(const Bytes& archive, ZipRecord record);

  const ZipRecord& record() const { return record_; }
  Bytes read() const override;
  FileFormat format() const override { return format_; }

  // Decides where it will be inflated. Not for threads, so that it does not depend on their timing.
  void reserve(MemoryBudget& budget);
  // Inflates it once: checks the CRC, learns the format, parses an ELF file, and keeps the bytes that later
  // steps may want. Call it before any other use. Throws Error when the temporary folder fails.
  void scan(MemoryBudget& budget);
  // Why the scan failed, if it did.
  const std::string& problem() const { return problem_; }

 private:
  void inflate_into(std::span<char> output) const;

  ZipRecord record_;
  Bytes stored_;
  Bytes kept_;
  std::string problem_;
  bool on_disk_ = false;
  FileFormat format_ = FileFormat::kOther;
};

// The members that are not folders, with normal, relative and distinct names. Their sizes are taken from
// `room` before any is inflated. Throws Error.
std::vector<std::shared_ptr<ZipMember>> open_zip(const Bytes& archive, const Limits& limits, uint64_t& room);

}  // namespace hostfit
