#include "tree/file.h"

#include "base/error.h"
#include "elf/object_reader.h"

namespace hostfit {
namespace {

class BytesFile : public File {
 public:
  explicit BytesFile(Bytes bytes) : bytes_(std::move(bytes)) {}
  Bytes read() const override { return bytes_; }

 private:
  Bytes bytes_;
};

class FactsFile : public File {
 public:
  explicit FactsFile(ObjectFacts facts) { remember_facts(std::move(facts)); }
  Bytes read() const override { fail("only its dynamic tables are known"); }
};

}  // namespace

FactsPointer File::object() const {
  const std::scoped_lock lock(lock_);
  if (!facts_) facts_ = std::make_shared<const ObjectFacts>(read_facts());
  return facts_;
}

ObjectFacts File::read_facts() const { return read_object(read().view()); }

void File::remember_facts(ObjectFacts facts) {
  const std::scoped_lock lock(lock_);
  facts_ = std::make_shared<const ObjectFacts>(std::move(facts));
}

FilePointer file_of_bytes(Bytes bytes) { return std::make_shared<BytesFile>(std::move(bytes)); }

FilePointer file_of_facts(ObjectFacts facts) { return std::make_shared<FactsFile>(std::move(facts)); }

}  // namespace hostfit
