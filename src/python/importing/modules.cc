// Importing: sys.modules, running a module, and what to make of one that is absent.
#include "python/importing/modules.h"

#include "base/error.h"
#include "base/path.h"
#include "base/search.h"
#include "python/importing/standard_tables.h"
#include "python/models/natives.h"
#include "python/module_name.h"

namespace hostfit::python {

std::string Modules::cannot_import(const Value& module, std::string_view name) {
  const Object& object = *module.object;
  if (minor_ < 7) return fmt::format("cannot import name '{}'", name);
  const Value own = object.attributes->get("__file__");
  const std::string file = own.is_text() ? std::string(own.text()) : find_standard(object.name).file;
  // A standard module has a place, though it may be out of view.
  const std::string place = !file.empty()        ? fmt::format(" ({})", file)
                            : object.is_standard ? ""
                                                 : " (unknown location)";
  if (minor_ < 8 || !contains(chain_, object.name))
    return fmt::format("cannot import name '{}' from '{}'{}", name, object.name, place);
  return fmt::format(
      "cannot import name '{}' from partially initialized module '{}' (most likely due to a circular "
      "import){}",
      name, object.name, place);
}

Outcome Modules::follow_import(std::string_view name) {
  Outcome outcome = evaluator_.follow([&] {
    chain_.clear();
    if (loaded_ == nullptr) start();
    const auto& program = evaluator_.machine().platform().program;
    const std::string_view module = cut(name, ":").first;
    if (program && name == kMainModule) {
      run_program(*program);
    } else if (import_application(name).is_unknown() && !is_imported(module) &&
               evaluator_.machine().supply_of(top_level(module)) < Supply::kPossible) {
      evaluator_.doubt(Doubt::Kind::kSource,
                       fmt::format("no file holds {}, but compiled code or a finder may make it", module));
    }
    evaluator_.follow_own_functions();
    if (program && name == kMainModule) doubt_unimported_applications(*program);
  });
  outcome.guessed_packages = guessed_packages_;
  for (const Dict::Entry& entry :
       name == kMainModule ? snapshot(loaded_->entries) : std::vector<Dict::Entry>()) {
    if (entry.key.is_text() && !has_text(entry.key.text(), "."))
      outcome.packages.emplace_back(entry.key.text());
  }
  return outcome;
}

std::optional<std::string> Modules::absolute_name(std::string_view name, size_t dots,
                                                  const Dict& globals) const {
  if (dots == 0) return std::string(name);
  const Value package = globals.get("__package__");
  if (!package.is(Type::kStr)) return std::nullopt;
  std::string_view base = package.text();
  for (size_t level = 1; level < dots && !base.empty(); ++level) base = parent_module(base);
  if (base.empty()) return std::nullopt;
  return name.empty() ? std::string(base) : fmt::format("{}.{}", base, name);
}

Value Modules::import_again(std::string_view name, const Value& known) {
  if (known.is(Type::kNone)) throw Raised{evaluator_.exception("ModuleNotFoundError", name)};
  if (known.is_unknown()) evaluator_.guess_import();
  Dict::Entry& entry = loaded_->entries[loaded_->place(text_view(name))];
  // One that was put there under an unknown condition may stand in for the real module.
  if (entry.doubtful) evaluator_.assume();
  if (!entry.stale || entry.doubtful || !known.is(Type::kModule)) return known;
  if (evaluator_.is_surely_reached() && !heap().hangs_on_stale() && !contains(chain_, name)) {
    entry.stale = false;
    if (const Value parent = loaded_->get(parent_module(name)); parent.is(Type::kModule)) {
      Dict& theirs = *parent.object->attributes;
      Dict::Entry& own = theirs.entries[theirs.place(text_view(last_component(known.object->name)))];
      own.doubtful &= !identical(own.value, known);
    }
  } else if (contains(chain_, name) && !is_within_package(importing(), name)) {
    // The circle may really be entered here, and what this module finds in the other may be more or less.
    entered_by_guess_.emplace(importing());
  }
  return known;
}

Value Modules::import(std::string_view name) {
  if (!guessed_packages_.empty() && top_level(importing()) != top_level(name))
    std::erase(guessed_packages_, top_level(name));
  if (const Value known = loaded_->get(name); known.is_set()) return import_again(name, known);
  if (name.empty() || name.size() > 1000) return evaluator_.guess_import();
  const std::string_view parent_name = parent_module(name);
  Value parent = parent_name.empty() ? Value() : import(parent_name);
  if (const auto own = replaced_packages_.find(parent_name);
      own != replaced_packages_.end() && !search_path(parent).is_sequence())
    parent = own->second;
  if (const Value known = loaded_->get(name); known.is_set()) return known;
  const Truth standard = is_standard(name);
  if (standard == true) return import_standard(name);
  if (evaluator_.speculating() || parent.is(Type::kUnknown)) return evaluator_.guess_import();

  if (parent_name.empty() && generated_.contains(name)) return kUnknown;
  const Value folders = search_path(parent);
  Found found = find(name, folders);

  if (!found.exists() && found.other_file.empty()) {
    const bool unsure = found.unsure;
    found = ask_finders(name, folders);
    if (found.unsure && parent.is_object()) parent.object->attributes->may_gain_names = true;
    if (found.unsure) return evaluator_.guess_import();
    found.unsure = unsure;
  }
  found = choose_variant(name, folders, std::move(found));
  if (found.exists() && !found.file.ends_with(".so") &&
      contains(evaluator_.machine().platform().lost_modules, name)) {
    evaluator_.doubt(Doubt::Kind::kSource,
                     fmt::format("the compiled module {} is gone, and {} stands in for it", name,
                                 found.file.empty() ? "a folder" : base_name(found.file)),
                     name);
  }
  if (found.exists()) return load(name, found, parent);
  if (standard == false) found.unsure = false;
  return absent(name, found, standard == false ? Value() : parent);
}

Value Modules::import_unknown() {
  if (!evaluator_.speculating() && evaluator_.probe() == Evaluator::Probe::kOff) {
    evaluator_.doubt(Doubt::Kind::kModuleName, "it imports a module whose name could not be worked out");
  }
  return evaluator_.guess_import();
}

bool Modules::is_expected(std::string_view name) {
  const Platform& platform = evaluator_.machine().platform();
  return contains(platform.lost_modules, name) ||
         (platform.lacks_distributions &&
          evaluator_.machine().supply_of(top_level(name)) == Supply::kUninstalled &&
          (!has_text(name, ".") || !is_imported(top_level(name))));
}

bool Modules::is_pending(std::string_view name) const {
  return !is_imported(name) && !is_standard(name).has_value();
}

bool Modules::has_failing_file(std::string_view package) {
  if (is_damaged()) return true;
  if (const auto known = failing_packages_.find(package); known != failing_packages_.end())
    return known->second;
  const std::string_view parent_name = parent_module(package);
  const Value parent = parent_name.empty() ? Value() : loaded_->get(parent_name);
  if (!parent_name.empty() && !parent.is_set()) return has_failing_file(parent_name);
  const Found found = find(package, search_path(parent));
  Strings places = found.folders;
  if (places.empty() && !found.file.empty())
    places.emplace_back(parent.is_set() && found.file.ends_with(".py") ? parent_path(found.file)
                                                                       : found.file);
  const auto fails = [&](const std::string& place) { return evaluator_.machine().has_failing_file(place); };
  return failing_packages_.emplace(package, std::ranges::any_of(places, fails)).first->second;
}

void Modules::note_entry(const Value& key) {
  evaluator_.note_progress();
  const Frame* frame = evaluator_.user_frame();
  if (key.is(Type::kStr) || frame == nullptr) return;
  registrars_.emplace(top_level(frame->source->module));
  registrars_.emplace(top_level(importing()));
}

void Modules::raise_absent(std::string_view name, const Found& found, std::string_view type,
                           const std::string& message) {
  const Failure::Kind kind = found.other_file.empty() ? Failure::Kind::kModule : Failure::Kind::kOtherPython;
  const int failure = evaluator_.note_failure({.kind = kind,
                                               .name = std::string(name),
                                               .file = found.other_file,
                                               .message = message,
                                               .is_from_import = type == "ImportError",
                                               .is_expected = is_expected(name)});
  const Value error = evaluator_.exception(type, message, failure);
  error.object->attributes->put("name", heap().text(name));
  throw Raised{error};
}

Value Modules::absent(std::string_view name, const Found& found, const Value& parent) {
  note_look_at(name);
  std::string message = fmt::format("No module named '{}'", name);
  if (found.other_file.empty() && parent.is_set() && !is_expected(name)) {
    if (!parent.is(Type::kModule) || parent.object->foreign || found.unsure || made_by_other_means(name)) {
      return evaluator_.guess_import();
    }
    if (!parent.object->attributes->get("__path__").is_set()) {
      message += fmt::format("; '{}' is not a package", parent.object->name);
    }
  }
  // The folders of a namespace package can come from several distributions.
  const bool shared =
      !parent.is_set() || (parent.is_object() && !parent.object->attributes->get("__file__").is_text());
  if (found.other_file.empty() && shared && !is_standard(name).has_value()) {
    const Supply supply = evaluator_.machine().supply_of(top_level(name));
    const auto is_optional = [&](bool in_this_module) {
      return evaluator_.would_be_caught(evaluator_.exception("ModuleNotFoundError", ""), in_this_module);
    };
    if (supply == Supply::kLikely || (supply == Supply::kPossible && !is_optional(true)) ||
        (found.unsure && !is_optional(false))) {
      evaluator_.doubt(Doubt::Kind::kDependency, message, name);
      return kUnknown;
    }
  }
  raise_absent(name, found, "ModuleNotFoundError", message);
}

Value Modules::create(std::string_view name, std::string_view file) {
  const Value own_name = heap().text(name);
  if (!own_name.is_text()) return kUnknown;
  Object* module = heap().object(own_name.text());
  Dict& attributes = *module->attributes;
  const bool is_package = base_name(file).starts_with("__init__.") && !name.ends_with(".__init__");
  attributes.is_unordered = true;
  attributes.role = Dict::Role::kOfModule;
  attributes.put("__name__", own_name);
  attributes.put("__doc__", kUnknown);
  attributes.put("__package__", is_package ? own_name : text_view(parent_module(module->name)));
  if (!file.empty()) attributes.put("__file__", heap().text(file));
  if (is_package) {
    const Value folder = heap().text(parent_path(file));
    attributes.put("__path__", heap().sequence(Type::kList, {&folder, 1}));
  }
  return value_of(module, Type::kModule);
}

// One that is imported under an unknown condition stays, but it is stale until it is surely imported.
void Modules::note_imported(std::string_view name, const Value& module) {
  loaded_->put(name, module);
  if (!evaluator_.is_surely_reached()) Heap::make_stale(*loaded_, name);
}

Value Modules::load(std::string_view name, const Found& found, const Value& parent) {
  evaluator_.note_progress();
  const Value module = create(name, found.file);
  const std::string_view own_name = module.object->name;
  if (found.file.empty()) {
    const Value folders = heap().sequence(Type::kList);
    for (const std::string& folder : found.folders) heap().append(folders, heap().text(folder));
    module.object->attributes->put("__path__", in_form(folders, List::Form::kView));
    module.object->attributes->put("__package__", text_view(own_name));
    module.object->attributes->put("__file__", kNone);
    if (!found.other_file.empty()) misbuilt_.emplace(module.object, found.other_file);
    // It may only hold the type stubs of a module that compiled code has made.
    if (parent.is_object() && parent.object->attributes->get("__file__").is_set() &&
        extensions_.contains(top_level(name)))
      Heap::make_entries_stale(*module.object->attributes);
  }
  note_imported(own_name, module);
  try {
    if (!found.file.empty()) execute(module, found.file);
  } catch (const Raised&) {
    loaded_->put(own_name, {});
    evaluator_.note_failed_module(own_name);
    throw;
  }
  if (entered_by_guess_.contains(own_name)) Heap::make_entries_stale(*module.object->attributes);
  // An init function gives the module a name of its own choice.
  for (const char* attribute : {"__name__", "__package__"}) {
    if (is_extension(module)) Heap::make_stale(*module.object->attributes, attribute);
  }
  const Value registered = loaded_->get(own_name).is_set() ? loaded_->get(own_name) : module;
  if (!registered.is(Type::kModule) && !found.folders.empty()) {
    // A lazy stand-in keeps the package's folder, and may offer more.
    module.object->foreign = true;
    replaced_packages_.emplace(own_name, module);
  }
  if (parent.is_object()) {
    Dict& theirs = *parent.object->attributes;
    Dict::Entry& entry = theirs.entries[theirs.place(text_view(last_component(own_name)))];
    entry.doubtful = loaded_->is_entry_stale(own_name) && (entry.doubtful || !entry.value.is_set());
    entry.value = registered;
  }
  evaluator_.note_progress();
  return registered;
}

const PackageNote* Modules::note_for(std::string_view module) {
  for (const PackageNote& note : notes_) {
    if (note.module != module) continue;
    const Value folder = find_distribution(note.distribution);
    if (!folder.is_text()) continue;
    if (note.covers(cut(cut(base_name(folder.text()), "-").second, ".dist-info").first)) return &note;
  }
  return nullptr;
}

void Modules::execute(const Value& module, std::string_view file) {
  if (evaluator_.speculating()) return Heap::expose(module);
  chain_.emplace_back(module.object->name);
  try {
    const PackageNote* note = note_for(module.object->name);
    if (note != nullptr && note->replaces) {
      Heap::expose(module);
    } else if (file.ends_with(".so")) {
      run_extension(module, file);
    } else {
      run_source(module, file);
    }
    if (note != nullptr) run_model(module, note->file, note->source);
  } catch (const Raised&) {
    chain_.pop_back();
    throw;
  }
  chain_.pop_back();
}

// Parsing every function would take three times as long as all the rest. So past a budget, only a file that
// may use syntax too new for the target is parsed whole.
bool Modules::needs_syntax_check(std::string_view file, std::string_view text) {
  constexpr size_t kBudget = size_t{64} << 10;
  const auto has = [&](std::string_view word) { return has_bytes(text, word); };
  const bool may_be_too_new = (minor_ < 8 && has(":=")) ||
                              (minor_ < 10 && has("  match ") && has("  case ")) ||
                              (minor_ < 11 && has("except*"));
  if (!may_be_too_new && checked_bytes_ + text.size() > kBudget) return false;
  // If the interpreter has compiled the file, its syntax is sound.
  const std::string name = fmt::format("{}.cpython-3{}.pyc", cut(base_name(file), ".").first, minor_);
  if (std::ranges::binary_search(listing(join_path(parent_path(file), "__pycache__")), name)) return false;
  checked_bytes_ += text.size();
  return true;
}

void Modules::run_source(const Value& module, std::string_view file) {
  const Platform& platform = evaluator_.machine().platform();
  if (platform.has_user) raise_if_refused(FileUse::kRead, file);
  const ParsedSource* parsed = nullptr;
  try {
    if (file.ends_with(".pyc")) fail("it is byte code, with no source");
    if (!platform.reads_any_source && !visibility_.may_read(file))
      fail("it lies outside the environment, so it was not read; put its folder on PYTHONPATH");
    parsed = sources_.emplace_back(evaluator_.machine().read_source(file)).get();
    if (parsed == nullptr) fail("it cannot be read");
    evaluator_.charge(parsed->text().size() / 256);
    evaluator_.note_memory(parsed->tree_bytes());
    if (parsed->tree() == nullptr) fail("{}", parsed->problem());
    if (needs_syntax_check(file, parsed->text())) check_syntax(parsed->text(), minor_, evaluator_.limits());
  } catch (const Error& error) {
    evaluator_.doubt(Doubt::Kind::kSource, fmt::format("{}: {}", file, error.what()));
    return Heap::expose(module);
  }
  const Source* source =
      heap().arena().make<Source>(heap().arena().copy(file), module.object->name, false, parsed->text(),
                                  parsed->may_declare_globals(), false, is_own_code(*module.object, file));
  evaluator_.run_module(*parsed->tree(), *source, *module.object->attributes);
}

Value Modules::import_submodule(const Value& package, std::string_view name) {
  if (!package.is_object()) return {};
  const Value package_name = package.object->attributes->get("__name__");
  const std::string full =
      fmt::format("{}.{}", package_name.is_text() ? package_name.text() : package.object->name, name);
  if (const Value known = loaded_->get(full); known.is_set())
    return known.is(Type::kModule) ? import_again(full, known) : known;
  if (standard_module(full) != nullptr && is_standard(full) == true) return import_standard(full);
  const Value folders = package.object->attributes->get("__path__");
  if (!folders.is_set()) return {};
  if (choose_variant(full, folders, find(full, folders)).exists()) return import(full);
  return contains(evaluator_.machine().platform().lost_modules, full) ? missing_member(package, name)
                                                                      : Value();
}

// Raises the error of `from package import name`, for a submodule.
Value Modules::missing_member(const Value& module, std::string_view name) {
  const std::string full = fmt::format("{}.{}", module.object->name, name);
  const Value folders = module.object->attributes->get("__path__");
  raise_absent(full, find(full, folders), "ImportError", cannot_import(module, name));
}

Value Modules::import_standard_member(const Value& module, std::string_view name) {
  if (const Value model = modelled_submodule(module, name); model.is_set()) return model;
  const std::string full = fmt::format("{}.{}", module.object->name, name);
  if (standard_module(full) == nullptr) {
    if (!lacks_standard_name(module, name)) return evaluator_.guess_import();
  } else if (is_standard(full) == true) {
    if (is_imported(full) || !is_left_out(full)) {
      evaluator_.guess_import();
      return import_standard(full);
    }
    const std::string message = cannot_import(module, name);
    const int failure = evaluator_.note_failure(
        {.kind = Failure::Kind::kStandardModule, .name = full, .message = message, .is_from_import = true});
    throw Raised{evaluator_.exception("ImportError", message, failure)};
  }
  return evaluator_.raise_for(lack_of(module, name), "ImportError", cannot_import(module, name));
}

Value Modules::import_member(const Value& module, std::string_view name) {
  if (!module.is_object()) return kUnknown;
  const Dict& attributes = *module.object->attributes;
  if (attributes.holds(text_view(name)) == true) return attributes.get(name);
  if (attributes.get(name).is_set()) evaluator_.guess_import();
  if (module.object->is_standard)
    return attributes.get(name).is_set() ? kUnknown : import_standard_member(module, name);
  // Python asks a package's __getattr__ first, and that may load what an extension module needs.
  if (const Value path = attributes.get("__path__");
      path.is_set() && attributes.get("__getattr__").is_set() &&
      find(fmt::format("{}.{}", module.object->name, name), path).file.ends_with(".so"))
    evaluator_.find_attribute(module, name);
  if (const Value submodule = import_submodule(module, name); submodule.is_set()) return submodule;
  if (const auto meant = misbuilt_.find(module.object); meant != misbuilt_.end())
    raise_absent(module.object->name, {.other_file = meant->second}, "ImportError",
                 cannot_import(module, name));
  if (!attributes.get("__getattr__").is_set() && !attributes.get("__path__").is_set() &&
      may_hold_unlisted(attributes, name)) {
    if (attributes.get(name).is_set()) return attributes.get(name);
    return is_extension(module)
               ? evaluator_.compiled_attribute(module, name, "ImportError", cannot_import(module, name))
               : evaluator_.unlisted_name(attributes, name);
  }

  const std::string full = fmt::format("{}.{}", module.object->name, name);
  const Value folders = attributes.get("__path__");
  const Found found = folders.is_set() ? find(full, folders) : Found();
  if (found.other_file.empty()) {
    if (const Value member = evaluator_.find_attribute(module, name); member.is_set()) return member;
    if (const Found offered = folders.is_set() ? ask_finders(full, folders) : Found();
        offered.exists() || offered.unsure)
      return import(full);
    // Only a package's own `from . import name` is sure enough to fail the import.
    const bool is_own = folders.is_set() && importing() == module.object->name;
    if (!is_own)
      return evaluator_.raise_for(lack_of(module, name), "ImportError", cannot_import(module, name));
    if (found.unsure || made_by_other_means(full)) return evaluator_.guess_import();
  }
  return missing_member(module, name);
}

void Modules::import_all(const Value& module, Dict& scope) {
  if (!module.is_object()) return scope.make_open();
  const Dict& attributes = *module.object->attributes;
  const Value listed = attributes.get("__all__");
  const bool has_list = listed.is_sequence();
  const std::vector<Value> names = has_list ? snapshot(listed.list->items) : std::vector<Value>();
  evaluator_.charge((names.size() + attributes.entries.size()) / 8);
  const auto copy = [&](const Value& name, const Value& value, bool doubtful) {
    const Scoped stale(heap().hangs_on_stale(), heap().hangs_on_stale());
    evaluator_.note_read(module, name.text(), value);
    const Dict::Entry* old = doubtful ? scope.find(name) : nullptr;
    if (old != nullptr && !identical(old->value, value)) evaluator_.assume();
    heap().store(scope, name, value, doubtful && (old == nullptr || old->doubtful));
  };
  bool complete = has_list && listed.list->exact();
  for (size_t index = 0; index < names.size(); ++index) {
    const Value& name = names[index];
    complete = complete && name.is(Type::kStr);
    if (!name.is(Type::kStr)) continue;
    Value value = attributes.get(name.text());
    if (!value.is_set()) value = import_submodule(module, name.text());
    if (!value.is_set()) value = evaluator_.find_attribute(module, name.text());
    copy(name, value.is_set() ? value : kUnknown, index >= listed.list->sure || listed.list->stale);
  }
  if (!complete || listed.list->stale || attributes.is_entry_stale("__all__") ||
      evaluator_.may_gain_names(*module.object))
    star_sources_[&scope].push_back(module);
  if (complete) return;
  for (const Dict::Entry& entry : snapshot(attributes.entries)) {
    if (!entry.key.is(Type::kStr) || entry.key.text().starts_with('_') || !entry.value.is_set()) continue;
    // With a list that is known only in part, a name may or may not come along.
    if (listed.is_set() && scope.find(entry.key) != nullptr) continue;
    copy(entry.key, entry.value, entry.doubtful || listed.is_set() || attributes.may_gain_names);
  }
  if (!scope.open && (attributes.open || listed.is_set())) scope.open = scope.is_open_by_star = true;
}

}  // namespace hostfit::python
