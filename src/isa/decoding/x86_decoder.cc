// Zydis decodes each form once. An instruction is prefixes, opcode and operand bytes, which decide its form,
// then plain numbers. A trie over the first part finds a known form several times faster than decoding.
#include <Zydis/Zydis.h>

#include <cstring>

#include "isa/decoding/x86.h"

namespace hostfit::isa {
namespace {

// By a number's size.
constexpr std::array<uint64_t, 9> kMasks = {0, mask_of(1), mask_of(2), 0, mask_of(4), 0, 0, 0, mask_of(8)};
constexpr std::array<uint64_t, 9> kSigns = {0, sign_of(1), sign_of(2), 0, sign_of(4), 0, 0, 0, sign_of(8)};

// Where a number lies in an instruction.
struct Field {
  uint8_t offset = 0;
  uint8_t size = 0;
  uint8_t sign = 0;  // `size` if it has one

  // Without a branch on the size, which no predictor could learn.
  uint64_t read(std::string_view code) const {
    uint64_t word = 0;
    if (code.size() >= offset + sizeof word) {
      std::memcpy(&word, code.data() + offset, sizeof word);
    } else {
      for (size_t index = size; index-- > 0;) word = word << 8 | static_cast<uint8_t>(code[offset + index]);
    }
    return ((word & kMasks[size]) ^ kSigns[sign]) - kSigns[sign];
  }
};

Field field_of(uint8_t offset, unsigned bits, bool is_signed) {
  const auto size = static_cast<uint8_t>(bits / 8);
  return {offset, size, is_signed ? size : uint8_t{0}};
}

// It fills one line of the cache.
struct alignas(64) X86Form : Form {
  Field displacement;
  Field immediate;
  bool is_lifted = false;
  std::vector<Effect> effects;
};

const FeatureSet& needs_of(ZydisISASet set) {
  thread_local std::array<std::optional<FeatureSet>, ZYDIS_ISA_SET_MAX_VALUE + 1> known;
  if (known.at(set)) return *known[set];
  FeatureSet& needs = known[set].emplace();
  for (const size_t index : members(all_features(Family::kX86))) {
    for (const std::string_view pattern : words(features()[index].decoder)) {
      if (matches_pattern(pattern, ZydisISASetGetString(set))) needs.set(index);
    }
  }
  return needs;
}

Flow flow_of(const ZydisDecodedInstruction& decoded) {
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3: return Flow::kTrap;
    case ZYDIS_MNEMONIC_JMP: return Flow::kJump;
    case ZYDIS_MNEMONIC_CALL: return Flow::kCall;
    case ZYDIS_MNEMONIC_RET: return Flow::kReturn;
    default: break;
  }
  const bool branches = decoded.meta.category == ZYDIS_CATEGORY_COND_BR && decoded.raw.imm[0].is_relative;
  return branches ? Flow::kBranch : Flow::kNext;
}

VectorEncoding vectors_of(const ZydisDecodedInstruction& decoded) {
  switch (decoded.meta.isa_ext) {
    case ZYDIS_ISA_EXT_SSE:
    case ZYDIS_ISA_EXT_SSE2:
    case ZYDIS_ISA_EXT_SSE3:
    case ZYDIS_ISA_EXT_SSSE3:
    case ZYDIS_ISA_EXT_SSE4: {
      // Prefetches, fences, crc32 and popcnt have no other encoding.
      const auto category = decoded.meta.category;
      const bool has_no_avx_form = category == ZYDIS_CATEGORY_PREFETCH || category == ZYDIS_CATEGORY_MISC ||
                                   decoded.mnemonic == ZYDIS_MNEMONIC_CRC32 ||
                                   decoded.mnemonic == ZYDIS_MNEMONIC_POPCNT;
      return has_no_avx_form ? VectorEncoding::kNone : VectorEncoding::kSse;
    }
    case ZYDIS_ISA_EXT_AVX:
    case ZYDIS_ISA_EXT_AVX2:
    case ZYDIS_ISA_EXT_FMA:
    case ZYDIS_ISA_EXT_AVX512EVEX: return VectorEncoding::kAvx;
    default: return VectorEncoding::kNone;
  }
}

void describe_form(const ZydisDecodedInstruction& decoded, X86Form& form) {
  const auto& raw = decoded.raw;
  // A CPU without BMI runs tzcnt as bsf, and compilers emit it for any CPU where the two agree.
  form.needs = decoded.mnemonic == ZYDIS_MNEMONIC_TZCNT ? FeatureSet() : needs_of(decoded.meta.isa_set);
  form.has_needs = form.needs.any();
  form.length = decoded.length;
  form.flow = flow_of(decoded);
  // The likes of jrcxz and loop get the parity, which is never known.
  const bool is_jcc = (decoded.opcode & 0xf0) == 0x70 || (decoded.opcode & 0xf0) == 0x80;
  form.condition = is_jcc ? static_cast<Condition>(decoded.opcode & 15) : Condition::kEvenParity;
  form.has_target = raw.imm[0].is_relative || (decoded.mnemonic == ZYDIS_MNEMONIC_LEA &&
                                               (decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0);
  form.tests_cpu = decoded.mnemonic == ZYDIS_MNEMONIC_CPUID || decoded.mnemonic == ZYDIS_MNEMONIC_XGETBV;
  form.vectors = vectors_of(decoded);
  form.displacement = field_of(raw.disp.offset, raw.disp.size, true);
  form.immediate = field_of(raw.imm[0].offset, raw.imm[0].size, raw.imm[0].is_signed != 0);
  form.is_lifted = false;
}

class X86Decoder final : public Decoder {
 public:
  X86Decoder() {
    ZydisDecoderInit(&zydis_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    // So that the no-ops that MPX once used decode as what they are on every other CPU.
    ZydisDecoderEnableMode(&zydis_, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    // What most walks need. Room that stays unused is not free, since huge pages are cleared whole.
    nodes_.reserve(kMostNodes / 8);
    forms_.reserve(kMostForms / 8);
    nodes_.emplace_back();
  }

  bool decode(std::string_view code, uint64_t address, Instruction& instruction) override {
    last_ = find(code);
    if (last_ == nullptr) last_ = learn(code);
    if (last_ == nullptr || last_->length > code.size()) return false;
    instruction.form = last_;
    instruction.displacement = last_->displacement.read(code);
    instruction.immediate = last_->immediate.read(code);
    instruction.target = address + last_->length + instruction.displacement + instruction.immediate;
    return true;
  }

  std::span<const Effect> effects(std::string_view code) override {
    if (!std::exchange(last_->is_lifted, true)) lift(code);
    return last_->effects;
  }

  std::string text(std::string_view code, uint64_t address) override {
    ZydisDisassembledInstruction shown;
    const ZyanStatus status =
        ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, address, code.data(), code.size(), &shown);
    if (!ZYAN_SUCCESS(status)) return "";
    // Addresses come padded to 16 digits.
    std::string text = lower_case(shown.text);
    while (has_text(text, "[0x0")) text = replace_all(text, "[0x0", "[0x");
    return text;
  }

 private:
  // An entry is 0, the index of a node, or kLeaf plus the index of a form.
  using Node = std::array<uint16_t, 256>;
  static constexpr uint16_t kLeaf = 0x8000;
  static constexpr size_t kMostNodes = 8192;
  static constexpr size_t kMostForms = kLeaf;

  X86Form* find(std::string_view code) {
    uint16_t entry = 0;
    for (const char byte : code) {
      entry = nodes_[entry][static_cast<uint8_t>(byte)];
      if (entry >= kLeaf) return &forms_[entry - kLeaf];
      if (entry == 0) break;
    }
    return nullptr;
  }

  [[gnu::noinline]] X86Form* learn(std::string_view code) {
    ZydisDecodedInstruction decoded;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&zydis_, nullptr, code.data(), code.size(), &decoded)))
      return nullptr;
    // The vector encodings have too many forms to be worth remembering, and 3DNow! ends with its opcode.
    if (decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY) {
      describe_form(decoded, unlisted_);
      return &unlisted_;
    }
    if (nodes_.size() >= kMostNodes || forms_.size() == kMostForms) {
      nodes_.assign(1, {});
      forms_.clear();
    }
    X86Form& form = forms_.emplace_back();
    describe_form(decoded, form);
    const size_t deciding = form.displacement.size != 0 ? form.displacement.offset
                            : form.immediate.size != 0  ? form.immediate.offset
                                                        : form.length;
    size_t node = 0;
    for (const char byte : code.substr(0, deciding - 1)) {
      uint16_t& entry = nodes_[node][static_cast<uint8_t>(byte)];
      if (entry == 0) entry = static_cast<uint16_t>(nodes_.size());
      node = entry;
      if (node == nodes_.size()) nodes_.emplace_back();
    }
    nodes_[node][static_cast<uint8_t>(code[deciding - 1])] = static_cast<uint16_t>(kLeaf + forms_.size() - 1);
    return &form;
  }

  [[gnu::noinline]] void lift(std::string_view code) {
    ZydisDecodedInstruction decoded;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
    last_->effects.clear();
    if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&zydis_, code.data(), code.size(), &decoded, operands.data())))
      lift_x86(decoded, operands.data(), last_->effects);
  }

  ZydisDecoder zydis_{};
  std::vector<Node> nodes_;
  std::vector<X86Form> forms_;
  X86Form unlisted_;
  X86Form* last_ = nullptr;
};

}  // namespace

std::unique_ptr<Decoder> make_x86_decoder() { return std::make_unique<X86Decoder>(); }

}  // namespace hostfit::isa
