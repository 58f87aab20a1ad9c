#include "artifact/conda_standing.h"

#include <set>

namespace hostfit {
namespace {

using CondaNames = std::set<std::string>;
using CondaGraph = std::map<std::string, const Input*>;

CondaNames with_conda_dependencies(const CondaGraph& graph, CondaNames names) {
  for (Strings pending(names.begin(), names.end()); !pending.empty();) {
    const auto found = graph.find(pending.back());
    pending.pop_back();
    if (found == graph.end()) continue;
    for (const Strings& alternatives : found->second->declared.dependencies) {
      if (names.insert(alternatives.front()).second) pending.push_back(alternatives.front());
    }
  }
  return names;
}

}  // namespace

std::map<const Input*, CondaStanding> conda_standings(const Artifact& artifact) {
  if (!artifact.installation.is_conda_environment) return {};
  CondaGraph graph;
  CondaNames required;
  for (const InputPointer& input : artifact.inputs) {
    if (!input->needs_conda_prefix) continue;
    graph[input->declared.name] = input.get();
    for (const Strings& alternatives : input->declared.dependencies) required.insert(alternatives.front());
  }
  const Strings& named = artifact.installation.conda_names;
  CondaNames asked_for;
  for (const auto& [name, input] : graph) {
    const auto matches = [&own = name](const std::string& pattern) { return matches_pattern(pattern, own); };
    if (named.empty() ? !required.contains(name) : std::ranges::any_of(named, matches))
      asked_for.insert(name);
  }
  const CondaNames of_python = with_conda_dependencies(graph, {"python"});
  CondaGraph without_python = graph;
  without_python.erase("python");
  const CondaNames of_others = with_conda_dependencies(without_python, asked_for);

  std::map<const Input*, CondaStanding> standings;
  for (const auto& [name, input] : graph) {
    // The interpreter is started anyway, and its optional modules are no more wanted for its being named.
    if (asked_for.contains(name) && name != "python") continue;
    standings[input] = name != "python" && of_python.contains(name) && !of_others.contains(name)
                           ? CondaStanding::kPartOfPython
                           : CondaStanding::kDependency;
  }
  return standings;
}

}  // namespace hostfit
