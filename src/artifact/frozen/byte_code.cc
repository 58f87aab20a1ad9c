#include "artifact/frozen/byte_code.h"

#include <array>

#include "artifact/frozen/marshal.h"
#include "base/data.h"
#include "base/error.h"

namespace hostfit {
namespace {

enum class Opcode { kOther, kExtend, kConstant, kSmallNumber, kImport, kReturn, kPlain };
// The fields of a code object.
constexpr size_t kInstructionsField = 0, kConstantsField = 1, kNamesField = 2, kHandlersField = 9;

std::array<Opcode, 256> opcodes_of(int minor) {
  using enum Opcode;
  for (const Table::Row& row : Table(data_file("byte-code.tsv"))) {
    if (!contains(words(row["minors"]), std::to_string(minor))) continue;
    std::array<Opcode, 256> opcodes{};
    for (const auto& [column, opcode] :
         {std::pair("extend", kExtend), std::pair("constant", kConstant),
          std::pair("small_number", kSmallNumber), std::pair("import", kImport), std::pair("return", kReturn),
          std::pair("plain", kPlain)}) {
      for (const std::string_view number : words(row[column]))
        opcodes.at(parse_number(number).value_or(0)) = opcode;
    }
    return opcodes;
  }
  fail("the byte code of Python 3.{} is not known", minor);
}

// From 3.11 a `try` leaves no instruction, only an entry in a table that is sorted by where each starts.
uint64_t first_guarded_offset(const Marshalled& code) {
  if (code.items.size() <= kHandlersField || code.at(kHandlersField).text.empty()) return UINT64_MAX;
  constexpr uint8_t kHasMore = 64;
  uint64_t start = 0;
  for (const char byte : code.at(kHandlersField).text.substr(0, 5)) {
    start = start * kHasMore + static_cast<uint8_t>(byte) % kHasMore;
    if ((byte & kHasMore) == 0) break;
  }
  return 2 * start;
}

}  // namespace

LeadingImports leading_imports(const Bytes& marshalled, int minor) {
  const std::array<Opcode, 256> opcodes = opcodes_of(minor);
  const MarshalledData data(marshalled, minor);
  const Marshalled& code = data.top();
  if (code.kind != Marshalled::Kind::kCode) fail("it is no byte code");
  const std::string_view instructions =
      code.at(kInstructionsField).text.substr(0, first_guarded_offset(code));

  LeadingImports found;
  // Objects are shared, so a few bytes could name a long text many times.
  size_t room = size_t{1} << 18;
  const auto name_of = [&](const Marshalled& object) {
    if (object.text.size() >= room) fail("its imports are too many");
    room -= object.text.size() + 1;
    return std::string(object.text);
  };
  // An import takes the last two constants: its level, and the names that it wants.
  int64_t level = 0, last_number = 0;
  const Marshalled* last = nullptr;
  uint32_t extension = 0;
  for (size_t at = 0; at + 1 < instructions.size(); at += 2) {
    const uint32_t argument = std::exchange(extension, 0) << 8 | static_cast<uint8_t>(instructions[at + 1]);
    switch (opcodes.at(static_cast<uint8_t>(instructions[at]))) {
      case Opcode::kOther: return found;
      case Opcode::kReturn: found.is_whole = true; return found;
      case Opcode::kPlain: break;
      case Opcode::kExtend: extension = argument; break;
      case Opcode::kSmallNumber: last_number = argument; break;
      case Opcode::kConstant:
        last = &code.at(kConstantsField).at(argument);
        level = std::exchange(last_number, last->number);
        break;
      case Opcode::kImport:
        found.imports.push_back({name_of(code.at(kNamesField).at(argument)), level});
        for (size_t index = 0; last != nullptr && index < last->items.size(); ++index)
          found.imports.back().names.push_back(name_of(last->at(index)));
        break;
    }
  }
  return found;
}

}  // namespace hostfit
