#include "isa/decoding/disassembler.h"

#include <capstone/capstone.h>

#include <mutex>

#include "base/error.h"

namespace hostfit::isa {
namespace {

std::pair<cs_arch, cs_mode> capstone_target(InstructionSet set) {
  switch (set) {
    case InstructionSet::kX86: return {CS_ARCH_X86, CS_MODE_64};
    case InstructionSet::kAarch64: return {CS_ARCH_ARM64, CS_MODE_ARM};
    case InstructionSet::kArm: return {CS_ARCH_ARM, CS_MODE_V8};
    case InstructionSet::kThumb: return {CS_ARCH_ARM, static_cast<cs_mode>(CS_MODE_THUMB | CS_MODE_V8)};
    case InstructionSet::kPower: return {CS_ARCH_PPC, CS_MODE_64};
    case InstructionSet::kS390: break;
  }
  return {CS_ARCH_SYSZ, CS_MODE_BIG_ENDIAN};
}

// Capstone 4 fills global tables on first use, without a lock: for x86, whenever an instruction wants them.
std::mutex& capstone_lock() {
  static std::mutex lock;
  return lock;
}

}  // namespace

Disassembler::Disassembler(InstructionSet set) : set_(set) {
  const std::scoped_lock lock(capstone_lock());
  const auto [architecture, mode] = capstone_target(set);
  if (const cs_err error = cs_open(architecture, mode, &handle_); error != CS_ERR_OK)
    fail("Capstone cannot start: {}", cs_strerror(error));
  // Only the scanned architectures need groups.
  if (set != InstructionSet::kX86 && set != InstructionSet::kAarch64)
    cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
  instruction_ = cs_malloc(handle_);
  if (instruction_ == nullptr) {
    cs_close(&handle_);
    throw std::bad_alloc();
  }
}

Disassembler::~Disassembler() {
  cs_free(instruction_, 1);
  cs_close(&handle_);
}

std::optional<Disassembler::Decoded> Disassembler::decode(std::string_view code, uint64_t address) {
  std::unique_lock lock(capstone_lock(), std::defer_lock);
  if (set_ == InstructionSet::kX86) lock.lock();
  const auto* bytes = reinterpret_cast<const uint8_t*>(code.data());
  size_t size = code.size();
  if (!cs_disasm_iter(handle_, &bytes, &size, &address, instruction_)) return std::nullopt;
  Decoded decoded{instruction_->size,
                  std::string(trim(std::string(instruction_->mnemonic) + " " + instruction_->op_str))};
  const cs_detail* detail = instruction_->detail;
  for (size_t index = 0; detail != nullptr && index < detail->groups_count; ++index) {
    if (const char* name = cs_group_name(handle_, detail->groups[index])) decoded.groups.emplace_back(name);
  }
  return decoded;
}

}  // namespace hostfit::isa
