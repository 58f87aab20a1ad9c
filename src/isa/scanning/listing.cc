#include "isa/scanning/listing.h"

#include <llvm/ADT/StringExtras.h>

#include "isa/scanning/descent.h"

namespace hostfit::isa {
namespace {

DisassemblyLine line_of(uint64_t address, std::string_view bytes, std::string text, uint64_t at_fault) {
  DisassemblyLine line{.address = address, .text = std::move(text), .is_at_fault = address == at_fault};
  line.bytes = llvm::toHex(llvm::StringRef(bytes), true);
  if (line.text.empty()) line.text = "(not decoded)";
  return line;
}

// The instructions just before an address. They are found from the function's start, since x86 cannot be
// decoded backwards, and either architecture may have data among its code.
std::vector<uint64_t> instructions_before(const CodeImage& image, uint64_t address) {
  const auto function = image.function_around(address);
  if (!function) return {};
  std::map<uint64_t, uint64_t> start_by_end;
  const auto visit = [&](uint64_t at, const Instruction& instruction) {
    constexpr uint64_t kLongestInstruction = 15;
    if (at < address && address - at <= kLinesBefore * kLongestInstruction)
      start_by_end.emplace(at + instruction.form->length, at);
  };
  Descent descent(image);
  descent.begin(*function);
  descent.follow(function->start, visit);
  std::vector<uint64_t> starts;
  while (starts.size() < kLinesBefore && start_by_end.contains(address)) {
    address = start_by_end[address];
    starts.insert(starts.begin(), address);
  }
  return starts;
}

// Capstone 4 takes some newer instructions for older ones, and misreads the operands of AVX-512. So its text
// is used only where it agrees with the decoder that the walk trusts.
bool agrees(const Disassembler::Decoded& decoded, const Form& form, std::string_view code,
            std::string_view trusted, Family family) {
  if (decoded.length != form.length) return false;
  const std::string_view mnemonic = cut(trusted, " ").first;
  if (family != Family::kX86) return !form.has_needs || decoded.mnemonic() == mnemonic;
  constexpr char kEvexPrefix = 0x62;
  if (code.starts_with(kEvexPrefix) || has_text(decoded.text, "zmm")) return false;
  // A condition has two names, as in jz and je.
  const auto both_are = [&](std::string_view stem) {
    return mnemonic.starts_with(stem) && decoded.mnemonic().starts_with(stem);
  };
  return decoded.mnemonic() == mnemonic || both_are("j") || both_are("set") || both_are("cmov");
}

}  // namespace

std::vector<DisassemblyLine> list_around(const CodeImage& image, uint64_t address) {
  const std::vector<uint64_t> before = instructions_before(image, address);
  const auto function = image.function_around(address);
  Decoder& decoder = Decoder::of(image.family());
  Disassembler capstone(image.family() == Family::kX86 ? InstructionSet::kX86 : InstructionSet::kAarch64);
  std::vector<DisassemblyLine> lines;
  for (uint64_t at = before.empty() ? address : before.front();
       lines.size() <= before.size() + kLinesAfter;) {
    const std::string_view code = image.code_at(at);
    Instruction instruction;
    if (!decoder.decode(code, at, instruction)) break;
    const Form form = *instruction.form;
    const std::string trusted = decoder.text(code, at);
    const auto decoded = capstone.decode(code.substr(0, form.length), at);
    const bool is_right = decoded && agrees(*decoded, form, code, trusted, image.family());
    lines.push_back(line_of(at, code.substr(0, form.length), is_right ? decoded->text : trusted, address));
    at += form.length;
    // What follows a jump may be data, and so may what follows a function's last call.
    const bool goes_on = form.flow == Flow::kNext || form.flow == Flow::kBranch ||
                         (form.flow == Flow::kCall && function && function->holds(at));
    if (at > address && !goes_on) break;
  }
  if (lines.size() <= before.size()) lines.clear();
  return lines;
}

std::vector<DisassemblyLine> list_around(const CodeMap& map, const Excerpt& excerpt) {
  Disassembler capstone(excerpt.at.set);
  std::vector<DisassemblyLine> lines;
  for (uint64_t at = excerpt.around.start; at < excerpt.around.end;) {
    const auto control = read_control_flow(map.code_at(at), {at, excerpt.at.set});
    if (!control) break;
    const std::string_view bytes = map.code_at(at).substr(0, control->length);
    const auto decoded = capstone.decode(bytes, at);
    const bool is_whole = decoded && decoded->length == bytes.size();
    lines.push_back(line_of(at, bytes, is_whole ? decoded->text : "", excerpt.at.address));
    at += bytes.size();
  }
  return lines;
}

}  // namespace hostfit::isa
