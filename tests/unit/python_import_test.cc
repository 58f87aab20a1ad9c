// What no real import can judge: doubts, and hostile source. tests/imports holds the rest against CPython.
#include "base/error.h"
#include "catch.h"
#include "small_machine.h"

using namespace hostfit;
using namespace hostfit::python;

namespace {

Doubt only_doubt(std::string source) {
  const Outcome outcome = outcome_of(std::move(source));
  CHECK(!outcome.failure);
  REQUIRE(outcome.doubts.size() == 1);
  return outcome.doubts[0];
}

}  // namespace

TEST_CASE("what cannot be decided is a doubt with its place") {
  const Doubt conditional = only_doubt("import good\nif good.wants():\n  import broken");
  CHECK(conditional.kind == Doubt::Kind::kCondition);
  CHECK(conditional.place.file == "/site/main.py");
  CHECK(conditional.place.line == 3);
  CHECK(only_doubt("import good, ctypes\nctypes.CDLL(good.name)").kind == Doubt::Kind::kLibraryName);
  CHECK(only_doubt("import declared").kind == Doubt::Kind::kDependency);
  CHECK(only_doubt("print 'old'").kind == Doubt::Kind::kSource);
  CHECK(only_doubt("open('/absent')").kind == Doubt::Kind::kRaise);
}

TEST_CASE("a failure under an unknown condition still meets its handler") {
  const std::string attempt =
      "import good\ntry:\n  if good.wants():\n    import broken\nexcept ImportError:\n";
  CHECK(outcome_of(attempt + "  pass").doubts.empty());
  CHECK(only_doubt(attempt + "  raise RuntimeError").kind == Doubt::Kind::kCondition);
}

TEST_CASE("a failure on both sides of an unknown condition is certain") {
  CHECK(outcome_of("import good\nif good.x:\n  import broken\nelse:\n  import broken").failure.has_value());
}

TEST_CASE("the model's own errors do not end an import") {
  const Outcome outcome = outcome_of("{}['k']\n[][1]\nNone.y\n1 + 'a'\nimport broken");
  REQUIRE(outcome.failure.has_value());
  CHECK(outcome.failure->message == "it is broken");
}

TEST_CASE("source that never ends or grows without bound is cut short") {
  for (const std::string source : {
           "while True: pass",
           "import builtins\nbuiltins.ImportError = 1",
           "class E(ImportError):\n  def __str__(self): raise E\nraise E",
           "def f(): f(); f()\nf()",
           "s = 'ab'\nwhile True: s += s",
           "a = [1]\nwhile True: a.extend(a)",
           "a = [1]\nfor x in a: a.append(x)",
           "a = []\na.append(a)\nb = []\nb.append(b)\na == b\nrepr(a)",
           "t = ()\nfor i in range(200): t = (t, t)\n{t: 1}",
           "class A:\n  def __getattr__(self, n): return self.x\nA().x",
           "import good\ndef f():\n  if good.x: f()\n  else: f()\nf()",
       }) {
    INFO(source);
    const Outcome outcome = outcome_of(source + "\nimport broken");
    CHECK((outcome.failure.has_value() || !outcome.doubts.empty()));
  }
  CHECK(only_doubt("s = 'exec(s)'\nexec(s)").kind == Doubt::Kind::kSource);
}

TEST_CASE("a package note covers a range of versions") {
  const PackageNote note = parse_package_note("note.py", "# replaces a.b in a 1.9 to 2\nimport c\n", {});
  CHECK(note.replaces);
  CHECK(note.covers("1.10"));
  CHECK(note.covers("2.7.1"));
  CHECK(!note.covers("1.8"));
  CHECK(!note.covers("20"));
  CHECK_THROWS_AS(parse_package_note("note.py", "import c\n", {}), Error);
  CHECK(!read_package_notes({}, {}).empty());
}
