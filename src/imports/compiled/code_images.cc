#include "imports/compiled/code_images.h"

#include "base/session.h"

namespace hostfit {
namespace {

struct ImageMemo {
  std::mutex lock;
  std::map<std::pair<FactsPointer, std::string>, std::shared_ptr<const isa::CodeImage>> known;
};

}  // namespace

std::shared_ptr<const isa::CodeImage> shared_image(const FileSystem& files, const LoadedFile& file,
                                                   Session& session) {
  auto& memo = memo_of<ImageMemo>(session);
  const std::scoped_lock lock(memo.lock);
  auto& image = memo.known[{file.facts, file.path}];
  if (!image) image = std::make_shared<const isa::CodeImage>(file, files.read(file.path).value_or(Bytes()));
  return image;
}

}  // namespace hostfit
