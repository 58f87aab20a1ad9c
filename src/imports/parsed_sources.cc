#include "imports/parsed_sources.h"

#include "base/error.h"
#include "base/session.h"

namespace hostfit {
namespace {

struct ParseMemo {
  struct Parse {
    std::mutex lock;
    std::shared_ptr<const python::ParsedSource> source;
  };

  std::mutex lock;
  std::unordered_map<FilePointer, std::shared_ptr<Parse>> known;
  std::atomic<size_t> bytes = 0;
};

}  // namespace

std::shared_ptr<const python::ParsedSource> parsed_source(const FilePointer& file, Session& session) {
  // The images of a fleet must not fill the memory.
  constexpr size_t kMostBytes = size_t{256} << 20;
  if (!file) return nullptr;
  auto& memo = memo_of<ParseMemo>(session);
  std::unique_lock outer(memo.lock);
  if (memo.bytes > kMostBytes) {
    memo.known.clear();
    memo.bytes = 0;
  }
  std::shared_ptr<ParseMemo::Parse>& slot = memo.known[file];
  if (!slot) slot = std::make_shared<ParseMemo::Parse>();
  const std::shared_ptr<ParseMemo::Parse> parse = slot;
  outer.unlock();

  const std::scoped_lock inner(parse->lock);
  if (parse->source) return parse->source;
  try {
    parse->source = std::make_shared<const python::ParsedSource>(file->read(), session.limits());
  } catch (const Error&) {
    return nullptr;
  }
  memo.bytes += parse->source->text().size() + parse->source->tree_bytes();
  return parse->source;
}

}  // namespace hostfit
