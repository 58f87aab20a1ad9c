#include "artifact/hosted/jars.h"

#include <zlib.h>

#include <array>
#include <set>

#include "artifact/hosted/hosting.h"
#include "artifact/readers.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/parallel.h"
#include "base/path.h"
#include "elf/object_reader.h"
#include "tree/file_system.h"
#include "tree/zip_methods.h"

namespace hostfit {
namespace {

// An EAR holds WARs, which hold JARs, of which a few hold more.
constexpr int kDeepestJar = 4;

// Enough to tell its format.
std::string head_of_member(const Bytes& archive, const ZipRecord& record) {
  constexpr size_t kHeadSize = 512, kMostStored = 1 << 16;
  const std::string_view stored = archive.slice(record.data_offset, record.stored_size).view();
  if (record.method == 0) return std::string(stored.substr(0, kHeadSize));
  if (record.method != kZipDeflate) fail("{} is compressed in a way that Java does not read", record.name);
  std::string head(kHeadSize, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(stored.data())),
                  .avail_in = static_cast<uInt>(std::min(stored.size(), kMostStored)),
                  .next_out = reinterpret_cast<Bytef*>(head.data()),
                  .avail_out = kHeadSize};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) fail("there is no memory to inflate {}", record.name);
  inflate(&stream, Z_NO_FLUSH);
  head.resize(stream.total_out);
  inflateEnd(&stream);
  return head;
}

bool is_named_like_library(std::string_view name) {
  return std::ranges::any_of(std::array{".so", ".dll", ".dylib", ".jnilib"},
                             [&](const char* end) { return name.ends_with(end); });
}

class JarReader {
 public:
  JarReader(uint64_t& room, Session& session) : room_(room), session_(session) {}

  // Its members go into the folder `package.path`.
  void add(const Bytes& bytes, const HostedPackage& package, int depth) {
    if (depth > kDeepestJar) fail("JARs are nested over {} deep", kDeepestJar);
    throw_if_cancelled(session_);
    std::vector<ZipRecord> records = read_zip_directory(bytes.view(), session_.limits());
    limits::check_entries(session_.limits(), entries_ += records.size());
    for (ZipRecord& record : records) {
      if (record.name.ends_with(".class") || record.name.ends_with('/')) continue;
      // Java only looks members up by name, so no name is refused, and none may lead out.
      const std::string path = join_path(package.path, path_below(normal_path("/" + record.name), "/"));
      if (path.size() > limits::kPathBytes) fail("a member's name is over {} bytes", limits::kPathBytes);
      limits::check_path_bytes(session_.limits(), path_bytes_ += path.size());
      const std::string head = head_of_member(bytes, record);
      if (is_named_like_jar(path)) {
        add_named(path, depth + 1, [&] { return member_of(bytes, std::move(record))->read(); });
      } else if (detect_format(head) == FileFormat::kElf) {
        const std::shared_ptr<ZipMember> member = member_of(bytes, std::move(record));
        member->reserve(budget_);
        found_.push_back({path, package, member, member.get()});
      } else if (is_named_like_library(path)) {
        found_.push_back({path, package, file_of_bytes(Bytes(head))});
      }
    }
  }

  // One that cannot be read hides nothing about the others.
  void add_named(const std::string& path, int depth, const std::function<Bytes()>& read) {
    const std::string name(base_name(path));
    try {
      add(read(), {HostedPackage::Kind::kJar, path, name, platform_label(name)}, depth);
    } catch (const Error& error) {
      contents_.unread.push_back({path, error.what()});
    }
  }

  Input finish(const std::string& given, const std::string& place) {
    parallel_for(session_, found_.size(), [&](size_t index) {
      if (ZipMember* member = found_[index].member) member->scan(budget_);
    });
    const auto tree = std::make_shared<MemoryTree>(session_.limits());
    for (const Found& each : found_) {
      if (each.member != nullptr && !each.member->problem().empty()) {
        contents_.unread.push_back({each.path, each.member->problem()});
      } else if (tree->entry(each.path).kind == Entry::Kind::kAbsent) {
        add_native_file(each, *tree);
      }
    }
    return holding(given, made_up_place(place, tree), contents_);
  }

 private:
  struct Found {
    std::string path;
    HostedPackage package;
    FilePointer file;
    ZipMember* member = nullptr;  // unless only its head is known
  };

  std::shared_ptr<ZipMember> member_of(const Bytes& archive, ZipRecord record) {
    limits::check_member_size(session_.limits(), record.size);
    limits::spend_room(session_.limits(), room_, record.size);
    if (record.size / limits::kDeflateRatio > record.stored_size)
      fail("{} claims more bytes than it can hold", record.name);
    return std::make_shared<ZipMember>(archive, std::move(record));
  }

  void add_native_file(const Found& found, MemoryTree& tree) {
    const auto kind =
        found.member != nullptr ? native_kind_of(found.path, *found.file) : NativeFile::Kind::kLibrary;
    if (!kind) return;
    // Programs, and the modules of other languages, are not the JVM's to load.
    const bool is_entry = kind == NativeFile::Kind::kLibrary && !is_named_like_addon(found.path);
    tree.add_file(found.path, found.file);
    NativeFile file{.kind = kind == NativeFile::Kind::kProgram ? *kind : NativeFile::Kind::kLibrary,
                    .path = found.path,
                    .facts = found.file->object()};
    file.hosting = hosting_in(found.package, file, NativeHost::kJava, is_entry);
    contents_.native_files.push_back(std::move(file));
  }

  uint64_t& room_;
  Session& session_;
  MemoryBudget budget_;
  uint64_t entries_ = 0;
  uint64_t path_bytes_ = 0;
  std::vector<Found> found_;
  InputContents contents_;
};

}  // namespace

bool is_named_like_jar(std::string_view path) {
  return path.ends_with(".jar") || path.ends_with(".war") || path.ends_with(".ear");
}

bool is_jar(const std::string& given, const Bytes& bytes, const Limits& limits) {
  if (is_named_like_jar(given)) return true;
  const auto is_manifest = [](const ZipRecord& record) { return record.name == "META-INF/MANIFEST.MF"; };
  return !given.ends_with(".whl") &&
         std::ranges::any_of(read_zip_directory(bytes.view(), limits), is_manifest);
}

Input read_jar(const std::string& given, const Bytes& bytes, uint64_t& room, Session& session) {
  JarReader reader(room, session);
  reader.add(
      bytes,
      {.kind = HostedPackage::Kind::kJar, .name = std::string(base_name(given)), .is_whole_input = true}, 1);
  return reader.finish(given, given);
}

std::vector<InputPointer> with_their_jars(const std::vector<InputPointer>& inputs) {
  std::vector<InputPointer> all;
  for (const InputPointer& input : inputs) {
    all.push_back(input);
    // What an environment links to are folders of Python code.
    if (!input->environment) append_to(all, input->linked);
  }
  return all;
}

Strings jars_of(const Input& input) {
  if (input.goes_into_site()) return {};
  // The contents of a package are not read for a question about one import, and need not be for this.
  bool has_jar = input.lies_in_place();
  if (!has_jar) {
    walk_tree(*input.main_mount().tree, input.main_mount().scope, [&](const std::string& path, const Entry&) {
      has_jar |= is_named_like_jar(path);
      return !has_jar;
    });
  }
  return has_jar ? input.contents().jars : Strings();
}

InputPointer read_jars_in(const std::string& given, const Mount& mount, const Strings& paths, uint64_t* room,
                          Session& session) {
  if (paths.empty()) return nullptr;
  // However many they are, they get one allowance.
  const uint64_t allowance = limits::expanded_size(session.limits(), 0);
  uint64_t own_room = allowance;
  JarReader reader(room != nullptr ? *room : own_room, session);
  const FileSystem files(mount.tree);
  std::set<FilePointer> seen;
  for (const std::string& path : paths) {
    const FilePointer file = files.resolve(path).entry.file;
    if (!file || !seen.insert(file).second) continue;
    reader.add_named(std::string(path_below(path, mount.top)), 1, [&] {
      Bytes bytes = file->read();
      own_room += limits::expanded_size(session.limits(), bytes.size()) - allowance;
      return bytes;
    });
  }
  Input input = reader.finish(given, given + ".jars");
  input.title = "the JARs of " + given;
  if (input.native_files().empty() && input.unread_members.empty()) return nullptr;
  return std::make_shared<const Input>(std::move(input));
}

}  // namespace hostfit
