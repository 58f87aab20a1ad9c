#include "dockerfile/context.h"

#include <ranges>

#include "base/error.h"
#include "base/path.h"

namespace hostfit::dockerfile {
namespace {

constexpr size_t kMostRuleParts = 20'000;

struct Match {
  bool is_whole = false;   // of the path, or of a folder above it
  bool may_go_on = false;  // below the path
};

// Keeps every place in the pattern that the names so far can lead to, so ** needs no backtracking.
Match match(const Strings& parts, const std::vector<std::string_view>& names) {
  if (parts[0] != "**" && !names.empty() && !matches_pattern(parts[0], names[0])) return {};
  std::vector<bool> reached(parts.size() + 1);
  reached[0] = true;
  for (const std::string_view name : names) {
    std::vector<bool> next(reached.size());
    for (size_t at = 0; at < parts.size(); ++at) {
      if (!reached[at]) continue;
      if (parts[at] == "**") reached[at + 1] = next[at] = true;
      if (matches_pattern(parts[at], name)) next[at + 1] = true;
    }
    if (next.back()) return {true, true};
    reached = std::move(next);
  }
  return {false, contains(reached, true)};
}

class ContextTree : public FileTree {
 public:
  ContextTree(TreePointer tree, IgnoreRules rules) : tree_(std::move(tree)), rules_(std::move(rules)) {}

  Entry entry(std::string_view path) const override { return shows(path) ? tree_->entry(path) : Entry(); }

  Strings list(std::string_view folder) const override {
    Strings names = tree_->list(folder);
    std::erase_if(names, [&](const std::string& name) { return !shows(join_path(folder, name)); });
    return names;
  }

 private:
  bool shows(std::string_view path) const {
    return rules_.line_against(path) == 0 ||
           (rules_.may_spare_below(path) && tree_->entry(path).kind == Entry::Kind::kFolder &&
            !list(path).empty());
  }

  TreePointer tree_;
  IgnoreRules rules_;
};

}  // namespace

IgnoreRules::IgnoreRules(std::string_view text) {
  int number = 0;
  size_t size = 0;
  for (const std::string_view line : split(text, "\n")) {
    Rule rule{.is_exception = trim(line).starts_with('!'), .line = ++number};
    const std::string pattern = normal_path(trim(trim(line).substr(rule.is_exception ? 1 : 0)));
    if (line.starts_with('#') || pattern == ".") continue;
    for (const std::string_view part : words(pattern, "/")) {
      // "**.pyc" crosses folders too.
      if (part.starts_with("**") && part != "**") rule.parts.emplace_back("**");
      rule.parts.emplace_back(part);
    }
    size += rule.parts.size();
    if (size > kMostRuleParts) fail("its .dockerignore has too many rules");
    if (!rule.parts.empty()) rules_.push_back(std::move(rule));
  }
}

int IgnoreRules::line_against(std::string_view path) const {
  const auto names = words(path, "/");
  for (const Rule& rule : rules_ | std::views::reverse) {
    if (match(rule.parts, names).is_whole) return rule.is_exception ? 0 : rule.line;
  }
  return 0;
}

bool IgnoreRules::may_spare_below(std::string_view folder) const {
  const auto names = words(folder, "/");
  return std::ranges::any_of(
      rules_, [&](const Rule& rule) { return rule.is_exception && match(rule.parts, names).may_go_on; });
}

TreePointer without_ignored(TreePointer tree, IgnoreRules rules) {
  return std::make_shared<ContextTree>(std::move(tree), std::move(rules));
}

}  // namespace hostfit::dockerfile
