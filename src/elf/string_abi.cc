#include "elf/string_abi.h"

#include "elf/object_reader.h"

namespace hostfit {

bool uses_cxx11_strings(std::string_view mangled) {
  return has_text(mangled, "7__cxx11") || has_text(mangled, "B5cxx11");
}

std::string without_string_abi(std::string demangled) {
  // LLVM releases differ in the space between closing brackets.
  for (const auto& [from, to] :
       {std::pair("__cxx11::", ""),
        {"[abi:cxx11]", ""},
        {" >", ">"},
        {"std::basic_string<char, std::char_traits<char>, std::allocator<char>>", "std::string"}}) {
    demangled = replace_all(demangled, from, to);
  }
  return demangled;
}

std::string string_abi_of(const ObjectFacts& facts) {
  bool new_abi = false;
  bool old_abi = false;
  const auto consider = [&](std::string_view name) {
    if (!name.starts_with("_Z")) return;
    new_abi = new_abi || uses_cxx11_strings(name);
    // "Ss" may also be part of an identifier, which only demangling tells.
    old_abi = old_abi || (has_text(name, "Ss") && has_text(demangle(std::string(name)), "std::string"));
  };
  for (const Reference& reference : facts.references) consider(reference.name);
  for (const std::string_view name : facts.exports.names()) consider(name);
  return new_abi && old_abi ? "both" : new_abi ? "cxx11" : old_abi ? "pre-cxx11" : "";
}

}  // namespace hostfit
