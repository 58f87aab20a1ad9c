// The code behind the names of an extension module, from the PyMethodDefs and static types in its data.
#pragma once

#include <set>

#include "imports/compiled/c_api_objects.h"

namespace hostfit {

class MethodTable {
 public:
  // Both must outlive it. The file is searched on the first question.
  MethodTable(const isa::Module& module, isa::AddressSpace& memory, PythonBuild build)
      : module_(module), memory_(memory), build_(build) {}

  // Methods of classes among them.
  std::vector<uint64_t> functions_named(std::string_view name) const;
  // Also properties, and whatever else a table holds beside that name.
  std::vector<uint64_t> members_named(std::string_view name) const;
  // The very one, if `owner` is a static type that has it, or cffi's `lib`.
  std::optional<uint64_t> method_of(std::string_view owner, std::string_view name) const;
  // Whether the word is a PyMethodDef's function, which only runs when it is asked for by name.
  bool is_method_place(uint64_t place) const;
  // What operators and built-in functions call, of all types.
  const std::set<uint64_t>& slots() const;
  // What runs when a class is called: its tp_new and tp_init.
  std::vector<uint64_t> makers_named(std::string_view name) const;
  std::vector<uint64_t> makers_of(uint64_t type) const;

 private:
  using Places = std::unordered_multimap<std::string_view, uint64_t>;

  // The words that point to a name, by its last dotted part.
  const Places& places() const;
  std::optional<uint64_t> function_at(uint64_t place) const;
  std::optional<uint64_t> method_at(uint64_t definition) const;
  std::optional<uint64_t> type_named_at(uint64_t place) const;
  std::set<uint64_t> types_named(std::string_view name) const;

  const isa::Module& module_;
  isa::AddressSpace& memory_;
  PythonBuild build_;
  mutable std::optional<Places> places_;
  mutable std::optional<std::set<uint64_t>> slots_;
};

}  // namespace hostfit
