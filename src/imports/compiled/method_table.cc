#include "imports/compiled/method_table.h"

#include "python/module_name.h"

namespace hostfit {
namespace {

// From CPython's headers. Those of a type are past the object's header.
constexpr uint64_t kFunctionInMethod = 8, kFlagsInMethod = 16, kAllMethodFlags = 0x3ff;
constexpr uint64_t kNameInType = 8, kInitInType = 280, kNewInType = 296;

}  // namespace

const MethodTable::Places& MethodTable::places() const {
  constexpr size_t kLongestName = 200;
  if (places_) return *places_;
  places_.emplace();
  const isa::CodeImage& image = *module_.image;
  image.relocations().for_each_relative([&](uint64_t place, uint64_t target) {
    const std::string_view text = image.constants_at(target).substr(0, kLongestName);
    const auto end = std::ranges::find_if(text, [](char c) { return !in_word(c) && c != '.'; });
    if (end != text.begin() && end != text.end() && *end == '\0')
      places_->emplace(python::last_component({text.begin(), end}), module_.base + place);
  });
  return *places_;
}

std::optional<uint64_t> MethodTable::function_at(uint64_t place) const {
  const isa::Value pointer = memory_.peek(place);
  const isa::Module* module = pointer.is_known() ? memory_.module_at(pointer.bits) : nullptr;
  const auto function =
      module != nullptr ? module->image->function_around(pointer.bits - module->base) : std::nullopt;
  return function && module->base + function->start == pointer.bits ? std::optional(pointer.bits)
                                                                    : std::nullopt;
}

std::vector<uint64_t> MethodTable::functions_named(std::string_view name) const {
  std::vector<uint64_t> functions;
  for (auto [each, end] = places().equal_range(name); each != end; ++each) {
    const isa::Value flags = isa::truncate(memory_.peek(each->second + kFlagsInMethod), 4);
    const auto function = function_at(each->second + kFunctionInMethod);
    const bool has_flags = flags.is_known() && flags.bits != 0 && flags.bits <= kAllMethodFlags;
    if (function && has_flags) add_once(functions, *function);
  }
  std::ranges::sort(functions);
  return functions;
}

std::vector<uint64_t> MethodTable::makers_of(uint64_t type) const {
  std::vector<uint64_t> functions;
  for (const uint64_t slot : {kNewInType, kInitInType}) {
    if (const auto function = function_at(type + build_.header_size() + slot)) functions.push_back(*function);
  }
  return functions;
}

std::vector<uint64_t> MethodTable::makers_named(std::string_view name) const {
  std::set<uint64_t> types;
  for (auto [each, end] = places().equal_range(name); each != end; ++each) {
    // A type's own size follows its name.
    const isa::Value size = memory_.peek(each->second + 8);
    if (size.is_known() && size.bits >= build_.header_size() && size.bits <= UINT16_MAX)
      types.insert(each->second - kNameInType - build_.header_size());
  }
  std::vector<uint64_t> functions;
  for (const uint64_t type : types) append_to(functions, makers_of(type));
  return functions;
}

}  // namespace hostfit
