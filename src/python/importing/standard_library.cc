// The standard library is not run. Its modules and names come from tables, held against the target's files
// where those are in view. The few modules that decide what gets loaded have models under data/stdlib.
// Anything else in it is Unknown.
#include "base/data.h"
#include "base/error.h"
#include "base/path.h"
#include "base/search.h"
#include "python/importing/modules.h"
#include "python/importing/standard_tables.h"
#include "python/models/natives.h"
#include "python/module_name.h"

namespace hostfit::python {
namespace {

const DataFile* model_of(std::string_view name) {
  for (const DataFile& file : data_files()) {
    if (file.name.starts_with("stdlib/") && file.name.substr(7, file.name.size() - 10) == name) return &file;
  }
  return nullptr;
}

}  // namespace

// False for a module of other versions of Python. Nothing for one that never was standard, or is hidden.
Truth Modules::is_standard(std::string_view name) const {
  const StandardModule* top = standard_module(top_level(name));
  if (top == nullptr) return name.starts_with("_sysconfigdata") ? Truth(true) : std::nullopt;
  if (hidden_.contains(top_level(name))) return std::nullopt;
  if (!top->minors.holds(minor_)) return has_text(name, ".") ? std::nullopt : Truth(false);
  const StandardModule* own = standard_module(name);
  return own == nullptr || own->minors.holds(minor_);
}

// The file of a standard module: `unsure` when the library is not in view, or the module need have none.
Modules::Found Modules::find_standard(std::string_view name) {
  const std::string& library = evaluator_.machine().platform().standard_library;
  const StandardModule* listed = standard_module(name);
  if (library.empty() || listed == nullptr || !listed->is_source) return {.unsure = true};
  const std::string stem = join_path(library, replace_all(name, ".", "/"));
  for (const char* suffix : {".py", "/__init__.py", ".pyc", "/__init__.pyc", ""}) {
    const PathKind kind = evaluator_.machine().kind_of(stem + suffix);
    if (kind == PathKind::kFile) return {stem + suffix};
    if (kind != PathKind::kAbsent) return {.unsure = true};
  }
  return {};
}

// Distributions package parts of the library apart, as Debian does with distutils.
bool Modules::is_left_out(std::string_view name) {
  const Found found = find_standard(name);
  if (found.exists() || found.unsure) return false;
  // A finder may put a copy of its own in the place of the whole package.
  const Found copy = ask_finders(top_level(name), sys_->get("path"));
  return !copy.exists() && !copy.unsure && !find(top_level(name), sys_->get("path")).exists();
}

bool Modules::lacks_standard_name(const Value& module, std::string_view name) {
  const Object& object = *module.object;
  if (!object.is_standard || minors_with_name(object.name, name).holds(minor_)) return false;
  // A distribution may have brought the name to an older Python.
  const Found found = find_standard(object.name);
  const auto bytes = found.exists() ? evaluator_.machine().read_file(found.file) : std::nullopt;
  return !bytes || std::ranges::none_of(std::array{"\ndef {}(", "\nclass {}(", "\nclass {}:", "\n{} = "},
                                        [&](const char* form) {
                                          return has_bytes(bytes->view(), replace_all(form, "{}", name));
                                        });
}

// Folders ahead of the library hide its modules, except those that the interpreter has before it looks there.
void Modules::note_hidden_modules() {
  for (const std::string& folder : evaluator_.machine().platform().before_standard_library) {
    const Value entry = heap().text(folder);
    for (const std::string& file : listing(folder)) {
      const std::string_view name = top_level(file);
      const StandardModule* listed = standard_module(name);
      if (listed != nullptr && listed->is_source &&
          !find_along(name, heap().sequence(Type::kList, {&entry, 1})).file.empty())
        hidden_.emplace(name);
    }
  }
}

void Modules::run_model(const Value& module, std::string_view file, std::string_view text) {
  Source* source = heap().arena().make<Source>(file, module.object->name, true);
  source->is_note = !module.object->is_standard && module.object->name != "builtins";
  evaluator_.run_module(parse_module(text, heap().arena(), evaluator_.limits()), *source,
                        *module.object->attributes);
}

// One of the interpreter's own extension modules, which importing `name` loads.
void Modules::import_standard_extension(std::string_view name, std::string_view extension, bool is_required) {
  const Opened opened = evaluator_.machine().import_standard_extension(extension, is_required);
  if (opened.status == Opened::Status::kLoaded) return;
  if (opened.status == Opened::Status::kAbsent) {
    // A copy on sys.path serves as well.
    if (!find(extension, sys_->get("path")).exists()) raise_absent_standard(extension);
    return;
  }
  Strings chain = chain_;
  if (name != extension) chain.emplace_back(name);
  chain.emplace_back(extension);
  const Scoped inner(chain_, std::move(chain));
  evaluator_.note_load(opened, "ImportError");
  throw Raised{evaluator_.load_error("ImportError", opened)};
}

Value Modules::import_standard(std::string_view name) {
  if (const Value known = loaded_->get(name); known.is_set()) return known;
  const StandardModule* listed = standard_module(name);
  for (const std::string_view extension : words(listed != nullptr ? listed->extensions : ""))
    import_standard_extension(name, extension,
                              contains(words(listed->required), extension) && !evaluator_.speculating());
  if (!evaluator_.speculating() && is_left_out(name)) raise_absent_standard(name);
  // A model imports what suits it.
  if (!evaluator_.is_in_model()) require_standard(std::string(name));
  const Value module = create(name, "");
  const std::string_view own_name = module.object->name;
  module.object->foreign = module.object->is_standard = true;
  const size_t dot = own_name.rfind('.');
  const DataFile* model = model_of(name);
  note_imported(own_name, module);

  if (model != nullptr) run_model(module, model->name, model->text);
  if (model != nullptr && dot != std::string_view::npos) {
    const Value parent = loaded_->get(own_name.substr(0, dot));
    if (parent.is_object()) parent.object->attributes->put(own_name.substr(dot + 1), module);
  }
  Heap::expose(module);
  return module;
}

// Without an import of it.
Value Modules::borrow_model(std::string_view name) {
  const bool was_imported = is_imported(name);
  const Value model = import_standard(name);
  if (!was_imported) Heap::make_stale(*loaded_, model.object->name);
  return model;
}

// Code may use importlib.util without importing it, because something else always has.
Value Modules::modelled_submodule(const Value& module, std::string_view name) {
  const std::string_view package = module.object->name;
  if (package != "importlib" && package != "ctypes") return {};
  const std::string full = fmt::format("{}.{}", package, name);
  return model_of(full) != nullptr && is_standard(full) == true ? borrow_model(full) : Value();
}

Value Modules::spec_of(const Dict& globals) {
  const Value file = globals.get("__file__");
  if (!file.is_set()) return kUnknown;
  const Value folders = globals.get("__path__");
  return evaluator_.call(evaluator_.attribute(borrow_model("importlib.machinery"), "_file_spec"),
                         {globals.get("__name__"), file, folders.is_set() ? folders : kNone});
}

void Modules::start() {
  minor_ = evaluator_.machine().platform().minor;
  loaded_ = heap().dict();
  environment_ = heap().dict();
  if (const auto& program = evaluator_.machine().platform().program)
    working_folder_ = program->working_folder;
  const Value host = create("_host", "");
  define_host_module(evaluator_, *host.object->attributes);

  const Value builtins = create("builtins", "");
  Dict& names = *builtins.object->attributes;
  for (const Native& native : builtin_functions())
    names.put(native.name, {.type = Type::kNative, .native = &native});
  names.put("_host", host);
  names.put("__debug__", boolean(true));
  evaluator_.set_builtins(&names);
  loaded_->put("builtins", builtins);
  run_model(builtins, "stdlib/builtins.py", data_file("stdlib/builtins.py"));
  sys_ = import_standard("sys").object->attributes;
  require_standard("encodings");
  import_standard("os");
  import_standard("site");
  import_standard("__main__");
  const Platform& platform = evaluator_.machine().platform();
  note_hidden_modules();
  // It takes the place of the entry for the working folder.
  if (platform.program) sys_->get("path").list->items.clear();
  for (const std::string& folder : platform.python_path) add_to_path(folder);
  for (const std::string& folder : platform.site_packages) {
    add_to_path(folder);
    read_path_files(folder);
  }
}

void Modules::add_to_path(const std::string& folder) {
  const Value path = sys_->get("path");
  const Value entry = heap().text(folder);
  if (path.is(Type::kList) && path.list->holds(entry) != true) heap().append(path, entry);
}

// What the module `site` does with .pth files.
void Modules::read_path_files(const std::string& folder) {
  for (const std::string& name : listing(folder)) {
    // What setuptools' namespace files build by hand, a namespace package is anyway.
    if (!name.ends_with(".pth") || name.starts_with('.') || name.ends_with("-nspkg.pth")) continue;
    const auto bytes = evaluator_.machine().read_file(join_path(folder, name));
    if (!bytes) continue;
    for (const std::string_view line : words(heap().arena().copy(bytes->view()), "\r\n")) {
      if (line.starts_with("import ") || line.starts_with("import\t")) {
        if (contains(evaluator_.machine().platform().followed_finders, trim(cut(line.substr(7), ";").first)))
          continue;
        Dict& scope = *heap().dict();
        try {
          evaluator_.run_text(line, scope, scope);
        } catch (const Raised&) {
          break;  // `site` prints the error and drops the rest of the file
        }
      } else if (!line.starts_with('#') && !trim(line).empty()) {
        const std::string added =
            normal_path(line.starts_with('/') ? std::string(trim(line)) : join_path(folder, trim(line)));
        if (evaluator_.machine().kind_of(added) == PathKind::kAbsent) continue;
        add_to_path(added);
        if (!contains(evaluator_.machine().platform().untrusted_path_files, name))
          visibility_.add_folder(added);
      }
    }
  }
}

}  // namespace hostfit::python
