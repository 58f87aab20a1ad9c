#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "tree/file.h"
#include "tree/zip_directory.h"

namespace hostfit {

class ZipMember : public File {
 public:
  ZipMember(const Bytes& archive, ZipRecord record);

  const ZipRecord& record() const { return record_; }
  Bytes read() const override;
  FileFormat format() const override { return format_; }

  // Inflates it once: checks the CRC, learns the format and parses an ELF file. Bytes that later steps may
  // want are kept while `budget` lasts. Call it before any other use. Throws Error.
  void scan(std::atomic<int64_t>& budget);

 private:
  Bytes inflate() const;

  ZipRecord record_;
  Bytes stored_;
  Bytes kept_;
  FileFormat format_ = FileFormat::kOther;
};

// The members that are not folders, with normal, relative and distinct names. Throws Error.
std::vector<std::shared_ptr<ZipMember>> open_zip(const Bytes& archive);

}  // namespace hostfit
