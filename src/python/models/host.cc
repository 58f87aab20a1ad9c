// The module `_host`: files, the loader and the import system, for the models under data/stdlib.
#include "base/path.h"
#include "python/importing/modules.h"
#include "python/models/natives.h"

namespace hostfit::python {
namespace {

constexpr int64_t kRtldLazy = 1, kRtldNoLoad = 4, kRtldDeepBind = 8, kRtldGlobal = 0x100;

// Makes a native of a function of one path.
template <Value (*Work)(Evaluator&, std::string_view)>
Value on_path(Evaluator& evaluator, Arguments& arguments) {
  const Value path = fspath(evaluator, arguments[0]);
  return path.is_text() ? Work(evaluator, path.text()) : kUnknown;
}

// The same, from the working folder.
template <Value (*Work)(Evaluator&, std::string_view)>
Value on_file(Evaluator& evaluator, Arguments& arguments) {
  const Value path = fspath(evaluator, arguments[0]);
  if (!path.is_text() || path.size == 0) return path.is_text() ? Work(evaluator, "") : kUnknown;
  return Work(evaluator, evaluator.modules().absolute(path.text()));
}

// A working folder that is not known is taken to hold nothing.
PathKind kind_at(Evaluator& evaluator, std::string_view path) {
  evaluator.charge(20);
  if (is_within(path, kTemporaryFolder)) return PathKind::kUnseen;
  evaluator.modules().note_look_at(path);
  // An image holds only the places where the kernel's file systems will be.
  if (path == "/proc/self") return PathKind::kFolder;
  if (path.starts_with("/proc/") || path.starts_with("/sys/") || path.starts_with("/dev/"))
    evaluator.assume();
  const PathKind kind = path.starts_with('/') ? evaluator.machine().kind_of(path) : PathKind::kAbsent;
  if (kind == PathKind::kAbsent && path.ends_with(".so")) evaluator.note_missed_library(base_name(path));
  return kind;
}

template <PathKind... Wanted>
Value is_kind(Evaluator& evaluator, std::string_view path) {
  const PathKind kind = kind_at(evaluator, path);
  return kind == PathKind::kUnseen ? kUnknown : boolean(((kind == Wanted) || ...));
}

Value is_writable(Evaluator& evaluator, std::string_view path) {
  const Value exists = is_kind<PathKind::kFile, PathKind::kFolder>(evaluator, path);
  return evaluator.modules().checks_writes() && identical(exists, boolean(true)) ? kUnknown : exists;
}

// None when it is not a folder.
Value list_folder(Evaluator& evaluator, std::string_view path) {
  const PathKind kind = kind_at(evaluator, path);
  if (kind != PathKind::kFolder) return kind == PathKind::kUnseen ? evaluator.guess_import() : kNone;
  if (!evaluator.modules().visibility().may_list(path)) return kUnknown;
  Heap& heap = evaluator.heap();
  const Value names = heap.sequence(Type::kList);
  for (const std::string& name : evaluator.modules().listing(path)) heap.append(names, heap.text(name));
  names.list->is_unordered = true;
  return names;
}

bool is_os_release(std::string_view path) {
  return path == "/etc/os-release" || path == "/usr/lib/os-release";
}

// None when it is not a file.
Value read_text(Evaluator& evaluator, std::string_view path) {
  const PathKind kind = kind_at(evaluator, path);
  if (kind != PathKind::kFile) return kind == PathKind::kUnseen ? kUnknown : kNone;
  if (!evaluator.modules().visibility().may_read(path) && !is_os_release(path)) return kUnknown;
  const auto bytes = evaluator.machine().read_file(path);
  return bytes ? evaluator.heap().text(bytes->view()) : kUnknown;
}

void expand_pattern(Evaluator& evaluator, const std::string& folder, std::span<const std::string_view> parts,
                    const Value& found, int depth) {
  constexpr int kDeepest = 16;
  const PathKind kind = evaluator.machine().kind_of(folder);
  evaluator.charge(20);
  if (kind == PathKind::kUnseen || depth > kDeepest) return found.list->doubt_from(found.list->items.size());
  if (kind == PathKind::kAbsent) return;
  if (parts.empty()) return evaluator.heap().append(found, evaluator.heap().text(folder));
  if (parts[0].find_first_of("*?[") == std::string_view::npos) {
    return expand_pattern(evaluator, join_path(folder, parts[0]), parts.subspan(1), found, depth);
  }
  if (kind != PathKind::kFolder) return;
  if (!evaluator.modules().visibility().may_list(folder))
    return found.list->doubt_from(found.list->items.size());
  const bool recurses = parts[0] == "**";
  if (recurses) expand_pattern(evaluator, folder, parts.subspan(1), found, depth + 1);
  for (const std::string& name : evaluator.modules().listing(folder)) {
    if (name.starts_with('.') || !matches_pattern(parts[0], name)) continue;
    expand_pattern(evaluator, join_path(folder, name), parts.subspan(recurses ? 0 : 1), found, depth + 1);
  }
}

Value glob(Evaluator& evaluator, std::string_view pattern) {
  const Value found = evaluator.heap().sequence(Type::kList);
  const auto parts = words(pattern, "/");
  if (parts.size() > 100) return kUnknown;
  evaluator.modules().note_look_at(pattern);
  if (pattern.starts_with('/')) expand_pattern(evaluator, "/", parts, found, 0);
  if (!pattern.starts_with('/') && evaluator.modules().is_running_program()) return kUnknown;
  found.list->is_unordered = true;
  return found;
}

Value join_paths(Evaluator& evaluator, Arguments& arguments) {
  std::string joined;
  for (const Value& argument : arguments.positional) {
    const Value part = fspath(evaluator, argument);
    if (!part.is_text() || joined.size() > Heap::kTextBytes) return kUnknown;
    if (part.text().starts_with('/')) joined.clear();
    if (!joined.empty() && !joined.ends_with('/')) joined += '/';
    joined += part.text();
  }
  return arguments.open ? kUnknown : evaluator.heap().text(joined);
}

Value normalised(Evaluator& evaluator, std::string_view path) {
  const std::string normal = normal_path(path);
  return evaluator.heap().text(normal.empty() ? "." : normal);
}

Value resolved(Evaluator& evaluator, std::string_view path) {
  if (!path.starts_with('/')) return kUnknown;
  const std::string real = evaluator.machine().real_path(path);
  // Where a link leads is data too.
  return real == normal_path(path) || evaluator.modules().visibility().may_list(path) ||
                 evaluator.modules().visibility().may_list(real)
             ? evaluator.heap().text(real)
             : kUnknown;
}

Value matches(Evaluator&, Arguments& arguments) {
  if (!arguments[0].is_text() || !arguments[1].is_text()) return kUnknown;
  return boolean(matches_pattern(arguments[1].text(), arguments[0].text()));
}

// Gives the handle: one more than the attempt, and so zero for the program itself.
Value dlopen(Evaluator& evaluator, Arguments& arguments) {
  if (arguments[0].is(Type::kNone)) return integer(0);
  if (evaluator.speculating()) return kUnknown;
  const Value name = fspath(evaluator, arguments[0]);
  // Many packages have functions for the host's optional libraries, which an import never comes near.
  if (evaluator.probe() == Evaluator::Probe::kDistant && !(name.is_text() && has_text(name.text(), "/")))
    return kUnknown;
  if (!name.is_text()) {
    evaluator.doubt(Doubt::Kind::kLibraryName, "it opens a library whose name could not be worked out");
    return evaluator.guess_import();
  }
  OpenMode mode = mode_of(arguments[1]);
  mode.is_guarded = evaluator.is_guarded();
  const Opened opened = evaluator.machine().open_library(name.text(), mode);
  evaluator.note_load(opened, "OSError");
  if (opened.status == Opened::Status::kFailed) throw Raised{evaluator.load_error("OSError", opened)};
  evaluator.note_compiled_file({.library = opened.attempt});
  return integer(static_cast<int64_t>(opened.attempt) + 1);
}

Value exported_function(Evaluator& evaluator, Arguments& arguments) {
  if (!arguments[0].is(Type::kInt) || !arguments[1].is_text()) return kUnknown;
  return evaluator.compiled_name({{.library = arguments[0].number - 1}}, arguments[1].text());
}

// True, or Unknown when that cannot be seen.
Value dlsym(Evaluator& evaluator, Arguments& arguments) {
  if (!arguments[0].is(Type::kInt) || !arguments[1].is_text()) return evaluator.guess();
  const size_t attempt = arguments[0].number - 1;
  const auto error = evaluator.machine().symbol_error(attempt, arguments[1].text());
  if (!error || error->empty()) return error ? boolean(true) : evaluator.guess();
  if (attempt == kGlobalScope) {
    // CDLL(find_library(name)) opens the program itself when the library is absent.
    const auto library = evaluator.library_not_found();
    if (!library) return evaluator.raise_if_awaited("AttributeError", *error);
    const int failure =
        evaluator.note_failure({.kind = Failure::Kind::kLibrary, .name = *library, .message = *error});
    throw Raised{evaluator.exception("AttributeError", *error, failure)};
  }
  const int failure = evaluator.note_failure({.kind = Failure::Kind::kSymbol,
                                              .attempt = attempt,
                                              .name = std::string(arguments[1].text()),
                                              .message = *error});
  throw Raised{evaluator.exception("AttributeError", *error, failure)};
}

Value find_library(Evaluator& evaluator, std::string_view name) {
  const auto soname = evaluator.machine().find_library(name);
  if (!soname) return kUnknown;
  if (!soname->empty()) return evaluator.heap().text(*soname);
  evaluator.suspect(evaluator.note_failure({.kind = Failure::Kind::kLibrary, .name = std::string(name)}));
  return kNone;
}

Value import_module(Evaluator& evaluator, Arguments& arguments) {
  Modules& modules = evaluator.modules();
  if (!arguments[0].is(Type::kStr)) return modules.import_unknown();
  const std::string_view name = arguments[0].text();
  const size_t dots = std::min(name.find_first_not_of('.'), name.size());
  Dict& scope = *evaluator.heap().dict();
  scope.put("__package__", arguments.at(1, "package"));
  const auto absolute = modules.absolute_name(name.substr(dots), dots, scope);
  return absolute ? modules.import(*absolute) : modules.import_unknown();
}

Value new_module(Evaluator& evaluator, Arguments& arguments) {
  const Value file = fspath(evaluator, arguments[1]);
  return evaluator.modules().create(arguments[0].is(Type::kStr) ? arguments[0].text() : "",
                                    file.is_text() ? file.text() : "");
}

Value execute_module(Evaluator& evaluator, Arguments& arguments) {
  const Value module = arguments[0];
  Value file = fspath(evaluator, arguments[1]);
  if (file.is_text()) file = evaluator.heap().text(evaluator.modules().absolute(file.text()));
  if (!module.is(Type::kModule) || !file.is_text() ||
      !(file.text().ends_with(".so") || evaluator.machine().platform().reads_any_source ||
        evaluator.modules().visibility().may_read(file.text()))) {
    Heap::expose(module);
    return evaluator.modules().import_unknown();
  }
  if (kind_at(evaluator, file.text()) == PathKind::kAbsent && file.text().ends_with(".py")) {
    throw Raised{evaluator.exception("FileNotFoundError", file.text())};
  }
  evaluator.modules().execute(module, file.text());
  return kNone;
}

// The list is open while a dependency may bring more.
Value distributions(Evaluator& evaluator, Arguments&) {
  const Value folders = evaluator.heap().sequence(Type::kList);
  for (const std::string& folder : evaluator.modules().distributions())
    evaluator.heap().append(folders, evaluator.heap().text(folder));
  if (evaluator.machine().supply_of("") >= Supply::kPossible) Heap::expose(folders);
  return folders;
}

Value named_tuple(Evaluator& evaluator, Arguments& arguments) {
  const Value tuple = evaluator.heap().sequence(Type::kTuple);
  tuple.list->fields = evaluator.heap().dict();
  for (const auto& [name, value] : arguments.keywords) {
    evaluator.heap().append(tuple, value);
    tuple.list->fields->put(name, value);
  }
  return tuple;
}

// The globals of the function that is so many calls above the caller of a model.
Value frame_globals(Evaluator& evaluator, Arguments& arguments) {
  const Frame* frame = arguments[0].is_number() ? evaluator.user_frame() : nullptr;
  for (int64_t depth = arguments[0].number; frame != nullptr && depth > 0; --depth) {
    frame = frame->function != nullptr ? frame->caller : nullptr;
  }
  return frame != nullptr ? value_of(frame->globals) : kUnknown;
}

// For a model's class that does more than the model says.
Value foreign(Evaluator&, Arguments& arguments) {
  if (arguments[0].is(Type::kClass)) arguments[0].object->foreign = true;
  return arguments[0].is_set() ? arguments[0] : kUnknown;
}

Value enum_base(Evaluator&, Arguments& arguments) {
  if (arguments[0].is(Type::kClass)) arguments[0].object->is_enum = true;
  return arguments[0].is_set() ? arguments[0] : kUnknown;
}

Value dataclass(Evaluator& evaluator, Arguments& arguments) {
  if (!arguments[0].is(Type::kClass)) return kUnknown;
  arguments[0].object->is_dataclass = !arguments[0].object->foreign;
  return foreign(evaluator, arguments);
}

Value cached(Evaluator&, Arguments& arguments) {
  if (arguments[0].is_function()) arguments[0].function->is_cached = arguments[0].function->is_open = true;
  return arguments[0].is_set() ? arguments[0] : kUnknown;
}

// functools.update_wrapper, as far as the name goes.
Value wrap(Evaluator&, Arguments& arguments) {
  const Value wrapper = arguments.at(0, "wrapper");
  const Value wrapped = arguments.at(1, "wrapped");
  if (!wrapper.is_function()) return wrapper.is_set() ? wrapper : kUnknown;
  wrapper.function->is_open = true;
  if (wrapped.is_function()) wrapper.function->name = wrapped.function->name;
  return wrapper;
}

// For a model's best guess.
Value assumed(Evaluator& evaluator, Arguments& arguments) {
  evaluator.assume();
  return arguments[0].is_set() ? arguments[0] : kUnknown;
}

Value with_patch_release(Evaluator&, Arguments& arguments) {
  Value number = arguments[0].is_number() ? arguments[0] : kUnknown;
  number.has_patch_release = true;
  return number;
}

// The GPUs are asked for only when a note reads them, so that targets which differ in them share the rest.
Value gpu_attribute(Evaluator& evaluator, Arguments& arguments) {
  const std::string_view name = arguments[0].is_text() ? arguments[0].text() : "";
  Machine& machine = evaluator.machine();
  if (name == "amd_gpus")
    return integer(std::ssize(machine.gpus(GpuQuestion::kAmd).value_or(std::vector<int>())));
  if (name != "cuda_gpus" && name != "has_cuda_gpu") return kUnknown;
  const auto gpus = machine.gpus(name == "cuda_gpus" ? GpuQuestion::kNvidia : GpuQuestion::kAnyNvidia);
  if (!gpus) return kNone;
  if (name == "has_cuda_gpu") return boolean(!gpus->empty());
  const Value capabilities = evaluator.heap().sequence(Type::kList);
  for (const int sm : *gpus) evaluator.heap().append(capabilities, sm != 0 ? integer(sm) : kUnknown);
  return capabilities;
}

constexpr Native kHostFunctions[] = {
    {"__getattr__", gpu_attribute},
    {"assumed", assumed},
    {"cached", cached},
    {"dataclass", dataclass},
    {"enum", enum_base},
    {"iterator",
     [](Evaluator& evaluator, Arguments& arguments) { return iterator_over(evaluator, arguments[0]); }},
    {"wrap", wrap},
    {"with_patch_release", with_patch_release},
    {"distributions", distributions},
    {"dlopen", dlopen},
    {"found_nothing",
     [](Evaluator& evaluator, Arguments&) {
       evaluator.note_empty_search();
       return kNone;
     }},
    {"raise_surely",
     [](Evaluator& evaluator, Arguments& arguments) {
       return arguments[0].is_text() && arguments[1].is_text()
                  ? evaluator.raise_for(Certainty::kCertain, arguments[0].text(), arguments[1].text())
                  : kUnknown;
     }},
    {"raise_if_awaited",
     [](Evaluator& evaluator, Arguments& arguments) {
       return arguments[0].is_text()
                  ? evaluator.raise_if_awaited(arguments[0].text(),
                                               arguments[1].is_text() ? arguments[1].text() : "")
                  : kUnknown;
     }},
    {"search", search_pattern},
    {"dlsym", dlsym},
    {"export", exported_function},
    {"execute_module", execute_module},
    {"libc_version",
     [](Evaluator& evaluator, Arguments&) {
       const std::string version = evaluator.machine().libc_version();
       return version.empty() ? kUnknown : evaluator.heap().text(version);
     }},
    {"exists", on_file<is_kind<PathKind::kFile, PathKind::kFolder>>},
    {"find_distribution",
     [](Evaluator& evaluator, Arguments& arguments) {
       return arguments[0].is_text() ? evaluator.modules().find_distribution(arguments[0].text()) : kUnknown;
     }},
    {"find_library", on_path<find_library>},
    {"find_module",
     [](Evaluator& evaluator, Arguments& arguments) {
       return arguments[0].is_text() ? evaluator.modules().describe(arguments[0].text()) : kUnknown;
     }},
    {"find_module_along",
     [](Evaluator& evaluator, Arguments& arguments) {
       return arguments[0].is_text() ? evaluator.modules().describe_along(arguments[0].text(), arguments[1])
                                     : kUnknown;
     }},
    {"fnmatch", matches},
    {"foreign", foreign},
    {"frame_globals", frame_globals},
    {"fspath", [](Evaluator& evaluator, Arguments& arguments) { return fspath(evaluator, arguments[0]); }},
    {"glob", on_path<glob>},
    {"import_module", import_module},
    // Unlike a plain test, it does not branch on what is not known.
    {"is_true", [](Evaluator& evaluator,
                   Arguments& arguments) { return boolean(evaluator.truth(arguments[0]) == true); }},
    {"isdir", on_file<is_kind<PathKind::kFolder>>},
    {"isfile", on_file<is_kind<PathKind::kFile>>},
    {"join", join_paths},
    {"library_version",
     [](Evaluator& evaluator, Arguments& arguments) {
       const std::string version =
           arguments[0].is_text() ? evaluator.machine().library_version(arguments[0].text()) : "";
       return version.empty() ? kUnknown : evaluator.heap().text(version);
     }},
    {"is_writable", on_file<is_writable>},
    {"listdir", on_file<list_folder>},
    {"named_tuple", named_tuple},
    {"new_module", new_module},
    {"normpath", on_path<normalised>},
    {"read", on_file<read_text>},
    {"realpath", on_file<resolved>},
};

}  // namespace

Value fspath(Evaluator& evaluator, const Value& value) {
  const Value method = evaluator.special_method(value, "__fspath__");
  const Value path = method.is_set() ? evaluator.call(method, {}) : value;
  return path.is_text() ? path.as(Type::kStr) : kUnknown;
}

OpenMode mode_of(const Value& flags) {
  // When in doubt, the mode under which the least fails.
  if (!flags.is_number()) return {.global = true};
  const auto has = [&](int64_t flag) { return (flags.number & flag) != 0; };
  return {has(kRtldGlobal), has(kRtldLazy), has(kRtldDeepBind), has(kRtldNoLoad)};
}

void define_host_module(Evaluator& evaluator, Dict& attributes) {
  Heap& heap = evaluator.heap();
  const Platform& platform = evaluator.machine().platform();
  const auto texts = [&](const Strings& strings) {
    const Value list = heap.sequence(Type::kList);
    for (const std::string& text : strings) heap.append(list, heap.text(text));
    return list;
  };
  const auto if_known = [&](const std::string& text) { return text.empty() ? kUnknown : heap.text(text); };
  Dict* environment = &evaluator.modules().environment();
  for (const auto& [name, value] : platform.environment)
    heap.store(*environment, heap.text(name), value ? heap.text(*value) : kWithheldText);

  for (const std::span<const Native> natives :
       {std::span<const Native>(kHostFunctions), process_functions()}) {
    for (const Native& native : natives)
      attributes.put(native.name, {.type = Type::kNative, .native = &native});
  }
  attributes.put("has_program", boolean(platform.program.has_value()));
  attributes.put("may_refuse_writes", boolean(platform.program || evaluator.modules().checks_writes()));
  attributes.put("unknown", kUnknown);
  attributes.put("temporary_folder", text_view(kTemporaryFolder));
  attributes.put("minor", integer(platform.minor));
  attributes.put("free_threaded", boolean(platform.free_threaded));
  attributes.put("may_have_arguments", boolean(platform.may_have_arguments));
  attributes.put("machine", if_known(platform.machine));
  attributes.put("libc", if_known(platform.libc));
  attributes.put("executable", if_known(platform.executable));
  attributes.put("prefix", if_known(platform.prefix));
  attributes.put("url_schemes", texts(platform.url_schemes));
  attributes.put("site_packages", texts(platform.site_packages));
  attributes.put("extension_suffixes", texts(platform.extension_suffixes));
  attributes.put("environ", value_of(environment));
  attributes.put("modules", value_of(evaluator.modules().loaded()));
}

}  // namespace hostfit::python
