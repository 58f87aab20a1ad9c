#include <string>

#include "base/error.h"
#include "catch.h"
#include "python/syntax/syntax.h"

using namespace hostfit;
using namespace hostfit::python;

namespace {

size_t count_statements(std::string_view text) {
  Arena arena;
  return parse_module(text, arena, {}).parts.size();
}

std::string repeated(std::string_view text, size_t count) {
  std::string whole;
  while (count-- > 0) whole += text;
  return whole;
}

}  // namespace

TEST_CASE("syntax of every supported Python is accepted") {
  for (const char* text : {
           "\xEF\xBB\xBF# coding: utf-8\r\nif a:\r\n\tb\r\n",
           "x = f'{a['b']!r:{width}>{'}'}} {{' f\"\"\"{\n c # it's\n}\"\"\" rf'\\{d}'",
           "x = t'{a}'",
           "def f[T: int, *U](a, /, b=lambda: 1, *c: *U, d, **e) -> T: return 1",
           "type Pair[T] = tuple[T, T]",
           "match a, b:\n case {'k': [x, *_]} if x: pass\n case _: pass",
           "match (a).b: int = 1",
           "with (a as b, c as d,): pass",
           "with (a).b() as (c, d), e: pass",
           "try: pass\nexcept* A: pass\nexcept B, C: pass\nelse: pass\nfinally: pass",
           "x = [y async for y in z if (w := 1if y else 0x_f)][::2, ...]",
           "async = await",
       }) {
    INFO(text);
    CHECK(count_statements(text) == 1);
  }
}

TEST_CASE("a function's body ends where its indentation does, whatever its strings and brackets hold") {
  Arena arena;
  const hostfit::Limits limits;
  const Node& module = parse_module(
      "def f():\n  '''\nx\\''' '''\n  y = (\n1)  # (\n# z\n\n  yield \\\n2\nlast = 1", arena, limits);
  REQUIRE(module.parts.size() == 2);
  CHECK(module[1].line == 10);
  Code& code = *module[0][0].code;
  CHECK(code.body == nullptr);
  parse_body(code, {});
  CHECK(code.is_generator);
  CHECK((*code.body)[1].line == 8);
}

TEST_CASE("an annotation that is passed over ends where Python ends it") {
  const auto count = [](const std::string& text) {
    return count_statements("from __future__ import annotations\n" + text) - 1;
  };
  CHECK(count("a: d[b, c[1:2], {e: f(g=1)}] = 1; h = 2") == 2);
  CHECK(count("a: lambda b, c=1: d = 1\ne: (\nf)\ng = 1") == 2);
  CHECK(count("def f(a: b[c, d] = 1, e: lambda: 1 = 2) -> g[h:i]: return 1") == 1);
  CHECK_THROWS_AS(count("a: = 1"), Error);
  CHECK_THROWS_AS(count("def f(a:): pass"), Error);
}

TEST_CASE("what is not Python is an error") {
  for (const char* text : {"print 'a'", "x = (", "x = 'a", "x = '''a", "if a\n  b", "a\n  b", "x = f'{a'",
                           "a ? b", "def f():\n  (\n", "if a:\n    b\n  c", "match a:\n case (:"}) {
    INFO(text);
    CHECK_THROWS_AS(count_statements(text), Error);
  }
}

TEST_CASE("deep nesting is an error, not a stack overflow") {
  for (const char* opener : {"(", "-", "not ", "lambda:", "f'{", "@a\n", "a[", "yield ", "2**", "async "}) {
    INFO(opener);
    CHECK_THROWS_AS(count_statements(repeated(opener, 100'000) + "x x"), Error);
  }
}
