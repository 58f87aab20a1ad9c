// Following an import is a function of what the machine answers, and most targets answer alike. So each
// course that imports have taken is kept as a tree of questions and answers. On a new machine the questions
// are asked again, which also makes its loads, and Python code is evaluated only once an answer is new.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <variant>

#include "base/session.h"
#include "python/importing/package_notes.h"
#include "python/machine.h"
#include "python/outcome.h"

namespace hostfit::python {

class Modules;

class ImportMemo {
  friend class Importer;
  using Answer = std::variant<bool, PathKind, Supply, std::string, Strings, std::optional<std::string>,
                              std::optional<Bytes>, std::shared_ptr<const ParsedSource>, Opened, Denial,
                              std::optional<std::vector<int>>>;
  using Question = std::function<Answer(Machine&)>;

  // Of a file's contents, which are not kept.
  struct Digest {
    size_t size;
    size_t hash;
    auto operator<=>(const Digest&) const = default;
  };
  // Answers are compared whole, so that no part of one can be overlooked.
  using AnswerKey = std::variant<bool, PathKind, Supply, std::string, Strings, std::optional<std::string>,
                                 std::optional<Digest>, Opened, Denial, std::optional<std::vector<int>>>;
  // All that a course depends on before its first question: the subject, the notes and the platform.
  using Start = std::tuple<const void*, const PackageNotes*, Platform>;

  struct Step {
    Question question;                 // what comes next; or else
    std::unique_ptr<Outcome> outcome;  // the import ends here; or else no course has gone further
    std::map<AnswerKey, Step*> next;   // by the answer, or by the module that is imported next
  };

  struct Courses {
    std::map<Start, Step> starts;
    std::deque<Step> steps;
  };

  std::mutex lock_;  // for all steps. A question or outcome is set once, and then read without it
  std::shared_ptr<Courses> courses_;
};

// The imports of one process.
class Importer : private Machine {
 public:
  // All must outlive it. Machines with the same `subject` agree on every path that is `is_subject_file`.
  Importer(Machine& machine, const void* subject, const PackageNotes& notes, Session& session);
  ~Importer() override;

  Outcome follow_import(std::string_view name);
  // Null while all imports have taken known courses.
  Modules* modules() const { return modules_.get(); }

 private:
  using Answer = ImportMemo::Answer;

  static ImportMemo::AnswerKey key_of(const Answer& answer);
  void go_on(ImportMemo::AnswerKey key);
  const Outcome* follow_known_course();
  template <typename Ask>
  auto ask(Ask question);
  template <typename Result>
  Result ask_about(std::string_view path, Result (Machine::*question)(std::string_view));

  const Platform& platform() const override { return machine_.platform(); }
  std::string libc_version() override;
  std::optional<std::vector<int>> gpus(GpuQuestion question) override;
  PathKind kind_of(std::string_view path) override;
  std::string real_path(std::string_view path) override;
  Strings list_folder(std::string_view path) override;
  std::shared_ptr<const Strings> shared_listing(std::string_view path) override;
  std::optional<Bytes> read_file(std::string_view path) override;
  Denial denial_of(FileUse use, std::string_view path, bool is_read_only) override;
  std::shared_ptr<const ParsedSource> read_source(std::string_view path) override;
  Opened import_extension(std::string_view path, std::string_view module, OpenMode mode) override;
  Opened import_standard_extension(std::string_view module, bool is_required) override;
  std::string library_version(std::string_view module) override;
  bool has_failing_file(std::string_view path) override;
  Opened open_library(std::string_view name, OpenMode mode) override;
  std::optional<std::string> symbol_error(size_t attempt, std::string_view symbol) override;
  std::optional<std::string> find_library(std::string_view name) override;
  Supply supply_of(std::string_view top_level_module) override;

  Machine& machine_;
  const PackageNotes& notes_;
  Session& session_;
  ImportMemo& memo_;
  std::shared_ptr<ImportMemo::Courses> courses_;
  ImportMemo::Step* step_ = nullptr;
  // What happened on known courses. The evaluation, if it has to start, catches up on these.
  Strings imported_;
  std::deque<Answer> answers_;
  std::unique_ptr<Modules> modules_;
};

}  // namespace hostfit::python
