// Runs what starts a loaded file, in the order of the loader and of CPython: its constructors, and then a
// program's entry point, or a module's init function and exec slots. Every walk of start-up code goes through
// here.
#pragma once

#include "isa/image/code_loads.h"
#include "isa/walking/walker.h"

namespace hostfit::isa {

// Shares instructions among calls. Most need far less than their share, so each may overdraw.
class Allowance {
 public:
  static constexpr uint64_t kUsualOverdraft = 4;

  Allowance(const Walker& walker, uint64_t total, size_t calls = 1, uint64_t overdraft = kUsualOverdraft)
      : walker_(walker), end_(walker.counts().instructions + total), calls_(calls), overdraft_(overdraft) {}

  uint64_t left() const { return end_ - std::min(end_, walker_.counts().instructions); }
  uint64_t next() {
    const size_t calls = std::max<size_t>(calls_--, 1);
    return calls == 1 ? left() : std::min(left() / 2, overdraft_ * left() / calls);
  }

 private:
  const Walker& walker_;
  uint64_t end_;
  size_t calls_;
  uint64_t overdraft_;
};

class StartupDriver {
 public:
  // The walker must outlive it.
  explicit StartupDriver(Walker& walker) : walker_(walker) {}

  // Gives the files that are new to the process, dependencies first.
  std::vector<Module*> map(const CodeLoad& load);
  Module& module_of(const CodeImage& image) const { return *modules_.at(&image); }

  // Each gives the outcome of the function that fails, or else of the last.
  Outcome run_constructors(Module& module, uint64_t budget, uint64_t overdraft = Allowance::kUsualOverdraft);
  // What follows them for the file that was asked for. `name` is a module's last.
  Outcome run_root(Module& module, CodeLoad::Kind kind, std::string_view name, uint64_t budget);
  // What the init function made, or its exec slots were given.
  const Value& module_object() const { return module_object_; }

 private:
  Outcome run_init(const Module& module, std::string_view name, uint64_t budget);

  Walker& walker_;
  std::map<const CodeImage*, Module*> modules_;
  Value module_object_;
};

}  // namespace hostfit::isa
