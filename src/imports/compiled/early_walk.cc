#include "imports/compiled/early_walk.h"

#include "base/remembered.h"
#include "imports/compiled/code_images.h"
#include "target/releases.h"

namespace hostfit {
namespace {

// It has what ordinary builds may ask for: x86-64-v3, or ARMv8.1.
bool is_current(const isa::Processor& processor) {
  for (const size_t index : isa::members(isa::all_features(processor.family) & ~processor.has)) {
    const isa::Feature& feature = isa::features()[index];
    if (feature.level == "x86-64-v2" || feature.level == "x86-64-v3" || feature.level == "ARMv8.1")
      return false;
  }
  return true;
}

// Remembered, since the file's pages may have been given back when it is asked again.
bool is_worth_a_census(const isa::CodeImage& image, bool has_cpu, Session& session) {
  constexpr uint64_t kCheapCode = 16384;
  return remembered(session, std::pair(image.file().facts, has_cpu), [&] {
    return image.code_size() <= kCheapCode || isa::looks_like_avx_throughout(image) ||
           isa::looks_like_avx_at_init(image) || (!has_cpu && isa::looks_like_inline_atomics(image));
  });
}

}  // namespace

std::optional<CpuWalkSetting> cpu_walk_setting(const Deployment& deployment) {
  const Target& target = deployment.target();
  const auto family =
      deployment.has_loader() ? isa::family_of(deployment.loader().architecture->name) : std::nullopt;
  if (!family || (target.cpu && isa::family_of(target.cpu->architecture) != family)) return std::nullopt;
  isa::Processor processor{*family};
  if (target.cpu) processor = {*family, isa::features_of(*target.cpu), target.cpu->vendor};
  const bool is_deep = target.cpu && !is_current(processor);
  return CpuWalkSetting{{processor, is_deep ? isa::kDeepWalk : isa::kQuickWalk,
                         [&target](const std::string& name) { return target.environment.contains(name); }},
                        target.cpu.has_value(),
                        is_deep};
}

isa::FeatureSet assumed_features(const Target& target, isa::Family family) {
  const std::string_view baseline = target.release != nullptr ? (*target.release->row)["cpu_baseline"] : "";
  if (family == isa::Family::kX86) return isa::x86_level_features(baseline == "x86-64-v3" ? 3 : 2);
  return isa::features_of(find_cpu(baseline.empty() ? "armv8-a" : "thunderx2"));
}

isa::CodeLoads::Source code_source(const Deployment& deployment) {
  return {
      [&](const std::string& path) { return deployment.is_under_test(path); },
      [&](const LoadedFile& file) { return shared_image(deployment.files(), file, deployment.session()); }};
}

std::map<const isa::CodeImage*, const isa::Census*> censuses_of(std::vector<const isa::CodeImage*> images,
                                                                const CpuWalkSetting& setting,
                                                                Session& session) {
  std::erase_if(images, [&](const isa::CodeImage* image) {
    return !setting.is_deep && !is_worth_a_census(*image, setting.has_cpu, session);
  });
  const isa::Processor& processor = setting.walk.processor;
  const auto censuses =
      setting.is_deep
          ? isa::take_census(images, session)
          : isa::sample_census(images, setting.has_cpu ? processor.has : isa::all_features(processor.family),
                               session);
  std::map<const isa::CodeImage*, const isa::Census*> by_image;
  for (size_t index = 0; index < images.size(); ++index) by_image[images[index]] = censuses[index];
  return by_image;
}

std::vector<const isa::CodeImage*> EarlyWalk::note_load(const LoadResult& result, bool as_module) {
  const auto known = std::ssize(code_.images());
  if (const isa::CodeLoad* load = code_.add_load(result, as_module, 0, source_)) {
    const std::scoped_lock lock(queue_lock_);
    waiting_.push_back(*load);
  }
  return {code_.images().begin() + known, code_.images().end()};
}

std::optional<isa::CodeLoad> EarlyWalk::next_load() {
  const std::scoped_lock lock(queue_lock_);
  if (waiting_.empty()) return std::nullopt;
  isa::CodeLoad load = std::move(waiting_.front());
  waiting_.pop_front();
  return load;
}

std::vector<const isa::CodeImage*> EarlyWalk::advance() {
  const std::unique_lock lock(walker_lock_, std::try_to_lock);
  if (!lock.owns_lock() || !walker_) return {};
  std::vector<const isa::CodeImage*> walked;
  is_advancing_ = true;
  while (const auto load = next_load()) {
    walker_->add(*load);
    for (const isa::CodeImage* image : load->init_order) {
      if (walked_.insert(image).second) walked.push_back(image);
    }
  }
  is_advancing_ = false;
  return walked;
}

std::unique_ptr<isa::ProcessWalker> EarlyWalk::take_for(const isa::CodeLoads& code) {
  const std::scoped_lock lock(walker_lock_);
  return walker_ && walker_->has_begun(code) ? std::move(walker_) : nullptr;
}

}  // namespace hostfit
