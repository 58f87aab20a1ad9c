#include "base/search.h"

#include <algorithm>
#include <string>

#include "catch.h"

using namespace hostfit;

TEST_CASE("find_bytes agrees with find at every place") {
  for (const std::string_view part :
       {"x", "xy", "x-x-x-x-x-x-x-x-x-y",
        "a part that is so long that the library's own search is used for it"}) {
    for (size_t at = 0; at < 80; ++at) {
      const std::string text = std::string(at, 'x') + std::string(part) + std::string(at % 3 * 20, 'y');
      for (const size_t start : {size_t{0}, at, at + 1})
        CHECK(find_bytes(text, part, start) == text.find(part, start));
    }
  }
}

TEST_CASE("find_bytes finds no empty part, and nothing past the end") {
  CHECK(find_bytes("abc", "") == std::string_view::npos);
  CHECK(find_bytes("abc", "c", 9) == std::string_view::npos);
  CHECK_FALSE(has_bytes({}, "a part longer than one block"));
}

TEST_CASE("count_bytes agrees with counting one by one, at every length") {
  std::string text;
  for (size_t size = 0; size < 70; text += size++ % 3 == 0 ? '\n' : '\xff')
    CHECK(count_bytes(text, '\n') == static_cast<size_t>(std::ranges::count(text, '\n')));
  CHECK(count_bytes(std::string(64, 'a'), 'a') == 64);
}
