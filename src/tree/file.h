#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "base/bytes.h"
#include "model/object_facts.h"

namespace hostfit {

// The contents of one regular file, read on demand. Safe to share between threads.
// Paths that lead to the same File are one file to the loader, as with equal inodes.
class File {
 public:
  virtual ~File() = default;

  // All of these throw Error when the file cannot be read.
  virtual Bytes read() const = 0;
  virtual FileFormat format() const { return object()->format; }
  // Those of an earlier read, if they are still mapped.
  virtual Bytes mapped_bytes() const { return {}; }
  // Parsed once.
  FactsPointer object() const;

 protected:
  virtual ObjectFacts read_facts() const;
  // For a subclass that has the bytes at hand already.
  void remember_facts(ObjectFacts facts);

 private:
  mutable std::mutex lock_;
  mutable FactsPointer facts_;
};

using FilePointer = std::shared_ptr<const File>;

FilePointer file_of_bytes(Bytes bytes);
// A file known only by its facts; `read` throws.
FilePointer file_of_facts(ObjectFacts facts);

}  // namespace hostfit
