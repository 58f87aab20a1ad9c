#include "imports/projects/pybind11.h"

namespace hostfit {

bool shares_binding_state(const ObjectFacts& facts) { return facts.refers_to("PyInterpreterState_GetDict"); }

BindingModel::BindingModel(isa::AddressSpace& memory, const ApiModel::Scenario& scenario,
                           std::vector<uint64_t>& stored_code, std::string_view module, bool is_first)
    : memory_(memory),
      stored_code_(stored_code),
      api_(memory, scenario),
      name_(memory.allocate(isa::Value::of(module.size() + 1))),
      is_first_(is_first) {
  // A dict, as macros see one: it has a type, with that flag.
  constexpr uint64_t kFlagsInType = 152, kIsDict = uint64_t{1} << 29;
  const uint64_t header = scenario.build.header_size();
  const isa::Value type = memory.allocate(isa::Value::of(header + kFlagsInType + 8));
  store_ = memory.allocate(isa::Value::of(header));
  memory.store(store_, 8, ApiObjects::kImmortal, true);
  memory.store(isa::Value::of(store_.bits + header - 8), 8, type, true);
  memory.store(isa::Value::of(type.bits + header + kFlagsInType), 8, isa::Value::of(kIsDict), true);
  for (size_t index = 0; index <= module.size(); ++index)
    memory.store(isa::Value::of(name_.bits + index), 1,
                 isa::Value::of(index < module.size() ? module[index] : 0), true);
}

std::optional<isa::Value> BindingModel::call(const isa::SystemCall& call) {
  using enum isa::ApiEffect;
  constexpr isa::Value kAbsent = isa::Value::of(0);
  constexpr uint64_t kSubclassFlags = 0xff000000;
  if (call.function.behaviour == isa::Behaviour::kGetauxval) return std::nullopt;
  // They look there for what an earlier module has left, and else make it.
  const bool is_in_store = call.arguments[0].is(store_.bits);
  note_lookup(call);
  if (call.function.effect == kCall && call.arguments[0].is_known() &&
      memory_.module_at(call.arguments[0].bits) != nullptr)
    called_objects_.insert(call.arguments[0].bits);
  if (call.function.behaviour == isa::Behaviour::kMethod) note_function(call.arguments[0]);
  if (arguments_ && parse_arguments(call)) return isa::Value::of(1);
  switch (call.function.effect) {
    case kModuleName: return name_;
    case kInterpreterDict: has_store_ = true; return store_;
    case kGetAttribute: return asks_for_new_name(call) ? kAbsent : api_.call(call);
    case kSetAttribute: note_attribute(call.arguments[1]); break;
    case kDictContains: return is_in_store && is_first_ ? kAbsent : api_.call(call);
    case kDictLookup: {
      if (is_in_store) return is_first_ ? kAbsent : isa::Value();
      const auto found = api_.call(call);
      return found && found->bits == ApiObjects::kObject.bits ? isa::Value() : found;
    }
    // Under the limited API, this is how an object is checked to be of the type that it must be.
    case kTypeFlags: return isa::Value{kSubclassFlags, kSubclassFlags};
    case kTextData: api_.call(call); return ApiObjects::kPointer;
    default: break;
  }
  return api_.call(call);
}

void BindingModel::note_lookup(const isa::SystemCall& call) {
  const std::string_view function = call.function.name;
  const bool is_first = has_text(function, "VectorcallMethod");
  if (!is_first && call.function.effect != isa::ApiEffect::kGetAttribute &&
      !has_text(function, "Dict_GetItem") && !has_text(function, "CallMethod"))
    return;
  if (const auto name = api_.objects().text_of(call.arguments[is_first ? 0 : 1])) looked_up_.insert(*name);
}

void BindingModel::note_attribute(const isa::Value& name) {
  const std::string text = api_.objects().text_of(name).value_or("");
  asked_.insert(text);
  if (!stored_code_.empty()) bindings_[text].insert(stored_code_.begin(), stored_code_.end());
  stored_code_.clear();
}

void BindingModel::note_function(const isa::Value& definition) {
  if (!definition.is_known()) return;
  const isa::Value function = memory_.peek(definition.bits + 8);
  if (!function.is_known() || memory_.module_at(function.bits) == nullptr) return;
  std::set<std::string>& names = made_functions_[function.bits];
  names.insert(api_.objects().c_string(memory_.peek(definition.bits)).value_or(""));
  // A binding library's function is a dispatcher, even while it serves only one name.
  if (has_store_) names.insert("");
  has_dispatcher_ |= names.size() > 1;
}

std::vector<uint64_t> BindingModel::functions_made_as(const std::string& name) const {
  std::vector<uint64_t> functions;
  for (const auto& [function, names] : made_functions_) {
    if (names == std::set{name}) functions.push_back(function);
  }
  return functions;
}

std::vector<uint64_t> BindingModel::dispatchers() const {
  std::vector<uint64_t> functions;
  for (const auto& [function, names] : made_functions_) {
    if (names.size() > 1) functions.push_back(function);
  }
  return functions;
}

// PyArg_ParseTuple, where each unit of the format takes one pointer, and registers hold them all.
bool BindingModel::parse_arguments(const isa::SystemCall& call) {
  constexpr size_t kFirstPointer = 2;
  if (call.function.name != "PyArg_ParseTuple" && call.function.name != "_PyArg_ParseTuple_SizeT")
    return false;
  const std::string format = api_.objects().c_string(call.arguments[1]).value_or("?");
  const std::string units = replace_all(split(format, ":;").front(), "|", "");
  if (units.find_first_not_of("iIlLnkKfdOs") != std::string::npos || arguments_->size() > units.size() ||
      kFirstPointer + arguments_->size() > call.arguments.size())
    return false;
  for (size_t index = 0; index < arguments_->size(); ++index) {
    const std::optional<int64_t>& number = (*arguments_)[index];
    const bool is_integer = number && !has_text("fdOs", units.substr(index, 1));
    memory_.store(call.arguments[kFirstPointer + index], has_text("iIf", units.substr(index, 1)) ? 4 : 8,
                  is_integer ? isa::Value::of(*number) : isa::Value(), true);
  }
  arguments_.reset();
  return true;
}

// Before they add a function, they look for an earlier one of that name to overload.
bool BindingModel::asks_for_new_name(const isa::SystemCall& call) {
  if (!api_.is_own_module(call.arguments[0])) return false;
  const auto name = api_.objects().text_of(call.arguments[1]);
  return has_store_ && name && !name->starts_with("__") && asked_.insert(*name).second;
}

}  // namespace hostfit
