#include "imports/compiled/method_table.h"

#include "python/module_name.h"

namespace hostfit {
namespace {

// From CPython's headers. Those of a type are past the object's header.
constexpr uint64_t kFunctionInMethod = 8, kFlagsInMethod = 16, kAllMethodFlags = 0x3ff;
constexpr uint64_t kMethodDefSize = 32, kMostMethods = 4096;
constexpr uint64_t kNameInType = 8, kMethodsInType = 216, kInitInType = 280, kNewInType = 296,
                   kEndOfType = 392;
// Where a type points to its slots for numbers, sequences, mappings and buffers, and how many those are.
constexpr std::array<std::pair<uint64_t, uint64_t>, 4> kSlotTables = {
    {{80, 36}, {88, 10}, {96, 3}, {144, 2}}};
constexpr uint64_t kFirstTypeSlot = 3, kLastTypeSlot = 83;  // a module's own slots have the numbers below
// From cffi's parse_c_type.h: a global has a name, a wrapper, an opcode, and the C function.
constexpr uint64_t kOpcodeInGlobal = 16, kFunctionInGlobal = 24;
constexpr std::array<uint64_t, 3> kFunctionOpcodes = {23, 25, 27};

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
  return memory_.is_function(pointer) ? std::optional(pointer.bits) : std::nullopt;
}

std::optional<uint64_t> MethodTable::method_at(uint64_t definition) const {
  const isa::Value flags = isa::truncate(memory_.peek(definition + kFlagsInMethod), 4);
  const bool has_flags = flags.is_known() && flags.bits != 0 && flags.bits <= kAllMethodFlags;
  return has_flags ? function_at(definition + kFunctionInMethod) : std::nullopt;
}

bool MethodTable::is_method_place(uint64_t place) const {
  const uint64_t definition = place - kFunctionInMethod;
  if (!method_at(definition)) return false;
  const auto [first, end] = places().equal_range(memory_.string_at(memory_.peek(definition)).value_or(""));
  return std::any_of(first, end, [&](const auto& each) { return each.second == definition; });
}

std::vector<uint64_t> MethodTable::functions_named(std::string_view name) const {
  std::set<uint64_t> functions;
  for (auto [each, end] = places().equal_range(name); each != end; ++each) {
    if (const auto function = method_at(each->second)) functions.insert(*function);
  }
  return {functions.begin(), functions.end()};
}

std::vector<uint64_t> MethodTable::members_named(std::string_view name) const {
  std::set<uint64_t> functions;
  for (auto [each, end] = places().equal_range(name); each != end; ++each) {
    if (const auto function = function_at(each->second + kFunctionInMethod)) functions.insert(*function);
  }
  return {functions.begin(), functions.end()};
}

std::optional<uint64_t> MethodTable::method_of(std::string_view owner, std::string_view name) const {
  const auto [first, end] = places().equal_range(name);
  for (auto each = first; owner == "lib" && each != end; ++each) {
    const isa::Value opcode = isa::truncate(memory_.peek(each->second + kOpcodeInGlobal), 1);
    if (opcode.is_known() && contains(kFunctionOpcodes, opcode.bits) &&
        function_at(each->second + kFunctionInMethod))
      return function_at(each->second + kFunctionInGlobal);
  }
  const std::set<uint64_t> types = types_named(owner);
  if (types.size() != 1) return std::nullopt;
  const isa::Value table = memory_.peek(*types.begin() + build_.header_size() + kMethodsInType);
  for (uint64_t index = 0; table.is_known() && table.bits != 0 && index < kMostMethods; ++index) {
    const uint64_t definition = table.bits + index * kMethodDefSize;
    if (!method_at(definition)) break;
    if (std::any_of(first, end, [&](const auto& each) { return each.second == definition; }))
      return method_at(definition);
  }
  return std::nullopt;
}

const std::set<uint64_t>& MethodTable::slots() const {
  if (slots_) return *slots_;
  std::set<uint64_t>& functions = slots_.emplace();
  const auto add = [&](uint64_t start, uint64_t count) {
    for (uint64_t index = 0; index < count; ++index) {
      if (const auto function = function_at(start + 8 * index)) functions.insert(*function);
    }
  };
  for (const auto& [name, place] : places()) {
    const auto type = type_named_at(place);
    if (!type || !has_text(memory_.string_at(memory_.peek(place)).value_or(""), ".")) continue;
    const uint64_t fields = *type + build_.header_size();
    // Its makers run only when it is called.
    add(fields, kInitInType / 8);
    add(fields + kNewInType + 8, (kEndOfType - kNewInType) / 8 - 1);
    for (const auto& [offset, count] : kSlotTables) {
      if (const isa::Value table = memory_.peek(fields + offset); table.is_known() && table.bits != 0)
        add(table.bits, count);
    }
  }
  // A type that is made from a PyType_Spec has a number before each, and then the next number. In one of
  // Rust's tables of methods, a pointer comes next.
  module_.image->relocations().for_each_relative([&](uint64_t place, uint64_t) {
    const uint64_t number = module_.image->word_at(place - 8).value_or(0);
    if (number >= kFirstTypeSlot && number <= kLastTypeSlot && !module_.image->relocation_at(place + 8))
      add(module_.base + place, 1);
  });
  return functions;
}

std::vector<uint64_t> MethodTable::makers_of(uint64_t type) const {
  std::vector<uint64_t> functions;
  for (const uint64_t slot : {kNewInType, kInitInType}) {
    if (const auto function = function_at(type + build_.header_size() + slot)) functions.push_back(*function);
  }
  return functions;
}

// A type's own size follows its name.
std::optional<uint64_t> MethodTable::type_named_at(uint64_t place) const {
  const isa::Value size = memory_.peek(place + 8);
  const bool fits = size.is_known() && size.bits >= build_.header_size() && size.bits <= UINT16_MAX;
  return fits ? std::optional(place - kNameInType - build_.header_size()) : std::nullopt;
}

std::set<uint64_t> MethodTable::types_named(std::string_view name) const {
  std::set<uint64_t> types;
  for (auto [each, end] = places().equal_range(name); each != end; ++each) {
    if (const auto type = type_named_at(each->second)) types.insert(*type);
  }
  return types;
}

std::vector<uint64_t> MethodTable::makers_named(std::string_view name) const {
  std::vector<uint64_t> functions;
  for (const uint64_t type : types_named(name)) append_to(functions, makers_of(type));
  return functions;
}

}  // namespace hostfit
