#include "imports/compiled/c_api_model.h"

#include "imports/projects/cython.h"
#include "python/importing/standard_tables.h"
#include "python/module_name.h"

namespace hostfit {
namespace {

constexpr isa::Value kZeroValue = isa::Value::of(0);
constexpr isa::Value kZeroOrOne{0, ~uint64_t{1}};
constexpr isa::Value kNotNegative{0, (uint64_t{1} << 63) | (uint64_t{1} << 31)};
constexpr uint64_t kGetrandomOnX86 = 318, kGetrandomOnAarch64 = 278;
constexpr uint64_t kBaseSlot = 48;  // Py_tp_base
constexpr size_t kMostInitNames = 1024;

bool is_api_function(std::string_view name) { return name.starts_with("Py") || name.starts_with("_Py"); }

std::optional<isa::Value> unlisted_result(const isa::SystemCall& call) {
  using enum isa::Behaviour;
  if (!is_api_function(call.function.name)) return std::nullopt;
  if (call.function.behaviour == kObject || call.function.behaviour == kMethod) return ApiObjects::kObject;
  if (call.function.behaviour == kNumber || call.function.behaviour == kUnknown) return isa::Value();
  return call.function.behaviour == kOne ? std::optional(isa::Value::of(1)) : std::nullopt;
}

bool is_module_name(std::string_view name) {
  return std::ranges::all_of(split(name, "."), [](std::string_view part) {
    return !part.empty() && std::ranges::all_of(part, [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c == '-';
    });
  });
}

bool is_search_attribute(std::string_view name) {
  return name == "path" || name == "meta_path" || name == "modules" || name == "path_hooks";
}

}  // namespace

isa::SystemModel::Sign ApiModel::sign_of_call(const isa::CFunction& function) {
  using enum isa::Behaviour;
  const isa::Behaviour behaviour = function.behaviour;
  if (function.effect == ApiEffect::kRaise) return is_doubting() ? Sign::kTidying : Sign::kError;
  if (behaviour == kAbort || behaviour == kCxxThrow || behaviour == kUnrelatedThrow) return Sign::kError;
  if (function.effect == ApiEffect::kTraceback) return is_doubting() ? Sign::kWork : Sign::kReport;
  return function.is_tidying ? Sign::kTidying : Sign::kWork;
}

isa::Value ApiModel::new_module() {
  const isa::Value module = objects_.plain();
  memory_.store(isa::Value::of(module.bits + scenario_.build.header_size() - 8), 8, module_type_, true);
  if (!own_module_.is_known()) own_module_ = module;
  return module;
}

void ApiModel::note_state_size(const isa::Value& definition) {
  constexpr uint64_t kSizeAfterHeader = 40;  // from CPython's moduleobject.h
  if (definition.is_known() && !state_size_.is_known())
    state_size_ = memory_.peek(definition.bits + scenario_.build.header_size() + kSizeAfterHeader);
}

// A module may keep its strings there.
isa::Value ApiModel::state() {
  constexpr uint64_t kLargest = uint64_t{1} << 19;
  if (!state_size_.is_known() || state_size_.bits > kLargest) return ApiObjects::kPointer;
  if (!state_.is_known()) {
    state_ = memory_.allocate(state_size_);
    memory_.forget(state_.bits, state_size_.bits, kZeroValue);
  }
  return state_;
}

isa::Value ApiModel::first_word(const isa::Value& pointer) const {
  const bool is_object = (pointer.bits & ApiObjects::kObject.bits) == ApiObjects::kObject.bits;
  return is_object ? ApiObjects::kImmortal : isa::Value();
}

void ApiModel::note_call(const isa::SystemCall& call) {
  using enum isa::ApiEffect;
  const ApiEffect effect = call.function.effect;
  if (is_api_function(call.function.name)) {
    if (effect != kBytesData) memory_.set_veil({});
    if (occurred_.bits != 0 && effect != kOccurred) occurred_ = {};
  }
  if (aftermath_ && (call.is_certain || !aftermath_->has_caught)) {
    using enum isa::Behaviour;
    aftermath_->has_loose_exception |=
        contains(std::array{kCxxThrow, kRethrow, kThrow}, call.function.behaviour);
  }
  has_run_unseen_code_ |= effect == kCall || effect == kRunCode;
  // These can only fail, and then the import does too.
  constexpr std::array kPlain = {kUnlisted, kImport,    kModule,       kDefinition, kText,  kSizedText,
                                 kAddText,  kAddNumber, kSetAttribute, kList,       kTuple, kPack,
                                 kSetItem,  kRaise,     kOccurred,     kZero};
  has_guessed_ = has_guessed_ || !contains(kPlain, effect) || call.function.behaviour == isa::Behaviour::kOne;
}

std::optional<isa::Value> ApiModel::call(const isa::SystemCall& call) {
  using enum isa::ApiEffect;
  const isa::Value& first = call.arguments[0];
  const isa::Value& second = call.arguments[1];
  const isa::Value& third = call.arguments[2];
  const ApiEffect effect = call.function.effect;
  const bool has_error = occurred_.bits != 0;
  ends_path_ = false;
  note_call(call);
  switch (effect) {
    case kImport:
    case kImportLevel:
    case kSharedImport:
    case kOpen:
    case kImportCapsule: return import(call, effect);
    case kAddModule: note_made_module(first); return ApiObjects::kObject;
    case kModuleTable: return module_table_;
    case kSysObject: {
      const auto name = objects_.c_string(first);
      if (name == "modules") return module_table_;
      may_have_changed_search_ |= !name || is_search_attribute(*name);
      return isa::Value();
    }
    case kRunCode: may_have_changed_search_ = true; return isa::Value();
    case kText: return objects_.text(first, std::nullopt);
    case kSizedText: return objects_.text(first, second);
    case kBytes:
      return scenario_.is_cython && first.is(0) ? objects_.room_for_strings(second)
                                                : objects_.bytes(first, second);
    case kBytesData: return objects_.data_of(first);
    case kView: return objects_.view(first, second);
    case kList:
    case kTuple: return objects_.sequence(first, effect == kList);
    case kPack: {
      const isa::Value tuple = objects_.sequence(first, false);
      for (size_t index = 1; index < call.arguments.size(); ++index)
        objects_.set_item(tuple, isa::Value::of(index - 1), call.arguments[index]);
      return tuple;
    }
    case kSetItem: objects_.set_item(first, second, third); return kZeroValue;
    case kSetEntry:
      if (first.is(module_table_.bits)) note_made_module(second);
      note_name(second);
      return kZeroValue;
    case kModule: note_state_size(first); return new_module();
    case kOwnModule: return own_module_.is_known() ? own_module_ : isa::Value();
    case kState: return state();
    case kDefinition: note_state_size(first); return ApiObjects::kObject;
    case kAddText:
    case kAddNumber:
    case kSetAttribute: note_attribute(call, effect); return kZeroValue;
    case kRaise: note_raise(call); return kZeroValue;
    case kOccurred: return occurred_;
    case kMatches: return matches(first);
    case kGivenMatches: return matches(second);
    case kClear:
    case kFetch:
    case kExamine:
      if (aftermath_ && effect != kFetch) aftermath_->is_handled = true;
      if (call.is_certain && effect != kExamine) occurred_ = kZeroValue;
      if (call.is_certain && effect == kClear) failure_ = nullptr;
      if (effect == kFetch) forget_pointees(call, 3);
      if (effect == kFetch && has_error) memory_.store(first, 8, ApiObjects::kObject, true);
      return isa::Value();
    case kRestore: return occurred_ = {};
    case kBeginCatch:
      if (aftermath_) {
        aftermath_->has_loose_exception = false;
        aftermath_->has_caught = true;
      }
      return first;
    case kLookupInto: {
      const isa::Value found = look_up(call);
      memory_.store(third, 8, found, call.is_certain || isa::AddressSpace::is_on_stack(third.bits));
      return found.is(0) ? found : found.bits != 0 ? isa::Value::of(1) : isa::Value();
    }
    case kCall:
      if (const auto bytes = objects_.inflated(second)) return bytes;
      [[fallthrough]];
    case kGetAttribute:
    case kDictLookup:
    case kLookup: return look_up(call);
    case kDictContains:
    case kTruth: return kZeroOrOne;
    case kCount: return kNotNegative;
    case kTypeFlags:
    case kUnknown: return isa::Value();
    case kNull:
    case kTraceback:
    case kZero: return kZeroValue;
    case kThreadData: return thread_data(first);
    case kSystemCall:
      // Rust seeds its hash tables by getrandom, in a loop. Any seed will do.
      if (!first.is(kGetrandomOnX86) && !first.is(kGetrandomOnAarch64)) return std::nullopt;
      memory_.forget(second.bits, second.is_known() ? std::min<uint64_t>(third.bits, 64) : 0, kZeroValue);
      return third;
    case kOne: return isa::Value::of(1);
    case kSubtype:
      return first.is(module_type_.bits) && symbol_named(second) == "PyModule_Type" ? isa::Value::of(1)
                                                                                    : kZeroOrOne;
    // A loop along the bases of a type must end.
    case kTypeSlot: return isa::truncate(second, 4).is(kBaseSlot) ? kZeroValue : ApiObjects::kPointer;
    case kCapsulePointer:
      return first.is(shared_import_.bits) ? memory_.system_address(cython::kSharedImport)
                                           : ApiObjects::kPointer;
    case kMerge: has_unknown_names_ = true; return kZeroValue;
    case kModuleName:
    case kInterpreterDict:
    case kPointer: return ApiObjects::kPointer;
    case kObject: return ApiObjects::kObject;
    case kTextData:
    case kWrites:
      forget_pointees(call, call.arguments.size());
      return call.function.behaviour == isa::Behaviour::kOne ? isa::Value::of(1) : isa::Value();
    case kUnlisted: break;
  }
  return unlisted_result(call);
}

void ApiModel::forget_pointees(const isa::SystemCall& call, size_t count) {
  for (const isa::Value& pointer : std::span(call.arguments).first(count))
    memory_.store(pointer, 8, {}, true);
}

std::optional<python::InitImport> ApiModel::wanted_by(const isa::SystemCall& call, ApiEffect effect) const {
  const auto name = objects_.text_of(call.arguments[0]);
  if (!name) return std::nullopt;
  python::InitImport wanted{*name};
  if (effect == ApiEffect::kOpen) {
    const isa::Value flags = isa::truncate(call.arguments[1], 4);
    wanted.dlopen_flags = static_cast<int>(flags.bits);
    return flags.is_known() && !name->empty() ? std::optional(wanted) : std::nullopt;
  }
  // The rest of a capsule's name is attributes.
  if (effect == ApiEffect::kImportCapsule) wanted.module = cut(*name, ".").first;
  const bool is_shared = effect == ApiEffect::kSharedImport;
  if (effect == ApiEffect::kImportLevel || is_shared) {
    isa::Value level = isa::truncate(call.arguments[is_shared ? 5 : 4], 4);
    if (!level.is_known()) return std::nullopt;
    // Python 2's rule: the package's own module, if there is one.
    if (is_shared && level.is(UINT32_MAX)) level = isa::Value::of(is_neighbour(*name) ? 1 : 0);
    if (level.bits != 0) {
      std::string_view base = scenario_.package;
      for (uint64_t up = 1; up < level.bits && !base.empty(); ++up) base = python::parent_module(base);
      if (base.empty()) return std::nullopt;
      wanted.module = name->empty() ? std::string(base) : std::string(base) + "." + *name;
    }
    wanted.members = is_shared ? objects_.texts_at(call.arguments[1], call.arguments[2])
                               : objects_.texts_in(call.arguments[3]);
    std::erase_if(wanted.members, std::not_fn(is_module_name));
  }
  return is_module_name(wanted.module) ? std::optional(wanted) : std::nullopt;
}

bool ApiModel::is_neighbour(std::string_view module) const {
  return contains(scenario_.neighbours, python::top_level(module));
}

// Code written for Python 2 tries each import in its own package first. Failing those at once saves a walk
// for each. Whether the second try really follows is checked.
bool ApiModel::is_doomed_first_try(const isa::SystemCall& call) {
  const std::string name = objects_.text_of(call.arguments[0]).value_or("");
  const isa::Value level = isa::truncate(call.arguments[4], 4);
  if (level.is(0)) std::erase(first_tries_, name);
  if (!level.is(1) || name.empty() || !scenario_.tries_twice || is_neighbour(name)) return false;
  add_once(first_tries_, name);
  return true;
}

const python::FailedImport* ApiModel::failure_of(const python::InitImport& wanted) {
  constexpr size_t kMostAbsent = 16;
  if (scenario_.installed == nullptr) {
    const auto given = std::ranges::find(scenario_.failures, wanted, &python::FailedImport::import);
    return given != scenario_.failures.end() ? &*given : nullptr;
  }
  const auto known = std::ranges::find(absent_, wanted, &python::FailedImport::import);
  if (known != absent_.end()) return &*known;
  const std::string_view top = python::top_level(wanted.module);
  if (wanted.dlopen_flags || absent_.size() == kMostAbsent || python::standard_module(top) != nullptr ||
      std::ranges::binary_search(*scenario_.installed, top, std::less<>()))
    return nullptr;
  has_handled_earlier_ &= !aftermath_ || (aftermath_->is_handled && !aftermath_->has_loose_exception);
  aftermath_.reset();
  return &absent_.emplace_back(python::FailedImport{wanted, python::FailedImport::Error::kNotFound});
}

isa::Value ApiModel::import(const isa::SystemCall& call, ApiEffect effect) {
  const auto wanted = wanted_by(call, effect);
  const isa::Value success = effect == ApiEffect::kImportCapsule || effect == ApiEffect::kOpen
                                 ? ApiObjects::kPointer
                                 : ApiObjects::kObject;
  // One of unknown name may well fail, and what the code does then is of interest.
  ++news_;
  has_run_unseen_code_ |= !wanted;
  if (!wanted) return {};
  ends_path_ = scenario_.last_import != nullptr && *scenario_.last_import == *wanted;
  if (contains(walk_.made_modules, wanted->module)) return success;
  if (effect == ApiEffect::kImportLevel && is_doomed_first_try(call)) {
    static const python::FailedImport kAbsent{.error = python::FailedImport::Error::kNotFound};
    failure_ = &kAbsent;
    occurred_ = call.is_certain ? ApiObjects::kObject : isa::Value();
    return kZeroValue;
  }
  has_imported_sys_ |= wanted->module == "sys" || wanted->module == "site";
  may_have_changed_search_ |= wanted->module == "site";
  if (walk_.steps.size() < kMostInitNames) walk_.steps.push_back({*wanted, call.is_certain});

  const python::FailedImport* failure = failure_of(*wanted);
  if (failure == nullptr) return success;
  failure_ = failure;
  if (effect != ApiEffect::kOpen) occurred_ = call.is_certain ? ApiObjects::kObject : isa::Value();
  if (!aftermath_ && (scenario_.failures.empty() || failure == &scenario_.failures.back())) {
    const bool is_absent = failure->error == python::FailedImport::Error::kNotFound;
    aftermath_ = {.lookups_before = lookups_,
                  .may_have_been_prevented = is_absent && may_have_changed_search_};
    walk_.exception = effect == ApiEffect::kImportCapsule ? "ImportError" : "";
    walk_.message = "PyCapsule_Import could not import module \"" + wanted->module + "\"";
  }
  return kZeroValue;
}

isa::Value ApiModel::look_up(const isa::SystemCall& call) {
  // Code that finds a module missing from sys.modules goes on to import it.
  if (call.arguments[0].is(module_table_.bits) && !call.function.name.empty()) return kZeroValue;
  if (scenario_.is_cython && has_text(call.function.name, "_GetItemString") &&
      objects_.c_string(call.arguments[1]) == cython::kSharedImport)
    return shared_import_;
  if (has_imported_sys_ && !may_have_changed_search_)
    may_have_changed_search_ = is_search_attribute(objects_.text_of(call.arguments[1]).value_or(""));
  const bool may_fail = call.is_repeated || (is_doubting() && !aftermath_);
  ++lookups_;
  if (may_fail && !call.is_repeated) occurred_ = {};
  return may_fail ? isa::Value() : ApiObjects::kObject;
}

std::string_view ApiModel::symbol_named(const isa::Value& address) const {
  const isa::CFunction* symbol = address.is_known() ? memory_.system_symbol_at(address.bits) : nullptr;
  return symbol != nullptr ? symbol->name : "";
}

std::string_view ApiModel::exception_named(const isa::Value& type) const {
  return cut(symbol_named(type), "PyExc_").second;
}

isa::Value ApiModel::matches(const isa::Value& type) {
  using enum python::FailedImport::Error;
  if (aftermath_) aftermath_->is_handled = true;
  if (failure_ == nullptr || failure_->error == kOther) return kZeroOrOne;
  const std::string_view name = exception_named(type);
  // Cython looks the class up by name. Its handler starts by making a traceback, as a path that fails does.
  if (name.empty()) return isa::Value::of(1);
  if (name == "ModuleNotFoundError") return isa::Value::of(failure_->error == kNotFound ? 1 : 0);
  return name == "ImportError" || name == "Exception" || name == "BaseException" ? isa::Value::of(1)
                                                                                 : kZeroOrOne;
}

void ApiModel::note_raise(const isa::SystemCall& call) {
  // A path that is not certain ends here, unless the walk doubts.
  if (is_doubting()) occurred_ = {};
  if (!call.is_certain) return;
  occurred_ = ApiObjects::kObject;
  failure_ = nullptr;
  // Only these are sure to be built in, and they are what handlers tell apart.
  const std::string_view name = exception_named(call.arguments[0]);
  const std::string message = objects_.text_of(call.arguments[1]).value_or("");
  raised_ = {std::string(name.empty() ? "Exception" : name), has_text(message, "%") ? "" : message};
  const bool is_usual = name == "ImportError" || name == "RuntimeError" || name == "ModuleNotFoundError";
  if (!aftermath_ || !is_usual) return;
  walk_.exception = name;
  walk_.message = message;
}

void ApiModel::note_made_module(const isa::Value& name) {
  const auto text = objects_.text_of(name);
  ++news_;
  may_have_changed_search_ |= !text;
  if (text && is_module_name(*text) && walk_.made_modules.size() < kMostInitNames)
    add_once(walk_.made_modules, *text);
}

void ApiModel::note_name(const isa::Value& name) {
  const auto text = objects_.text_of(name);
  has_unknown_names_ |= !text;
  if (text && !isa::AddressSpace::is_token(name.bits)) names_.insert(*text);
}

void ApiModel::note_attribute(const isa::SystemCall& call, ApiEffect effect) {
  const auto& arguments = call.arguments;
  note_name(arguments[1]);
  const auto name = arguments[0].is_known() ? objects_.text_of(arguments[1]) : std::nullopt;
  if (!name) return;
  ++news_;
  auto& constants = constants_[arguments[0].bits];
  constants.erase(*name);
  if (!call.is_certain) return;
  if (effect == ApiEffect::kAddNumber) {
    if (arguments[2].is_known()) constants[*name] = static_cast<int64_t>(arguments[2].bits);
  } else if (auto text = effect == ApiEffect::kAddText ? objects_.c_string(arguments[2])
                                                       : objects_.str_of(arguments[2])) {
    constants[*name] = std::move(*text);
  }
}

// PyO3 counts in thread-local storage whether it holds the GIL, and takes a long way round if it may not.
isa::Value ApiModel::thread_data(const isa::Value& index) {
  constexpr uint64_t kLargest = 8192;
  const isa::Module* module = index.is_known() ? memory_.module_at(index.bits) : nullptr;
  if (module == nullptr || module->is_stale || !module->image->file().facts->tls) return ApiObjects::kPointer;
  const Segment& segment = *module->image->file().facts->tls;
  const isa::Value offset = memory_.peek(index.bits + 8);
  if (!offset.is_known() || segment.memory_size > kLargest) return ApiObjects::kPointer;
  const auto [entry, is_new] = thread_data_.try_emplace(module);
  if (is_new) {
    entry->second = memory_.allocate(isa::Value::of(segment.memory_size + 8)).bits;
    for (uint64_t at = 0; at < segment.memory_size; at += 8) {
      const isa::Value word =
          at < segment.file_size ? memory_.peek(module->base + segment.address + at) : kZeroValue;
      const uint64_t size = at < segment.file_size ? std::min<uint64_t>(8, segment.file_size - at) : 8;
      memory_.store(isa::Value::of(entry->second + at), 8, isa::truncate(word, size), true);
    }
  }
  return isa::Value::of(entry->second + offset.bits);
}

python::InitWalk ApiModel::take_walk(const isa::Value& module) {
  if (module.is_known()) walk_.constants = std::move(constants_[module.bits]);
  objects_.add_texts_to(names_);
  walk_.names = std::move(names_);
  return std::move(walk_);
}

}  // namespace hostfit
