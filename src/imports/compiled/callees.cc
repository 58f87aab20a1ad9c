#include "imports/compiled/callees.h"

#include "elf/constant_strings.h"

namespace hostfit {

// What the files do not export is the target's own, or a constant of cffi's.
Callees CalleeFinder::find_export(const isa::CodeImage& library, std::string_view name) const {
  const auto has_it = [&](const isa::CodeImage* image) { return image->find_export(name).has_value(); };
  const auto other = std::ranges::find_if(load_.scope, has_it);
  if (other == load_.scope.end()) return {};
  const isa::CodeImage& image = has_it(&library) ? library : **other;
  const isa::DynamicSymbol symbol = *image.find_export(name);
  if (image.code_at(symbol.address).empty()) return {};
  return {.functions = {(driver_.module_of(image).base + symbol.address) |
                        (symbol.is_indirect ? isa::AddressSpace::kIndirectTag : 0)},
          .is_exact = true};
}

void CalleeFinder::add_binding(const std::string& name, Callees& callees) const {
  const auto bound = model_.bindings().find(name);
  if (bound == model_.bindings().end() || !model_.has_bindings()) return;
  for (const uint64_t function : bound->second) {
    callees.may_lack_some |= function == 0;
    if (function != 0) callees.functions.push_back(function);
  }
}

Callees CalleeFinder::find_function(const MethodCall& call) const {
  const std::string& name = call.name;
  // It fails as an init function does, by returning null.
  Callees callees{.functions = methods_.functions_named(name),
                  .kind = isa::EntryKind::kInit,
                  .self = driver_.module_object()};
  if (callees.functions.empty()) callees.functions = model_.functions_made_as(name);
  callees.is_exact = callees.functions.size() == 1;
  if (callees.functions.empty()) callees.functions = methods_.makers_named(name);
  if (!callees.functions.empty()) return callees;
  add_binding(name, callees);
  callees.kind = isa::EntryKind::kPlain;
  callees.self = {};
  callees.may_lack_some |= name.empty() || callees.functions.empty();
  // It may be a class. As for Python's own, one that is only handed on is not taken to be called.
  if (call.is_implied) return callees;
  for (const char* maker : {"__new__", "__init__"}) add_binding(maker, callees);
  return callees;
}

void CalleeFinder::add_operators(Callees& callees) const {
  std::ranges::copy(methods_.slots(), std::back_inserter(callees.functions));
  for (const auto& [name, functions] : model_.bindings()) {
    if (name.starts_with("__") && name != "__init__") add_binding(name, callees);
  }
}

// The object may as well be a string or a list, and so a name that the file does not hold is not the file's.
void CalleeFinder::add_member(const std::string& name, Callees& callees) const {
  const size_t known = callees.functions.size();
  append_to(callees.functions, methods_.members_named(name));
  append_to(callees.functions, methods_.makers_named(name));
  append_to(callees.functions, model_.functions_made_as(name));
  add_binding(name, callees);
  if (name.starts_with("__") && callees.functions.size() == known) add_operators(callees);
  if (callees.functions.size() == known && !callees.may_lack_some && model_.has_bindings())
    callees.may_lack_some = may_have_constant(load_.root().bytes().view(), name + '\0');
}

Callees CalleeFinder::find(const isa::CodeLoad::Call& call) const {
  using enum MethodCall::Kind;
  const MethodCall& what = call.what;
  const bool is_module = load_.kind == isa::CodeLoad::Kind::kModule && call.callee == &load_.root();
  if (what.kind == kExport) return find_export(*call.callee, what.name);
  Callees callees;
  if (what.kind == kOnAnything) {
    for (const std::string& name : what.members) {
      // A compiled base class is called when its subclass is.
      if (name == "__init__" || name == "__new__") continue;
      if (is_module) add_member(name, callees);
      if (!is_module) append_to(callees.functions, find_export(*call.callee, name).functions);
    }
    return callees;
  }
  // A module that came in as another's library was not started here.
  if (!is_module) return {.may_lack_some = true};
  if (what.kind == kOwn) {
    callees = find_function(what);
  } else if (what.kind == kMethod) {
    if (const auto method = methods_.method_of(what.owner, what.name))
      return {.functions = {*method}, .is_exact = true};
    add_member(what.name, callees);
  } else {
    add_operators(callees);
    // What a call gave, and is called in its turn, may be any function.
    callees.may_lack_some |= !what.is_implied;
  }
  if (callees.may_lack_some && !what.is_implied) {
    for (const auto& [name, functions] : model_.bindings()) add_binding(name, callees);
  }
  return callees;
}

Callees CalleeFinder::find_own(const std::set<std::string>& looked_up,
                               const std::set<uint64_t>& called_types) const {
  Callees callees{.kind = isa::EntryKind::kInit, .self = driver_.module_object()};
  for (const std::string& name : looked_up) append_to(callees.functions, methods_.functions_named(name));
  for (const uint64_t type : called_types) append_to(callees.functions, methods_.makers_of(type));
  return callees;
}

}  // namespace hostfit
