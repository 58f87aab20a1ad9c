#include "packaging/dependencies.h"

#include <set>

#include "base/data.h"

namespace hostfit {

std::vector<UnmetRequirement> unmet_requirements(const std::vector<const Distribution*>& under_test,
                                                 const std::vector<const Distribution*>& installed,
                                                 MarkerValues values) {
  StringMap<const Distribution*> by_name;
  for (const auto* group : {&under_test, &installed}) {
    for (const Distribution* distribution : *group) by_name.emplace(distribution->key(), distribution);
  }
  std::vector<std::pair<const Distribution*, std::string>> pending;
  pending.reserve(under_test.size());
  for (const Distribution* distribution : under_test) pending.emplace_back(distribution, "");

  std::vector<UnmetRequirement> unmet;
  std::set<const Requirement*> judged;
  for (size_t next = 0; next < pending.size(); ++next) {
    const Distribution* distribution = pending[next].first;
    values["extra"] = pending[next].second;
    for (const Requirement& requirement : distribution->requirements) {
      if (!marker_holds(requirement.marker, values) || !judged.insert(&requirement).second) continue;
      const auto found = by_name.find(requirement.name);
      const Distribution* supplied = found == by_name.end() ? nullptr : found->second;
      if (!supplied || !version_satisfies(supplied->version, requirement.specifier)) {
        unmet.push_back({distribution, &requirement, supplied});
      }
      if (!supplied) continue;
      for (const std::string& extra : requirement.extras) pending.emplace_back(supplied, extra);
    }
  }
  return unmet;
}

bool is_likely_source(std::string_view project, std::string_view module) {
  const std::string name = normal_project_name(trim(module, "_"));
  return project == name || project == "py" + name || project == "python-" + name ||
         project.starts_with(name + "-") || name == std::string(project) + "-backend";
}

Strings known_sources_of(std::string_view module) {
  static const Table table(data_file("module-sources.tsv"));
  Strings projects;
  for (const Table::Row& row : table) {
    if (contains(words(row["modules"]), module)) projects.emplace_back(row["project"]);
  }
  return projects;
}

bool brings_module(std::string_view project, std::string_view module) {
  return is_likely_source(project, module) || contains(known_sources_of(module), project);
}

}  // namespace hostfit
