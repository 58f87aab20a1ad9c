// The path that pybind11 takes as a module starts, and so do the binding libraries that follow it.
#pragma once

#include <set>

#include "imports/compiled/c_api_model.h"
#include "model/method_call.h"

namespace hostfit {

// Whether the file uses the interpreter's dict, where those libraries leave their state for later modules.
bool shares_binding_state(const ObjectFacts& facts);

// The model of CPython, less the guesses that could choose a path which the real process does not take.
class BindingModel final : public isa::SystemModel {
 public:
  // The first three must outlive it. `stored_code` is the trial's. `is_first` in its process to share that
  // state.
  BindingModel(isa::AddressSpace& memory, const ApiModel::Scenario& scenario,
               std::vector<uint64_t>& stored_code, std::string_view module, bool is_first);

  std::optional<isa::Value> call(const isa::SystemCall& call) override;
  Sign sign_of_call(const isa::CFunction& function) override { return api_.sign_of_call(function); }
  isa::Value new_module() override { return api_.new_module(); }
  bool has_failed() const override { return false; }
  bool is_reference_count(uint64_t address) const override { return api_.is_reference_count(address); }
  size_t news() const override { return api_.news(); }
  bool allows_shortcuts() const override { return false; }
  isa::Value first_word(const isa::Value& pointer) const override { return api_.first_word(pointer); }

  bool has_run_unseen_code() const { return api_.has_run_unseen_code(); }
  const python::InitError& raised() const { return api_.raised(); }
  // What the code has looked for in a dict or an object since the last call of this, and may have called.
  std::set<std::string> take_looked_up() { return std::exchange(looked_up_, {}); }
  // Likewise, the objects in the files' own data that it has had Python call.
  std::set<uint64_t> take_called_objects() { return std::exchange(called_objects_, {}); }
  // Of the functions that the code has made as it ran: those of that name that are nothing else's; and those
  // that serve several names, which any call into Python may come back to.
  std::vector<uint64_t> functions_made_as(const std::string& name) const;
  std::vector<uint64_t> dispatchers() const;
  // By name: the functions whose addresses a binding library kept as it defined that name, among which are
  // those that its dispatcher calls. A 0 says that some may be missing.
  const std::map<std::string, std::set<uint64_t>>& bindings() const { return bindings_; }
  bool has_bindings() const { return has_store_ || has_dispatcher_; }
  // For the function that is entered next.
  void expect_arguments(std::optional<MethodCall::Numbers> numbers) { arguments_ = std::move(numbers); }

 private:
  void note_function(const isa::Value& definition);
  void note_lookup(const isa::SystemCall& call);
  void note_attribute(const isa::Value& name);
  bool parse_arguments(const isa::SystemCall& call);
  bool asks_for_new_name(const isa::SystemCall& call);

  isa::AddressSpace& memory_;
  std::vector<uint64_t>& stored_code_;
  std::map<std::string, std::set<uint64_t>> bindings_;
  ApiModel api_;
  isa::Value name_;
  isa::Value store_;
  bool has_store_ = false;
  bool has_dispatcher_ = false;
  bool is_first_;
  std::set<std::string> asked_;
  std::set<std::string> looked_up_;
  std::map<uint64_t, std::set<std::string>> made_functions_;  // with their names
  std::optional<MethodCall::Numbers> arguments_;
  std::set<uint64_t> called_objects_;
};

}  // namespace hostfit
