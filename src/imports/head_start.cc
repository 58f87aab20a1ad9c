#include "imports/head_start.h"

#include "base/background.h"
#include "base/session.h"
#include "python/importing/standard_tables.h"
#include "target/loader_probe.h"

namespace hostfit {
namespace {

void read_c_library(const Target& target) {
  const FileSystem files(target.files);
  const auto loader = probe_loader(target, files, main_loader_path(files, nullptr, std::nullopt));
  if (!loader) return;
  for (const char* name : {"libc.so.6", "libm.so.6"}) {
    if (const auto listed = loader->cache.find(name); listed != loader->cache.end())
      files.object(listed->second.path);
  }
}

}  // namespace

void get_head_start(const Target& target, Session& session) {
  struct Begun {
    std::atomic<bool> has = false;
  };
  if (session.jobs() == 1 || memo_of<Begun>(session).has.exchange(true)) return;
  const auto read = [target] {
    // Other targets have their facts at hand.
    if (target.kind == Target::Kind::kHost || target.kind == Target::Kind::kRoot) read_c_library(target);
    python::standard_module("");
  };
  memo_of<Background>(session).add(read, Background::Due::kSoon, 1);
}

}  // namespace hostfit
