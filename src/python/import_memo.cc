#include "python/import_memo.h"

#include "python/importing/modules.h"

namespace hostfit::python {

Importer::Importer(Machine& machine, const void* subject, const PackageNotes& notes, Session& session)
    : machine_(machine), notes_(notes), session_(session), memo_(memo_of<ImportMemo>(session)) {
  // Targets that never answer alike must not fill the memory.
  constexpr size_t kMostSteps = 50'000;
  const std::scoped_lock lock(memo_.lock_);
  if (!memo_.courses_ || memo_.courses_->steps.size() > kMostSteps)
    memo_.courses_ = std::make_shared<ImportMemo::Courses>();
  courses_ = memo_.courses_;
  step_ = &courses_->starts[{subject, &notes, machine.platform()}];
}

Importer::~Importer() = default;

ImportMemo::AnswerKey Importer::key_of(const Answer& answer) {
  const auto key = []<typename Value>(const Value& value) -> ImportMemo::AnswerKey {
    if constexpr (std::same_as<Value, std::optional<Bytes>>) {
      return value ? std::optional(
                         ImportMemo::Digest{value->size(), std::hash<std::string_view>()(value->view())})
                   : std::nullopt;
    } else if constexpr (std::same_as<Value, std::shared_ptr<const ParsedSource>>) {
      return value ? std::optional(ImportMemo::Digest{value->text().size(),
                                                      std::hash<std::string_view>()(value->text())})
                   : std::nullopt;
    } else {
      return value;
    }
  };
  return std::visit(key, answer);
}

void Importer::go_on(ImportMemo::AnswerKey key) {
  const std::scoped_lock lock(memo_.lock_);
  ImportMemo::Step*& next = step_->next[std::move(key)];
  if (next == nullptr) next = &courses_->steps.emplace_back();
  step_ = next;
}

// Null when an answer leads off it.
const Outcome* Importer::follow_known_course() {
  while (true) {
    {
      const std::scoped_lock lock(memo_.lock_);
      if (!step_->question) return step_->outcome.get();
    }
    go_on(key_of(answers_.emplace_back(step_->question(machine_))));
  }
}

Outcome Importer::follow_import(std::string_view name) {
  go_on(std::string(name));
  if (!modules_) {
    if (const Outcome* known = follow_known_course()) {
      imported_.emplace_back(name);
      return *known;
    }
    modules_ = std::make_unique<Modules>(static_cast<Machine&>(*this), notes_, session_);
    for (const std::string& earlier : imported_) modules_->follow_import(earlier);
  }
  Outcome outcome = modules_->follow_import(name);
  const std::scoped_lock lock(memo_.lock_);
  if (!step_->outcome) step_->outcome = std::make_unique<Outcome>(outcome);
  return outcome;
}

template <typename Ask>
auto Importer::ask(Ask question) {
  using Result = decltype(question(machine_));
  if (answers_.empty()) {
    answers_.emplace_back(question(machine_));
    {
      const std::scoped_lock lock(memo_.lock_);
      if (!step_->question) step_->question = std::move(question);
    }
    go_on(key_of(answers_.back()));
  }
  Result result = std::get<Result>(std::move(answers_.front()));
  answers_.pop_front();
  return result;
}

template <typename Result>
Result Importer::ask_about(std::string_view path, Result (Machine::*question)(std::string_view)) {
  if (machine_.is_subject_file(path)) return (machine_.*question)(path);
  return ask([question, kept = std::string(path)](Machine& machine) { return (machine.*question)(kept); });
}

PathKind Importer::kind_of(std::string_view path) { return ask_about(path, &Machine::kind_of); }
std::string Importer::real_path(std::string_view path) { return ask_about(path, &Machine::real_path); }
Strings Importer::list_folder(std::string_view path) { return ask_about(path, &Machine::list_folder); }
std::shared_ptr<const Strings> Importer::shared_listing(std::string_view path) {
  return machine_.is_subject_file(path) ? machine_.shared_listing(path) : Machine::shared_listing(path);
}
std::optional<Bytes> Importer::read_file(std::string_view path) {
  return ask_about(path, &Machine::read_file);
}

std::shared_ptr<const ParsedSource> Importer::read_source(std::string_view path) {
  return ask_about(path, &Machine::read_source);
}

Denial Importer::denial_of(FileUse use, std::string_view path, bool is_read_only) {
  return ask(
      [=, kept = std::string(path)](Machine& machine) { return machine.denial_of(use, kept, is_read_only); });
}

std::string Importer::libc_version() {
  return ask([](Machine& machine) { return machine.libc_version(); });
}

std::optional<std::vector<int>> Importer::gpus(GpuQuestion question) {
  return ask([question](Machine& machine) { return machine.gpus(question); });
}

Opened Importer::import_extension(std::string_view path, std::string_view module, OpenMode mode) {
  return ask([file = std::string(path), name = std::string(module), mode](Machine& machine) {
    return machine.import_extension(file, name, mode);
  });
}

Opened Importer::import_standard_extension(std::string_view module, bool is_required) {
  return ask([name = std::string(module), is_required](Machine& machine) {
    return machine.import_standard_extension(name, is_required);
  });
}

std::string Importer::library_version(std::string_view module) {
  return ask([name = std::string(module)](Machine& machine) { return machine.library_version(name); });
}

bool Importer::has_failing_file(std::string_view path) {
  return ask([kept = std::string(path)](Machine& machine) { return machine.has_failing_file(kept); });
}

Opened Importer::open_library(std::string_view name, OpenMode mode) {
  return ask([kept = std::string(name), mode](Machine& machine) { return machine.open_library(kept, mode); });
}

std::optional<std::string> Importer::symbol_error(size_t attempt, std::string_view symbol) {
  return ask([attempt, name = std::string(symbol)](Machine& machine) {
    return machine.symbol_error(attempt, name);
  });
}

std::optional<std::string> Importer::find_library(std::string_view name) {
  return ask([kept = std::string(name)](Machine& machine) { return machine.find_library(kept); });
}

Supply Importer::supply_of(std::string_view top_level_module) {
  return ask([name = std::string(top_level_module)](Machine& machine) { return machine.supply_of(name); });
}

}  // namespace hostfit::python
