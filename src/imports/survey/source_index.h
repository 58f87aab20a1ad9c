// Which of a package's Python modules, less its tests, mention something in their code.
#pragma once

#include <mutex>

#include "imports/survey/packages.h"
#include "imports/survey/source_summary.h"

namespace hostfit {

// One package's sources, which are read on first use. Each is summarised when a question may concern it.
struct PackageSources {
  struct Source {
    std::string module;
    std::string package;
    FilePointer file;
    Bytes text;
    std::optional<SourceSummary> summary;
  };
  std::mutex lock;
  std::optional<std::vector<Source>> sources;
  StringMap<std::vector<size_t>> by_word;  // those whose text has it
  StringMap<Strings> importers;            // by module, once asked for
};

// Each answer has the modules that are nearest to `near` first, and not that one.
class SourceIndex {
 public:
  // Past `most_sources`, no further folder is entered.
  SourceIndex(const Deployment& deployment, const Package& package, size_t most_sources = SIZE_MAX);

  // Those that have a statement which imports the module, or a string that could be its name.
  Strings importers_of(std::string_view module);
  // Those that have such a statement, or else have such a string and call the import system.
  Strings sure_importers_of(std::string_view module);
  // Those whose own import fails if that one does.
  Strings dependents_of(std::string_view module);
  // Whether some function imports it under no condition, and nothing tries it.
  bool is_needed(std::string_view module);
  // Some source imports it under a guard.
  bool is_tried(std::string_view module);
  // Those in which it is a name, or part of a string.
  Strings users_of(std::string_view word);
  Strings callers_of(std::string_view function, std::string_view near);
  // Whether some code joins more to a string that ends so.
  bool builds_on(std::string_view start);

 private:
  void read_folder(const std::string& folder, const std::string& module, int depth,
                   std::vector<PackageSources::Source>& sources) const;
  // Only a file whose text has `word` can match, so no other is parsed.
  Strings modules_where(std::string_view word, std::string_view near,
                        const std::function<bool(const SourceSummary&)>& matches);

  const Deployment& deployment_;
  const Package& package_;
  size_t most_sources_;
  std::shared_ptr<PackageSources> known_ = std::make_shared<PackageSources>();
};

}  // namespace hostfit
