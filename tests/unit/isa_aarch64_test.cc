// Capstone is a second opinion on where AArch64 instructions go and which registers they write.
#include <capstone/capstone.h>
#include <fmt/format.h>

#include <random>
#include <set>

#include "catch.h"
#include "isa/decoding/aarch64.h"

using namespace hostfit;
using namespace hostfit::isa;

namespace {

constexpr uint64_t kAddress = 0x4000'0000;

// General registers by number, where 31 is the stack pointer, and kFlags.
using Registers = std::set<int>;

struct Opinion {
  Flow flow = Flow::kNext;
  std::optional<uint64_t> target;
  Registers written;
};

std::string_view bytes_of(const uint32_t& word) {
  return {reinterpret_cast<const char*>(&word), sizeof word};
}

// Nothing for a word that is no instruction, or with `baseline_only` is not ARMv8.0.
std::optional<Opinion> own_opinion(uint32_t word, bool baseline_only = false) {
  Decoder& decoder = Decoder::of(Family::kAarch64);
  Instruction instruction;
  if (!decoder.decode(bytes_of(word), kAddress, instruction)) return std::nullopt;
  if (baseline_only && instruction.form->has_needs) return std::nullopt;
  Opinion opinion{instruction.form->flow};
  if (instruction.form->has_target) opinion.target = instruction.target;
  for (const Effect& effect : decoder.effects(bytes_of(word))) {
    if (effect.operation != Effect::Operation::kStore &&
        (effect.result <= kArmStack || effect.result == kFlags))
      opinion.written.insert(effect.result);
  }
  return opinion;
}

class Capstone {
 public:
  Capstone() {
    REQUIRE(cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle_) == CS_ERR_OK);
    cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    instruction_ = cs_malloc(handle_);
  }
  Capstone(const Capstone&) = delete;
  Capstone& operator=(const Capstone&) = delete;
  ~Capstone() {
    cs_free(instruction_, 1);
    cs_close(&handle_);
  }

  std::optional<Opinion> opinion(uint32_t word) {
    const auto* code = reinterpret_cast<const uint8_t*>(&word);
    size_t size = sizeof word;
    uint64_t address = kAddress;
    if (!cs_disasm_iter(handle_, &code, &size, &address, instruction_)) return std::nullopt;
    Opinion opinion{flow()};
    const cs_arm64& detail = instruction_->detail->arm64;
    if (is("b b.* bl cbz cbnz tbz tbnz")) opinion.target = detail.operands[detail.op_count - 1].imm;
    cs_regs read, written;
    uint8_t read_count = 0, written_count = 0;
    cs_regs_access(handle_, instruction_, read, &read_count, written, &written_count);
    for (size_t index = 0; index < written_count; ++index) {
      if (const auto number = number_of(written[index])) opinion.written.insert(*number);
    }
    return opinion;
  }

  // Of the last instruction: whether its mnemonic matches one of the patterns.
  bool is(std::string_view patterns) const {
    return std::ranges::any_of(words(patterns), [&](std::string_view pattern) {
      return matches_pattern(pattern, instruction_->mnemonic);
    });
  }
  std::string text() const { return fmt::format("{} {}", instruction_->mnemonic, instruction_->op_str); }

 private:
  Flow flow() const {
    if (is("b br")) return Flow::kJump;
    if (is("bl blr")) return Flow::kCall;
    if (is("b.* cbz cbnz tbz tbnz")) return Flow::kBranch;
    return is("ret") ? Flow::kReturn : is("brk udf") ? Flow::kTrap : Flow::kNext;
  }

  std::optional<int> number_of(unsigned id) const {
    const std::string_view name = cs_reg_name(handle_, id);
    if (name == "nzcv") return kFlags;
    if (name == "sp" || name == "wsp") return kArmStack;
    if (name == "fp" || name == "lr") return name == "fp" ? 29 : 30;
    if (!name.starts_with('x') && !name.starts_with('w')) return std::nullopt;
    return parse_number(name.substr(1));
  }

  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;
};

// Takes the known differences out of Capstone's list of written registers.
void correct(const Capstone& capstone, BitFields word, Registers& written) {
  const auto rd = static_cast<int>(word.field(0, 5)), rn = static_cast<int>(word.field(5, 5));
  // The walk keeps its own stack of calls, and has no use for the link register.
  if (capstone.is("bl blr")) written.erase(30);
  // Capstone describes the exception's entry. A program sees the kernel's result in x0.
  if (capstone.is("svc")) written = {0};
  // Capstone takes the first operand of these aliases for a destination, and that of `adds` for a source.
  if (capstone.is("cmp cmn tst")) written = {kFlags};
  if (capstone.is("adds") && rd != 31) written.insert(rd);
  // Capstone takes the step of a post-indexed lane store for a destination.
  if (capstone.is("st1") && word.bit(23)) written = {rn};
  // Capstone mixes up the operands of system instructions. The lifter forgets the flags at every write of a
  // system register, since NZCV is one.
  if (capstone.is("mrs sysl")) written = rd == 31 ? Registers() : Registers{rd};
  if (capstone.is("msr sys dc ic at tlbi")) written = {kFlags};
  // Capstone 5 leaves out the flags of some comparisons.
  if (capstone.is("fcmp* fccmp*")) written.insert(kFlags);
}

// Empty when the two agree.
std::string disagreement(Capstone& capstone, uint32_t word, const Opinion& own, Opinion other) {
  correct(capstone, {word}, other.written);
  const char* field = own.flow != other.flow         ? "flow"
                      : own.target != other.target   ? "target"
                      : own.written != other.written ? "written registers"
                                                     : nullptr;
  return field == nullptr ? "" : fmt::format("{:08x} {}: {}", word, capstone.text(), field);
}

}  // namespace

TEST_CASE("Capstone agrees on every form of AArch64 branch, out to the ends of its range") {
  Capstone capstone;
  // From GNU as: b, bl, b.cond, cbz, cbnz, tbz, tbnz, br, blr, ret, brk.
  for (const uint32_t word : {0x14000002U, 0x16000000U, 0x15ffffffU, 0x94000004U, 0x97ffffffU, 0x54000040U,
                              0x54800001U, 0x547fffe2U, 0x5400002eU, 0x34000040U, 0xb5ffffdeU, 0x361bffe1U,
                              0xb7fc0002U, 0xd61f0200U, 0xd63f0060U, 0xd65f03c0U, 0xd65f0020U, 0xd4200020U}) {
    const auto own = own_opinion(word), other = capstone.opinion(word);
    REQUIRE((own && other));
    CHECK(own->flow != Flow::kNext);
    const std::string difference = disagreement(capstone, word, *own, *other);
    INFO(difference);
    CHECK(difference.empty());
  }
}

TEST_CASE("Capstone agrees on the flow, target and written registers of random ARMv8.0 words") {
  Capstone capstone;
  std::mt19937 random(11);
  size_t compared = 0;
  Strings differences;
  for (int round = 0; round < 150'000 && differences.size() < 20; ++round) {
    // Many encodings need a field of all zeros or all ones.
    uint32_t word = random();
    if (round % 3 == 1) word &= random() | 0xffe003ff;
    if (round % 3 == 2) word |= random() & 0x001ffc00;
    const auto other = capstone.opinion(word);
    const auto own = other ? own_opinion(word, true) : std::nullopt;
    // Memory tagging hides in a class that the decoder takes for ARMv8.0, and Capstone 5 lists no result for
    // it.
    if (!own || capstone.is("addg subg")) continue;
    ++compared;
    if (std::string text = disagreement(capstone, word, *own, *other); !text.empty())
      differences.push_back(std::move(text));
  }
  INFO(join(differences, "\n"));
  CHECK(differences.empty());
  CHECK(compared > 30'000);
}

// Capstone 4 decodes none of these, so the answers are from each instruction's description in Arm's manual.
TEST_CASE("atomics and authenticated loads write their registers, and no others") {
  const auto written = [](uint32_t word) { return own_opinion(word).value().written; };
  CHECK(written(0xc8a17c62) == Registers{1});          // cas x1, x2, [x3]
  CHECK(written(0x48227d26) == Registers{2, 3});       // casp x2, x3, x6, x7, [x9]
  CHECK(written(0xf8210062) == Registers{2});          // ldadd x1, x2, [x3]
  CHECK(written(0xb8e18062) == Registers{2});          // swpal w1, w2, [x3]
  CHECK(written(0xf821007f).empty());                  // stadd x1, [x3]
  CHECK(written(0xf8bfc041) == Registers{1});          // ldapr x1, [x2]
  CHECK(written(0xd9408041) == Registers{1});          // ldapur x1, [x2, #8]
  CHECK(written(0xd9008041).empty());                  // stlur x1, [x2, #8]
  CHECK(written(0xf8201441) == Registers{1});          // ldraa x1, [x2, #8]
  CHECK(written(0xf8201c41) == Registers{1, 2});       // ldraa x1, [x2, #8]!
  CHECK(written(0x1e7e0001) == Registers{1, kFlags});  // fjcvtzs w1, d0
}
