#include "imports/survey/source_index.h"

#include <array>
#include <map>

#include "base/parallel.h"
#include "base/path.h"
#include "base/search.h"
#include "imports/parsed_sources.h"
#include "python/module_name.h"

namespace hostfit {
namespace {

// Keeps a package's sources for the next target.
struct SourceMemo {
  std::mutex lock;
  std::map<std::tuple<const void*, std::string, size_t>, std::shared_ptr<PackageSources>> by_package;
};

// A submodule's import is that of its packages too.
bool has_import_of(const SourceSummary::Names& imports, std::string_view module) {
  const auto next = imports.lower_bound(std::string(module) + ".");
  return imports.contains(module) || (next != imports.end() && next->starts_with(std::string(module) + "."));
}

// Whole, or as the end that a relative import or a joined name would have.
bool has_name_of(const SourceSummary& summary, std::string_view module) {
  return std::ranges::any_of(summary.texts, [&](std::string_view text) {
    return !text.ends_with('.') && ("." + std::string(module)).ends_with("." + std::string(trim(text, ".")));
  });
}

}  // namespace

SourceIndex::SourceIndex(const Deployment& deployment, const Package& package, size_t most_sources)
    : deployment_(deployment), package_(package), most_sources_(most_sources) {
  if (!deployment.is_off_target(package.path)) return;
  auto& memo = memo_of<SourceMemo>(deployment.session());
  const std::scoped_lock lock(memo.lock);
  known_ =
      memo.by_package
          .try_emplace({identity_of(deployment.artifact(), deployment.session()), package.path, most_sources},
                       known_)
          .first->second;
}

void SourceIndex::read_folder(const std::string& folder, const std::string& module, int depth,
                              std::vector<PackageSources::Source>& sources) const {
  constexpr int kPackageDepth = 16;
  const FileSystem& files = deployment_.files();
  for (const std::string& name : files.list(folder)) {
    const std::string stem(cut(name, ".").first);
    const std::string path = join_path(folder, name);
    if (!is_identifier(stem) || is_scaffolding(stem)) continue;
    const std::string inner = stem == "__init__" ? module : join(std::array{module, stem}, ".");
    if (name == stem + ".py") {
      if (auto text = files.read(path))
        sources.push_back({inner, module, files.resolve(path).entry.file, std::move(*text)});
    } else if (name == stem && depth < kPackageDepth && sources.size() < most_sources_ &&
               files.link_at(path).empty()) {
      read_folder(path, inner, depth + 1, sources);
    }
  }
}

Strings SourceIndex::modules_where(std::string_view word, std::string_view near,
                                   const std::function<bool(const SourceSummary&)>& matches) {
  const std::scoped_lock lock(known_->lock);
  if (!known_->sources) {
    known_->sources.emplace();
    if (auto text = deployment_.files().read(package_.path))
      known_->sources->push_back({package_.module, std::string(python::parent_module(package_.module)),
                                  deployment_.files().resolve(package_.path).entry.file, std::move(*text)});
    read_folder(package_.path, package_.module, 0, *known_->sources);
  }
  std::vector<PackageSources::Source>& sources = *known_->sources;
  if (!known_->by_word.contains(word)) {
    std::vector<size_t> holders;
    for (size_t index = 0; index < sources.size(); ++index) {
      if (find_bytes(sources[index].text.view(), word) != std::string_view::npos) holders.push_back(index);
    }
    parallel_for(deployment_.session(), holders.size(), [&](size_t index) {
      PackageSources::Source& source = sources[holders[index]];
      if (source.summary) return;
      const auto parsed = parsed_source(source.file, deployment_.session());
      if (parsed) source.summary = summarise_source(*parsed, source.package, deployment_.session().limits());
      // One that cannot be parsed cannot be imported either.
      if (!source.summary) source.summary.emplace();
    });
    known_->by_word.emplace(word, std::move(holders));
  }
  Strings modules;
  for (const size_t index : known_->by_word.find(word)->second) {
    if (sources[index].module != near && matches(*sources[index].summary))
      modules.push_back(sources[index].module);
  }
  std::ranges::stable_sort(modules, std::greater(), [&](const std::string& module) {
    return std::ranges::mismatch(module, near).in1 - module.begin();
  });
  return modules;
}

Strings SourceIndex::importers_of(std::string_view module) {
  std::unique_lock lock(known_->lock);
  if (const auto known = known_->importers.find(module); known != known_->importers.end())
    return known->second;
  lock.unlock();
  Strings found = modules_where(python::last_component(module), module, [&](const SourceSummary& summary) {
    return has_import_of(summary.imported, module) || has_name_of(summary, module);
  });
  lock.lock();
  return known_->importers.try_emplace(std::string(module), std::move(found)).first->second;
}

Strings SourceIndex::sure_importers_of(std::string_view module) {
  return modules_where(python::last_component(module), module, [&](const SourceSummary& summary) {
    const bool computes = summary.called.contains("import_module") || summary.called.contains("__import__");
    return has_import_of(summary.imported, module) || (computes && has_name_of(summary, module));
  });
}

Strings SourceIndex::dependents_of(std::string_view module) {
  return modules_where(python::last_component(module), module,
                       [&](const SourceSummary& summary) { return has_import_of(summary.required, module); });
}

bool SourceIndex::is_needed(std::string_view module) {
  const auto is_among = [&](SourceSummary::Names SourceSummary::* imports) {
    return !modules_where(python::last_component(module), module, [&](const SourceSummary& summary) {
              return has_import_of(summary.*imports, module);
            }).empty();
  };
  return is_among(&SourceSummary::needed) && !is_among(&SourceSummary::tried);
}

bool SourceIndex::is_tried(std::string_view module) {
  return !modules_where(python::last_component(module), module, [&](const SourceSummary& summary) {
            return has_import_of(summary.tried, module);
          }).empty();
}

Strings SourceIndex::users_of(std::string_view word) {
  return modules_where(word, "", [&](const SourceSummary& summary) {
    const auto has_it = [&](std::string_view text) { return has_text(text, word); };
    return std::ranges::any_of(summary.used, has_it) || std::ranges::any_of(summary.texts, has_it);
  });
}

Strings SourceIndex::callers_of(std::string_view function, std::string_view near) {
  return modules_where(function, near,
                       [&](const SourceSummary& summary) { return summary.called.contains(function); });
}

bool SourceIndex::builds_on(std::string_view start) {
  return !modules_where(start, "", [&](const SourceSummary& summary) {
            return std::ranges::any_of(summary.starts,
                                       [&](std::string_view text) { return text.ends_with(start); });
          }).empty();
}

}  // namespace hostfit
