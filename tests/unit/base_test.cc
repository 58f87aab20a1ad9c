#include <atomic>

#include "base/bytes.h"
#include "base/data.h"
#include "base/error.h"
#include "base/leb128.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/text.h"
#include "catch.h"
#include "model/export_table.h"
#include "render/grid.h"

using namespace hostfit;

TEST_CASE("reads outside the bytes throw, also when the offset wraps") {
  const ByteReader reader("\x01\x02\x03\x04", "four bytes", std::endian::big);
  CHECK(reader.u32(0) == 0x01020304);
  CHECK_THROWS_AS(reader.u32(1), Error);
  CHECK_THROWS_AS(reader.slice(2, UINT64_MAX), Error);
  CHECK_THROWS_AS(reader.string(0), Error);
}

TEST_CASE("a LEB128 number is taken whole or not at all") {
  // The examples of the DWARF standard.
  std::string_view rest = "\xb9\x64\xff\x7e";
  CHECK(take_leb128(rest) == 12857);
  CHECK(take_leb128(rest, true) == static_cast<uint64_t>(-129));
  for (const std::string& damaged : {std::string(), std::string("\x80"), std::string(9, '\x80') + '\x02',
                                     std::string(12, '\x80') + '\0'}) {
    rest = damaged;
    CHECK_FALSE(take_leb128(rest));
    CHECK_FALSE(take_leb128(rest, true));
    CHECK(rest == damaged);
  }
}

TEST_CASE("columns line up on a terminal, with wide, combining and escaped characters") {
  CHECK(aligned_lines({{"東京", "a"}, {"e\u0301", "b"}, {"\n", "c"}}, 0) ==
        Strings{"東京  a", "e\u0301     b", "\n  c"});
}

TEST_CASE("versions compare by number") {
  CHECK(compare_versions("GLIBC_2.9", "GLIBC_2.28") < 0);
  CHECK(compare_versions("2.2.5", "2.2") > 0);
  CHECK(compare_versions("libk.so.01", "libk.so.1") == 0);
}

TEST_CASE("paths are normalised without leaving the root") {
  CHECK(normal_path("/a/./b//../../../c/") == "/c");
  CHECK(normal_path("a/../../b") == "../b");
  CHECK(is_within("/usr/lib", "/usr"));
  CHECK_FALSE(is_within("/usr/lib64", "/usr/lib"));
}

TEST_CASE("long lists are shortened") {
  CHECK(list_in_words({"a", "b", "c"}) == "a, b and c");
  CHECK(list_in_words({"a", "b", "c", "d"}, 2) == "a, b and 2 more");
}

TEST_CASE("a table is read by column name") {
  const Table table("# source\nname\tsize\na\t1\nb\n");
  CHECK((*table.find("name", "a"))["size"] == "1");
  CHECK((*table.find("name", "b"))["size"].empty());
  CHECK(table.find("name", "c") == nullptr);
}

TEST_CASE("parallel work visits every index, and reports the first failure") {
  std::atomic<size_t> sum = 0;
  parallel_for(Session(4), 100, [&](size_t index) { sum += index; });
  CHECK(sum == 4950);

  std::string reported;
  try {
    parallel_for(Session(4), 100, [](size_t index) {
      if (index >= 7) fail("{}", index);
    });
  } catch (const Error& error) {
    reported = error.what();
  }
  CHECK(reported == "7");
}

TEST_CASE("a symbol's hash is that of DT_GNU_HASH at every length") {
  std::string name;
  for (uint32_t plain = 5381; name.size() < 40;
       plain = plain * 33 + static_cast<unsigned char>(name.back())) {
    CHECK(symbol_hash(name) == plain);
    name += static_cast<char>(255 - name.size() * name.size() % 200);
  }
}
