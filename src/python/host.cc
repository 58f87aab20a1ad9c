// The module `_host`: files, the loader and the import system, for the models under data/stdlib.
#include "base/path.h"
#include "python/modules.h"
#include "python/natives.h"

namespace hostfit::python {
namespace {

constexpr int64_t kRtldLazy = 1, kRtldNoLoad = 4, kRtldDeepBind = 8, kRtldGlobal = 0x100;

Value fspath(Interpreter& interpreter, const Value& value) {
  const Value method = interpreter.special_method(value, "__fspath__");
  const Value path = method.is_set() ? interpreter.call(method, {}) : value;
  return path.is_text() ? path.as(Type::kStr) : kUnknown;
}

// Makes a native of a function of one path.
template <Value (*Work)(Interpreter&, std::string_view)>
Value on_path(Interpreter& interpreter, Arguments& arguments) {
  const Value path = fspath(interpreter, arguments[0]);
  return path.is_text() ? Work(interpreter, path.text()) : kUnknown;
}

// The working folder is not known, and is taken to hold nothing.
PathKind kind_at(Interpreter& interpreter, std::string_view path) {
  interpreter.charge(20);
  interpreter.modules().note_look_at(path);
  return path.starts_with('/') ? interpreter.machine().kind_of(path) : PathKind::kAbsent;
}

template <PathKind... Wanted>
Value is_kind(Interpreter& interpreter, std::string_view path) {
  const PathKind kind = kind_at(interpreter, path);
  return kind == PathKind::kUnseen ? kUnknown : boolean(((kind == Wanted) || ...));
}

// None when it is not a folder.
Value list_folder(Interpreter& interpreter, std::string_view path) {
  const PathKind kind = kind_at(interpreter, path);
  if (kind != PathKind::kFolder) return kind == PathKind::kUnseen ? interpreter.guess_import() : kNone;
  Heap& heap = interpreter.heap();
  const Value names = heap.sequence(Type::kList);
  for (const std::string& name : interpreter.modules().listing(path)) heap.append(names, heap.text(name));
  return names;
}

// What the code reads can end up in a report, so it is shown only what is installed.
bool may_read(Machine& machine, std::string_view path) {
  const std::string real = machine.real_path(path);
  return real.ends_with("/os-release") ||
         std::ranges::any_of(machine.platform().site_packages, [&](const std::string& site) {
           return is_within(real, machine.real_path(site));
         });
}

// None when it is not a file.
Value read_text(Interpreter& interpreter, std::string_view path) {
  const PathKind kind = kind_at(interpreter, path);
  if (kind != PathKind::kFile) return kind == PathKind::kUnseen ? kUnknown : kNone;
  if (!may_read(interpreter.machine(), path)) return kUnknown;
  const auto bytes = interpreter.machine().read_file(path);
  return bytes ? interpreter.heap().text(bytes->view()) : kUnknown;
}

void expand_pattern(Interpreter& interpreter, const std::string& folder,
                    std::span<const std::string_view> parts, const Value& found, int depth) {
  constexpr int kDeepest = 16;
  const PathKind kind = interpreter.machine().kind_of(folder);
  interpreter.charge(20);
  if (kind == PathKind::kUnseen || depth > kDeepest) return found.list->doubt_from(found.list->items.size());
  if (kind == PathKind::kAbsent) return;
  if (parts.empty()) return interpreter.heap().append(found, interpreter.heap().text(folder));
  if (parts[0].find_first_of("*?[") == std::string_view::npos) {
    return expand_pattern(interpreter, join_path(folder, parts[0]), parts.subspan(1), found, depth);
  }
  if (kind != PathKind::kFolder) return;
  const bool recurses = parts[0] == "**";
  if (recurses) expand_pattern(interpreter, folder, parts.subspan(1), found, depth + 1);
  for (const std::string& name : interpreter.modules().listing(folder)) {
    if (name.starts_with('.') || !matches_pattern(parts[0], name)) continue;
    expand_pattern(interpreter, join_path(folder, name), parts.subspan(recurses ? 0 : 1), found, depth + 1);
  }
}

Value glob(Interpreter& interpreter, std::string_view pattern) {
  const Value found = interpreter.heap().sequence(Type::kList);
  const auto parts = words(pattern, "/");
  if (parts.size() > 100) return kUnknown;
  interpreter.modules().note_look_at(pattern);
  if (pattern.starts_with('/')) expand_pattern(interpreter, "/", parts, found, 0);
  return found;
}

Value join_paths(Interpreter& interpreter, Arguments& arguments) {
  std::string joined;
  for (const Value& argument : arguments.positional) {
    const Value part = fspath(interpreter, argument);
    if (!part.is_text() || joined.size() > Heap::kTextBytes) return kUnknown;
    if (part.text().starts_with('/')) joined.clear();
    if (!joined.empty() && !joined.ends_with('/')) joined += '/';
    joined += part.text();
  }
  return arguments.open ? kUnknown : interpreter.heap().text(joined);
}

Value normalised(Interpreter& interpreter, std::string_view path) {
  const std::string normal = normal_path(path);
  return interpreter.heap().text(normal.empty() ? "." : normal);
}

Value resolved(Interpreter& interpreter, std::string_view path) {
  return path.starts_with('/') ? interpreter.heap().text(interpreter.machine().real_path(path)) : kUnknown;
}

Value matches(Interpreter&, Arguments& arguments) {
  if (!arguments[0].is_text() || !arguments[1].is_text()) return kUnknown;
  return boolean(matches_pattern(arguments[1].text(), arguments[0].text()));
}

// Gives the handle.
Value dlopen(Interpreter& interpreter, Arguments& arguments) {
  if (arguments[0].is(Type::kNone) || interpreter.speculating()) return kUnknown;
  const Value name = fspath(interpreter, arguments[0]);
  if (!name.is_text()) {
    interpreter.doubt(Doubt::Kind::kLibraryName, "it opens a library whose name could not be worked out");
    return interpreter.guess_import();
  }
  const Opened opened = interpreter.machine().open_library(name.text(), mode_of(arguments[1]));
  interpreter.note_load(opened, "OSError");
  if (opened.status != Opened::Status::kFailed) return integer(static_cast<int64_t>(opened.attempt) + 1);
  const int failure = interpreter.note_failure({.attempt = opened.attempt, .message = opened.error});
  throw Raised{interpreter.exception("OSError", opened.error, failure)};
}

// True, or Unknown when that cannot be seen.
Value dlsym(Interpreter& interpreter, Arguments& arguments) {
  if (!arguments[0].is(Type::kInt) || !arguments[1].is_text()) return interpreter.guess();
  const size_t attempt = arguments[0].number - 1;
  const auto error = interpreter.machine().symbol_error(attempt, arguments[1].text());
  if (!error || error->empty()) return error ? boolean(true) : interpreter.guess();
  const int failure = interpreter.note_failure({.kind = Failure::Kind::kSymbol,
                                                .attempt = attempt,
                                                .name = std::string(arguments[1].text()),
                                                .message = *error});
  throw Raised{interpreter.exception("AttributeError", *error, failure)};
}

Value find_library(Interpreter& interpreter, std::string_view name) {
  const auto soname = interpreter.machine().find_library(name);
  if (!soname) return kUnknown;
  if (!soname->empty()) return interpreter.heap().text(*soname);
  interpreter.suspect(interpreter.note_failure({.kind = Failure::Kind::kLibrary, .name = std::string(name)}));
  return kNone;
}

Value import_module(Interpreter& interpreter, Arguments& arguments) {
  Modules& modules = interpreter.modules();
  if (!arguments[0].is(Type::kStr)) return modules.import_unknown();
  const std::string_view name = arguments[0].text();
  const size_t dots = std::min(name.find_first_not_of('.'), name.size());
  Dict& scope = *interpreter.heap().dict();
  scope.put("__package__", arguments.at(1, "package"));
  const auto absolute = modules.absolute_name(name.substr(dots), dots, scope);
  return absolute ? modules.import(*absolute) : modules.import_unknown();
}

Value new_module(Interpreter& interpreter, Arguments& arguments) {
  const Value file = fspath(interpreter, arguments[1]);
  return interpreter.modules().create(arguments[0].is(Type::kStr) ? arguments[0].text() : "",
                                      file.is_text() ? file.text() : "");
}

Value execute_module(Interpreter& interpreter, Arguments& arguments) {
  const Value module = arguments[0];
  const Value file = fspath(interpreter, arguments[1]);
  if (!module.is(Type::kModule) || !file.is_text() ||
      !(file.text().ends_with(".so") || may_read(interpreter.machine(), file.text()))) {
    Heap::expose(module);
    return interpreter.modules().import_unknown();
  }
  if (kind_at(interpreter, file.text()) == PathKind::kAbsent && file.text().ends_with(".py")) {
    throw Raised{interpreter.exception("FileNotFoundError", file.text())};
  }
  interpreter.modules().execute(module, file.text());
  return kNone;
}

Value named_tuple(Interpreter& interpreter, Arguments& arguments) {
  const Value tuple = interpreter.heap().sequence(Type::kTuple);
  tuple.list->fields = interpreter.heap().dict();
  for (const auto& [name, value] : arguments.keywords) {
    interpreter.heap().append(tuple, value);
    tuple.list->fields->put(name, value);
  }
  return tuple;
}

// The globals of the function that is so many calls above the caller of a model.
Value frame_globals(Interpreter& interpreter, Arguments& arguments) {
  const Frame* frame = arguments[0].is_number() ? interpreter.user_frame() : nullptr;
  for (int64_t depth = arguments[0].number; frame != nullptr && depth > 0; --depth) {
    frame = frame->function != nullptr ? frame->caller : nullptr;
  }
  return frame != nullptr ? value_of(frame->globals) : kUnknown;
}

// For a model's class that does more than the model says.
Value foreign(Interpreter&, Arguments& arguments) {
  if (arguments[0].is(Type::kClass)) arguments[0].object->foreign = true;
  return arguments[0].is_set() ? arguments[0] : kUnknown;
}

constexpr Native kHostFunctions[] = {
    {"dlopen", dlopen},
    {"dlsym", dlsym},
    {"execute_module", execute_module},
    {"libc_version",
     [](Interpreter& interpreter, Arguments&) {
       const std::string version = interpreter.machine().libc_version();
       return version.empty() ? kUnknown : interpreter.heap().text(version);
     }},
    {"exists", on_path<is_kind<PathKind::kFile, PathKind::kFolder>>},
    {"find_distribution",
     [](Interpreter& interpreter, Arguments& arguments) {
       return arguments[0].is_text() ? interpreter.modules().find_distribution(arguments[0].text())
                                     : kUnknown;
     }},
    {"find_library", on_path<find_library>},
    {"find_module",
     [](Interpreter& interpreter, Arguments& arguments) {
       return arguments[0].is_text() ? interpreter.modules().describe(arguments[0].text()) : kUnknown;
     }},
    {"fnmatch", matches},
    {"foreign", foreign},
    {"frame_globals", frame_globals},
    {"fspath",
     [](Interpreter& interpreter, Arguments& arguments) { return fspath(interpreter, arguments[0]); }},
    {"glob", on_path<glob>},
    {"import_module", import_module},
    {"isdir", on_path<is_kind<PathKind::kFolder>>},
    {"isfile", on_path<is_kind<PathKind::kFile>>},
    {"join", join_paths},
    {"listdir", on_path<list_folder>},
    {"named_tuple", named_tuple},
    {"new_module", new_module},
    {"normpath", on_path<normalised>},
    {"read", on_path<read_text>},
    {"realpath", on_path<resolved>},
    {"yielded",
     [](Interpreter& interpreter, Arguments& arguments) {
       return arguments[0].is(Type::kGenerator) ? value_of(interpreter.items(arguments[0]), Type::kList)
                                                : kUnknown;
     }},
};

}  // namespace

OpenMode mode_of(const Value& flags) {
  // When in doubt, the mode under which the least fails.
  if (!flags.is_number()) return {.global = true};
  const auto has = [&](int64_t flag) { return (flags.number & flag) != 0; };
  return {has(kRtldGlobal), has(kRtldLazy), has(kRtldDeepBind), has(kRtldNoLoad)};
}

void define_host_module(Interpreter& interpreter, Dict& attributes) {
  Heap& heap = interpreter.heap();
  const Platform& platform = interpreter.machine().platform();
  const auto texts = [&](const Strings& strings) {
    const Value list = heap.sequence(Type::kList);
    for (const std::string& text : strings) heap.append(list, heap.text(text));
    return list;
  };
  const auto if_known = [&](const std::string& text) { return text.empty() ? kUnknown : heap.text(text); };
  Dict* environment = heap.dict();
  for (const auto& [name, value] : platform.environment)
    heap.store(*environment, heap.text(name), value ? heap.text(*value) : kUnknown);

  for (const Native& native : kHostFunctions)
    attributes.put(native.name, {.type = Type::kNative, .native = &native});
  attributes.put("unknown", kUnknown);
  attributes.put("minor", integer(platform.minor));
  attributes.put("free_threaded", boolean(platform.free_threaded));
  attributes.put("machine", if_known(platform.machine));
  attributes.put("libc", if_known(platform.libc));
  attributes.put("executable", if_known(platform.executable));
  attributes.put("prefix", if_known(platform.prefix));
  attributes.put("site_packages", texts(platform.site_packages));
  attributes.put("extension_suffixes", texts(platform.extension_suffixes));
  attributes.put("environ", value_of(environment));
  attributes.put("modules", value_of(interpreter.modules().loaded()));
}

}  // namespace hostfit::python
