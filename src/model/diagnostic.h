#pragma once

#include <set>

#include "hostfit/report.h"
#include "model/chain.h"
#include "model/fix.h"
#include "model/search.h"

namespace hostfit {

// The parts of a machine that a diagnostic can hang on. `diff --for` keeps the differences in these.
enum class HostPart { kLibc, kCppRuntime, kPython, kCpu, kGpu, kPageSize, kMounts };

// One cause, however many files it breaks: the typed form of the public Finding. Its sentences are for
// people, and no code reads them.
struct Diagnostic {
  std::string rule;
  Severity severity = Severity::kError;
  Stage stage = Stage::kImport;
  std::string message;
  std::string loader_message;
  std::string exception;
  std::string cause;
  std::vector<Loss> lost;
  Strings files;
  Chain through;
  std::vector<Symbol> symbols;
  std::vector<SearchStep> searched;
  Fixes fixes;
  std::set<HostPart> concerns;
  bool is_met_first = false;  // before those of earlier checks
  std::vector<DisassemblyLine> disassembly;
  Strings owners;                                  // the distributions whose files are at fault
  std::optional<fix::InstallLibrary> installable;  // a package of the system that would end it
};

using Diagnostics = std::vector<Diagnostic>;

}  // namespace hostfit
