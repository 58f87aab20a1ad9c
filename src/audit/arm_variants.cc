#include "audit/arm_variants.h"

#include <fmt/format.h>
#include <llvm/Support/ARMBuildAttributes.h>

#include "elf/arm_attributes.h"
#include "elf/llvm_records.h"
#include "isa/scanning/census.h"

namespace hostfit {
namespace {

bool is_arm_file(const NativeFile& file) { return file.facts->architecture == find_architecture("arm"); }

// By the flag that the hard-float loader refuses.
bool is_soft_float(const NativeFile& file) {
  constexpr uint64_t kFlagsOffset = 36;
  const std::string& head = file.facts->head;
  return is_arm_file(file) && head.size() >= kFlagsOffset + 4 &&
         (ByteReader(head, "the ELF header").u32(kFlagsOffset) & elf::EF_ARM_ABI_FLOAT_SOFT) != 0;
}

// The first ARMvN that runs all of it, by what the linker recorded. 0 when it recorded nothing.
int arm_version_of(const Input& input, const NativeFile& native) {
  namespace attributes = llvm::ARMBuildAttrs;
  const FilePointer file = input.open(native);
  if (!file) return 0;
  const Bytes bytes = file->read();
  const unsigned arch = ArmAttributes(ElfSections(bytes.view(), {.is_64_bit = false}))
                            .value_of(attributes::CPU_arch)
                            .value_or(attributes::Pre_v4);
  if (arch < attributes::v5T) return 0;
  if (arch < attributes::v6) return 5;
  // No ARMv6 that runs Linux has the Thumb-2 of v6T2.
  if (arch <= attributes::v6K && arch != attributes::v6T2) return 6;
  return arch < attributes::v8_A ? 7 : 8;
}

}  // namespace

std::string_view arm_machine_of(const WheelTag& tag) {
  const size_t at = tag.platform.rfind("_armv");
  if (at == std::string::npos || !tag.linux_platform()) return "";
  const std::string_view machine = std::string_view(tag.platform).substr(at + 1);
  return machine.size() > 5 && is_digit(machine[4]) && machine.ends_with('l') ? machine : "";
}

std::optional<PlatformTag> audited_platform_of(const WheelTag& tag) {
  std::optional<PlatformTag> platform = tag.linux_platform();
  if (platform && !arm_machine_of(tag).empty()) platform->architecture = find_architecture("arm");
  return platform;
}

Diagnostics arm_breaches_of(const AuditSubject& subject, const WheelTag& tag) {
  const std::string_view machine = arm_machine_of(tag);
  if (machine.empty()) return {};
  const int promised = machine[4] - '0';
  Diagnostic newer{.rule = "tag-architecture",
                   .severity = Severity::kWarning,
                   .stage = Stage::kRisk,
                   .cause = "it can test the CPU, and so may keep the newer code for those that have it",
                   .fixes = {fix::rebuild(fmt::format("build with a toolchain for ARMv{}", promised)),
                             fix::rebuild("correct the tag")}};
  Diagnostic soft{
      .rule = "tag-architecture",
      .message = fmt::format("{} promises the hard-float ABI, and these files are soft-float", tag.platform),
      .fixes = {fix::rebuild("build with -mfloat-abi=hard"), fix::rebuild("correct the tag")}};
  const bool promises_hard_float = promised >= 7 && !tag.platform.starts_with("linux_");
  for (const NativeFile& file : subject.input->native_files()) {
    if (!is_arm_file(file)) continue;
    if (promises_hard_float && is_soft_float(file)) soft.files.push_back(file.path);
    // Builds for ARMv7 often hold ARMv8's cryptography, behind a test in another file.
    const int version = promised < 7 ? arm_version_of(*subject.input, file) : 0;
    if (version <= promised) continue;
    const bool is_certain = !isa::imports_cpu_test(*file.facts);
    if (newer.files.empty() || (is_certain && newer.severity != Severity::kError))
      newer.message =
          fmt::format("the tag is {}, and {} is built for ARMv{}", tag.platform, file.path, version);
    newer.files.push_back(file.path);
    if (!is_certain) continue;
    newer.severity = Severity::kError;
    newer.stage = Stage::kCrashAtImport;
    newer.cause.clear();
  }
  Diagnostics breaches = {std::move(newer), std::move(soft)};
  std::erase_if(breaches, [](const Diagnostic& each) { return each.files.empty(); });
  return breaches;
}

bool has_soft_float_file(const AuditSubject& subject) {
  return std::ranges::any_of(subject.files, is_soft_float);
}

}  // namespace hostfit
