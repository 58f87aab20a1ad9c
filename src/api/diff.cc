#include "hostfit/diff.h"

#include <filesystem>
#include "api/pipeline.h"
#include "api/target_source.h"
#include "artifact/read_inputs.h"
#include "base/error.h"
#include "base/path.h"
#include "diff/builds.h"
#include "diff/differences.h"
#include "profile/profile.h"
#include "tree/given_file.h"

namespace hostfit {
namespace {

// A wheel, package, archive or program, as against a machine.
bool is_release_file(const std::string& path, Session& session) {
  std::error_code absent;
  return (is_pipe(path) || std::filesystem::is_regular_file(path, absent)) &&
         kind_of_path(path, session) != Target::Kind::kProfile && !names_image(path, session);
}

// A root may have a wheel lying in it.
bool is_wheel_folder(const std::string& path) {
  std::error_code absent;
  const std::filesystem::directory_iterator entries(path, absent);
  return std::any_of(begin(entries), end(entries),
                     [](const auto& entry) { return entry.path().extension() == ".whl"; }) &&
         !std::filesystem::exists(path + "/usr", absent);
}

std::vector<WheelBuild> builds_in(const std::vector<InputPointer>& wheels) {
  std::vector<WheelBuild> builds;
  builds.reserve(wheels.size());
  for (const InputPointer& wheel : wheels)
    builds.push_back({wheel->to_install()->key(), wheel->to_install()->tags});
  return builds;
}

DiffReport diff_wheels(const DiffRequest& request, Session& session) {
  const auto is_file = [&](const std::string& path) { return is_release_file(path, session); };
  const auto is_release = [&](const std::string& path) { return is_file(path) || is_wheel_folder(path); };
  if (request.operands.size() != 2 || !std::ranges::all_of(request.operands, is_release) ||
      !request.for_paths.empty())
    fail("compare two wheels or packages with each other, or hosts with each other; --for goes with hosts");
  DiffReport report{.of_wheels = true, .first = {request.operands[0]}};
  auto before = read_inputs({request.operands[0]}, session, report.errors);
  auto after = read_inputs({request.operands[1]}, session, report.errors);
  const bool is_pair =
      std::ranges::all_of(request.operands, is_file) && before.size() == 1 && after.size() == 1;
  for (auto* inputs : {&before, &after}) {
    std::erase_if(*inputs, [](const InputPointer& input) { return is_wheel_folder(input->given); });
    for (const InputPointer& input : *inputs) {
      if (!is_pair && !input->awaits_installer)
        report.errors.push_back({input->given, "this is no wheel, so it can only be compared by itself"});
    }
  }
  if (!report.errors.empty()) return report;
  const BuildPairs pairs = is_pair ? BuildPairs{.predecessors = {std::optional<size_t>(0)}}
                                   : pair_builds(builds_in(before), builds_in(after));
  Comparison builds{.names = {request.operands[1]}};
  for (const auto& [index, tags] : pairs.lost) {
    builds.differences.push_back({"wheels", std::string(base_name(before[index]->given)), Change::kMissing,
                                  join(tags, ", "), "", true});
  }
  for (size_t index = 0; index < after.size(); ++index) {
    if (const auto old = pairs.predecessors[index]) {
      report.comparisons.push_back(compare_wheels(before[*old], after[index], session));
      report.comparisons.back().names = {after[index]->given};
    } else {
      builds.differences.push_back({"wheels", std::string(base_name(after[index]->given)), Change::kExtra});
    }
  }
  if (!builds.differences.empty()) report.comparisons.insert(report.comparisons.begin(), std::move(builds));
  return report;
}

struct HostGroup {
  Strings names;
  Sections sections;
  std::shared_ptr<const Profile> profile;  // of the first, if it is one
};

// With `merge`, machines that are alike go into one group.
void add_host(const std::string& name, const Target& target, bool merge, Session& session,
              std::vector<HostGroup>& groups) {
  // Profiles are compared as they are stored, which spares decoding each of a thousand.
  auto group = std::ranges::find_if(groups, [&](const HostGroup& each) {
    return merge && target.profile && each.profile && each.profile->has_same_sections(*target.profile);
  });
  if (group == groups.end()) {
    Sections sections = all_sections(target, session);
    if (merge) group = std::ranges::find(groups, sections, &HostGroup::sections);
    if (group == groups.end()) group = groups.insert(group, {{}, std::move(sections), target.profile});
  }
  group->names.push_back(name);
}

// A built-in target or an image of several platforms follows the machines before it.
const Architecture* architecture_in(const std::vector<HostGroup>& groups) {
  if (groups.empty() || groups.front().sections.empty()) return nullptr;
  for (const auto& [name, value] : groups.front().sections.front().second) {
    if (const Architecture* architecture = find_architecture(name)) return architecture;
  }
  return nullptr;
}

void keep_what_matters(const DiffRequest& request, Session& session, DiffReport& report) {
  CheckRequest probe{.paths = request.for_paths, .targets = {report.first.front()}, .tree = true};
  for (const Comparison& comparison : report.comparisons) probe.targets.push_back(comparison.names.front());
  CheckReport checked;
  const Assessments assessed = check_paths(probe, session, checked);
  report.errors.insert(report.errors.end(), checked.errors.begin(), checked.errors.end());
  const auto results_on = [&](const std::string& name) {
    std::vector<const Assessment*> results;
    for (const Assessment& result : assessed) {
      if (result.target.name == (name == "host" ? "this host" : name)) results.push_back(&result);
    }
    return results;
  };
  for (Comparison& comparison : report.comparisons)
    keep_relevant(results_on(report.first.front()), results_on(comparison.names.front()), comparison);
  if (!checked.errors.empty()) report.comparisons.clear();
}

DiffReport diff_hosts(const DiffRequest& request, Session& session) {
  std::vector<TargetSource> sources;
  for (const std::string& operand : request.operands)
    std::ranges::move(find_targets({operand}, {}, session), std::back_inserter(sources));
  if (sources.size() < 2) fail("give at least two things to compare, or a folder of profiles");

  DiffReport report;
  std::vector<HostGroup> groups;
  for (const TargetSource& source : sources) {
    try {
      if (const auto target = source.open(architecture_in(groups)))
        add_host(source.name, *target, sources.size() > 2, session, groups);
    } catch (const Error& error) {
      report.errors.push_back({source.name, error.what()});
    }
  }
  if (groups.empty() || (sources.size() == 2 && groups.size() < 2)) return report;
  std::ranges::stable_sort(groups, std::greater(), [](const HostGroup& group) { return group.names.size(); });
  report.first = groups.front().names;
  for (size_t index = 1; index < groups.size(); ++index) {
    report.comparisons.push_back(compare_hosts(groups.front().sections, groups[index].sections));
    report.comparisons.back().names = groups[index].names;
  }
  if (!request.for_paths.empty()) keep_what_matters(request, session, report);
  return report;
}

}  // namespace

bool DiffReport::is_worse() const {
  return std::ranges::any_of(comparisons, [](const Comparison& comparison) {
    return std::ranges::any_of(comparison.differences, &Difference::worse);
  });
}

DiffReport diff(const DiffRequest& request) {
  const SessionCall call(request.session);
  Session& session = call.session();
  // A file that is no profile may be a capture that went wrong.
  const auto is_file = [&](const std::string& path) { return is_release_file(path, session); };
  const auto is_wheel = [](const std::string& path) {
    return path.ends_with(".whl") || is_wheel_folder(path);
  };
  return std::ranges::any_of(request.operands, is_wheel) ||
                 (request.operands.size() == 2 && std::ranges::all_of(request.operands, is_file))
             ? diff_wheels(request, session)
             : diff_hosts(request, session);
}

}  // namespace hostfit
