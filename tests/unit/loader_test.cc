// The loaders on files that exist only as facts. The expected answers come from docs/loader.md; the behaviour
// tests hold that page against the real loaders.
#include "loader/loader.h"

#include <elf.h>
#include <fmt/format.h>

#include <set>

#include "catch.h"
#include "loader/binding_memo.h"
#include "random_tree.h"

namespace hostfit::test::loaders {
namespace {

using RuleKind = SearchRule::Kind;
constexpr std::array kLibcs = {Libc::kGlibc, Libc::kMusl};

ObjectFacts library(const Strings& needed = {}, const Strings& defined = {}, const Strings& used = {}) {
  const Elf64_Ehdr header = {
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = htole16(ET_DYN),
      .e_machine = htole16(EM_X86_64),
      .e_version = htole32(EV_CURRENT),
      .e_phentsize = htole16(sizeof(Elf64_Phdr))};
  const Segment all = {.file_size = 4096, .memory_size = 4096, .alignment = 4096};
  ObjectFacts facts{.format = FileFormat::kElf,
                    .size = 4096,
                    .head = std::string(reinterpret_cast<const char*>(&header), sizeof header),
                    .architecture = find_architecture("x86_64"),
                    .machine = EM_X86_64,
                    .loads = {all},
                    .dynamic = all,
                    .executable_stack = false,
                    .is_shared = true};
  for (const std::string& name : needed) facts.dependencies.push_back({name});
  for (const std::string& name : defined) facts.exports.add(name, {.hash = symbol_hash(name)});
  facts.exports.index();
  for (const std::string& name : used)
    facts.references.push_back(
        {.name = name, .hash = symbol_hash(name), .type = R_X86_64_JUMP_SLOT, .in_plt = true});
  return facts;
}

// Add all files before the first start, since a FileSystem remembers its answers.
class TestMachine {
 public:
  LoaderConfig config;

  explicit TestMachine(Libc libc)
      : config{.libc = libc,
               .version = libc == Libc::kGlibc ? "2.36" : "1.2.5",
               .architecture = find_architecture("x86_64"),
               .path = "/ld.so",
               .default_folders = {"/lib"},
               .subfolders = {""}} {
    add("/ld.so", library());
  }

  void add(const std::string& path, const Entry& entry) { tree_->add(path.substr(1), entry); }
  void add(const std::string& path, ObjectFacts facts) {
    tree_->add_file(path.substr(1), file_of_facts(std::move(facts)));
  }
  std::unique_ptr<Loader> start(ObjectFacts program = library(), BindingMemo* memo = nullptr) const {
    auto loader = Loader::create(config, files_, memo);
    const LoadedFile file{"/program", std::make_shared<const ObjectFacts>(std::move(program))};
    REQUIRE(loader->start(file).faults.empty());
    return loader;
  }

 private:
  std::shared_ptr<MemoryTree> tree_ = std::make_shared<MemoryTree>();
  FileSystem files_{tree_};
};

Strings paths_of(const std::vector<LoadedFile>& files) {
  Strings paths;
  for (const LoadedFile& file : files) paths.push_back(file.path);
  return paths;
}

Fault only_fault(const LoadResult& result) {
  REQUIRE(result.faults.size() == 1);
  return result.faults[0];
}

Strings lines_of(const std::vector<SearchStep>& steps) {
  Strings lines;
  for (const SearchStep& step : steps) {
    lines.push_back(fmt::format("{} by rule {} of '{}': {}", step.path, static_cast<int>(step.rule.kind),
                                step.rule.owner, name_of(step.outcome)));
  }
  return lines;
}

// Libraries that need each other at random, cycles and all. Each defines a symbol named after it. The one
// past the last is missing.
struct RandomGraph {
  static constexpr size_t kSize = 9;
  std::array<std::vector<size_t>, kSize + 1> needs;
  std::string drawing;

  static std::string name(size_t node) { return fmt::format("lib{}.so", node); }

  RandomGraph(Dice& dice, TestMachine& machine, bool may_miss) {
    for (size_t node = 0; node < kSize; ++node) {
      needs.at(node) = dice.some(3, [&] { return dice.below(may_miss ? kSize + 1 : kSize); });
      Strings names;
      for (const size_t other : needs.at(node)) names.push_back(name(other));
      machine.add("/lib/" + name(node), library(names, {name(node)}));
      drawing += fmt::format("{}: {}\n", name(node), join(names, " "));
    }
  }

  // Level by level.
  std::vector<size_t> reached_from(size_t root) const {
    std::vector<size_t> order;
    std::set<size_t> seen = {root};
    for (std::vector<size_t> level = {root}; !level.empty();) {
      for (const size_t node : std::exchange(level, {})) {
        order.push_back(node);
        for (const size_t other : needs.at(node)) {
          if (seen.insert(other).second) level.push_back(other);
        }
      }
    }
    return order;
  }
};

// What a process should hold after a series of dlopen calls.
struct ModelProcess {
  Strings loaded = {"/program", "/ld.so"};
  std::set<size_t> global;

  bool open(const RandomGraph& graph, size_t root, bool is_global) {
    const std::vector<size_t> reached = graph.reached_from(root);
    if (contains(reached, RandomGraph::kSize)) return false;
    for (const size_t node : reached) add_once(loaded, "/lib/" + RandomGraph::name(node));
    if (is_global) global.insert(reached.begin(), reached.end());
    return true;
  }
  void require_same(const Loader& loader) const {
    REQUIRE(paths_of(loader.loaded_files()) == loaded);
    std::set<size_t> visible;
    for (size_t node = 0; node < RandomGraph::kSize; ++node) {
      if (loader.defines(0, RandomGraph::name(node))) visible.insert(node);
    }
    REQUIRE(visible == global);
  }
};

// libv.so defines f@V_1, which is hidden, and g@@V_2. libuser.so wants one symbol at one version from it.
LoadResult open_versioned(Libc libc, const std::string& symbol, const std::string& version,
                          bool weak = false) {
  const auto record = [](const std::string& name, uint16_t index) {
    return SymbolVersion{.name = name, .hash = symbol_hash(name), .index = index, .base = index == 1};
  };
  ObjectFacts provider = library();
  provider.has_symbol_versions = true;
  provider.version_definitions = {record("libv.so", 1), record("V_1", 2), record("V_2", 3)};
  provider.exports = {};
  provider.exports.add("f", {.hidden_version = true, .version = 2, .hash = symbol_hash("f")});
  provider.exports.add("g", {.version = 3, .hash = symbol_hash("g")});
  provider.exports.index();

  ObjectFacts user = library({"libv.so"}, {}, {symbol});
  user.has_symbol_versions = true;
  user.version_needs = {record(version, 7)};
  user.version_needs[0].file = "libv.so";
  user.version_needs[0].weak = user.references[0].weak = weak;
  user.references[0].version = 7;

  TestMachine machine(libc);
  machine.add("/lib/libv.so", provider);
  machine.add("/lib/libuser.so", user);
  return machine.start()->open("libuser.so", {});
}

}  // namespace

TEST_CASE("glibc and musl search in their documented orders") {
  std::set<std::pair<Libc, RuleKind>> winners;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const Libc libc = kLibcs.at(seed % 2);
    TestMachine machine(libc);
    // The requester, the library that brought it, and the program.
    const Strings owners = {"inner.so", "outer.so", "program"};
    std::array chain = {library({"libx.so"}), library({"/inner.so"}), library()};
    std::vector<SearchStep> rpaths, runpaths, either;
    for (size_t at = 0; at < chain.size(); ++at) {
      ObjectFacts& facts = chain.at(at);
      if (dice.flip()) facts.rpath = "/rpath/" + owners[at];
      if (dice.one_in(3)) facts.runpath = "/runpath/" + owners[at];
      if (!facts.rpath && !facts.runpath) continue;
      // A file's RUNPATH voids its RPATH.
      either.push_back({(facts.runpath ? *facts.runpath : *facts.rpath) + "/libx.so",
                        {facts.runpath ? RuleKind::kRunpath : RuleKind::kRpath, owners[at]}});
      if (!facts.runpath && !chain[0].runpath) rpaths.push_back(either.back());
      if (facts.runpath && at == 0) runpaths.push_back(either.back());
    }
    machine.add("/inner.so", chain[0]);
    machine.add("/outer.so", chain[1]);
    machine.config.environment["LD_LIBRARY_PATH"] = "/first:/second";
    machine.config.cache.emplace(
        "libx.so", CacheEntry{"libx.so", "/cached/libx.so", machine.config.architecture->cache_flags[0]});

    using Steps = std::vector<SearchStep>;
    const Steps variable = {{"/first/libx.so", {RuleKind::kLibraryPath}},
                            {"/second/libx.so", {RuleKind::kLibraryPath}}};
    const Steps cache = {{"/cached/libx.so", {RuleKind::kCache}}};
    const Steps defaults = {{"/lib/libx.so", {RuleKind::kDefaultFolders}}};
    Steps order;
    for (const Steps& steps : libc == Libc::kGlibc ? std::vector{rpaths, variable, runpaths, cache, defaults}
                                                   : std::vector{variable, either, defaults})
      order.insert(order.end(), steps.begin(), steps.end());

    // Copies go also where this loader must not look.
    Strings folders = {"/first", "/second", "/cached", "/lib"};
    for (const std::string& owner : owners)
      folders.insert(folders.end(), {"/rpath/" + owner, "/runpath/" + owner});
    Strings copies;
    for (const std::string& folder : folders) {
      if (dice.one_in(4)) machine.add(copies.emplace_back(folder + "/libx.so"), library());
    }

    CAPTURE(seed, name_of(libc), lines_of(order), copies);
    const LoadResult result = machine.start(chain[2])->open("/outer.so", {});
    const auto first =
        std::ranges::find_if(order, [&](const SearchStep& step) { return contains(copies, step.path); });
    if (first == order.end()) {
      const Fault fault = only_fault(result);
      REQUIRE(fault.kind == Fault::Kind::kLibraryMissing);
      REQUIRE(fault.chain == Strings{"/outer.so", "/inner.so"});
      REQUIRE(lines_of(fault.searched) == lines_of(order));
    } else {
      REQUIRE(result.faults.empty());
      const Resolution& found = result.resolutions.back();
      REQUIRE(lines_of({{found.path, found.rule}}) == lines_of({*first}));
      winners.emplace(libc, found.rule.kind);
    }
  }
  // Each of glibc's five rules and musl's four has decided a case.
  CHECK(winners.size() == 9);
}

TEST_CASE("glibc passes over a file for another machine, and musl takes the first that opens") {
  for (const Libc libc : kLibcs) {
    CAPTURE(name_of(libc));
    TestMachine machine(libc);
    machine.config.default_folders = {"/foreign", "/lib"};
    ObjectFacts foreign = library();
    foreign.architecture = find_architecture("aarch64");
    foreign.head[offsetof(Elf64_Ehdr, e_machine)] = static_cast<char>(EM_AARCH64);
    machine.add("/foreign/libx.so", foreign);
    machine.add("/lib/libx.so", library());
    machine.add("/foreign/libonly.so", foreign);
    machine.add("/foreign/libtext.so", text_entry(std::string(100, 'x')));
    machine.add("/lib/libtext.so", library());

    const auto loader = machine.start();
    CHECK(loader->open("libx.so", {}).resolutions[0].path ==
          (libc == Libc::kGlibc ? "/lib/libx.so" : "/foreign/libx.so"));
    CHECK(only_fault(loader->open("libtext.so", {})).kind == Fault::Kind::kLibraryInvalid);
    if (libc == Libc::kMusl) continue;
    const Fault fault = only_fault(loader->open("libonly.so", {}));
    CHECK(fault.kind == Fault::Kind::kWrongArchitecture);
    CHECK(fault.searched.at(1).outcome == SearchOutcome::kOtherArchitecture);
  }
}

TEST_CASE("the two loaders differ on sonames, tokens and the C library's names") {
  for (const Libc libc : kLibcs) {
    CAPTURE(name_of(libc));
    const bool glibc = libc == Libc::kGlibc;
    TestMachine machine(libc);
    machine.config.lib_token = "lib64";
    ObjectFacts named = library({"libnear.so"});
    named.soname = "libnamed.so.1";
    named.runpath = "${ORIGIN}/libs";
    machine.add("/app/named.so", named);
    machine.add("/app/alias.so", link_entry("named.so"));
    machine.add("/app/libs/libnear.so", library());
    ObjectFacts tokens = library({"libtoken.so"});
    tokens.runpath = "$ORIGIN/$LIB";
    machine.add("/app/tokens.so", tokens);
    machine.add("/app/lib64/libtoken.so", library());

    const auto loader = machine.start();
    const LoadResult first = loader->open("/app/named.so", {});
    CHECK(first.resolutions[0].rule.kind == RuleKind::kOwnPath);
    CHECK(paths_of(first.added) == Strings{"/app/named.so", "/app/libs/libnear.so"});
    CHECK(loader->open("/app/alias.so", {}).handle == first.handle);
    CHECK(loader->open("libnear.so", {}).resolutions[0].rule.kind == RuleKind::kAlreadyLoaded);
    CHECK(loader->open("libnamed.so.1", {}).faults.empty() == glibc);
    CHECK(loader->open("/app/tokens.so", {}).faults.empty() == glibc);
    CHECK(loader->open("libm.so.6", {}).resolutions[0].rule.kind ==
          (glibc ? RuleKind::kNone : RuleKind::kPartOfMusl));
  }
}

TEST_CASE("libraries load breadth first and once, and a failed dlopen leaves none behind") {
  for (uint64_t seed = 0; seed < 80; ++seed) {
    Dice dice(seed);
    TestMachine machine(kLibcs.at(seed % 2));
    machine.config.behaviours.depth_first_order = dice.flip();
    const RandomGraph graph(dice, machine, dice.flip());
    const auto loader = machine.start();
    ModelProcess model;
    for (int call = 0; call < 5; ++call) {
      const size_t root = dice.below(RandomGraph::kSize);
      const bool global = dice.flip();
      CAPTURE(seed, graph.drawing, call, root, global);
      const LoadResult result = loader->open(RandomGraph::name(root), {.global = global});
      REQUIRE((result.failure() == nullptr) == model.open(graph, root, global));
      model.require_same(*loader);
    }
  }
}

TEST_CASE("glibc 2.17 crashes on a NODELETE library that a failed dlopen has left half loaded") {
  // As seen with the real loaders of 2.17 and 2.28.
  const auto crashes = [](bool is_old, bool no_delete, const Strings& needed, const char* next) {
    TestMachine machine(Libc::kGlibc);
    machine.config.behaviours.keeps_half_loaded = is_old;
    ObjectFacts kept = library();
    kept.no_delete = no_delete;
    machine.add("/lib/kept.so", std::move(kept));
    machine.add("/lib/bad.so", library(needed));
    machine.add("/lib/good.so", library({"kept.so"}));
    const auto loader = machine.start();
    REQUIRE(loader->open("bad.so", {.is_guarded = true}).failure() != nullptr);
    const LoadResult result = loader->open(next, {});
    return result.failure() != nullptr && result.failure()->effect == Fault::Effect::kDeath;
  };
  CHECK(crashes(true, true, {"kept.so", "gone.so"}, "good.so"));
  CHECK_FALSE(crashes(false, true, {"kept.so", "gone.so"}, "good.so"));
  CHECK_FALSE(crashes(true, false, {"kept.so", "gone.so"}, "good.so"));
  CHECK_FALSE(crashes(true, true, {"gone.so", "kept.so"}, "good.so"));
  CHECK_FALSE(crashes(true, true, {"kept.so", "gone.so"}, "kept.so"));
}

TEST_CASE("a fork and its parent see nothing of each other's later loads") {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Dice dice(seed);
    TestMachine machine(kLibcs.at(seed % 2));
    const RandomGraph graph(dice, machine, true);
    std::vector<std::pair<std::unique_ptr<Loader>, ModelProcess>> processes;
    processes.emplace_back(machine.start(), ModelProcess());
    for (int call = 0; call < 8; ++call) {
      const size_t chosen = dice.below(processes.size());
      const size_t root = dice.below(RandomGraph::kSize);
      CAPTURE(seed, graph.drawing, call, chosen, root);
      if (call % 2 == 0)
        processes.emplace_back(processes[chosen].first->fork(), ModelProcess(processes[chosen].second));
      processes[chosen].first->open(RandomGraph::name(root), {.global = true});
      processes[chosen].second.open(graph, root, true);
      for (const auto& [loader, model] : processes) model.require_same(*loader);
    }
  }
}

TEST_CASE("a search that passes an unseen place is unknown, and never a missing library") {
  // Every way to fill three folders with nothing, the library, or what cannot be seen.
  for (const Libc libc : kLibcs) {
    for (int number = 0; number < 2 * 27; ++number) {
      TestMachine machine(libc);
      machine.config.default_folders = {"/0", "/1", "/2"};
      machine.config.unseen_may_hide = number >= 27;
      const std::string places = {"-L?"[number % 3], "-L?"[number / 3 % 3], "-L?"[number / 9 % 3]};
      for (size_t at = 0; at < places.size(); ++at) {
        if (places[at] == 'L') machine.add(fmt::format("/{}/libx.so", at), library({}, {"x"}));
        if (places[at] == '?') machine.add(fmt::format("/{}", at), Entry{Entry::Kind::kUnseen});
      }
      // Its symbol may be in the library that was not seen, so that is no failure either.
      machine.add("/user.so", library({"libx.so"}, {}, {"x"}));

      CAPTURE(name_of(libc), places, machine.config.unseen_may_hide);
      const LoadResult result = machine.start()->open("/user.so", {});
      const bool found = has_text(places, "L");
      const bool passed_unseen = places.find('?') < places.find('L');
      REQUIRE((result.failure() != nullptr) == (places == "---"));
      REQUIRE(result.unknown() == (passed_unseen && (!found || machine.config.unseen_may_hide)));
      if (result.unknown()) REQUIRE(only_fault(result).kind == Fault::Kind::kLibraryUnseen);
    }
  }
}

TEST_CASE("a symbol binds when the global scope or the opened file's own graph defines it") {
  for (uint64_t seed = 0; seed < 80; ++seed) {
    Dice dice(seed);
    TestMachine machine(kLibcs.at(seed % 2));
    const RandomGraph graph(dice, machine, false);
    const std::array roots = {dice.below(RandomGraph::kSize), dice.below(RandomGraph::kSize)};
    const DlopenMode earlier{.global = dice.flip()};
    const DlopenMode mode{.lazy = dice.one_in(3)};

    ObjectFacts user = library({RandomGraph::name(roots[1])});
    Strings unbound;
    for (size_t node = 0; node < RandomGraph::kSize; ++node) {
      if (dice.flip()) continue;
      user.references.push_back(library({}, {}, {RandomGraph::name(node)}).references[0]);
      user.references.back().weak = dice.one_in(4);
      const bool visible = contains(graph.reached_from(roots[1]), node) ||
                           (earlier.global && contains(graph.reached_from(roots[0]), node));
      if (!visible && !user.references.back().weak) unbound.push_back(RandomGraph::name(node));
    }
    machine.add("/user.so", user);

    CAPTURE(seed, graph.drawing, roots, earlier.global, mode.lazy, unbound);
    const auto loader = machine.start();
    loader->open(RandomGraph::name(roots[0]), earlier);
    const LoadResult result = loader->open("/user.so", mode);
    REQUIRE(contains(paths_of(loader->loaded_files()), "/user.so") == (unbound.empty() || mode.lazy));
    REQUIRE(result.faults.empty() == unbound.empty());
    if (unbound.empty()) continue;
    const Fault fault = only_fault(result);
    REQUIRE(fault.kind == (mode.lazy ? Fault::Kind::kLazySymbol : Fault::Kind::kSymbolMissing));
    REQUIRE(fault.symbols == unbound);
  }
}

TEST_CASE("glibc wants the version, and the symbol at that version") {
  CHECK(open_versioned(Libc::kGlibc, "f", "V_1").faults.empty());
  CHECK(open_versioned(Libc::kGlibc, "g", "V_2").faults.empty());
  CHECK(open_versioned(Libc::kGlibc, "g", "V_3", true).faults.empty());

  const Fault version = only_fault(open_versioned(Libc::kGlibc, "g", "V_3"));
  CHECK(version.kind == Fault::Kind::kVersionMissing);
  CHECK(version.symbols == Strings{"g"});
  CHECK(version.line == "/lib/libv.so: version `V_3' not found (required by /lib/libuser.so)");

  const Fault symbol = only_fault(open_versioned(Libc::kGlibc, "g", "V_1"));
  CHECK(symbol.kind == Fault::Kind::kSymbolMissing);
  CHECK(symbol.line == "/lib/libuser.so: undefined symbol: g, version V_1");
}

TEST_CASE("musl ignores versions, and cannot see a hidden one") {
  CHECK(open_versioned(Libc::kMusl, "g", "V_3").faults.empty());
  CHECK(only_fault(open_versioned(Libc::kMusl, "f", "V_1")).line ==
        "Error relocating /lib/libuser.so: f: symbol not found");
}

TEST_CASE("machines that share their bindings find the faults that each finds alone") {
  Dice dice(3);
  // Each symbol is absent, or of one of several kinds, at one of two versions or at none.
  const auto any_provider = [&] {
    ObjectFacts facts = library();
    facts.has_symbol_versions = !dice.one_in(4);
    if (facts.has_symbol_versions)
      facts.version_definitions = {{.name = "V1", .index = 2}, {.name = "V2", .index = 3}};
    for (const char* name : {"a", "b", "c"}) {
      using enum Export::Kind;
      if (dice.one_in(3)) continue;
      facts.exports.add(name, {.kind = dice.pick(std::array{kOrdinary, kOrdinary, kHidden, kAbsoluteZero}),
                               .version = static_cast<uint16_t>(1 + dice.below(3)),
                               .hash = symbol_hash(name)});
    }
    facts.exports.index();
    return Entry{Entry::Kind::kFile, file_of_facts(std::move(facts))};
  };
  std::array<Entry, 6> providers;
  std::ranges::generate(providers, any_provider);
  ObjectFacts user = library({"first.so", "second.so"}, {}, {"a", "b", "c"});
  user.version_needs = {{.name = "V1", .file = "first.so", .index = 2}};
  user.references[0].version = 2;
  const Entry module{Entry::Kind::kFile, file_of_facts(std::move(user))};

  BindingMemo memo;
  std::set<Strings> outcomes;
  for (int round = 0; round < 300; ++round) {
    TestMachine machine(Libc::kGlibc);
    GlibcBehaviours& behaviours = machine.config.behaviours;
    for (bool* each : {&behaviours.honours_visibility, &behaviours.accepts_absolute_zero,
                       &behaviours.lookup_stops_at_named_file, &behaviours.asserts_on_unversioned_provider})
      *each = dice.flip();
    machine.add("/module.so", module);
    for (const char* path : {"/lib/first.so", "/lib/second.so"}) machine.add(path, dice.pick(providers));
    const auto faults_with = [&](BindingMemo* shared) {
      Strings lines;
      for (const Fault& fault : machine.start(library(), shared)->open("/module.so", {}).faults)
        lines.push_back(fault.line + join(fault.symbols, " "));
      return lines;
    };
    CHECK(faults_with(&memo) == *outcomes.insert(faults_with(nullptr)).first);
  }
  CHECK(outcomes.contains({}));
  CHECK(outcomes.size() > 4);
}

}  // namespace hostfit::test::loaders
