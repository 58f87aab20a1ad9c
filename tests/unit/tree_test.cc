#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <set>

#include "archive_builder.h"
#include "base/error.h"
#include "base/path.h"
#include "catch.h"
#include "random_tree.h"
#include "temporary_folder.h"
#include "tree/file_system.h"
#include "tree/layered_tree.h"
#include "tree/zip_archive.h"

namespace hostfit::test::trees {
namespace {

const Strings kNames = {"qa", "qb", "qc"};

std::string answer_of(const FileSystem& files, const std::string& path) {
  const Resolved found = files.resolve(path);
  if (found.error != 0) return fmt::format("errno {}", found.error);
  return found.is_folder() ? "folder " + found.path : "file " + found.path + ": " + files.read_text(path);
}

std::string kernel_answer(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return fmt::format("errno {}", errno);
  const std::string real = std::filesystem::canonical(path);
  std::string text;
  if (S_ISREG(status.st_mode)) std::ifstream(path) >> text;
  return S_ISDIR(status.st_mode) ? "folder " + real : "file " + real + ": " + text;
}

void make_on_disk(const TreePlan& plan, const std::string& top) {
  std::filesystem::create_directories(top);
  for (const auto& [name, entry] : plan) {
    const std::string path = join_path(top, name);
    if (entry.kind == Entry::Kind::kFolder) std::filesystem::create_directory(path);
    if (entry.kind == Entry::Kind::kSymlink) std::filesystem::create_symlink(entry.link, path);
    if (entry.file) std::ofstream(path) << entry.file->read().view();
  }
}

// "a/" for a folder and "a/b=text" for a file, in the order of a walk.
Strings contents_of(const FileTree& tree) {
  Strings lines;
  walk_tree(tree, "", [&](const std::string& path, const Entry& entry) {
    lines.push_back(entry.file ? fmt::format("{}={}", path, entry.file->read().view()) : path + "/");
    return true;
  });
  return lines;
}

// Files and folders as nested maps, where the real trees keep flat indexes.
struct ModelNode {
  std::string text;  // empty for a folder
  std::map<std::string, ModelNode> children;

  ModelNode* find(const Strings& parts) {
    ModelNode* at = this;
    for (const std::string& part : parts) {
      if (!at->children.contains(part)) return nullptr;
      at = &at->children[part];
    }
    return at;
  }
  void put(const Strings& parts, const std::string& content) {
    ModelNode* at = this;
    for (const std::string& part : parts) {
      at->text.clear();
      at = &at->children[part];
    }
    at->text = content;
    if (!content.empty()) at->children.clear();
  }
  Strings contents(const std::string& prefix = "") const {
    Strings lines;
    for (const auto& [name, child] : children) {
      lines.push_back(prefix + name + (child.text.empty() ? "/" : "=" + child.text));
      for (const std::string& line : child.contents(prefix + name + "/")) lines.push_back(line);
    }
    return lines;
  }
};

// "-" and "." sort before the slash and "0" just after it, which tries the ranges of a flat index.
Strings random_parts(Dice& dice, size_t least) {
  Strings parts(least + dice.below(3));
  for (std::string& part : parts) part = dice.word({"a", "a", "a-b", "a.b", "a0"});
  return parts;
}

std::vector<Archived> random_members(Dice& dice, size_t count, std::string_view types) {
  std::vector<Archived> members;
  for (size_t index = 0; index < count; ++index) {
    Archived member{fmt::format("{}m{}", dice.word({"", "lib/", "a b/\xc3\xa9/"}), index), "",
                    dice.pick(types)};
    if (dice.one_in(3)) member.name += std::string(90 + dice.below(20), 'n');
    if (member.type == '0')
      member.content = dice.flip() ? dice.bytes(600) : std::string(512 * dice.below(3), 'x');
    if (member.type == '1' || member.type == '2') member.content = dice.word({"m0", "lib/m1"});
    members.push_back(member);
  }
  return members;
}

Strings lines_of(const std::vector<Archived>& members) {
  Strings lines;
  for (const Archived& member : members)
    lines.push_back(fmt::format("{} {} {}", member.type, member.name, member.content));
  return lines;
}

Strings unzipped(const std::string& archive, const Limits& limits = {}, uint64_t room = UINT32_MAX) {
  std::vector<Archived> members;
  for (const auto& member : open_zip(Bytes(archive), limits, room))
    members.push_back({member->record().name, std::string(member->read().view())});
  return lines_of(members);
}

Strings untarred(const std::string& archive, const Limits& limits = {}) {
  std::vector<Archived> members;
  for (const auto& [name, entry, same_as] : read_archive(Bytes(archive), limits)) {
    members.push_back(entry.file ? Archived{name, std::string(entry.file->read().view())}
                      : entry.kind == Entry::Kind::kSymlink ? Archived{name, entry.link, '2'}
                      : entry.kind == Entry::Kind::kFolder  ? Archived{name, "", '5'}
                                                            : Archived{name, same_as, '1'});
  }
  return lines_of(members);
}

}  // namespace

TEST_CASE("paths through random links and mounts lead where the kernel's do") {
  const TemporaryFolder folder;
  std::set<std::string> outcomes;
  for (uint64_t seed = 0; seed < 16; ++seed) {
    Dice dice(seed);
    // Deep enough that ".." stays in folders which hold none of the names.
    const std::string top = fmt::format("{}/{}/1/2/3/4/5", folder.path(), seed);
    const TreePlan plan = random_tree(dice, kNames, top);
    const std::string drawing = drawing_of(plan);
    make_on_disk(plan, top);

    // The same tree in three mounts: two that merge, and one further down.
    std::array<TreePlan, 3> parts;
    const bool has_inner = plan.contains("qa") && plan.at("qa").kind == Entry::Kind::kFolder;
    for (const auto& [path, entry] : plan) {
      const size_t part = dice.below(path.starts_with("qa/") ? 3 : 2);
      parts.at(part)[path.substr(part == 2 ? 3 : 0)] = entry;
    }
    FileSystem mounted(tree_of({}));
    mounted.mount(top, tree_of(parts[0]));
    mounted.mount(top, tree_of(parts[1]));
    if (has_inner) mounted.mount(top + "/qa", tree_of(parts[2]));
    const FileSystem local(folder_tree("/"));

    for (int round = 0; round < 60; ++round) {
      const std::string path = join_path(top, random_path(dice, kNames));
      const std::string expected = kernel_answer(path);
      CAPTURE(seed, path, drawing);
      REQUIRE(answer_of(mounted, path) == expected);
      REQUIRE(answer_of(local, path) == expected);
      outcomes.emplace(expected.starts_with("errno") ? expected : cut(expected, " ").first);
    }
  }
  // A file, a folder, ENOENT, ENOTDIR and ELOOP.
  CHECK(outcomes.size() == 5);
}

TEST_CASE("the links of a whole path count towards the kernel's limit of 40") {
  TreePlan plan = {{"d0", {Entry::Kind::kFolder}}, {"d0/f0", text_entry("end")}};
  for (int link = 1; link <= 41; ++link) {
    plan[fmt::format("d{}", link)] = link_entry(fmt::format("d{}", link - 1));
    plan[fmt::format("d0/f{}", link)] = link_entry(fmt::format("f{}", link - 1));
  }
  const TemporaryFolder folder;
  make_on_disk(plan, folder.path());
  FileSystem files(tree_of({}));
  files.mount(folder.path(), tree_of(plan));
  for (const int to_folder : {0, 1, 20, 21, 40, 41}) {
    for (const int to_file : {0, 1, 20, 40, 41}) {
      const std::string path = fmt::format("{}/d{}/f{}", folder.path(), to_folder, to_file);
      CAPTURE(path);
      CHECK(answer_of(files, path) == kernel_answer(path));
    }
  }
}

TEST_CASE("a mount with its own root answers as if nothing lay around it") {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    Dice dice(seed);
    const TreePlan plan = random_tree(dice, kNames);
    const std::string drawing = drawing_of(plan);
    const FileSystem alone(tree_of(plan));
    // A path that got out, or through to what lies below, would find a file.
    TreePlan around;
    for (const std::string& name : kNames) around[name] = around["jail/" + name] = text_entry("outside");
    FileSystem files(tree_of(around));
    files.mount("/jail", tree_of(plan), true);

    for (int round = 0; round < 40; ++round) {
      const std::string path = "/" + random_path(dice, kNames);
      CAPTURE(seed, path, drawing);
      const Resolved expected = alone.resolve(path);
      const Resolved found = files.resolve("/jail" + path);
      REQUIRE(found.error == expected.error);
      REQUIRE(found.entry.file == expected.entry.file);
      if (found.error == 0) REQUIRE(found.path == normal_path("/jail" + expected.path));
      REQUIRE(files.list("/jail" + path) == alone.list(path));
    }
  }
}

TEST_CASE("a later mount hides files, merges folders and brings back what was removed") {
  FileSystem files(tree_of({{"d/both", text_entry("low")}, {"d/low", text_entry("low")}}));
  CHECK(files.read_text("/../d/both") == "low");
  files.mount("/d", tree_of({{"both", text_entry("high")}, {"link", link_entry("low")}}));
  CHECK(files.read_text("/d/both") == "high");
  CHECK(files.list("/d") == Strings{"both", "link", "low"});
  CHECK(files.link_at("/d/link") == "low");

  files.remove("/d/low");
  CHECK(files.list("/d") == Strings{"both", "link"});
  CHECK(files.resolve("/d/link").error == ENOENT);
  files.mount("/d", tree_of({{"low", text_entry("new")}}));
  CHECK(files.read_text("/d/link") == "new");
}

TEST_CASE("what lies behind an unseen place is unseen, and odd paths are refused") {
  const FileSystem files(tree_of({{"dark", {Entry::Kind::kUnseen}}, {"link", link_entry("dark/x")}}));
  CHECK(files.resolve("/dark/a/../b").is_unseen());
  CHECK(files.resolve("/link").is_unseen());
  CHECK(files.resolve("").error == ENOENT);
  CHECK(files.resolve(std::string(255, 'n')).error == ENOENT);
  CHECK(files.resolve(std::string(256, 'n')).error == ENAMETOOLONG);
  CHECK(files.resolve(std::string(4096, '/')).error == ENAMETOOLONG);
}

TEST_CASE("a memory tree lists each name once and in order, however it was filled") {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Dice dice(seed);
    MemoryTree tree;
    ModelNode model;
    for (int round = 0; round < 20; ++round) {
      const Strings parts = random_parts(dice, 1);
      if (const ModelNode* old = model.find(parts); old && !old->children.empty()) continue;
      model.put(parts, std::to_string(round));
      tree.add(join(parts, "/"), text_entry(std::to_string(round)));
    }
    CAPTURE(seed);
    REQUIRE(contents_of(tree) == model.contents());
  }
}

TEST_CASE("whiteouts and opaque folders hide lower layers only") {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Dice dice(seed);
    LayeredTree tree{Limits()};
    ModelNode model;
    Strings history;
    for (int layer = 0; layer < 4; ++layer) {
      std::vector<ArchiveMember> members;
      std::vector<std::pair<Strings, std::string>> additions;
      for (int round = 0; round < 7; ++round) {
        const bool hides = dice.one_in(3);
        Strings parts = random_parts(dice, hides ? 0 : 1);
        const std::string text = dice.one_in(3) ? "" : fmt::format("{}.{}", layer, round);
        if (hides) {
          const std::string name = dice.word({"a", "a-b", "a0", ".wh..opq"});
          if (ModelNode* folder = model.find(parts))
            std::erase_if(folder->children,
                          [&](const auto& child) { return name == ".wh..opq" || child.first == name; });
          parts.push_back(".wh." + name);
        } else {
          additions.emplace_back(parts, text);
        }
        members.push_back(
            {join(parts, "/"), text.empty() && !hides ? Entry{Entry::Kind::kFolder} : text_entry(text)});
        history.push_back(fmt::format("{}: {}={}", layer, members.back().name, text));
      }
      for (const auto& [parts, text] : additions) model.put(parts, text);
      tree.add_layer(members);
      CAPTURE(seed, history);
      REQUIRE(contents_of(tree) == model.contents());
    }
  }
}

TEST_CASE("a layer writes through links, but never outside the image") {
  LayeredTree tree{Limits()};
  tree.add_layer({{"usr/lib/old", text_entry("old")},
                  {"lib", link_entry("../../usr/lib")},
                  {"loop", link_entry("/loop")}});
  tree.add_layer({{"lib/new", text_entry("new")}, {"lib/.wh.old", text_entry("")}, {"same", {}, "lib/new"}});
  CHECK(tree.list("usr/lib") == Strings{"new"});
  CHECK(tree.entry("same").file == tree.entry("usr/lib/new").file);
  CHECK_THROWS_AS(tree.add_layer({{"loop/x", text_entry("")}}), Error);
  CHECK_THROWS_AS(tree.add_layer({{"hard", {}, "nothing"}}), Error);
}

TEST_CASE("a zip archive gives back what was written") {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    const auto members = random_members(dice, seed % 6, "0");
    const uint16_t method = dice.pick(std::array<uint16_t, 3>{0, 8, 93});
    const bool zip64 = dice.flip();
    const std::string start = dice.word({"", "#!/usr/bin/env python3\n"});
    CAPTURE(seed, method, zip64, start);
    REQUIRE(unzipped(start + zip_of(members, method, zip64)) == lines_of(members));
  }
}

TEST_CASE("a tar archive gives back what was written, plain or compressed") {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    Dice dice(seed);
    const auto members = random_members(dice, seed % 8, "000125");
    const std::string plain = tar_of(members, dice.flip());
    CAPTURE(seed);
    REQUIRE(untarred(plain) == lines_of(members));
    // A stream may be made of several, and they may part anywhere.
    const size_t middle = dice.below(plain.size());
    const auto pack = seed % 2 == 0 ? gzip_of : zstd_of;
    REQUIRE(untarred(pack(plain.substr(0, middle)) + pack(plain.substr(middle))) == lines_of(members));
  }
}

TEST_CASE("a zip or a compressed tar that is cut anywhere is refused") {
  const std::vector<Archived> members = {{"a", "first"}, {"b/c", std::string(100, 'x')}};
  for (const std::string& whole :
       {zip_of(members), zip_of(members, 8, true), gzip_of(tar_of(members)), zstd_of(tar_of(members))}) {
    for (size_t size = 0; size < whole.size(); ++size) {
      CAPTURE(whole.size(), size);
      const std::string part = whole.substr(0, size);
      REQUIRE_THROWS_AS(whole.starts_with("PK") ? unzipped(part) : untarred(part), Error);
    }
  }
}

TEST_CASE("a plain tar that is cut is refused, or gives its first members whole") {
  const std::vector<Archived> members = {
      {"a", std::string(520, 'x')}, {std::string(120, 'n'), "a", '2'}, {"c", "last"}};
  const Strings all = lines_of(members);
  const std::string whole = tar_of(members);
  std::set<size_t> counts;
  for (size_t size = 0; size < whole.size() - 1000; ++size) {
    Strings lines;
    try {
      lines = untarred(whole.substr(0, size));
    } catch (const Error&) {
      continue;
    }
    CAPTURE(size);
    Strings first = all;
    first.resize(lines.size());
    REQUIRE(lines == first);
    counts.insert(lines.size());
  }
  CHECK(counts == std::set<size_t>{1, 2, 3});
}

TEST_CASE("a changed byte in a zip member or a tar header is noticed") {
  const std::string content = "the content";
  const std::string zip = zip_of({{"a", content}});
  const auto changed = [](std::string bytes, size_t at) {
    return bytes.replace(at, 1, 1, static_cast<char>(bytes[at] ^ 1));
  };
  for (size_t at = 0; at < content.size(); ++at) {
    CAPTURE(at);
    REQUIRE_THROWS_AS(unzipped(changed(zip, zip.find(content) + at)), Error);
  }
  const std::string tar = tar_of({{"a", content}});
  // The last two bytes of the checksum's own field are no part of the number.
  for (size_t at = 0; at < 512; at += at == 153 ? 3 : 1) {
    CAPTURE(at);
    REQUIRE_THROWS_AS(untarred(changed(tar, at)), Error);
  }
}

TEST_CASE("archives pass at their limits and are refused past them") {
  const std::vector<Archived> members = {{"a", std::string(100, 'x')}, {"b", "y"}, {"c", "z"}};
  const std::string zip = zip_of(members, 8);
  CHECK(unzipped(zip, {.size = 100, .entries = 3}, 102) == lines_of(members));
  CHECK_THROWS_AS(unzipped(zip, {.size = 99}), Error);
  CHECK_THROWS_AS(unzipped(zip, {.entries = 2}), Error);
  CHECK_THROWS_AS(unzipped(zip, {}, 101), Error);

  const std::string tar = gzip_of(tar_of(members));
  CHECK(untarred(tar, {.size = 100, .entries = 3}) == lines_of(members));
  CHECK_THROWS_AS(untarred(tar, {.size = 99}), Error);
  CHECK_THROWS_AS(untarred(tar, {.entries = 2}), Error);
  CHECK_THROWS_AS(LayeredTree({.entries = 2}).add_layer({{"a/b/c", text_entry("")}}), Error);
}

TEST_CASE("a name may not lead out of its archive, nor come twice in a zip") {
  for (const char* name : {"../x", "a/../../x", ".."}) {
    CAPTURE(name);
    CHECK_THROWS_AS(unzipped(zip_of({{name, "x"}})), Error);
    CHECK_THROWS_AS(untarred(tar_of({{name, "x"}})), Error);
    CHECK_THROWS_AS(untarred(tar_of({{"hard", name, '1'}})), Error);
  }
  CHECK_THROWS_AS(unzipped(zip_of({{"/x", "x"}})), Error);
  CHECK_THROWS_AS(unzipped(zip_of({{"a/x", "1"}, {"a/./x", "2"}})), Error);
  CHECK(untarred(tar_of({{"/./a//x", "1"}})) == Strings{"0 a/x 1"});
}

}  // namespace hostfit::test::trees
