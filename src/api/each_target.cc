#include "api/each_target.h"

#include <map>

#include "api/profile_memo.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"

namespace hostfit {
namespace {

// Targets that are named alike fail alike, so an error is listed once.
void add_error(CheckReport& report, const std::string& path, const std::string& message) {
  const auto is_same = [&](const InputError& other) {
    return other.path == path && other.message == message;
  };
  if (std::ranges::none_of(report.errors, is_same)) report.errors.push_back({path, message});
}

}  // namespace

const Architecture* architecture_of(const Artifact& artifact) {
  for (const Distribution* distribution : artifact.distributions()) {
    for (const WheelTag& tag : distribution->tags) {
      if (const auto platform = tag.linux_platform(); platform && platform->architecture)
        return platform->architecture;
    }
  }
  // By majority, since packages carry the odd helper for another machine.
  std::map<const Architecture*, size_t> counts;
  for (const InputPointer& input : artifact.inputs) {
    for (const NativeFile& file : input->native_files()) {
      if (file.facts->architecture) ++counts[file.facts->architecture];
    }
  }
  const auto most = std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
  return most == counts.end() ? nullptr : most->first;
}

void check_on_each_target(const std::vector<Artifact>& artifacts, const std::vector<TargetSource>& sources,
                          const TargetCheck& check, unsigned jobs, CheckReport& report) {
  std::vector<ProfileMemo> memos(artifacts.size());
  std::vector<std::vector<std::optional<Result>>> results(artifacts.size(),
                                                          std::vector<std::optional<Result>>(sources.size()));
  std::vector<std::vector<InputError>> errors(sources.size());
  const Progress progress("checking", sources.size() * artifacts.size());
  const auto check_on = [&](size_t number) {
    const TargetSource& source = sources[number];
    std::map<const Architecture*, std::optional<Target>> opened;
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
        errors[number].push_back({culprit, error.what()});
      }
      progress.advance(1);
    }
  };
  // Each thread holds a whole simulated machine.
  constexpr unsigned kMostThreads = 4;
  parallel_for(sources.size(), std::min(thread_count(jobs), kMostThreads), check_on);

  for (const std::vector<InputError>& some : errors) {
    for (const InputError& error : some) add_error(report, error.path, error.message);
  }
  for (std::vector<std::optional<Result>>& some : results) {
    for (std::optional<Result>& result : some) {
      if (result) report.results.push_back(std::move(*result));
    }
  }
}

}  // namespace hostfit
