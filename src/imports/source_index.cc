#include "imports/source_index.h"

#include <array>

#include "base/path.h"
#include "base/search.h"

namespace hostfit {
namespace {

// Keeps the searches in a package's sources for the next target.
struct SourceMemo {
  std::mutex lock;
  std::map<std::pair<const void*, std::string>, std::shared_ptr<SearchedSources>> by_package;
};

// Where the text has `name` as a whole word, on a line that `accepts`.
bool has_word(std::string_view text, std::string_view name,
              const std::function<bool(std::string_view before, std::string_view after)>& accepts) {
  for (size_t at = 0; (at = find_bytes(text, name, at)) != std::string_view::npos; at += name.size()) {
    const std::string_view after = text.substr(at + name.size(), 200);
    const std::string_view window = text.substr(at - std::min<size_t>(at, 200), std::min<size_t>(at, 200));
    const std::string_view before = window.substr(window.rfind('\n') + 1);
    if ((!before.empty() && in_word(before.back())) || (!after.empty() && in_word(after[0]))) continue;
    if (accepts(trim(before), cut(after, "\n").first)) return true;
  }
  return false;
}

// In an import statement or its list of names, or ending a string.
bool looks_like_import(std::string_view before, std::string_view after) {
  if (has_text(before, "#") || before.starts_with(">>>")) return false;
  if (before.starts_with("from ") || has_text(before, "import")) return true;
  if (after.starts_with('"') || after.starts_with('\'')) {
    return before.ends_with(after[0]) || before.ends_with('.');
  }
  return before.empty() && (after.starts_with(',') || after.starts_with(" as "));
}

}  // namespace

SourceIndex::SourceIndex(const Deployment& deployment, const Package& package, size_t most_sources)
    : files_(deployment.files()), package_(package), most_sources_(most_sources) {
  if (!deployment.is_off_target(package.path)) return;
  auto& memo = memo_of<SourceMemo>(deployment.session());
  const std::scoped_lock lock(memo.lock);
  searched_ =
      memo.by_package
          .try_emplace({identity_of(deployment.artifact(), deployment.session()), package.path}, searched_)
          .first->second;
}

void SourceIndex::read_folder(const std::string& folder, const std::string& module, int depth,
                              std::vector<SearchedSources::Source>& sources) const {
  constexpr int kPackageDepth = 16;
  for (const std::string& name : files_.list(folder)) {
    const std::string stem(cut(name, ".").first);
    const std::string path = join_path(folder, name);
    if (!is_identifier(stem) || is_scaffolding(stem)) continue;
    const std::string inner = stem == "__init__" ? module : join(std::array{module, stem}, ".");
    if (name == stem + ".py") {
      if (auto text = files_.read(path)) sources.push_back({inner, std::move(*text)});
    } else if (name == stem && depth < kPackageDepth && sources.size() < most_sources_ &&
               files_.link_at(path).empty()) {
      read_folder(path, inner, depth + 1, sources);
    }
  }
}

Strings SourceIndex::modules_where(Matcher matches, std::string_view wanted, std::string_view near,
                                   StringMap<Strings>& known) {
  const std::scoped_lock lock(searched_->lock);
  auto& sources = searched_->sources;
  if (!sources) {
    sources.emplace();
    if (auto text = files_.read(package_.path)) sources->push_back({package_.module, std::move(*text)});
    read_folder(package_.path, package_.module, 0, *sources);
  }
  const auto [found, is_new] = known.try_emplace(std::string(wanted));
  for (size_t index = 0; is_new && index < sources->size(); ++index) {
    const auto& [module, text] = (*sources)[index];
    if (matches(text.view(), wanted)) found->second.push_back(module);
  }
  Strings modules = found->second;
  std::erase(modules, near);
  std::ranges::stable_sort(modules, std::greater(), [&](const std::string& module) {
    return std::ranges::mismatch(module, near).in1 - module.begin();
  });
  return modules;
}

Strings SourceIndex::importers_of(std::string_view name, std::string_view near) {
  const Matcher imports = [](std::string_view source, std::string_view word) {
    return has_word(source, word, looks_like_import);
  };
  return modules_where(imports, name, near, searched_->importers);
}

Strings SourceIndex::holders_of(std::string_view text, std::string_view near) {
  const Matcher holds = [](std::string_view source, std::string_view part) {
    return find_bytes(source, part) != std::string_view::npos;
  };
  return modules_where(holds, text, near, searched_->holders);
}

}  // namespace hostfit
