// Pipfile.lock has versions and hashes, and names no files. Pipenv hands each index's share to pip.
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "packaging/lock_readers.h"

namespace hostfit {
namespace {

RequiredLine pipfile_line(const std::string& name, const nlohmann::json& entry, const std::string& folder) {
  RequiredLine line = parse_required_line(name + entry.value("version", ""), folder);
  line.marker = entry.value("markers", "");
  for (const char* key : {"git", "hg", "svn", "bzr"}) {
    if (entry.contains(key)) line.url = fmt::format("{}://", key);
  }
  if (const std::string place = entry.value("path", entry.value("file", "")); !place.empty())
    line.url = absolute_place(place, folder);
  for (const std::string& text : entry.value("hashes", Strings())) {
    if (const auto hash = parse_hash(text)) line.hashes.push_back(*hash);
  }
  return line;
}

}  // namespace

Lock read_pipfile_lock(std::string_view text, const std::string& folder) {
  Lock lock{.tool = "Pipenv"};
  std::multimap<std::string, RequirementSet> by_category;
  try {
    const auto top = nlohmann::json::parse(text);
    const nlohmann::json& meta = top.at("_meta");
    const auto wanted = meta.value("requires", nlohmann::json::object());
    if (wanted.contains("python_version"))
      lock.requires_python = fmt::format("=={}.*", wanted.value("python_version", ""));
    const auto sources = meta.value("sources", std::vector<nlohmann::json>());
    for (const auto& [category, entries] : top.items()) {
      if (category == "_meta") continue;
      const std::string group = category == "develop" ? "dev" : normal_project_name(category);
      if (group != "default" && !entries.empty()) lock.offered.groups.push_back(group);
      // pip wants a hash for every line or for none.
      std::map<std::pair<std::string, bool>, RequirementSet> sets;
      for (const auto& [name, entry] : entries.items()) {
        const RequiredLine line = pipfile_line(name, entry, folder);
        sets[{entry.value("index", ""), line.hashes.empty() || !line.url.empty()}].requirements.push_back(
            line);
      }
      for (auto& [key, set] : sets) {
        set.with_dependencies = false;
        set.is_for_newest_pip = true;
        auto source =
            std::ranges::find(sources, key.first, [](const auto& each) { return each.value("name", ""); });
        if (source == sources.end()) source = sources.begin();
        if (source != sources.end())
          set.options = {{"--index-url", with_variables(source->value("url", ""), set.secrets)}};
        by_category.emplace(group, std::move(set));
      }
    }
  } catch (const nlohmann::json::parse_error& error) {
    fail("it is a Pipfile.lock, and is not JSON at byte {}", error.byte);
  } catch (const nlohmann::json::exception& error) {
    fail("it is a damaged Pipfile.lock: {}", cut(error.what(), "] ").second);
  }
  lock.requirements_for = [all = std::move(by_category)](const OptionalParts& parts) {
    std::vector<RequirementSet> sets;
    for (const auto& [group, set] : all) {
      if (group == "default" || contains(parts.groups, group)) sets.push_back(set);
    }
    return sets;
  };
  return lock;
}

}  // namespace hostfit
