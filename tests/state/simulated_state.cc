// Prints what the evaluator holds certain after some imports, for tools/harness/accuracy/state.py.
//
//   simulated-state FOLDER TARGET PYTHON MODULE... < QUESTIONS
//
// Each line of the input is a module, and names that it really has. Each line of the output has fields that
// tabs divide:
//
//   fails    MESSAGE            an import fails, and nothing else is printed
//   imported MODULE             it is in sys.modules
//   lacks    MODULE NAME        one of the names asked about is not there
//   has      MODULE NAME VALUE  a Python expression: `...` is not known, and `other` is no plain value
//
// Every answer is what a further statement would be told, so certain means what it means for a verdict.
#include <fmt/format.h>

#include <iostream>

#include "api/pipeline.h"
#include "imports/python_process.h"
#include "python/importing/modules.h"

namespace hostfit::python {
namespace {

constexpr size_t kMostItems = 64;
constexpr int kDeepest = 3;

class StatePrinter {
 public:
  explicit StatePrinter(Modules& modules) : modules_(modules), evaluator_(modules.evaluator()) {}

  void print_modules() {
    for (const Dict::Entry& entry : snapshot(modules_.loaded()->entries)) {
      if (!entry.key.is(Type::kStr) || !entry.value.is_set()) continue;
      const auto is_there = [&] { return evaluator_.holds(value_of(modules_.loaded()), entry.key) == true; };
      if (certainly(is_there)) fmt::print("imported\t{}\n", entry.key.text());
      if (entry.value.is(Type::kModule)) print_names(entry.key.text(), entry.value);
    }
  }

  // Asking may run a module's __getattr__, so this comes last.
  void print_lacks(std::string_view question) {
    const auto names = words(question, "\t");
    const Value module = names.empty() ? Value() : modules_.loaded()->get(names[0]);
    if (!module.is(Type::kModule)) return;
    for (const std::string_view name : std::span(names).subspan(1)) {
      // Either way to rely on it counts: a branch that is passed over, and an error that fails the import.
      const auto is_passed_over = [&] { return has(module, name) == false; };
      const auto is_an_error = [&] {
        return !evaluator_.find_attribute(module, name).is_set() &&
               modules_.lack_of(module, name) == Certainty::kCertain;
      };
      if (!module.object->attributes->get(name).is_set() &&
          (certainly(is_passed_over) || certainly(is_an_error)))
        fmt::print("lacks\t{}\t{}\n", names[0], name);
    }
  }

 private:
  bool certainly(const std::function<bool()>& question) {
    bool is_certain = false;
    evaluator_.follow([&] { is_certain = question() && !evaluator_.heap().hangs_on_stale(); }, kAsker);
    return is_certain;
  }

  Truth has(const Value& module, std::string_view name) {
    const Value hasattr = modules_.loaded()->get("builtins").object->attributes->get("hasattr");
    return evaluator_.truth(evaluator_.call(hasattr, {module, evaluator_.heap().text(name)}));
  }

  void print_names(std::string_view module_name, const Value& module) {
    for (const Dict::Entry& entry : snapshot(module.object->attributes->entries)) {
      if (!entry.key.is(Type::kStr) || !entry.value.is_set() || entry.doubtful) continue;
      const std::string_view name = entry.key.text();
      // A model has helpers of its own, which no package asks for.
      if ((module.object->is_standard || module_name == "builtins") &&
          (name.starts_with('_') || entry.value.is_object()))
        continue;
      if (name.find_first_of("\t\n") != std::string_view::npos) continue;
      if (certainly([&] { return has(module, name) == true; }))
        fmt::print("has\t{}\t{}\t{}\n", module_name, name, expression_of(entry.value, 0));
    }
  }

  std::string expression_of(const Value& value, int depth) {
    if (value.is_unknown() || value.has_patch_release) return "...";
    if (value.is(Type::kNone) || value.is_number()) return std::string(evaluator_.to_repr(value).text());
    if (value.is_text()) {
      const std::span bytes(reinterpret_cast<const uint8_t*>(value.characters), value.size);
      return fmt::format("{}('{:02x}')", value.is(Type::kStr) ? "text" : "data", fmt::join(bytes, ""));
    }
    if ((!value.is(Type::kTuple) && !value.is(Type::kList)) || stands_in(value)) return "other";
    const List& list = *value.list;
    if (list.stale || depth == kDeepest || list.items.size() > kMostItems) return "...";
    Strings items;
    for (const Value& item : std::span(list.items).first(std::min(list.sure, list.items.size())))
      items.push_back(expression_of(item, depth + 1));
    return fmt::format("Items({}, [{}], {}, {})", value.is(Type::kTuple) ? "'tuple'" : "'list'",
                       join(items, ", "), list.exact() ? "True" : "False",
                       list.has_known_order() ? "True" : "False");
  }

  static constexpr Source kAsker{.file = "<judge>", .module = "<judge>"};

  Modules& modules_;
  Evaluator& evaluator_;
};

void print_state(const Deployment& deployment, const ImportOptions& options) {
  PythonProcess process(deployment, Process::start_python(deployment), options);
  for (const std::string& module : options.modules) {
    if (const auto failure = process.import(module).failure)
      return fmt::print("fails\t{} {}\n", failure->name, cut(failure->message, "\n").first);
  }
  StatePrinter printer(*process.importer().modules());
  printer.print_modules();
  for (std::string question; std::getline(std::cin, question);) printer.print_lacks(question);
}

int run(const Strings& arguments) {
  const CheckRequest request{
      .paths = {arguments.at(0)}, .targets = {arguments.at(1)}, .overrides = {.python = arguments.at(2)}};
  Session session(1);
  const PackageNotes notes = read_package_notes({}, session.limits());
  const ImportOptions options{Strings(arguments.begin() + 3, arguments.end()), notes};
  const auto print = [&](const Artifact& artifact, const Target& target) {
    print_state(Deployment(artifact, target, true, session), options);
    return Assessment();
  };
  std::vector<InputError> errors;
  Installer installer(request.paths, install_options(request), session, errors);
  check_installed(installer, installer.inputs(), find_targets(request.targets, request.overrides, session),
                  print, {}, session, errors);
  for (const InputError& error : errors) fmt::print(stderr, "{}\n", error.message);
  return errors.empty() ? 0 : 2;
}

}  // namespace
}  // namespace hostfit::python

int main(int count, char** arguments) {
  try {
    return hostfit::python::run({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
