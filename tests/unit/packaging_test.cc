#include <cctype>
#include <set>

#include "base/error.h"
#include "catch.h"
#include "packaging/dependencies.h"
#include "packaging/path_conflicts.h"
#include "random_tree.h"

namespace hostfit::test::packaging {
namespace {

// One of the many spellings of a normal name.
std::string respelled(Dice& dice, const std::string& name) {
  std::string text;
  for (const char letter : name) {
    if (letter == '-') {
      text += dice.word({"-", "_", ".", "__", "-_."});
    } else {
      text += dice.one_in(3) ? static_cast<char>(std::toupper(letter)) : letter;
    }
  }
  return text;
}

Strings texts_of(const std::vector<WheelTag>& tags) {
  Strings texts;
  for (const WheelTag& tag : tags) texts.push_back(tag.text());
  return texts;
}

// Up to four numbers below 100, which is one number in base 100.
struct ReleaseNumbers {
  std::vector<int> parts;

  ReleaseNumbers(Dice& dice, size_t least) : parts(least + dice.below(5 - least)) {
    for (int& part : parts) part = dice.pick(std::array{0, 0, 1, 1, 9, 10});
  }
  int value(size_t count = 4) const {
    int sum = 0;
    for (size_t at = 0; at < count; ++at) sum = sum * 100 + (at < parts.size() ? parts[at] : 0);
    return sum;
  }
  std::string text() const {
    Strings texts;
    for (const int part : parts) texts.push_back(std::to_string(part));
    return join(texts, ".");
  }
};

struct Claim {
  std::string text;
  bool holds = false;
};

Claim ordering(const std::string& sign, int left, int right) {
  return {sign, left < right   ? sign[0] == '<' || sign == "!="
                : left > right ? sign[0] == '>' || sign == "!="
                               : sign.ends_with('=') && sign != "!="};
}

Claim random_clause(Dice& dice, const ReleaseNumbers& version) {
  const std::string sign = dice.word({"==", "!=", "<", "<=", ">", ">=", "~="});
  const ReleaseNumbers bound(dice, sign == "~=" ? 2 : 1);
  const std::string text = sign + dice.word({"", " "}) + bound.text();
  const size_t given = bound.parts.size();
  if (sign == "~=")
    return {text, version.value() >= bound.value() && version.value(given - 1) == bound.value(given - 1)};
  if ((sign == "==" || sign == "!=") && dice.flip())
    return {text + ".*", ordering(sign, version.value(given), bound.value(given)).holds};
  return {text, ordering(sign, version.value(), bound.value()).holds};
}

const MarkerValues kMachine = {
    {"python_version", "3.10"}, {"sys_platform", "linux"}, {"os_name", "posix"}, {"extra", "big-gpu"}};

// Each of the three generators knows the value on kMachine of what it writes.
Claim random_comparison(Dice& dice) {
  const std::string quote = dice.word({"'", "\""});
  const std::string space = dice.word({"", " "});
  const bool reversed = dice.one_in(3);
  const auto written = [&](const std::string& variable, const std::string& sign, const std::string& value) {
    const std::string literal = quote + value + quote;
    return (reversed ? literal : variable) + space + sign + space + (reversed ? variable : literal);
  };
  const bool negated = dice.flip();
  const bool same = dice.flip();
  switch (dice.below(4)) {
    case 0: {
      const int minor = 8 + static_cast<int>(dice.below(5));
      const std::string sign = dice.word({"==", "!=", "<", "<=", ">", ">="});
      return {written("python_version", sign, fmt::format("3.{}", minor)),
              ordering(sign, reversed ? minor : 10, reversed ? 10 : minor).holds};
    }
    case 1:
      return {written("sys_platform", negated ? "!=" : "==", same ? "linux" : "win32"), same != negated};
    case 2:
      return {written("extra", negated ? "!=" : "==", respelled(dice, same ? "big-gpu" : "big")),
              same != negated};
    default:
      return {fmt::format("'{}' {}in os_name", same ? "six" : "nt", negated ? "not " : ""), same != negated};
  }
}

Claim random_marker(Dice& dice, int depth);

Claim random_conjunction(Dice& dice, int depth) {
  Claim all{"", true};
  for (size_t left = 1 + dice.below(2); left > 0; --left) {
    const bool nested = depth > 0 && dice.one_in(3);
    const Claim term = nested ? random_marker(dice, depth - 1) : random_comparison(dice);
    all.text += (all.text.empty() ? "" : " and ") + (nested ? "(" + term.text + ")" : term.text);
    all.holds = all.holds && term.holds;
  }
  return all;
}

Claim random_marker(Dice& dice, int depth) {
  Claim any;
  for (size_t left = 1 + dice.below(3); left > 0; --left) {
    const Claim term = random_conjunction(dice, depth);
    any.text += (any.text.empty() ? "" : " or ") + term.text;
    any.holds = any.holds || term.holds;
  }
  return any;
}

std::vector<const Distribution*> pointers_to(const std::vector<Distribution>& distributions) {
  std::vector<const Distribution*> pointers;
  pointers.reserve(distributions.size());
  for (const Distribution& distribution : distributions) pointers.push_back(&distribution);
  return pointers;
}

Distribution with_record(const std::string& name, const std::string& record) {
  return {.name = name, .record = text_entry(record).file};
}

}  // namespace

TEST_CASE("every spelling of a project's name has the same normal form") {
  Dice dice(1);
  for (const std::string name : {"numpy", "zope-interface", "nvidia-cuda-nvrtc-cu12", "a-1-b"}) {
    for (int round = 0; round < 25; ++round) {
      const std::string spelling = respelled(dice, name);
      CAPTURE(spelling);
      REQUIRE(normal_project_name(spelling) == name);
    }
  }
}

TEST_CASE("a compressed tag is the product of its three sets, in a wheel's name too") {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Dice dice(seed);
    std::array<Strings, 3> sets = {Strings{"py3", "cp39", "cp311"}, Strings{"none", "abi3", "cp311"},
                                   Strings{"any", "linux_i686", "manylinux_2_17_x86_64"}};
    for (Strings& set : sets) {
      dice.shuffle(set);
      set.resize(1 + dice.below(3));
    }
    Strings product;
    for (const std::string& python : sets[0]) {
      for (const std::string& abi : sets[1]) {
        for (const std::string& platform : sets[2])
          product.push_back(fmt::format("{}-{}-{}", python, abi, platform));
      }
    }
    const std::string tag =
        fmt::format("{}-{}-{}", join(sets[0], "."), join(sets[1], "."), join(sets[2], "."));
    const std::string file = fmt::format("a_b-1.0{}-{}.whl", dice.word({"", "-2", "-1local"}), tag);
    CAPTURE(file);
    REQUIRE(texts_of(expand_tags(tag)) == product);
    REQUIRE(texts_of(tags_in_file_name(file)) == product);
  }
  CHECK(tags_in_file_name("a-1-py3-none-any (1).whl").size() == 1);
  CHECK(tags_in_file_name("a-py3-none-any.whl").empty());
  CHECK(tags_in_file_name("a-1-py3-none-any.zip").empty());
  CHECK_THROWS_AS(expand_tags(fmt::format("{0}-{0}-{0}", "a.b.c.d.e.f.g.h.i.j.k")), Error);
}

TEST_CASE("a tag fits a Python when PEP 425's list for that Python has it") {
  std::vector<WheelTag> tags;
  for (int minor = 6; minor <= 14; ++minor) {
    const std::string cp = fmt::format("cp3{}", minor);
    for (const std::string& abi : Strings{"none", "abi3", cp, cp + "m", cp + "t"}) {
      for (const std::string& python : Strings{cp, fmt::format("py3{}", minor), "py3", "py2", "pp310"}) {
        for (const char* platform : {"any", "linux_x86_64"}) tags.push_back({python, abi, platform});
      }
    }
  }
  for (const PythonVersion version : {PythonVersion{7}, {8}, {10}, {13}, {13, true}}) {
    const std::string cp = fmt::format("cp3{}", version.minor);
    std::set<std::string> supported = {fmt::format("{0}-{0}{1}-linux_x86_64", cp,
                                                   version.free_threaded ? "t"
                                                   : version.minor < 8   ? "m"
                                                                         : "")};
    Strings plain = {cp, "py3"};
    for (int minor = 2; minor <= version.minor; ++minor) {
      plain.push_back(fmt::format("py3{}", minor));
      if (!version.free_threaded) supported.insert(fmt::format("cp3{}-abi3-linux_x86_64", minor));
    }
    for (const std::string& python : plain)
      supported.insert({python + "-none-any", python + "-none-linux_x86_64"});
    for (const WheelTag& tag : tags) {
      CAPTURE(version.text(), tag.text());
      REQUIRE(tag.fits(version) == supported.contains(tag.text()));
    }
  }
}

TEST_CASE("a platform tag fits its own C library from its version on, and nothing else") {
  const Architecture& x86 = *find_architecture("x86_64");
  const Architecture& arm = *find_architecture("aarch64");
  const std::map<std::string, int> least_minor = {{"manylinux1", 5},      {"manylinux2010", 12},
                                                  {"manylinux2014", 17},  {"manylinux_2_9", 9},
                                                  {"manylinux_2_28", 28}, {"musllinux_1_2", 2}};
  for (const auto& [family, least] : least_minor) {
    const WheelTag tag{"py3", "none", family + "_x86_64"};
    const bool musl = family.starts_with("musl");
    for (int minor = 0; minor < 42; ++minor) {
      const std::string release = fmt::format("{}.{}", musl ? 1 : 2, minor);
      CAPTURE(tag.platform, release);
      REQUIRE(tag.fits(x86, musl ? Libc::kMusl : Libc::kGlibc, release) == (minor >= least));
      REQUIRE_FALSE(tag.fits(x86, musl ? Libc::kGlibc : Libc::kMusl, release));
      REQUIRE_FALSE(tag.fits(arm, musl ? Libc::kMusl : Libc::kGlibc, release));
    }
  }
  CHECK(WheelTag{"py3", "none", "any"}.fits(arm, Libc::kMusl, "1.1"));
  CHECK(WheelTag{"py3", "none", "linux_aarch64"}.fits(arm, Libc::kMusl, "1.1"));
  CHECK_FALSE(WheelTag{"py3", "none", "macosx_11_0_arm64"}.fits(arm, Libc::kGlibc, "2.41"));
}

TEST_CASE("a requirement is parsed into the parts that it was written from") {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const std::string name = dice.word({"torch", "ruamel-yaml-clib"});
    const Strings extras = dice.some(2, [&] { return dice.word({"all", "big-gpu"}); });
    const Strings clauses =
        dice.some(2, [&] { return dice.word({">=1.21", "<3", "!=2.0.*", "~=1.4", "==2"}); });
    const std::string marker = dice.flip() ? random_marker(dice, 1).text : "";
    const std::string space = dice.word({"", " "});

    std::string text = respelled(dice, name) + space;
    if (!extras.empty()) text += fmt::format("[{}]{}", respelled(dice, join(extras, "," + space)), space);
    if (!clauses.empty()) {
      text += dice.flip() ? "(" + join(clauses, "," + space) + ")" : join(clauses, "," + space);
    } else if (dice.flip()) {
      text += "@ file:///wheels/a.whl ";
    }
    if (!marker.empty()) text += fmt::format("{0};{0}{1}", space, marker);

    CAPTURE(text);
    const Requirement requirement = parse_requirement(text);
    REQUIRE(requirement.name == name);
    REQUIRE(requirement.extras == extras);
    REQUIRE(requirement.specifier == join(clauses, ","));
    REQUIRE(requirement.marker == marker);
  }
}

TEST_CASE("specifiers compare release numbers as PEP 440 does") {
  Dice dice(2);
  for (int round = 0; round < 2000; ++round) {
    const ReleaseNumbers version(dice, 1);
    Strings clauses;
    bool holds = true;
    for (const Claim& clause : dice.some(2, [&] { return random_clause(dice, version); })) {
      clauses.push_back(clause.text);
      holds = holds && clause.holds;
    }
    CAPTURE(version.text(), clauses);
    REQUIRE(version_satisfies(version.text(), join(clauses, ", ")) == holds);
  }
}

TEST_CASE("a random marker has the value of the expression that it was written from") {
  Dice dice(3);
  for (int round = 0; round < 600; ++round) {
    const Claim marker = random_marker(dice, 2);
    CAPTURE(marker.text);
    REQUIRE(marker_holds(marker.text, kMachine) == marker.holds);
  }
}

TEST_CASE("a marker that cannot be read holds, so that no dependency is overlooked") {
  const std::string never = "os_name == 'nt'";
  REQUIRE_FALSE(marker_holds(never, kMachine));
  for (const std::string& marker : Strings{"", "(" + never, never + ")", never + " and", "planet == 'mars'",
                                           std::string(100'000, '(') + never + std::string(100'000, ')')}) {
    CAPTURE(marker.substr(0, 40));
    CHECK(marker_holds(marker, kMachine));
  }
}

TEST_CASE("unmet requirements follow extras through cycles, and each is listed once") {
  struct Edge {
    size_t from, to;
    std::string when, asks;  // extras
    bool too_new;
  };
  // The last project is not supplied.
  constexpr size_t kSupplied = 4;
  for (uint64_t seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    std::vector<Distribution> all;
    all.reserve(kSupplied);
    for (size_t index = 0; index < kSupplied; ++index)
      all.push_back({fmt::format("Pro_Ject{}", index), "1.0"});
    std::vector<Edge> edges(12);
    Strings texts;
    for (Edge& edge : edges) {
      edge = {dice.below(kSupplied), dice.below(kSupplied + 1), dice.word({"", "x", "y"}),
              dice.word({"", "x", "y"}), dice.one_in(3)};
      // The bound names the edge.
      const std::string text =
          fmt::format("pro-ject{}[{}]{}{}{}", edge.to, edge.asks, edge.too_new ? ">=2." : ">=0.",
                      texts.size(), edge.when.empty() ? "" : "; extra == '" + edge.when + "'");
      all[edge.from].requirements.push_back(parse_requirement(text));
      texts.push_back(fmt::format("{} needs {}", edge.from, text));
    }

    std::set<std::pair<size_t, std::string>> asked;
    const auto applies = [&](const Edge& edge) {
      return edge.when.empty() || asked.contains({edge.from, edge.when});
    };
    for (size_t pass = 0; pass < edges.size(); ++pass) {
      for (const Edge& edge : edges) {
        if (applies(edge)) asked.emplace(edge.to, edge.asks);
      }
    }
    std::multiset<std::string> expected;
    for (size_t index = 0; index < edges.size(); ++index) {
      const Edge& edge = edges[index];
      if (applies(edge) && (edge.too_new || edge.to == kSupplied))
        expected.insert(fmt::format("Pro_Ject{} #{} {}", edge.from, index, edge.to != kSupplied));
    }
    std::multiset<std::string> found;
    for (const UnmetRequirement& unmet : unmet_requirements(pointers_to(all), {}, {})) {
      found.insert(fmt::format("{} #{} {}", unmet.wanted_by->name, unmet.requirement->specifier.substr(4),
                               unmet.supplied != nullptr));
    }
    CAPTURE(seed, texts);
    REQUIRE(found == expected);
  }
}

TEST_CASE("a distribution under test replaces the installed one, whose own needs do not count") {
  const Distribution app{.name = "app", .requirements = {parse_requirement("lib>=2")}};
  const Distribution old_lib{.name = "lib", .version = "1", .requirements = {parse_requirement("absent")}};
  const Distribution new_lib{.name = "lib", .version = "2"};
  const auto unmet = unmet_requirements({&app}, {&old_lib}, {});
  REQUIRE(unmet.size() == 1);
  CHECK(unmet[0].supplied == &old_lib);
  CHECK(unmet_requirements({&app, &new_lib}, {&old_lib}, {}).empty());
}

TEST_CASE("two distributions conflict where they install different code at one path") {
  // Each path, and whether anything imports it.
  const std::map<std::string, bool> paths = {
      {"cv2/__init__.py", true}, {"cv2/a,b.py", true},  {"cv2/libx.so.1", true},  {"cv2/data.txt", false},
      {"LICENSE", false},        {"tests/t.py", false}, {"../../bin/x.py", false}};
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    std::array<std::string, 2> records;
    Strings expected;
    for (const auto& [path, is_code] : paths) {
      // 0 leaves the file out.
      const std::array hashes = {dice.below(3), dice.below(3)};
      for (size_t side = 0; side < 2; ++side) {
        const std::string place = dice.word({"", "", "p-1.data/purelib/", "p-1.data/platlib/"}) + path;
        if (hashes.at(side) != 0)
          records.at(side) += fmt::format("{0}{1}{0},sha256={2},9\r\n", has_text(path, ",") ? "\"" : "",
                                          place, hashes.at(side));
      }
      if (is_code && hashes[0] * hashes[1] == 2) expected.push_back(path);
    }
    const Distribution first = with_record("first", records[0]);
    const Distribution second = with_record("second", records[1]);
    CAPTURE(records[0], records[1]);
    const auto conflicts = find_path_conflicts({&first, &second}, {});
    REQUIRE(conflicts.size() == (expected.empty() ? 0U : 1U));
    if (expected.empty()) continue;
    REQUIRE(conflicts[0].first == &first);
    REQUIRE(conflicts[0].second == &second);
    REQUIRE(conflicts[0].paths == expected);
  }
}

TEST_CASE("metadata reads the same with any line ending and a byte order mark") {
  const std::string metadata =
      "Name: Real.Name\nVERSION: 2.0\nLicense: long\n Version: 9\nRequires-Python: >=3.9.2,<3.12\n"
      "Requires-Dist: a>=1;\n\textra == 'x'\nRequires-Dist: b\n\nRequires-Dist: only-in-the-description\n";
  const std::string wheel = "Root-Is-Purelib: True\nTag: py2.py3-none-any\nTag: cp39-abi3-linux_x86_64";
  for (const std::string mark : {"", "\xef\xbb\xbf"}) {
    for (const char* ending : {"\n", "\r\n", "\r"}) {
      CAPTURE(mark.size(), ending);
      const auto file = [&](const std::string& text) {
        return text_entry(mark + replace_all(text, "\n", ending));
      };
      const auto found = read_distributions(*tree_of({{"site/x-1.dist-info/METADATA", file(metadata)},
                                                      {"site/x-1.dist-info/WHEEL", file(wheel)}}),
                                            "site");
      REQUIRE(found.size() == 1);
      const Distribution& distribution = found[0];
      CHECK(distribution.label() == "Real.Name 2.0");
      CHECK(distribution.is_pure);
      CHECK(texts_of(distribution.tags) == Strings{"py2-none-any", "py3-none-any", "cp39-abi3-linux_x86_64"});
      REQUIRE(distribution.requirements.size() == 2);
      CHECK(distribution.requirements[0].marker == "extra == 'x'");
      for (int minor = 8; minor <= 12; ++minor)
        CHECK(distribution.allows({minor}) == (minor >= 9 && minor < 12));
    }
  }
}

}  // namespace hostfit::test::packaging
