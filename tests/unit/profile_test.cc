#include "profile/profile.h"

#include <set>

#include "catch.h"
#include "profile/capture.h"
#include "profile/saved_facts.h"
#include "profile/saved_gpu.h"
#include "random_tree.h"

namespace hostfit::test::profiles {
namespace {

struct Leaf {
  uint64_t number = 0;
  std::string text;

  bool operator==(const Leaf&) const = default;
};

// A member of every kind that the encoding knows.
struct Branch {
  bool flag = false;
  int signed_number = 0;
  FileFormat format = FileFormat::kElf;
  std::optional<bool> maybe_flag;
  std::optional<Leaf> maybe_leaf;
  Strings texts;
  std::vector<Leaf> leaves;

  bool operator==(const Branch&) const = default;
};

// As a reader from before most of Branch's fields would have it.
struct OldBranch {
  int signed_number = 0;
  Strings texts;
  int since_dropped = 7;
};

void fields(auto& visit, Leaf& leaf) {
  visit(1, leaf.number);
  visit(2, leaf.text);
}

void fields(auto& visit, Branch& branch) {
  visit(1, branch.flag);
  visit(2, branch.signed_number);
  visit(3, branch.format);
  visit(4, branch.maybe_flag);
  visit(5, branch.maybe_leaf);
  visit(64, branch.texts);
  visit(100'000, branch.leaves);
}

void fields(auto& visit, OldBranch& branch) {
  visit(2, branch.signed_number);
  visit(64, branch.texts);
  visit(9, branch.since_dropped);
}

template <typename Make>
auto maybe(Dice& dice, const Make& make) {
  return dice.flip() ? std::optional(make()) : std::nullopt;
}

Branch random_branch(Dice& dice) {
  const auto leaf = [&] { return Leaf{dice.number(), dice.bytes(200)}; };
  return {dice.flip(),
          dice.number<int>(),
          static_cast<FileFormat>(dice.below(10)),
          maybe(dice, [&] { return dice.flip(); }),
          maybe(dice, leaf),
          dice.some(3, [&] { return dice.bytes(3); }),
          dice.some(3, leaf)};
}

constexpr std::array kFlags = {&ObjectFacts::has_entry_point,
                               &ObjectFacts::program_headers_cut,
                               &ObjectFacts::is_fixed_executable,
                               &ObjectFacts::is_shared,
                               &ObjectFacts::is_pie,
                               &ObjectFacts::bind_now,
                               &ObjectFacts::symbolic,
                               &ObjectFacts::no_open,
                               &ObjectFacts::no_delete,
                               &ObjectFacts::no_default_folders,
                               &ObjectFacts::has_relr,
                               &ObjectFacts::relr_moves_constructor,
                               &ObjectFacts::lacks_hash_table,
                               &ObjectFacts::has_symbol_versions};

ObjectFacts random_facts(Dice& dice) {
  const auto text = [&] { return dice.bytes(6); };
  const auto texts = [&] { return dice.some(2, text); };
  const auto symbol = [&] { return replace_all(text(), std::string(1, '\0'), ""); };
  const auto word = [&] { return dice.number<uint32_t>(); };
  const auto half = [&] { return dice.number<uint16_t>(); };
  const auto segment = [&] {
    return Segment{dice.number(), dice.number(), dice.number(), dice.number(), dice.number()};
  };
  const auto version = [&] {
    return SymbolVersion{text(), text(), word(), half(), dice.flip(), dice.flip(), dice.flip()};
  };
  const auto reference = [&] {
    const std::string name = symbol();
    return Reference{name,        symbol_hash(name), word(),      half(),      dice.flip(),
                     dice.flip(), dice.flip(),       dice.flip(), dice.flip(), dice.flip()};
  };
  ObjectFacts facts{
      .format = static_cast<FileFormat>(dice.below(10)),
      .size = dice.number(),
      .head = dice.bytes(64),
      .damage = text(),
      .architecture = dice.one_in(4) ? nullptr : &architectures()[dice.below(architectures().size())],
      .machine = half(),
      .loads = dice.some(3, segment),
      .dynamic = maybe(dice, segment),
      .tls = maybe(dice, segment),
      .executable_stack = maybe(dice, [&] { return dice.flip(); }),
      .interpreter = text(),
      .isa_needed = word(),
      .abi_tag = maybe(dice, [&] { return std::array{word(), word(), word(), word()}; }),
      .soname = text(),
      .dependencies =
          dice.some(3, [&] { return Dependency{text(), static_cast<Dependency::Kind>(dice.below(3))}; }),
      .rpath = maybe(dice, text),
      .runpath = maybe(dice, text),
      .version_needs = dice.some(3, version),
      .version_definitions = dice.some(3, version),
      .references = dice.some(4, reference),
      .compilers = texts(),
      .python_modules = texts(),
      .runtime = {text(), texts(), texts(), text(), text()}};
  for (const auto flag : kFlags) facts.*flag = dice.flip();
  for (const std::string& name : dice.some(5, symbol))
    facts.exports.add(name,
                      {static_cast<Export::Kind>(dice.below(6)), dice.flip(), half(), symbol_hash(name)});
  facts.exports.index();
  return facts;
}

// A line for each saved fact. The structured bindings stop compiling when one of those records gains a
// member.
Strings lines_of(const ObjectFacts& facts) {
  Strings lines;
  const auto add = [&](const char* label, const auto&... values) {
    lines.emplace_back(label);
    ((lines.back() += fmt::format(" [{}]", values)), ...);
  };
  const auto add_segment = [&](const char* label, const Segment& segment) {
    const auto& [offset, address, file_size, memory_size, alignment] = segment;
    add(label, offset, address, file_size, memory_size, alignment);
  };
  const auto add_version = [&](const char* label, const SymbolVersion& version) {
    const auto& [name, file, hash, index, weak, base, hidden] = version;
    add(label, name, file, hash, index, weak, base, hidden);
  };
  add("file", static_cast<int>(facts.format), facts.size, facts.head, facts.damage, facts.machine,
      facts.architecture ? facts.architecture->name : "", facts.interpreter, facts.isa_needed, facts.soname);
  for (const auto flag : kFlags) add("flag", facts.*flag);
  for (const Segment& load : facts.loads) add_segment("load", load);
  if (facts.dynamic) add_segment("dynamic", *facts.dynamic);
  if (facts.tls) add_segment("tls", *facts.tls);
  if (facts.executable_stack) add("stack", *facts.executable_stack);
  if (const auto& tag = facts.abi_tag) add("abi", (*tag)[0], (*tag)[1], (*tag)[2], (*tag)[3]);
  for (const auto& [name, kind] : facts.dependencies) add("needs", name, static_cast<int>(kind));
  if (facts.rpath) add("rpath", *facts.rpath);
  if (facts.runpath) add("runpath", *facts.runpath);
  for (const SymbolVersion& version : facts.version_needs) add_version("wants", version);
  for (const SymbolVersion& version : facts.version_definitions) add_version("defines", version);
  for (const auto& [name, hash, type, version, weak, here, local, hidden, is_protected, in_plt] :
       facts.references)
    add("uses", name, hash, type, version, weak, here, local, hidden, is_protected, in_plt);
  const std::vector<std::string_view> names = facts.exports.names();
  for (size_t index = 0; const Export& symbol : facts.exports.all()) {
    const std::string_view name = names[index++];
    add("exports", name, static_cast<int>(symbol.kind), symbol.hidden_version, symbol.version,
        facts.exports.has(name));
  }
  for (const std::string& compiler : facts.compilers) add("compiler", compiler);
  for (const std::string& name : facts.python_modules) add("module", name);
  const auto& [libc_version, folders, marks, suffix, library_version] = facts.runtime;
  add("runtime", libc_version, folders.size(), join(folders, "|"), marks.size(), join(marks, "|"), suffix,
      library_version);
  return lines;
}

GpuHost random_gpu_host(Dice& dice) {
  const auto text = [&] { return dice.bytes(6); };
  const auto number = [&] { return static_cast<int>(dice.below(200)); };
  const auto release = [&] { return CudaVersion{number(), number()}; };
  const auto code = [&] {
    return DeviceCode{static_cast<DeviceCode::Kind>(dice.below(4)), number(), text(), release(), dice.flip()};
  };
  const auto group = [&] {
    return ContainerGroup{static_cast<ContainerGroup::Role>(dice.below(4)), text(), dice.some(3, code),
                          dice.number<size_t>(), dice.number()};
  };
  GpuHost host{
      .platform = dice.word({"", "wsl2", "jetson"}), .gpus_given = dice.flip(), .driver_given = dice.flip()};
  // GPUs and drivers are saved by name, so they must be such as the tables give.
  host.gpus = dice.some(2, [&] {
    if (dice.flip()) return dice.pick(known_gpus());
    return host.gpus_given ? find_gpu(dice.word({"sm_90", "8.6", "sm_999"}))
                           : gpu_of_model(dice.word({"Tesla V100-SXM2-16GB", "Unknown"}));
  });
  host.driver = maybe(dice, [&] {
    return dice.flip() ? Driver::of_version(dice.word({"535.104.05", "470", "999.1"}))
                       : Driver{dice.word({"", "Jetson Linux 36.3"}), maybe(dice, release)};
  });
  for (const std::string& path : dice.some(3, text)) {
    host.saved_libraries[path] = {
        dice.some(2, group), text(), maybe(dice, release), maybe(dice, release), dice.flip(),
        dice.some(2, text),  text(), maybe(dice, release), dice.some(2, number)};
  }
  return host;
}

std::string profile_of(const Target& target, const Strings& included) {
  Session session(1);
  return write_profile(target, capture_files(target, included, session), session);
}

Target root_of(const TreePlan& plan) {
  Target target;
  target.name = "root";
  target.files = tree_of(plan);
  return target;
}

bool opens(const std::string& bytes) {
  try {
    return is_profile(bytes) && open_profile("saved", Bytes(bytes)).profile != nullptr;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

TEST_CASE("records have the bytes that released profiles hold") {
  CHECK(encode_record(Leaf{300, "hi"}) == "\x02\xac\x02\x05\x02hi");
  for (int bits = 1; bits <= 64; ++bits) {
    CAPTURE(bits);
    const uint64_t number = UINT64_MAX >> (64 - bits);
    std::string bytes;
    append_varint(bytes, number);
    REQUIRE(bytes.size() == static_cast<size_t>(bits + 6) / 7);
    std::string_view rest = bytes;
    REQUIRE(take_varint(rest) == number);
    REQUIRE(rest.empty());
  }
  const std::string endless(11, '\x80');
  std::string_view rest = endless;
  CHECK_THROWS_AS(take_varint(rest), Error);
}

TEST_CASE("a record comes back whole, and an older reader skips the tags that it lacks") {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Branch branch = random_branch(dice);
    Branch same;
    decode_record(encode_record(branch), same);
    REQUIRE(same == branch);

    OldBranch old;
    decode_record(encode_record(branch), old);
    REQUIRE(old.signed_number == branch.signed_number);
    REQUIRE(old.texts == branch.texts);
    REQUIRE(old.since_dropped == 7);
  }
}

TEST_CASE("a record that is cut decodes between its fields, and throws anywhere else") {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    Dice dice(seed);
    const Branch branch = random_branch(dice);
    const std::string whole = encode_record(branch);
    // Two fields are always written, and a false flag never.
    const size_t written = 2 + size_t{branch.flag} + size_t{branch.maybe_flag.has_value()} +
                           size_t{branch.maybe_leaf.has_value()} + branch.texts.size() + branch.leaves.size();
    size_t decoded = 0;
    for (size_t size = 0; size < whole.size(); ++size) {
      Branch part;
      try {
        decode_record(whole.substr(0, size), part);
      } catch (const Error&) {
        continue;
      }
      CAPTURE(seed, size);
      REQUIRE(part.leaves.size() <= branch.leaves.size());
      REQUIRE(std::equal(part.leaves.begin(), part.leaves.end(), branch.leaves.begin()));
      ++decoded;
    }
    CAPTURE(seed);
    REQUIRE(decoded == written);
  }
}

TEST_CASE("a library's facts survive a profile") {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const ObjectFacts facts = random_facts(dice);
    REQUIRE(lines_of(decode_facts(encode_facts(facts))) == lines_of(facts));
  }
}

TEST_CASE("a host's GPUs, driver and CUDA libraries survive a profile") {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const GpuHost host = random_gpu_host(dice);
    REQUIRE(decode_gpu_host(encode_gpu_host(host)) == host);
  }
}

TEST_CASE("a profile answers like its root where it was scanned, and elsewhere never differently") {
  const Strings names = {"app", "data", "liba.so", "libb.so.1"};
  size_t unseen = 0;
  size_t libraries = 0;
  for (uint64_t seed = 0; seed < 16; ++seed) {
    Dice dice(seed);
    TreePlan plan = random_tree(dice, names);
    plan["app"] = {Entry::Kind::kFolder};
    for (const auto& [path, entry] : random_tree(dice, names, "/app")) plan.emplace("app/in/" + path, entry);
    Strings scanned;
    for (auto& [path, entry] : plan) {
      if (entry.file) entry.file = file_of_facts(random_facts(dice));
      if (entry.kind != Entry::Kind::kFolder || !is_within(path, "app")) continue;
      for (const char* name : {"liba.so", "libb.so.1", "libabsent.so"})
        scanned.push_back(join_path("/" + path, name));
    }
    const Target root = root_of(plan);
    const FileSystem original(root.files);
    const FileSystem saved(open_profile("saved", Bytes(profile_of(root, {"/app"}))).files);

    Strings paths = scanned;
    for (int round = 0; round < 40; ++round) paths.push_back("/" + random_path(dice, names));
    for (const std::string& path : paths) {
      CAPTURE(seed, path, drawing_of(plan));
      const Resolved found = saved.resolve(path);
      if (found.is_unseen()) {
        REQUIRE_FALSE(contains(scanned, path));
        ++unseen;
        continue;
      }
      const Resolved expected = original.resolve(path);
      REQUIRE(found.error == expected.error);
      REQUIRE(found.entry.kind == expected.entry.kind);
      REQUIRE(found.path == expected.path);
      if (!found.is_file()) continue;
      REQUIRE(lines_of(*found.entry.file->object()) == lines_of(*expected.entry.file->object()));
      ++libraries;
    }
  }
  CHECK(unseen > 20);
  CHECK(libraries > 20);
}

TEST_CASE("a profile keeps a target's surroundings and hard links, and no other variables") {
  const Entry file{Entry::Kind::kFile, file_of_facts({.format = FileFormat::kElf})};
  Target root = root_of({{"app/liba.so", file}, {"app/libb.so", file}});
  root.environment = {{"LD_LIBRARY_PATH", "/app"}};
  root.working_folder = "/app";
  root.page_size = 65536;
  root.kernel = "6.1.0";
  root.may_execute = {{"/tmp", false}, {"/tmp/run", true}};
  override_gpus({"H100"}, "550", root.gpu);
  const TargetFacts expected = root.facts();
  root.environment["API_TOKEN"] = "private";

  const Target saved = open_profile("saved", Bytes(profile_of(root, {"/app"})));
  CHECK(saved.facts() == expected);
  REQUIRE(saved.files->entry("app/liba.so").file != nullptr);
  CHECK(saved.files->entry("app/liba.so").file == saved.files->entry("app/libb.so").file);
}

TEST_CASE("a profile that is changed, cut or lengthened anywhere is refused") {
  const std::string whole = profile_of(root_of({{"app/liba.so", text_entry("a")}}), {"/app"});
  REQUIRE(opens(whole));
  CHECK_FALSE(opens(whole + '\0'));
  Dice dice(4);
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    const size_t bits = 1 + dice.below(255);
    changed[at] = static_cast<char>(changed[at] ^ bits);
    CAPTURE(at, bits);
    REQUIRE_FALSE(opens(changed));
    REQUIRE_FALSE(opens(whole.substr(0, at)));
  }
}

}  // namespace hostfit::test::profiles
