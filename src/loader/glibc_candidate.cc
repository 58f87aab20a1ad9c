#include "loader/glibc_candidate.h"

#include <elf.h>
#include <fmt/format.h>

#include "loader/header_view.h"

namespace hostfit {
namespace {

std::string ident_refusal(const HeaderView& header, const LoaderConfig& config) {
  const bool big = config.architecture->big_endian;
  if (header.ident(EI_DATA) != (big ? ELFDATA2MSB : ELFDATA2LSB)) {
    return fmt::format("ELF file data encoding not {}-endian", big ? "big" : "little");
  }
  if (header.ident(EI_VERSION) != EV_CURRENT) return "ELF file version ident does not match current one";
  const uint8_t system = header.ident(EI_OSABI);
  const bool arm_eabi = config.architecture->machine == EM_ARM && system == ELFOSABI_ARM_AEABI;
  if (system != ELFOSABI_SYSV && system != ELFOSABI_GNU && !arm_eabi) return "ELF file OS ABI invalid";
  const int highest_abi = system != ELFOSABI_GNU ? 0 : config.at_least("2.28") ? 3 : 2;
  if (header.ident(EI_ABIVERSION) > highest_abi) return "ELF file ABI version invalid";
  for (size_t index = EI_PAD; index < EI_NIDENT; ++index) {
    if (header.ident(index) != 0) return "nonzero padding in e_ident";
  }
  return "";
}

// On some machines e_flags names a calling convention, and a loader takes only its own.
bool is_for_this_machine(const HeaderView& header, const Architecture& architecture) {
  if (header.machine() != architecture.machine) return false;
  const uint32_t flags = header.flags();
  switch (architecture.machine) {
    case EM_ARM:
      return EF_ARM_EABI_VERSION(flags) != EF_ARM_EABI_VER5 || (flags & EF_ARM_ABI_FLOAT_SOFT) == 0;
    case EM_PPC64: return (flags & (architecture.big_endian ? 2 : 1)) == 0;
    case EM_RISCV: return (flags & EF_RISCV_FLOAT_ABI) == EF_RISCV_FLOAT_ABI_DOUBLE;
    default: return true;
  }
}

bool asks_for_another_kernel(const ObjectFacts& facts, const LoaderConfig& config) {
  if (!config.behaviours.checks_abi_tag || !facts.abi_tag) return false;
  const auto [system, major, minor, patch] = *facts.abi_tag;
  return system != ELF_NOTE_OS_LINUX ||
         (!config.kernel.empty() &&
          compare_versions(fmt::format("{}.{}.{}", major, minor, patch), config.kernel) > 0);
}

std::string alignment_refusal(const Segment& load, const LoaderConfig& config) {
  const uint64_t shift = load.address - load.offset;
  if (!config.behaviours.checks_segment_alignment) {
    return shift % config.page_size != 0 ? "ELF load command address/offset not page-aligned" : "";
  }
  if (load.alignment % config.page_size != 0) return "ELF load command alignment not page-aligned";
  return (shift & (load.alignment - 1)) != 0 ? "ELF load command address/offset not properly aligned" : "";
}

// Segments laid out for smaller pages can share a page. The loader notices when it closes their gaps.
bool last_segment_overlaps_first(const std::vector<Segment>& loads, uint64_t page_size) {
  const auto start = [&](const Segment& load) { return load.address - load.address % page_size; };
  const auto end = [&](const Segment& load) { return round_up(load.address + load.file_size, page_size); };
  const auto has_gap = [&](const Segment& load, const Segment& next) { return end(load) != start(next); };
  return std::ranges::adjacent_find(loads, has_gap) != loads.end() &&
         start(loads.back()) < end(loads.front());
}

}  // namespace

HeaderVerdict judge_glibc_header(const ObjectFacts& facts, const LoaderConfig& config) {
  const HeaderView header(facts, *config.architecture);
  if (!header.complete()) return {.refusal = "file too short"};
  if (!facts.is_elf()) return {.refusal = "invalid ELF header"};
  if (!header.has_own_class()) return {.skip = SearchOutcome::kOtherClass};

  const bool foreign = !is_for_this_machine(header, *config.architecture);
  if (std::string refusal = ident_refusal(header, config); !refusal.empty()) {
    if (foreign && config.debian_layout) return {.skip = SearchOutcome::kOtherArchitecture};
    return {.refusal = std::move(refusal)};
  }
  if (header.version() != EV_CURRENT) return {.refusal = "ELF file version does not match current one"};
  if (foreign) return {.skip = SearchOutcome::kOtherArchitecture};
  if (header.type() != ET_DYN && header.type() != ET_EXEC)
    return {.refusal = "only ET_DYN and ET_EXEC can be loaded"};
  if (header.type() == ET_EXEC && !config.at_least("2.31") && !config.behaviours.refuses_pie) {
    return {.refusal = "cannot dynamically load executable"};
  }
  if (!header.has_own_program_header_size()) return {.refusal = "ELF file's phentsize not the expected size"};
  if (facts.program_headers_cut) return {.refusal = "cannot read file data"};
  if (asks_for_another_kernel(facts, config)) return {.skip = SearchOutcome::kNeedsNewerKernel};
  return {};
}

std::optional<Refusal> judge_glibc_segments(const ObjectFacts& facts, const LoaderConfig& config) {
  const auto invalid = [](const char* text) { return Refusal{Fault::Kind::kLibraryInvalid, text}; };
  for (const Segment& load : facts.loads) {
    if (std::string text = alignment_refusal(load, config); !text.empty()) {
      return Refusal{Fault::Kind::kPageAlignment, std::move(text)};
    }
    if (config.behaviours.reports_truncation &&
        (load.offset > facts.size || load.file_size > facts.size - load.offset)) {
      return invalid("ELF load command past end of file");
    }
  }
  if (facts.loads.empty()) return invalid("object file has no loadable segments");
  if (facts.is_fixed_executable) return invalid("cannot dynamically load executable");
  if (!facts.dynamic ||
      (facts.dynamic->file_size == 0 && (config.at_least("2.27") || facts.lacks_hash_table))) {
    return invalid("object file has no dynamic section");
  }

  if (!fits_address_space(facts, *config.architecture)) {
    return invalid(config.at_least("2.20")
                       ? "failed to map segment from shared object"
                       : "failed to map segment from shared object: Cannot allocate memory");
  }
  if (config.behaviours.checks_gaps_between_segments &&
      last_segment_overlaps_first(facts.loads, config.page_size)) {
    return Refusal{Fault::Kind::kPageAlignment, "ELF load command address/offset not page-aligned"};
  }
  if (facts.is_pie && config.behaviours.refuses_pie) {
    return invalid("cannot dynamically load position-independent executable");
  }
  return std::nullopt;
}

bool wants_executable_stack(const ObjectFacts& facts, const Architecture& architecture) {
  return facts.executable_stack.value_or(architecture.stack_executable_by_default);
}

}  // namespace hostfit
