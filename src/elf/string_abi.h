// libstdc++ has two std::string types, chosen by _GLIBCXX_USE_CXX11_ABI, and they are mangled differently.
#pragma once

#include <string>
#include <string_view>

#include "model/object_facts.h"

namespace hostfit {

bool uses_cxx11_strings(std::string_view mangled);
// A demangled name, written the same under both ABIs.
std::string without_string_abi(std::string demangled);
// "cxx11", "pre-cxx11" or "both"; empty when no dynamic symbol shows it.
std::string string_abi_of(const ObjectFacts& facts);

}  // namespace hostfit
