#include "isa/image/function_table.h"

#include <random>

#include "catch.h"
#include "elf_builder.h"

using namespace hostfit;
using namespace hostfit::test;

namespace {

enum class Handlers { kNone, kNullTable, kCleanupsOnly, kCatch };

struct Function {
  uint64_t offset = 0;  // in the code
  uint64_t size = 0;
  Handlers handlers = Handlers::kNone;
  uint64_t pointer_size = 4;
};

constexpr uint64_t kCodeSize = 0x100;
const std::vector<Function> kFunctions = {{0x10, 0x10},
                                          {0x20, 0x08, Handlers::kCatch},
                                          {0x40, 0x21, Handlers::kCleanupsOnly},
                                          {0x70, 0x03, Handlers::kNullTable},
                                          {0x80, 0x11, Handlers::kNone, 8},
                                          {0xa0, 0x30, Handlers::kCatch, 8}};

// The code, two tables of handlers, .eh_frame with a CIE for each function, and .eh_frame_hdr. No sections.
ElfSpec spec_with(const std::vector<Function>& functions) {
  constexpr uint64_t kCleanupsAt = kCodeSize, kCatchAt = kCodeSize + 2;
  ElfWriter out{{}, std::string(kCodeSize, '\xc3') + "\xff\xff\xff\x9b"};
  const auto relative = [&](uint64_t offset, uint64_t size) { out.put(offset - out.bytes.size(), size); };
  const auto end_record = [&](size_t start) {
    out.align(4).bytes.replace(start, 4, ElfWriter().u32(out.bytes.size() - start - 4).bytes);
  };
  std::vector<size_t> fdes;
  for (const auto& [offset, size, handlers, pointer_size] : functions) {
    const size_t cie = out.bytes.size();
    const bool has_table = handlers != Handlers::kNone;
    out.u32(0).u32(0).u8(1).text(has_table ? "zPLR" : "zR").u8(0).u8(1).u8(0x78).u8(16).u8(has_table ? 7 : 1);
    if (has_table) out.u8(0x9b).u32(0).u8(0x1b);
    out.u8(pointer_size == 4 ? 0x1b : 0x1c);
    end_record(cie);

    fdes.push_back(out.bytes.size());
    out.u32(0).u32(fdes.back() + 4 - cie);
    relative(offset, pointer_size);
    out.put(size, pointer_size).u8(has_table ? 4 : 0);
    if (handlers == Handlers::kNullTable) {
      out.u32(0);
    } else if (has_table) {
      relative(handlers == Handlers::kCatch ? kCatchAt : kCleanupsAt, 4);
    }
    end_record(fdes.back());
  }
  const size_t header = out.u32(0).bytes.size();
  out.text("\x01\x1b\x03\x3b");
  relative(kCatchAt + 2, 4);
  out.u32(functions.size());
  for (size_t index = 0; index < functions.size(); ++index)
    out.u32(functions[index].offset - header).u32(fdes[index] - header);
  return {.code = out.bytes, .eh_frame_header = kCodeAddress + header};
}

}  // namespace

TEST_CASE("each address lies in the function that its FDE describes, in a file without sections") {
  const std::string file = ElfBuilder::build(spec_with(kFunctions));
  const MemoryImage memory(file);
  const isa::FunctionTable table(memory);
  REQUIRE(table.size() == kFunctions.size());
  for (uint64_t offset = 0; offset < kCodeSize; ++offset) {
    CAPTURE(offset);
    const Function* owner = nullptr;
    uint64_t next = 0;
    for (const Function& function : kFunctions) {
      if (offset - function.offset < function.size) owner = &function;
      if (function.offset > offset && next == 0) next = kCodeAddress + function.offset;
    }
    const AddressRange found = table.around(kCodeAddress + offset).value_or(AddressRange());
    CHECK(found.start == (owner ? kCodeAddress + owner->offset : 0));
    CHECK(found.size() == (owner ? owner->size : 0));
    CHECK(table.next_after(kCodeAddress + offset).value_or(0) == next);
    CHECK(table.may_catch_at(kCodeAddress + offset) == (!owner || owner->handlers == Handlers::kCatch));
  }
}

TEST_CASE("a function ends where the next starts or the segment ends, whatever its FDE claims") {
  const std::string file = ElfBuilder::build(spec_with({{0x10, 0x80}, {0x20, 0x7fffffff}}));
  const MemoryImage memory(file);
  const isa::FunctionTable table(memory);
  CHECK(table[0].end == kCodeAddress + 0x20);
  CHECK(table[1].end == kLoadAddress + file.size());
}

TEST_CASE("a file without PT_GNU_EH_FRAME has no functions, and may catch anywhere") {
  const std::string file = ElfBuilder::build({.code = "\xc3"});
  const MemoryImage memory(file);
  const isa::FunctionTable table(memory);
  CHECK(table.size() == 0);
  CHECK(table.may_catch_at(kCodeAddress));
}

TEST_CASE("whatever bytes of the unwind tables change, each function lies in the code or is empty") {
  const ElfSpec original = spec_with(kFunctions);
  for (uint32_t seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    ElfSpec spec = original;
    for (uint32_t count = 1 + seed % 4; count > 0; --count) {
      char& byte = spec.code[kCodeSize + random() % (spec.code.size() - kCodeSize)];
      byte = seed % 3 == 0 ? "\0\xffPLRz"[random() % 6] : static_cast<char>(random());
    }
    const std::string file = ElfBuilder::build(spec);
    const MemoryImage memory(file);
    const isa::FunctionTable table(memory);
    bool all_inside = true;
    for (size_t index = 0; index < table.size(); ++index) {
      all_inside &= table[index].size() <= memory.code_at(table[index].start).size();
      table.may_catch_at(table[index].start);
    }
    CAPTURE(seed);
    CHECK(all_inside);
  }
}
