// Control flow is read from the fixed fields. Which extension an instruction belongs to is asked of LLVM: it
// is the first that makes the disassembler accept the word.
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>

#include "base/bytes.h"
#include "base/error.h"
#include "isa/decoding/aarch64.h"

// LLVM declares these only for all of its targets at once.
extern "C" void LLVMInitializeAArch64TargetInfo();
extern "C" void LLVMInitializeAArch64TargetMC();
extern "C" void LLVMInitializeAArch64Disassembler();

namespace hostfit::isa {
namespace {

constexpr const char* kTriple = "aarch64-linux-gnu";

const llvm::Target& llvm_target() {
  static const llvm::Target* const target = [] {
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64Disassembler();
    std::string error;
    const llvm::Target* found = llvm::TargetRegistry::lookupTarget(kTriple, error);
    if (found == nullptr) fail("LLVM cannot decode AArch64: {}", error);
    return found;
  }();
  return *target;
}

class Extensions {
 public:
  struct Variant {
    FeatureSet needs;
    std::string llvm_features;
    std::unique_ptr<llvm::MCSubtargetInfo> subtarget;
    std::unique_ptr<llvm::MCDisassembler> disassembler;
  };

  Extensions()
      : registers_(llvm_target().createMCRegInfo(kTriple)),
        syntax_(llvm_target().createMCAsmInfo(*registers_, kTriple, options_)),
        context_(llvm::Triple(kTriple), syntax_.get(), registers_.get(), nullptr) {
    variants_.push_back({{}, "+neon"});
    for (const size_t index : members(all_features(Family::kAarch64))) {
      variants_.push_back(
          {FeatureSet().set(index), "+neon,+" + join(words(features()[index].decoder), ",+")});
    }
  }

  // The first variant that accepts the word, or null.
  const Variant* variant_for(std::string_view code, llvm::MCInst& decoded) {
    for (Variant& variant : variants_) {
      if (!variant.disassembler) {
        variant.subtarget.reset(
            llvm_target().createMCSubtargetInfo(kTriple, "generic", variant.llvm_features));
        variant.disassembler.reset(llvm_target().createMCDisassembler(*variant.subtarget, context_));
      }
      uint64_t size = 0;
      decoded.clear();
      const llvm::ArrayRef<uint8_t> bytes(reinterpret_cast<const uint8_t*>(code.data()), 4);
      if (variant.disassembler->getInstruction(decoded, size, bytes, 0, comments_) !=
          llvm::MCDisassembler::Fail)
        return &variant;
    }
    return nullptr;
  }

  std::string text(std::string_view code, uint64_t address) {
    llvm::MCInst decoded;
    const Variant* variant = variant_for(code, decoded);
    if (variant == nullptr) return "";
    const std::unique_ptr<llvm::MCInstrInfo> instructions(llvm_target().createMCInstrInfo());
    const std::unique_ptr<llvm::MCInstPrinter> printer(
        llvm_target().createMCInstPrinter(llvm::Triple(kTriple), 0, *syntax_, *instructions, *registers_));
    std::string text;
    llvm::raw_string_ostream stream(text);
    printer->printInst(&decoded, address, "", *variant->subtarget, stream);
    return join(words(stream.str()), " ");
  }

 private:
  llvm::MCTargetOptions options_;
  std::unique_ptr<llvm::MCRegisterInfo> registers_;
  std::unique_ptr<llvm::MCAsmInfo> syntax_;
  llvm::MCContext context_;
  llvm::raw_null_ostream comments_;
  std::vector<Variant> variants_;
};

// The classes that hold nothing but ARMv8.0, and most of any program.
bool is_surely_baseline(BitFields word) {
  return word.is(0x1c000000, 0x10000000) ||  // arithmetic with an immediate
         word.is(0x7c000000, 0x14000000) ||  // b, bl
         word.is(0x7c000000, 0x34000000) ||  // cbz, tbz
         word.is(0xff000010, 0x54000000) ||  // b.cond
         word.is(0xfffff01f, 0xd503201f) ||  // hints, which are no-ops where they are not known
         word.is(0x3b000000, 0x39000000) ||  // loads and stores with an offset
         word.is(0x3a000000, 0x28000000) ||  // and of pairs
         word.is(0x1e000000, 0x0a000000);    // logic and sums of registers
}

class ArmDecoder : public Decoder {
 public:
  bool decode(std::string_view code, uint64_t address, Instruction& instruction) override {
    if (code.size() < 4 || address % 4 != 0) return false;
    const BitFields word{ByteReader(code, "code").u32(0)};
    form_ = {.length = 4};
    if (!is_surely_baseline(word)) {
      const FeatureSet* needs = needs_of(word, code);
      if (needs == nullptr) return false;
      form_.needs = *needs;
      form_.has_needs = needs->any();
    }
    instruction = {.form = &form_, .target = address + 4 * read_flow(word)};
    return true;
  }

  std::span<const Effect> effects(std::string_view code) override {
    lift_aarch64({ByteReader(code, "code").u32(0)}, effects_);
    return effects_;
  }

  std::string text(std::string_view code, uint64_t address) override {
    return code.size() < 4 ? "" : extensions().text(code, address);
  }

 private:
  struct Answer {
    uint32_t key = 0;
    const FeatureSet* needs = nullptr;
  };

  Extensions& extensions() {
    if (!extensions_) extensions_ = std::make_unique<Extensions>();
    return *extensions_;
  }

  const FeatureSet* needs_of(BitFields word, std::string_view code) {
    // In vector and floating-point instructions, the low bits only name registers.
    const bool is_vector = word.is(0x0e000000, 0x0e000000) || word.is(0x1e000000, 0x04000000);
    const uint32_t key = is_vector ? word.word | 0x3ff : word.word;
    Answer& answer = answers_[(key * 0x9e3779b1U) >> (32 - kAnswerBits)];
    if (answer.key != key || answer.needs == nullptr) {
      llvm::MCInst decoded;
      const Extensions::Variant* variant = extensions().variant_for(code, decoded);
      answer = {key, variant == nullptr ? nullptr : &variant->needs};
    }
    return answer.needs;
  }

  // Gives the distance to a direct target, in instructions.
  uint64_t read_flow(BitFields word) {
    const auto direct = [&](Flow flow, unsigned low, unsigned width) {
      form_.flow = flow;
      form_.has_target = true;
      return word.signed_field(low, width);
    };
    if (word.is(0x7c000000, 0x14000000)) return direct(word.bit(31) ? Flow::kCall : Flow::kJump, 0, 26);
    if (word.is(0xff000000, 0x54000000)) {
      form_.condition = arm_condition(word.field(0, 4));
      return direct(Flow::kBranch, 5, 19);
    }
    if (word.is(0x7c000000, 0x34000000)) {
      form_.condition = word.bit(24) ? Condition::kNotEqual : Condition::kEqual;
      form_.tested = kTested;
      return direct(Flow::kBranch, 5, word.bit(25) ? 14 : 19);
    }
    if (word.is(0xfe000000, 0xd6000000))
      form_.flow = word.bit(22) ? Flow::kReturn : word.bit(21) ? Flow::kCall : Flow::kJump;
    if (word.is(0xffe0001f, 0xd4200000) || word.is(0xffff0000, 0)) form_.flow = Flow::kTrap;  // brk, udf
    form_.tests_cpu = word.is(0xfffff000, 0xd5380000);  // mrs of an identification register
    return 0;
  }

  static constexpr unsigned kAnswerBits = 16;
  Form form_;
  std::vector<Effect> effects_;
  std::vector<Answer> answers_{size_t{1} << kAnswerBits};
  std::unique_ptr<Extensions> extensions_;
};

}  // namespace

Condition arm_condition(uint32_t code) {
  using enum Condition;
  constexpr std::array kConditions = {
      kEqual, kNotEqual,     kAboveOrEqual,   kBelow, kNegative, kNotNegative, kOverflow, kNoOverflow,
      kAbove, kBelowOrEqual, kGreaterOrEqual, kLess,  kGreater,  kLessOrEqual, kAlways,   kAlways};
  return kConditions.at(code);
}

std::unique_ptr<Decoder> make_aarch64_decoder() { return std::make_unique<ArmDecoder>(); }

}  // namespace hostfit::isa
