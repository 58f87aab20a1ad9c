// PyInstaller's programs. The launcher holds an archive, which has all files or else names the folder with
// them.
#include <libdeflate.h>

#include "artifact/readers.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"
#include "elf/headers.h"
#include "elf/sections.h"
#include "tree/file_system.h"

namespace hostfit {
namespace {

constexpr std::string_view kCookie = "MEI\014\013\012\013\016";
constexpr uint64_t kCookieSize = 88;

std::string_view before_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

class FrozenArchive {
 public:
  struct Member {
    std::string name;
    char type = 0;
    Bytes stored;
    uint64_t size = 0;
    bool is_compressed = false;
  };

  explicit FrozenArchive(const Bytes& section) {
    const size_t at = section.view().rfind(kCookie);
    if (at == std::string_view::npos) fail("its PyInstaller archive is cut short or damaged");
    const ByteReader cookie(section.view().substr(at), "PyInstaller's archive", std::endian::big);
    // 312, or 38 before Python 3.10.
    minor = static_cast<int>(cookie.u32(20) % (cookie.u32(20) < 100 ? 10 : 100));
    libpython = before_nul(cookie.slice(24, 64));
    const Bytes archive = section.slice(at + kCookieSize - cookie.u32(8), cookie.u32(8));
    const ByteReader table(archive.slice(cookie.u32(12), cookie.u32(16)).view(), "PyInstaller's table",
                           std::endian::big);
    constexpr uint64_t kNameAt = 18;
    for (uint64_t entry = 0; entry < table.size(); entry += table.u32(entry)) {
      members.push_back({std::string(before_nul(table.slice(entry + kNameAt, table.u32(entry) - kNameAt))),
                         static_cast<char>(table.u8(entry + 17)),
                         archive.slice(table.u32(entry + 4), table.u32(entry + 8)), table.u32(entry + 12),
                         table.u8(entry + 16) != 0});
    }
  }

  int minor = 0;
  std::string libpython;
  std::vector<Member> members;
};

Bytes contents_of_member(const FrozenArchive::Member& member) {
  if (!member.is_compressed) return member.stored;
  const auto inflate = [&](std::span<char> output) {
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (libdeflate_zlib_decompress(inflater.get(), member.stored.view().data(), member.stored.size(),
                                   output.data(), output.size(), nullptr) != LIBDEFLATE_SUCCESS)
      fail("{} is damaged in its PyInstaller archive", member.name);
  };
  constexpr uint64_t kMostInMemory = uint64_t{4} << 20;
  return member.size > kMostInMemory ? Bytes::filled_on_disk(member.size, inflate)
                                     : Bytes::filled(member.size, inflate);
}

Bytes contents_within(const FrozenArchive::Member& member, uint64_t& room, const Limits& limits) {
  limits::check_member_size(limits, member.size);
  if (member.size > member.stored.size() * limits::kDeflateRatio) limits::refuse_expansion(limits);
  limits::spend_room(limits, room, member.size);
  return contents_of_member(member);
}

// Data files are no business of the loader's. Gives whether there were native files.
bool unpack_frozen(const FrozenArchive& archive, uint64_t& room, const Limits& limits, MemoryTree& tree,
                   const std::string& folder) {
  limits::check_entries(limits, archive.members.size());
  bool has_files = false;
  for (const FrozenArchive::Member& member : archive.members) {
    if (member.type != 'b' && member.type != 'n') continue;
    const std::string path = normal_path(join_path(folder, member.name));
    if (path == folder || !is_within(path, folder)) fail("the name {} leads out of the archive", member.name);
    const Bytes bytes = contents_within(member, room, limits);
    tree.add(path, member.type == 'b'
                       ? Entry{Entry::Kind::kFile, file_of_bytes(bytes)}
                       : Entry{.kind = Entry::Kind::kSymlink, .link = std::string(before_nul(bytes.view()))});
    has_files = true;
  }
  return has_files;
}

// `folder` is on its sys.path.
FrozenCode code_in(const FrozenArchive& archive, const FileTree& tree, const std::string& folder,
                   uint64_t room, const Limits& limits) {
  FrozenCode code{archive.minor};
  const auto add_file = [&](std::string_view path) {
    constexpr size_t kDeepest = 16;
    for (size_t depth = 0; !trim(path, "/").empty() && depth < kDeepest; ++depth, path = parent_path(path))
      code.files.insert(replace_all(join_path(parent_path(path), cut(base_name(path), ".").first), "/", "."));
  };
  for (const FrozenArchive::Member& member : archive.members) {
    if (member.type == 's') {
      code.scripts.emplace_back(member.name, contents_within(member, room, limits));
    } else if (member.type == 'z') {
      code.modules = contents_within(member, room, limits);
    } else if (member.type != 'o') {
      // A file that is shared with another program comes after that program's name.
      add_file(std::string_view(member.name).substr(member.name.find(':') + 1));
    }
  }
  walk_tree(tree, folder, [&](const std::string& path, const Entry&) {
    add_file(path_below(path, folder));
    return true;
  });
  return code;
}

}  // namespace

std::optional<Input> read_frozen_program(const std::string& given, const TreePointer& tree,
                                         const std::string& path, Strings& taken, Session& session) {
  const Resolved found = FileSystem(tree).resolve(path);
  const FilePointer& launcher = found.entry.file;
  if (!launcher || !launcher->object()->is_program() || !launcher->object()->damage.empty())
    return std::nullopt;
  const Bytes bytes = launcher->read();
  const ElfSections sections(bytes.view(), read_elf_header(bytes.view()).format);
  const ElfSection* section = sections.named("pydata");
  // The section table comes last, so a launcher that is cut short has only its words to be known by.
  if (section == nullptr && sections.all().empty() &&
      has_text(bytes.view().substr(0, size_t{1} << 18), "Could not load PyInstaller's embedded PKG"))
    fail("its PyInstaller archive is cut short or damaged");
  if (section == nullptr) return std::nullopt;
  const FrozenArchive archive(bytes.slice(section->offset, section->size));

  const auto files = std::make_shared<MemoryTree>(session.limits());
  const std::string name(base_name(found.path));
  std::string contents = "_MEI";
  uint64_t room = limits::expanded_size(session.limits(), bytes.size());
  if (!unpack_frozen(archive, room, session.limits(), *files, contents)) {
    // Before PyInstaller 6, all lay beside the launcher.
    contents.clear();
    for (const FrozenArchive::Member& member : archive.members) {
      if (member.type == 'o' && member.name.starts_with("pyi-contents-directory "))
        contents = trim(base_name(cut(member.name, " ").second), ".");
    }
    const Resolved folder = FileSystem(tree).resolve(join_path(parent_path(found.path), contents));
    if (folder.is_folder()) copy_tree(*tree, folder.path.substr(1), *files, contents);
    if (folder.is_folder()) taken.push_back(folder.path.substr(1));
  }
  files->add_file(name, launcher);
  Input input{.given = given,
              .mounts = {made_up_place(given, files)},
              .entry_points = EntryPoints::kLauncher,
              .launcher = {name, contents, join_path(contents, archive.libpython),
                           follow_frozen_imports(code_in(archive, *files, contents, room, session.limits()))},
              .needs_python = false};
  input.contents = contents_of(input, session);
  return input;
}

}  // namespace hostfit
