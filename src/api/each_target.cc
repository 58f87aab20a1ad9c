#include "api/each_target.h"

#include <map>
#include <numeric>
#include <set>

#include "api/profile_memo.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/session.h"

namespace hostfit {
namespace {

using OpenedTargets = std::map<const Architecture*, std::optional<Target>>;

// Unmapping its files one by one is slower than ending the process.
struct OnlyTarget {
  OpenedTargets opened;
};

// Targets that are named alike fail alike, so an error is listed once.
void add_error(std::vector<InputError>& errors, const std::string& path, const std::string& message) {
  const auto is_same = [&](const InputError& other) {
    return other.path == path && other.message == message;
  };
  if (std::ranges::none_of(errors, is_same)) errors.push_back({path, message});
}

// Neighbours in a list of nodes are mostly alike, and two threads on one kind would both compute its result.
// Steps of about 0.38 of the list, and prime to its length, visit each once and keep the threads apart.
size_t step_through(size_t count) {
  constexpr size_t kFewTargets = 16;
  size_t step = count <= kFewTargets ? 1 : count * 38 / 100;
  while (std::gcd(step, count) != 1) ++step;
  return step;
}

}  // namespace

const Architecture* architecture_of(const Artifact& artifact) {
  for (const InputPointer& input : artifact.inputs) {
    if (input->locked_architecture != nullptr) return input->locked_architecture;
  }
  for (const Distribution* distribution : artifact.distributions()) {
    for (const WheelTag& tag : distribution->tags) {
      if (const auto platform = tag.linux_platform(); platform && platform->architecture)
        return platform->architecture;
    }
  }
  // By majority, since packages carry the odd helper for another machine.
  std::map<const Architecture*, size_t> counts;
  for (const InputPointer& input : artifact.inputs) {
    // A JAR's builds for three kinds of ARM say no more than its one for x86-64.
    std::set<const Architecture*> hosted;
    for (const NativeFile& file : input->main_native_files()) {
      const Architecture* own = file.facts->architecture;
      if (own != nullptr && (!file.hosting || hosted.insert(own).second)) ++counts[own];
    }
  }
  const auto most = std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
  return most == counts.end() ? nullptr : most->first;
}

Assessments check_on_each_target(const std::vector<Artifact>& artifacts,
                                 const std::vector<TargetSource>& sources, const TargetCheck& check,
                                 Session& session, std::vector<InputError>& errors, const char* activity) {
  std::vector<ProfileMemo> memos(artifacts.size());
  std::vector<std::vector<std::optional<Assessment>>> results(
      artifacts.size(), std::vector<std::optional<Assessment>>(sources.size()));
  std::vector<std::vector<InputError>> errors_of(sources.size());
  const Progress progress(session, activity, sources.size() * artifacts.size());
  const auto check_on = [&](size_t number) {
    const TargetSource& source = sources[number];
    OpenedTargets opened;
    for (size_t index = 0; index < artifacts.size(); ++index) {
      const Artifact& artifact = artifacts[index];
      std::string culprit = artifact.inputs.front()->given;
      try {
        const Architecture* wanted = source.follows_architecture ? architecture_of(artifact) : nullptr;
        const auto [target, is_new] = opened.try_emplace(wanted);
        if (is_new) {
          const std::string input = std::exchange(culprit, source.name);
          target->second = source.open(wanted);
          culprit = input;
        }
        if (target->second) results[index][number] = memos[index].check(artifact, *target->second, check);
      } catch (const Error& error) {
        errors_of[number].push_back({culprit, error.what()});
      }
      progress.advance(1);
    }
    if (sources.size() == 1) memo_of<OnlyTarget>(session).opened = std::move(opened);
  };
  // Each thread holds a whole simulated machine.
  constexpr unsigned kMostThreads = 4;
  const size_t step = step_through(sources.size());
  // Of many, the first goes alone, since the others reuse most of its work.
  const size_t alone = step == 1 ? 0 : 1;
  if (alone != 0) check_on(0);
  parallel_for(
      session, sources.size() - alone, [&](size_t turn) { check_on((turn + alone) * step % sources.size()); },
      kMostThreads);

  for (const std::vector<InputError>& some : errors_of) {
    for (const InputError& error : some) add_error(errors, error.path, error.message);
  }
  Assessments all;
  for (std::vector<std::optional<Assessment>>& some : results) {
    for (std::optional<Assessment>& result : some) {
      if (result) all.push_back(std::move(*result));
    }
  }
  return all;
}

}  // namespace hostfit
