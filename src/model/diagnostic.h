#pragma once

#include <set>

#include "hostfit/report.h"
#include "model/chain.h"
#include "model/fix.h"
#include "model/search.h"

namespace hostfit {

// The parts of a machine that a diagnostic can hang on. `diff --for` keeps the differences in these.
enum class HostPart { kLibc, kCppRuntime, kPython, kCpu, kGpu, kPageSize, kMounts };

// One cause, however many files it breaks. Its sentences are for people, and no code reads them.
struct Diagnostic {
  // Equal in two checks that met the same fault, whatever they say of it.
  using Identity = std::pair<std::string, Strings>;
  // Why a policy lets it pass.
  struct Excuse {
    std::string reason;
    std::string until;  // may be empty

    bool operator==(const Excuse&) const = default;
  };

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
  Strings about;  // what tells it from others of its rule, where its files and owners do not
  std::optional<Excuse> excuse;
  SourceLine source;

  Identity identity() const;
};

using Diagnostics = std::vector<Diagnostic>;

// The order of a report. Those of one severity stay as they are, once those that are met first have moved up.
void put_gravest_first(Diagnostics& diagnostics);

}  // namespace hostfit
