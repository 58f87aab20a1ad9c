#include "diff/builds.h"

#include <set>
#include <span>

namespace hostfit {
namespace {

using NameSet = std::set<std::string>;

// Without the least release of the system: a rise of that is a need, and no other build.
Strings systems_of(const WheelTag& tag) {
  const auto parts = split(tag.platform, "_");
  const bool has_release = parts.size() > 3 && parse_number(parts[1]) && parse_number(parts[2]);
  const std::string machine = join(std::span(parts).subspan(has_release ? 3 : 1), "_");
  if (const auto platform = tag.linux_platform())
    return {(platform->libc == Libc::kMusl ? "musllinux_" : "linux_") + machine};
  if (!has_release) return {tag.platform};
  if (machine == "universal2") return {"macosx_arm64", "macosx_x86_64"};
  return {std::string(parts[0]) + "_" + machine};
}

// Who can install a build.
struct Audience {
  std::string project;
  NameSet platforms;
  NameSet systems;
  NameSet pythons;
  NameSet abis;
  bool takes_any_python = false;

  bool is_pure() const { return systems.contains("any"); }
  bool has_system(const std::string& name) const { return is_pure() || systems.contains(name); }
  bool has_python(const std::string& name) const { return takes_any_python || pythons.contains(name); }
};

// abi3 and py3 have no end, so only the Pythons that some tag names are compared.
Audience audience_of(const WheelBuild& build, const std::set<PythonVersion>& named) {
  Audience audience{build.project};
  for (const WheelTag& tag : build.tags) {
    audience.platforms.insert(tag.platform);
    audience.abis.insert(tag.python + "-" + tag.abi);
    for (const std::string& system : systems_of(tag)) audience.systems.insert(system);
    audience.takes_any_python |= tag.python == "py3";
    for (const PythonVersion& version : named) {
      if (tag.fits(version)) audience.pythons.insert(version.abi_tag());
    }
    const bool is_other_interpreter = !tag.python.starts_with("cp3") && !tag.python.starts_with("py");
    if (is_other_interpreter) audience.pythons.insert(tag.python);
  }
  if (audience.pythons.empty()) audience.pythons.insert("py3");
  if (audience.systems.empty()) audience.systems.insert("any");
  return audience;
}

bool share_a_name(const NameSet& first, const NameSet& second) {
  return std::ranges::any_of(first, [&](const std::string& name) { return second.contains(name); });
}

bool share_users(const Audience& first, const Audience& second) {
  return first.project == second.project &&
         (first.is_pure() || second.is_pure() || share_a_name(first.systems, second.systems)) &&
         (first.takes_any_python || second.takes_any_python || share_a_name(first.pythons, second.pythons));
}

int closeness(const Audience& first, const Audience& second) {
  return share_a_name(first.platforms, second.platforms) ? 2 : first.is_pure() == second.is_pure() ? 1 : 0;
}

// A release may serve the same users twice: with a pure wheel to fall back on, or for two releases of glibc.
bool has_closer_rival(const Audience& build, const std::vector<Audience>& release, const Audience& other) {
  return std::ranges::any_of(release, [&](const Audience& rival) {
    return share_users(rival, build) && share_users(rival, other) &&
           closeness(rival, other) > closeness(build, other);
  });
}

std::set<PythonVersion> pythons_named(const std::vector<WheelBuild>& before,
                                      const std::vector<WheelBuild>& after) {
  std::set<PythonVersion> named;
  for (const auto* release : {&before, &after}) {
    for (const WheelBuild& build : *release) {
      for (const WheelTag& tag : build.tags) {
        if (const auto version = tag.named_python()) named.insert(*version);
        if (const auto version = python_version_after("py3", tag.python)) named.insert(*version);
      }
    }
  }
  return named;
}

Strings users_left_out(const Audience& old, const std::vector<const Audience*>& successors) {
  Strings left;
  for (const std::string& system : old.systems) {
    for (const std::string& python : old.pythons) {
      const auto serves = [&](const Audience* each) {
        return each->has_system(system) && each->has_python(python);
      };
      if (std::ranges::none_of(successors, serves))
        add_once(left, (old.is_pure() && old.takes_any_python ? "py3" : python) + "-" + system);
    }
  }
  return left;
}

}  // namespace

BuildPairs pair_builds(const std::vector<WheelBuild>& before, const std::vector<WheelBuild>& after) {
  const std::set<PythonVersion> named = pythons_named(before, after);
  std::vector<Audience> olds, news;
  for (const WheelBuild& build : before) olds.push_back(audience_of(build, named));
  for (const WheelBuild& build : after) news.push_back(audience_of(build, named));

  BuildPairs pairs;
  pairs.predecessors.resize(news.size());
  for (size_t from = 0; from < olds.size(); ++from) {
    std::vector<const Audience*> successors;
    for (size_t to = 0; to < news.size(); ++to) {
      const Audience& build = news[to];
      if (!share_users(olds[from], build) || has_closer_rival(olds[from], olds, build) ||
          has_closer_rival(build, news, olds[from]))
        continue;
      successors.push_back(&build);
      // The build for the same Python; else the one whose platform differs most, and so shows what rose.
      const auto rank = [&](size_t old) {
        return std::pair(share_a_name(olds[old].abis, build.abis), -closeness(olds[old], build));
      };
      std::optional<size_t>& best = pairs.predecessors[to];
      if (!best || rank(from) > rank(*best)) best = from;
    }
    if (Strings left = users_left_out(olds[from], successors); !left.empty())
      pairs.lost.push_back({from, std::move(left)});
  }
  return pairs;
}

}  // namespace hostfit
