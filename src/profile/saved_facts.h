#pragma once

#include <string>
#include <string_view>

#include "model/object_facts.h"

namespace hostfit {

// A library's facts as a profile holds them. Decoding throws Error.
std::string encode_facts(const ObjectFacts& facts);
ObjectFacts decode_facts(std::string_view bytes);

}  // namespace hostfit
