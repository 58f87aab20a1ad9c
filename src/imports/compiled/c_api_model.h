#pragma once

#include "imports/compiled/c_api_objects.h"
#include "isa/walking/system_model.h"
#include "python/compiled_import.h"

namespace hostfit {

// CPython as an init function meets it. Every call succeeds, but for the imports that are to fail.
class ApiModel final : public isa::SystemModel {
 public:
  struct Scenario {
    std::string package;  // for relative imports
    PythonBuild build;
    std::vector<python::FailedImport> failures;
    // From this lookup until the last failure, any may fail too; and no raise is taken to be final.
    size_t first_doubted_lookup = SIZE_MAX;
    Strings neighbours;  // the modules of the package
    // Sorted. When given, an import from any other top-level package fails too.
    const Strings* installed = nullptr;
    bool is_cython = false;
    bool tries_twice = false;  // an import of any other from the package is taken to be a first try
    const python::InitImport* last_import = nullptr;  // every path ends there
  };
  // What followed the last of the failures.
  struct Aftermath {
    size_t lookups_before = 0;
    bool may_have_been_prevented = false;  // the code had changed where modules are found
    bool is_handled = false;               // on some path
    bool has_caught = false;               // a C++ exception
    bool has_loose_exception = false;      // of C++ or Rust, that was not followed to its handler
  };

  // Both must outlive it.
  ApiModel(isa::AddressSpace& memory, const Scenario& scenario)
      : memory_(memory),
        scenario_(scenario),
        objects_(memory, scenario.build),
        module_table_(objects_.plain()),
        module_type_(objects_.plain()),
        shared_import_(objects_.plain()) {}

  std::optional<isa::Value> call(const isa::SystemCall& call) override;
  Sign sign_of_call(const isa::CFunction& function) override;
  isa::Value new_module() override;
  isa::Value first_word(const isa::Value& pointer) const override;
  bool has_failed() const override { return aftermath_.has_value(); }
  bool is_reference_count(uint64_t address) const override { return objects_.is_plain(address); }
  bool ends_path() const override { return ends_path_; }
  size_t news() const override { return news_; }
  bool allows_shortcuts() const override {
    return scenario_.failures.empty() && (!aftermath_ || aftermath_->is_handled);
  }

  bool is_own_module(const isa::Value& object) const {
    return own_module_.is_known() && object.is(own_module_.bits);
  }
  const ApiObjects& objects() const { return objects_; }
  // The imports that failed as not installed, and whether the code looked into each error but the last.
  std::vector<python::FailedImport> absent() const { return {absent_.begin(), absent_.end()}; }
  bool has_handled_earlier() const { return has_handled_earlier_; }
  // The exception that is set, unless the way there rests on what some function is only taken to answer.
  std::optional<python::InitError> sure_error() const {
    return has_guessed_ ? std::nullopt : std::optional(raised_);
  }
  const python::InitError& raised() const { return raised_; }
  bool has_run_unseen_code() const { return has_run_unseen_code_; }
  // It has set an attribute or a key whose name is not known.
  bool has_unknown_names() const { return has_unknown_names_; }
  // An import that failed for want of a neighbour was not tried again outside the package.
  bool has_missed_second_try() const { return !first_tries_.empty(); }
  // Nothing when that import was not met.
  const std::optional<Aftermath>& aftermath() const { return aftermath_; }
  // With the constants of that module, and no ending yet.
  python::InitWalk take_walk(const isa::Value& module);

 private:
  using ApiEffect = isa::ApiEffect;

  void note_call(const isa::SystemCall& call);
  const python::FailedImport* failure_of(const python::InitImport& wanted);
  isa::Value import(const isa::SystemCall& call, ApiEffect effect);
  std::optional<python::InitImport> wanted_by(const isa::SystemCall& call, ApiEffect effect) const;
  bool is_neighbour(std::string_view module) const;
  bool is_doomed_first_try(const isa::SystemCall& call);
  isa::Value look_up(const isa::SystemCall& call);
  isa::Value matches(const isa::Value& type);
  void note_raise(const isa::SystemCall& call);
  void note_made_module(const isa::Value& name);
  void note_name(const isa::Value& name);
  void note_attribute(const isa::SystemCall& call, ApiEffect effect);
  isa::Value thread_data(const isa::Value& index);
  void note_state_size(const isa::Value& definition);
  isa::Value state();
  void forget_pointees(const isa::SystemCall& call, size_t count);
  std::string_view symbol_named(const isa::Value& address) const;
  std::string_view exception_named(const isa::Value& type) const;
  bool is_doubting() const { return lookups_ >= scenario_.first_doubted_lookup; }

  isa::AddressSpace& memory_;
  const Scenario& scenario_;
  ApiObjects objects_;
  isa::Value module_table_;  // sys.modules
  isa::Value module_type_;
  isa::Value shared_import_;  // its capsule
  isa::Value own_module_;
  isa::Value state_size_;
  isa::Value state_;
  Strings first_tries_;
  python::InitWalk walk_;
  std::map<uint64_t, decltype(python::InitWalk::constants)> constants_;  // by object

  std::map<const isa::Module*, uint64_t> thread_data_;

  std::deque<python::FailedImport> absent_;
  bool has_handled_earlier_ = true;
  python::InitError raised_;
  bool has_guessed_ = false;
  bool ends_path_ = false;
  size_t news_ = 0;
  size_t lookups_ = 0;
  bool has_run_unseen_code_ = false;
  bool has_unknown_names_ = false;
  python::NameSet names_;
  bool has_imported_sys_ = false;
  bool may_have_changed_search_ = false;
  // Cython clears errors without a call, so one is known to be set only until the next call.
  const python::FailedImport* failure_ = nullptr;
  isa::Value occurred_ = isa::Value::of(0);
  std::optional<Aftermath> aftermath_;
};

}  // namespace hostfit
