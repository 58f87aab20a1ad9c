// What code requires of the CPU. The JSON output has the same fields; docs/cpu.md explains the classes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hostfit {

// One instruction of the code around a finding.
struct DisassemblyLine {
  uint64_t address = 0;
  std::string bytes;  // in hexadecimal, in the file's order
  std::string text;
  bool is_at_fault = false;
};

// One place that needs a feature. What the file does not tell is empty.
struct CpuEvidence {
  std::string file;
  std::string function;
  uint64_t address = 0;
  std::string instruction;
  std::vector<std::string> call_path;  // from the entry point down to `function`
  std::string source;                  // "kernel.cc:12"
  std::string compiler_flags;          // "-march=haswell"
  std::vector<DisassemblyLine> disassembly;
};

struct CpuFeatureUse {
  std::string feature;  // as /proc/cpuinfo spells it
  std::string title;    // "AVX2"
  // At load "executed", "refusal", "isa-note" or "attributes"; in use "reached" or "compiled"; dispatched
  // "guarded" or "variant"; not reached "not-reached" or "undecided"; else "present".
  std::string reason;
  CpuEvidence evidence;
  std::vector<std::string> files;
};

struct CpuLevel {
  std::string name;                      // "x86-64-v2", "ARMv8.2"; they sort from the oldest
  std::string description;               // with what the level does not include: "ARMv8.2 + dotprod"
  std::vector<std::string> features;     // as /proc/cpuinfo spells them
  std::vector<std::string> oldest_cpus;  // that will do, at most one each from Intel, AMD and Arm
};

// How much was seen.
struct CpuCoverage {
  uint64_t code_bytes = 0;
  uint64_t decoded_bytes = 0;
  uint64_t undecodable = 0;  // places
  uint64_t instructions_followed = 0;
  uint64_t unknown_destinations = 0;  // of calls and jumps
  uint64_t cut_short = 0;             // paths left at a limit of work
  std::vector<std::string> unread_files;
};

// Of the files of one architecture. A feature is listed in the first class that it belongs to.
struct CpuRequirements {
  std::string architecture;
  CpuLevel at_load;
  CpuLevel in_use;  // includes `at_load`
  std::vector<CpuFeatureUse> required_at_load;
  std::vector<CpuFeatureUse> required_in_use;
  std::vector<CpuFeatureUse> dispatched;
  CpuCoverage coverage;
  // In 32-bit ARM, ppc64le and s390x code, whose guards are not evaluated.
  std::vector<CpuFeatureUse> present;
  // In a file that tests the CPU, but was not seen to test for these.
  std::vector<CpuFeatureUse> not_reached;
};

}  // namespace hostfit
