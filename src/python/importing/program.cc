// Running a program as `__main__`, and loading an application by its name, as a server does.
#include "base/path.h"
#include "python/importing/modules.h"
#include "python/module_name.h"

namespace hostfit::python {

std::string Modules::absolute(std::string_view path) const {
  if (path.starts_with('/') || working_folder_.empty()) return std::string(path);
  return normal_path(join_path(working_folder_, path));
}

void Modules::run_program(const PythonProgram& program) {
  const Scoped running(is_running_program_, true);
  if (!program.arguments.empty()) {
    const Value arguments = heap().sequence(Type::kList);
    for (const auto& argument : program.arguments)
      heap().append(arguments, argument ? heap().text(*argument) : kUnknown);
    sys_->put("argv", arguments);
  }
  try {
    if (program.kind == PythonProgram::Kind::kModule) {
      run_as_main(program.source);
    } else if (program.kind == PythonProgram::Kind::kScript) {
      run_main(program.source, "");
    } else {
      const std::string_view text = heap().arena().copy(program.source);
      run_main_text(text);
    }
  } catch (const Raised& raised) {
    if (!Evaluator::is_clean_exit(raised.exception)) throw;
  }
}

Value Modules::new_main(std::string_view file, std::string_view package) {
  const Value main = create(kMainModule, file);
  main.object->attributes->put("__package__", package.empty() ? kNone : heap().text(package));
  loaded_->put(kMainModule, main);
  return main;
}

void Modules::run_main(std::string_view file, std::string_view package) {
  run_source(new_main(file, package), file);
}

void Modules::run_main_text(std::string_view text) {
  const Value main = new_main("", "");
  const Node* tree = nullptr;
  try {
    tree = &parse_module(text, heap().arena(), evaluator_.limits());
  } catch (const Error& error) {
    return evaluator_.doubt(Doubt::Kind::kSource, fmt::format("the code that it is given: {}", error.what()));
  }
  const Source source{
      .file = "<string>", .module = kMainModule, .text = text, .may_declare_globals = true, .is_own = true};
  evaluator_.run_module(*tree, *heap().arena().make<Source>(source), *main.object->attributes);
}

// As `python -m` does.
void Modules::run_as_main(const std::string& name) {
  const std::string_view package = parent_module(name);
  if (is_standard(name) == true) {
    require_standard(name);
    import(name);
    return;
  }
  Value parent = package.empty() ? Value() : import(package);
  if (const auto own = replaced_packages_.find(package); own != replaced_packages_.end())
    parent = own->second;
  const Found found = find(name, search_path(parent));
  if (!found.folders.empty() && last_component(name) != kMainModule) return run_as_main(name + ".__main__");
  const PackageNote* note = note_for(name);
  if (found.file.ends_with(".py") && note == nullptr) return run_main(found.file, package);
  // The note takes the place of its `if __name__ == "__main__"`.
  const Value module = import(name);
  if (note == nullptr || !module.is(Type::kModule)) {
    if (found.file.empty())
      evaluator_.doubt(Doubt::Kind::kSource, fmt::format("no file holds {}, but a finder may make it", name));
    return;
  }
  module.object->attributes->put("__name__", text_view(kMainModule));
  run_model(module, note->file, note->source);
}

Value Modules::import_application(std::string_view text, std::string_view complaint) {
  const auto [module, expression] = cut(text, ":");
  Value found = import(heap().arena().copy(module));
  const auto [attributes, call] = cut(heap().arena().copy(expression), "(");
  for (const std::string_view name : words(attributes, ". ")) {
    if (found.is(Type::kModule) && !complaint.empty() && !evaluator_.find_attribute(found, name).is_set())
      return evaluator_.raise_for(lack_of(found, name), "SystemExit", complaint);
    found = evaluator_.attribute(found, name);
  }
  Arguments arguments{.open = trim(call) != ")"};
  return call.empty() ? found : evaluator_.call(found, arguments);
}

// A server that no note describes would pass without its application.
void Modules::doubt_unimported_applications(const PythonProgram& program) {
  for (const auto& argument : program.arguments) {
    const auto [module, name] = cut(argument ? std::string_view(*argument) : "", ":");
    const auto is_name = [](std::string_view word) {
      return !word.empty() && std::ranges::all_of(word, in_word);
    };
    if (!is_name(name) || is_digit(name[0]) || !std::ranges::all_of(split(module, "."), is_name) ||
        is_imported(module))
      continue;
    const Value folder = heap().text(working_folder_);
    if (find_along(top_level(module), heap().sequence(Type::kList, {&folder, 1})).exists())
      evaluator_.doubt(Doubt::Kind::kSource,
                       fmt::format("the program is given {}, and how it loads that is not known", *argument));
  }
}

}  // namespace hostfit::python
