// The functions that a call of Python's may run, in the files of one load.
#pragma once

#include "imports/compiled/method_table.h"
#include "imports/projects/pybind11.h"
#include "isa/walking/startup_driver.h"

namespace hostfit {

struct Callees {
  std::vector<uint64_t> functions;
  bool is_exact = false;  // there is one, and the call runs it
  bool may_lack_some = false;
  isa::EntryKind kind = isa::EntryKind::kPlain;
  isa::Value self;
};

class CalleeFinder {
 public:
  // All must outlive it. The load's start-up code must have run.
  CalleeFinder(const isa::CodeLoad& load, isa::StartupDriver& driver, isa::AddressSpace& memory,
               const BindingModel& model, PythonBuild build)
      : load_(load), driver_(driver), model_(model), methods_(driver.module_of(load.root()), memory, build) {}

  Callees find(const isa::CodeLoad::Call& call) const;
  // What the module itself may have had Python call.
  Callees find_own(const std::set<std::string>& looked_up, const std::set<uint64_t>& called_types) const;

 private:
  Callees find_export(const isa::CodeImage& library, std::string_view name) const;
  Callees find_function(const MethodCall& call) const;
  void add_member(const std::string& name, Callees& callees) const;
  void add_operators(Callees& callees) const;
  void add_binding(const std::string& name, Callees& callees) const;

  const isa::CodeLoad& load_;
  isa::StartupDriver& driver_;
  const BindingModel& model_;
  MethodTable methods_;
};

}  // namespace hostfit
