// Which of a package's Python sources, less its tests, mention a name.
#pragma once

#include <map>
#include <mutex>

#include "imports/packages.h"

namespace hostfit {

// One package's sources, which are read on first use, and the searches made in them.
struct SearchedSources {
  struct Source {
    std::string module;
    Bytes text;
  };
  std::mutex lock;
  std::optional<std::vector<Source>> sources;
  StringMap<Strings> importers;
  StringMap<Strings> holders;
};

class SourceIndex {
 public:
  // Past `most_sources`, no further folder is entered.
  SourceIndex(const Deployment& deployment, const Package& package, size_t most_sources = SIZE_MAX);

  // The modules that may import one called `name`, the nearest to `near` first.
  Strings importers_of(std::string_view name, std::string_view near);
  // The modules that hold the text anywhere.
  Strings holders_of(std::string_view text, std::string_view near);

 private:
  using Matcher = bool (*)(std::string_view source, std::string_view wanted);

  void read_folder(const std::string& folder, const std::string& module, int depth,
                   std::vector<SearchedSources::Source>& sources) const;
  Strings modules_where(Matcher matches, std::string_view wanted, std::string_view near,
                        StringMap<Strings>& known);

  const FileSystem& files_;
  const Package& package_;
  size_t most_sources_;
  std::shared_ptr<SearchedSources> searched_ = std::make_shared<SearchedSources>();
};

}  // namespace hostfit
