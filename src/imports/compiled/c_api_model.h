#pragma once

#include "imports/compiled/c_api_effects.h"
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
    Strings neighbours;        // the modules of the package
    bool tries_twice = false;  // an import of any other from the package is taken to be a first try
  };
  // What followed the last of the failures.
  struct Aftermath {
    size_t lookups_before = 0;
    bool may_have_been_prevented = false;  // the code had changed where modules are found
    bool is_handled = false;               // on some path
    bool has_caught = false;               // a C++ exception
    bool has_loose_exception = false;      // of C++ or Rust, that was not followed to its handler
  };
  enum class Entry { kConstructor, kInit, kExecutor };

  // Both must outlive it.
  ApiModel(isa::AddressSpace& memory, const Scenario& scenario)
      : memory_(memory),
        scenario_(scenario),
        objects_(memory, scenario.build),
        module_table_(objects_.plain()),
        module_type_(objects_.plain()),
        shared_import_(objects_.plain()) {}

  std::optional<isa::Value> call(const isa::SystemCall& call) override;
  Sign sign_of_call(std::string_view name, isa::Behaviour behaviour) override;
  bool is_failure(const isa::Value& result) const override;
  isa::Value first_word(const isa::Value& pointer) const override;
  size_t news() const override { return news_; }
  bool allows_shortcuts() const override { return scenario_.failures.empty(); }

  void set_entry(Entry entry) { entry_ = entry; }
  isa::Value new_module();
  bool is_own_module(const isa::Value& object) const {
    return own_module_.is_known() && object.is(own_module_.bits);
  }
  const ApiObjects& objects() const { return objects_; }
  const std::vector<isa::Value>& executors() const { return executors_; }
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
  ApiEffect effect_of(std::string_view name);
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
  void note_executors(const isa::Value& definition);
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
  Entry entry_ = Entry::kConstructor;
  std::unordered_map<const char*, ApiEffect> effects_;  // by where the name lies
  std::vector<isa::Value> executors_;
  python::InitWalk walk_;
  std::map<uint64_t, decltype(python::InitWalk::constants)> constants_;  // by object

  std::map<const isa::Module*, uint64_t> thread_data_;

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
