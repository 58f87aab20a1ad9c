#include "api/profile_memo.h"

#include "profile/profile.h"

namespace hostfit {
namespace {

auto rights_of(const Entry& entry) {
  const Permissions own = entry.permissions.value_or(Permissions());
  return std::tuple(entry.permissions.has_value(), own.mode, own.owner, own.group);
}

bool answers_alike(const RecordingTree& asked, const FileTree& tree) {
  const auto has_entry = [&](const auto& answer) {
    const Entry& known = answer.second;
    const Entry found = tree.entry(answer.first);
    return found.kind == known.kind && found.link == known.link && rights_of(found) == rights_of(known) &&
           (!found.file || is_same_saved_file(*found.file, *known.file));
  };
  const auto has_listing = [&](const auto& answer) { return tree.list(answer.first) == answer.second; };
  return std::ranges::all_of(asked.entries(), has_entry) &&
         std::ranges::all_of(asked.listings(), has_listing);
}

}  // namespace

Assessment ProfileMemo::check(const Artifact& artifact, const Target& target, const TargetCheck& compute) {
  if (!target.profile) return compute(artifact, target);
  std::unique_lock lock(lock_);
  const auto so_far = known_;
  lock.unlock();
  for (const auto& known : so_far) {
    if (known->target.facts() != target.facts() ||
        known->target.profile->head().keeps_modes != target.profile->head().keeps_modes ||
        !known->target.profile->has_same_sections(*target.profile) ||
        !answers_alike(*known->asked, *target.files))
      continue;
    Assessment result = known->result;
    result.target.name = target.name;
    return result;
  }
  const auto asked = std::make_shared<const RecordingTree>(target.files);
  Target watched = target;
  watched.files = asked;
  Assessment result = compute(artifact, watched);
  // Each kind keeps its libraries' facts in memory.
  constexpr size_t kMostKinds = 32;
  lock.lock();
  if (known_.size() < kMostKinds)
    known_.push_back(std::make_shared<Known>(Known{std::move(watched), asked, result}));
  return result;
}

}  // namespace hostfit
