#include "gpu_facts/rocm/kpack.h"

#include <llvm/BinaryFormat/MsgPackReader.h>
#include <llvm/Support/Error.h>

#include <map>

#include "base/bytes.h"
#include "base/error.h"

namespace hostfit {
namespace {

// MessagePack from front to back, without recursion. All throws Error.
class PackReader {
 public:
  using Type = llvm::msgpack::Type;

  explicit PackReader(std::string_view bytes) : reader_(llvm::StringRef(bytes.data(), bytes.size())) {}

  std::string text() { return expect(Type::String).Raw.str(); }
  size_t list_size() { return expect(Type::Array).Length; }

  // Calls `take(key)` for each entry of a map, which reads or skips its value.
  void map(const std::function<void(const std::string&)>& take) {
    for (size_t left = expect(Type::Map).Length; left != 0; --left) take(text());
  }

  void skip() {
    for (uint64_t left = 1; left != 0; --left) {
      const llvm::msgpack::Object object = next();
      if (object.Kind == Type::Array) left += object.Length;
      if (object.Kind == Type::Map) left += 2 * object.Length;
    }
  }

 private:
  llvm::msgpack::Object next() {
    llvm::msgpack::Object object;
    auto has_more = reader_.read(object);
    if (!has_more) fail("{}", llvm::toString(has_more.takeError()));
    if (!*has_more) fail("it is cut short");
    return object;
  }

  llvm::msgpack::Object expect(Type type) {
    const llvm::msgpack::Object object = next();
    if (object.Kind != type) fail("it has a layout that hostfit does not know");
    return object;
  }

  llvm::msgpack::Reader reader_;
};

}  // namespace

void read_kpack_reference(std::string_view section, HipFacts& facts) {
  constexpr size_t kMostPaths = 64;
  try {
    PackReader reader(section);
    reader.map([&](const std::string& key) {
      if (key == "kernel_name") {
        facts.kpack_name = reader.text();
      } else if (key == "kpack_search_paths") {
        const size_t count = reader.list_size();
        if (facts.kpack_paths.size() + count > kMostPaths) fail("it names {} paths", count);
        for (size_t index = 0; index < count; ++index) facts.kpack_paths.push_back(reader.text());
      } else {
        reader.skip();
      }
    });
    if (facts.kpack_name.empty() || facts.kpack_paths.empty()) fail("it names no archive");
  } catch (const Error& error) {
    facts.unread = fmt::format("the section .rocm_kpack_ref: {}", error.what());
    facts.kpack_paths.clear();
  }
}

std::vector<BundleGroup> read_kpack_archive(std::string_view archive, std::string_view name) {
  const ByteReader header(archive, "kpack archive");
  if (!archive.starts_with("KPAK") || header.u32(4) != 1) fail("it is no kpack archive of version 1");
  PackReader reader(header.slice(header.u64(8), archive.size() - header.u64(8)));
  std::map<std::vector<CodeObject>, size_t> counts;
  bool has_contents = false;
  reader.map([&](const std::string& field) {
    if (field != "toc") return reader.skip();
    has_contents = true;
    reader.map([&](const std::string& bundle) {
      if (cut(bundle, "#").first != name) return reader.skip();
      std::vector<CodeObject> entries;
      reader.map([&](const std::string& text) {
        const auto target = GfxTarget::parse(text);
        if (!target) fail("an entry is for a target that hostfit does not know");
        entries.push_back({*target});
        reader.skip();
      });
      ++counts[entries];
    });
  });
  if (!has_contents) fail("it has no table of contents");
  std::vector<BundleGroup> groups;
  groups.reserve(counts.size());
  for (const auto& [entries, count] : counts) groups.push_back({entries, false, count});
  return groups;
}

}  // namespace hostfit
