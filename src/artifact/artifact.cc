#include "artifact/artifact.h"

#include <fmt/format.h>

#include <map>
#include <ranges>
#include <set>

#include "base/path.h"

namespace hostfit {
namespace {

// Equal for inputs of which only one can be installed. Empty for those that are no package.
std::string project_key(const Input& input) {
  if (const Distribution* own = input.to_install()) return own->key();
  return input.declared.are_made ? "package " + input.declared.name : "";
}

bool is_environment(const InputPointer& input) { return input->environment.has_value(); }

// How well two wheels suit one machine: higher is better.
int affinity(const Input& chosen, const Input& other) {
  const Declarations &own = chosen.declared, &others = other.declared;
  if (own.are_made || others.are_made)
    return (own.are_made && others.are_made && own.architecture == others.architecture ? 2 : 0) +
           (chosen.sites == other.sites ? 1 : 0);
  int best = 0;
  for (const WheelTag& mine : chosen.tags()) {
    for (const WheelTag& theirs : other.tags()) {
      const auto platform = mine.linux_platform().value_or(PlatformTag());
      const auto their_platform = theirs.linux_platform().value_or(PlatformTag());
      const auto python = mine.named_python();
      const bool anywhere = theirs.platform == "any" || mine.platform == theirs.platform;
      const bool same_machine =
          anywhere || (platform.architecture && platform.architecture == their_platform.architecture);
      const bool same_libc = anywhere || platform.libc == their_platform.libc;
      best = std::max(
          best, (same_machine ? 4 : 0) + (same_libc ? 2 : 0) + (!python || theirs.fits(*python) ? 1 : 0));
    }
  }
  return best;
}

// Names what the user most likely cares about: the inputs that no other input depends on.
std::string subject_of(const std::vector<InputPointer>& inputs) {
  std::set<std::string> depended_on;
  for (const InputPointer& input : inputs) {
    for (const Strings& alternatives : input->declared.dependencies) {
      for (const std::string& name : alternatives) depended_on.insert("package " + name);
    }
    if (!input->awaits_installer) continue;
    for (const Requirement& requirement : input->to_install()->requirements) {
      if (!has_text(requirement.marker, "extra")) depended_on.insert(requirement.name);
    }
  }
  Strings leading;
  for (const InputPointer& input : inputs) {
    if (!depended_on.contains(project_key(*input))) leading.push_back(input->label());
  }
  if (leading.empty()) leading.push_back(inputs.front()->label());
  const size_t others = inputs.size() - leading.size();
  return list_in_words(leading, 3) +
         (others == 0 ? "" : " with " + counted(others, "dependency", "dependencies"));
}

}  // namespace

std::vector<const Distribution*> Artifact::distributions() const {
  std::vector<const Distribution*> all;
  for (const InputPointer& input : inputs) {
    for (const Distribution& distribution : input->distributions) all.push_back(&distribution);
  }
  return all;
}

std::vector<const Distribution*> Artifact::wheels() const {
  std::vector<const Distribution*> all;
  for (const InputPointer& input : inputs) {
    if (const Distribution* own = input->to_install()) all.push_back(own);
  }
  return all;
}

const Input* Artifact::environment() const {
  const auto found = std::ranges::find_if(inputs, is_environment);
  return found == inputs.end() ? nullptr : found->get();
}

bool Artifact::needs_python() const { return std::ranges::any_of(inputs, &Input::needs_python); }

std::vector<Artifact> group_inputs(const std::vector<InputPointer>& inputs) {
  if (inputs.empty()) return {};
  // Each environment has an interpreter and a sys.path of its own.

  if (std::ranges::count_if(inputs, is_environment) > 1) {
    std::vector<Artifact> apart;
    for (const InputPointer& environment : inputs | std::views::filter(is_environment)) {
      std::vector<InputPointer> with_it = inputs;
      std::erase_if(with_it,
                    [&](const InputPointer& input) { return is_environment(input) && input != environment; });
      std::ranges::move(group_inputs(with_it), std::back_inserter(apart));
    }
    return apart;
  }
  std::map<std::string, std::vector<InputPointer>> builds;
  for (const InputPointer& input : inputs) {
    if (const std::string key = project_key(*input); !key.empty()) builds[key].push_back(input);
  }
  const auto alternatives_of = [&](const Input& input) {
    auto& same = builds[project_key(input)];
    return same.size() > 1 ? &same : nullptr;
  };

  std::vector<Artifact> artifacts;
  for (const InputPointer& chosen : inputs) {
    const auto* rivals = alternatives_of(*chosen);
    const auto holds_chosen = [&](const Artifact& artifact) { return contains(artifact.inputs, chosen); };
    if (!rivals || std::ranges::any_of(artifacts, holds_chosen)) continue;
    Artifact artifact;
    Strings names;
    for (const InputPointer& input : inputs) {
      const auto* others = alternatives_of(*input);
      const auto suits = [&](const InputPointer& other) { return affinity(*chosen, *other); };
      if (others && input != (others == rivals ? chosen : *std::ranges::max_element(*others, {}, suits)))
        continue;
      artifact.inputs.push_back(input);
      if (others) names.emplace_back(base_name(input->given));
    }
    artifact.subject = list_in_words(names, 2);
    artifacts.push_back(std::move(artifact));
  }
  if (artifacts.empty()) artifacts.push_back({subject_of(inputs), inputs});
  for (Artifact& artifact : artifacts) add_linked_inputs(artifact);
  return artifacts;
}

void add_linked_inputs(Artifact& artifact) {
  for (const InputPointer& input : std::vector(artifact.inputs))
    artifact.inputs.insert(artifact.inputs.end(), input->linked.begin(), input->linked.end());
}

const void* identity_of(const Artifact& artifact, Session& session) {
  struct Identities {
    std::mutex lock;
    std::set<std::vector<InputPointer>> known;
  };
  auto& identities = memo_of<Identities>(session);
  const std::scoped_lock lock(identities.lock);
  return &*identities.known.insert(artifact.inputs).first;
}

}  // namespace hostfit
