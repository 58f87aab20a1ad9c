// What hostfit answers. The JSON output has the same fields; see docs/reports.md.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hostfit/cpu.h"

namespace hostfit {

// The values are the exit codes.
enum class Verdict { kLoads = 0, kFails = 1, kError = 2, kUnknown = 3 };

enum class Severity { kError, kUnknown, kWarning, kNote };

enum class Stage { kInstall, kImport, kCrashAtImport, kFirstGpuUse, kFeatureUnavailable, kRisk };

// Input that could not be read.
struct InputError {
  std::string path;
  std::string message;
};

struct Symbol {
  std::string name;
  std::string demangled;
};

// One place where the loader looked.
struct SearchedPlace {
  std::string path;
  std::string rule;
  std::string outcome;
};

// A library that a finding says is absent, or cannot be seen.
struct MissingLibrary {
  std::string name;
  std::string package;  // empty when none is known
};

// One cause, however many files it breaks.
// A line of a file that the user wrote.
struct SourceLine {
  std::string file;  // empty when there is none
  int line = 0;

  bool operator==(const SourceLine&) const = default;
};

struct Finding {
  std::string rule;
  Severity severity = Severity::kError;
  Stage stage = Stage::kImport;
  std::string message;
  std::string loader_message;  // the line that the real loader would print; empty when there is none
  std::string exception;       // "ImportError", when Python raises the line
  std::string cause;           // in people's terms, when more is known than the message says
  std::string lost;            // for a warning: what will not work
  std::vector<std::string> files;
  std::vector<std::string> through;
  std::vector<Symbol> symbols;
  std::vector<SearchedPlace> searched;
  std::vector<std::string> fixes;            // alternatives
  std::string waiver;                        // the reason for which a policy lets it pass
  std::vector<DisassemblyLine> disassembly;  // around the instruction that a CPU finding is about
  std::vector<std::string> packages;         // the distributions whose files are at fault
  std::vector<MissingLibrary> libraries;
  SourceLine source;  // the instruction of a Dockerfile that is at fault
};

// A library, what it resolved to, and by which rule. Listed depth first.
struct LoadNode {
  int depth = 0;
  std::string name;
  std::string path;  // empty when it was not found
  std::string rule;
};

struct TargetSummary {
  std::string name;
  std::string kind;    // "host", "root", "image", "profile" or "built-in"
  std::string system;  // "Debian GNU/Linux 12 (bookworm)"
  std::string libc;    // "glibc 2.36"
  std::string architecture;
  std::string python;  // "3.11", or empty when none is involved
  std::string python_path;
  std::string cpu;
  std::optional<uint64_t> page_size;
  std::vector<std::string> gpus;  // "H100 (sm_90)"
  std::string driver;
};

// An audited wheel's platform tags.
struct TagAudit {
  std::vector<std::string> claimed;
  std::string deserved;           // the most portable tag that its files allow; empty when none is for Linux
  std::string next;               // the next more portable one, if any
  std::vector<Finding> blockers;  // what keeps it from `next`
};

// A distribution fails when one of its files does, or its own import.
struct PackageVerdict {
  std::string name;
  std::string version;
  Verdict verdict = Verdict::kLoads;
  std::string rule;  // of its gravest finding; empty when it loads
  std::string file;  // the name of its wheel, if it came as one
};

// What was taken of the projects, locks and requirements that were given, and what was not.
struct InstallSummary {
  std::string installer;  // whose rules were followed; empty for a pylock.toml
  std::vector<std::string> files;
  std::vector<std::string> modules;  // the projects' own
  std::vector<std::string> extras;
  std::vector<std::string> groups;
  std::vector<std::string> left_out_files;
  std::vector<std::string> left_out_extras;
  std::vector<std::string> left_out_groups;
};

// One set of files, installed together, on one target.
struct Result {
  std::string subject;
  std::vector<std::string> inputs;
  TargetSummary target;
  Verdict verdict = Verdict::kLoads;
  std::string action;          // "import", "load" or "start"; or, with no target, "audit", "policy" or "host"
  std::string loader_message;  // the first error that would be met
  size_t files_loaded = 0;
  std::vector<std::string> assumptions;
  std::vector<Finding> findings;
  CpuCoverage cpu_coverage;
  std::vector<LoadNode> tree;  // when it was asked for
  std::optional<TagAudit> tags;
  std::vector<PackageVerdict> packages;
  std::optional<InstallSummary> install;

  // Puts the gravest findings first, and sets the verdict and `loader_message` from them.
  void settle();
};

// How an input fares on one kind of CPU or GPU.
struct HardwareSupport {
  enum class Level { kNative, kPartial, kUnknown, kNone };

  std::string name;
  Level support = Level::kUnknown;
  std::string note;  // "JIT"

  bool operator==(const HardwareSupport&) const = default;
};

struct HardwareCoverage {
  std::string subject;
  std::vector<HardwareSupport> cpus;
  std::vector<HardwareSupport> gpus;
};

// Of check, audit and gate. For the last two, kLoads means "passes".
struct CheckReport {
  std::string command = "check";
  std::vector<Result> results;
  std::vector<InputError> errors;
  std::vector<HardwareCoverage> coverage;  // when it was asked for

  // A certain failure goes before an error, and an error before an unknown.
  Verdict verdict() const;
};

}  // namespace hostfit
