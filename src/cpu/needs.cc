#include "cpu/needs.h"

#include <bit>

#include "base/error.h"
#include "base/path.h"
#include "imports/load_walk.h"
#include "isa/census.h"
#include "isa/source_lookup.h"

namespace hostfit {
namespace {

using isa::CodeImage;
using isa::FeatureSet;
using Reason = CpuNeed::Reason;

constexpr WalkBudget kDeepWalk{.least = 1'000'000, .bytes_per_instruction = 50, .most = 6'000'000};

// Code that was built for a newer CPU throughout shows it within a few instructions of an entry point, so on
// a current CPU, where little else can go wrong, a walk that costs a fraction of reading the files will do.
WalkBudget quick_walk(size_t file_count) {
  constexpr uint64_t kForAllFiles = 30'000;
  return {.least = kForAllFiles / std::max<size_t>(file_count, 1),
          .bytes_per_instruction = 2000,
          .most = 100'000};
}

// It has what ordinary builds may ask for: x86-64-v3, or ARMv8.1.
bool is_current(const isa::Processor& processor) {
  for (const size_t index : isa::members(isa::all_features(processor.family) & ~processor.has)) {
    const isa::Feature& feature = isa::features()[index];
    if (feature.level == "x86-64-v2" || feature.level == "x86-64-v3" || feature.level == "ARMv8.1")
      return false;
  }
  return true;
}

std::string walk_key(const CodeLoads& code, const isa::Processor& processor, bool is_deep,
                     const Target& target) {
  std::string key = fmt::format("{} {} {} {}", processor.has.to_string(), processor.vendor, is_deep,
                                join(code.unread_files(), ":"));
  for (const auto& [name, value] : target.environment) key += name + "=";
  const auto add = [&](const std::vector<const CodeImage*>& images) {
    for (const CodeImage* image : images) key += fmt::format(" {}", fmt::ptr(image->file().facts.get()));
    key += ";";
  };
  add(code.images());
  for (const CodeImage* image : code.images()) key += image->file().path;
  for (const CodeLoad& load : code.loads()) {
    key += fmt::format("{} {}", load.attempt, static_cast<int>(load.kind));
    add(load.scope);
    add(load.init_order);
  }
  return key;
}

class NeedFinder {
 public:
  NeedFinder(const CodeLoads& code, unsigned jobs, CpuMemo& memo)
      : code_(code), jobs_(jobs), memo_(memo), found_{code.family()} {}

  // Follows all loads on one CPU, and then their use. Returns whether any code asked what CPU it is on.
  bool walk(const LoadWalk::Setting& setting, bool with_use) {
    LoadWalk walk(setting);
    // Most refusals have nothing to do with the CPU. One more process, on a CPU that has everything, shows
    // that for all loads, and follows the libraries that they share once.
    LoadWalk::Setting able = setting;
    able.processor.has = isa::all_features(setting.processor.family);
    LoadWalk able_walk(able);
    for (const CodeLoad& load : code_.loads()) {
      const LoadWalk::Loaded loaded = walk.load(load);
      for (const isa::Sighting& sighting : loaded.sightings) {
        const bool crashes = sighting.is_certain && !isa::features()[sighting.feature].silent;
        add({.reason = crashes ? Reason::kExecuted : Reason::kReached,
             .feature = sighting.feature,
             .attempt = load.attempt,
             .last_words = crashes ? "Illegal instruction" : ""},
            sighting.trail);
      }
      if (loaded.refusal && walk.walker().has_asked_the_cpu() && !able_walk.load(load).refusal)
        add_refusal(load, *loaded.refusal, setting);
    }
    for (const CodeLoad& load : code_.loads()) {
      for (const LoadWalk::Used& used : with_use ? walk.use(load) : std::vector<LoadWalk::Used>()) {
        if (!used.export_address || !may_be_dispatched(load, used))
          add({.reason = Reason::kReached, .feature = used.sighting.feature, .attempt = load.attempt},
              used.sighting.trail);
      }
    }
    if (with_use) note_coverage(walk);
    return walk.walker().has_asked_the_cpu();
  }

  void count_all() { count(code_.images()); }

  // Counts the files that it costs little to count, or whose sample says that it is worth it.
  void count_likely() {
    constexpr uint64_t kCheapCode = 16384;
    std::vector<const CodeImage*> likely;
    for (const CodeImage* image : code_.images()) {
      if (image->code_size() <= kCheapCode || isa::looks_like_avx_throughout(*image)) likely.push_back(image);
    }
    count(likely);
  }

  // Among the files that were counted, those that use a feature and cannot be choosing when to.
  void add_compiled(const FeatureSet& has) {
    std::set<const CodeImage*> done;
    for (const CodeLoad& load : code_.loads()) {
      for (const CodeImage* image : load.scope) {
        if (!censuses_.contains(image) || !done.insert(image).second) continue;
        for (const auto& [feature, address] : censuses_[image]->first_use) {
          if (!has[feature] && is_compiled_for(feature, *image, load))
            add({.reason = Reason::kCompiled, .feature = feature, .attempt = load.attempt},
                {{image, address}});
        }
      }
    }
  }

  void add_notes() {
    for (const CodeImage* image : code_.images()) {
      const int level = std::min(4, static_cast<int>(std::bit_width(image->file().facts->isa_needed)));
      if (contains(code_.variants(), image)) continue;
      for (const size_t feature : isa::members(isa::x86_level_features(level)))
        found_.needs.push_back({Reason::kIsaNote, feature, 0, {.file = image->file().path}});
    }
  }

  void add_the_rest() {
    for (const CodeImage* image : code_.images()) {
      const Reason reason = contains(code_.variants(), image) ? Reason::kVariant : Reason::kGuarded;
      for (const auto& [feature, address] : censuses_[image]->first_use)
        add({reason, feature}, {{image, address}});
    }
  }

  FeatureSet features_where(bool (CpuNeed::*wanted)() const) const {
    FeatureSet set;
    for (const CpuNeed& need : found_.needs) set[need.feature] = set[need.feature] || (need.*wanted)();
    return set;
  }

  CpuNeeds finish() {
    for (const auto& [image, census] : censuses_) {
      found_.coverage.code_bytes += census->code_bytes;
      found_.coverage.decoded_bytes += census->decoded_bytes;
      found_.coverage.undecodable += census->undecodable;
    }
    for (const std::string& path : code_.unread_files()) add_once(found_.coverage.unread_files, path);
    return std::move(found_);
  }

 private:
  void count(const std::vector<const CodeImage*>& images) {
    std::vector<const CodeImage*> uncounted = images;
    std::erase_if(uncounted,
                  [&](const CodeImage* image) { return memo_.censuses.contains(image->file().facts); });
    std::vector<isa::Census> censuses = isa::take_census(uncounted, jobs_);
    for (size_t index = 0; index < uncounted.size(); ++index)
      memo_.censuses[uncounted[index]->file().facts] = std::move(censuses[index]);
    for (const CodeImage* image : images) censuses_[image] = &memo_.censuses[image->file().facts];
  }

  bool tests_cpu(const CodeImage& image) {
    count({&image});
    return censuses_[&image]->tests_cpu;
  }

  bool is_compiled_for(size_t feature, const CodeImage& image, const CodeLoad& load) {
    const auto tests = [&](const CodeImage* each) { return tests_cpu(*each); };
    const isa::Census& census = *censuses_[&image];
    // A static program holds the C library's own variants, and tests that no import betrays.
    const bool is_static = image.file().facts->is_program() && image.file().facts->interpreter.empty();
    if (!census.is_avx_throughout())
      return !census.tests_cpu && !is_static && std::ranges::none_of(load.scope, tests);
    // A library of kernels may be called only after the test in a file that needs it.
    if (std::any_of(load.scope.begin(), std::ranges::find(load.scope, &image), tests)) return false;
    constexpr size_t kEnoughToTell = 16;
    return !census.tests_cpu ||
           (isa::features()[feature].name == "avx" && census.avx_functions >= kEnoughToTell);
  }

  // In a file that tests the CPU, an export may be a variant: one that the file calls, or one that is named
  // for a CPU and left to the caller's choice.
  bool may_be_dispatched(const CodeLoad& load, const LoadWalk::Used& used) {
    const CodeImage& image = load.root();
    if (!tests_cpu(image)) return false;
    if (std::ranges::any_of(words(used.export_name, "_"), names_cpu)) return true;
    return std::ranges::binary_search(censuses_[&image]->called, *used.export_address) ||
           image.is_pointed_to(*used.export_address);
  }

  void add_refusal(const CodeLoad& load, const isa::Outcome& outcome, const LoadWalk::Setting& setting) {
    const std::string last_words = outcome.kind == isa::Outcome::Kind::kAborts ? "Aborted" : outcome.message;
    const std::vector<isa::Location> entry = {{&load.root(), 0}};
    for (const size_t feature : isa::members(features_demanded(load, setting))) {
      add({Reason::kRefusal, feature, load.attempt, {}, outcome.exception, last_words},
          outcome.trail.empty() ? entry : outcome.trail);
    }
  }

  void add(CpuNeed need, const std::vector<isa::Location>& trail) {
    if (trail.empty()) return;
    const isa::Location& place = trail.back();
    if (!listed_.emplace(need.reason, need.feature, place.image, need.attempt).second) return;
    need.evidence = {.file = place.image->file().path, .address = place.address};
    if (place.address != 0 && described_.emplace(need.reason, need.feature).second) describe(need, trail);
    found_.needs.push_back(std::move(need));
  }

  void describe(CpuNeed& need, const std::vector<isa::Location>& trail) {
    const auto lookup = [&](const CodeImage* image) -> isa::SourceLookup& {
      return lookups_.try_emplace(image, *image).first->second;
    };
    CpuEvidence& evidence = need.evidence;
    const CodeImage* previous = nullptr;
    for (const isa::Location& step : trail) {
      evidence.function = lookup(step.image).function_at(step.address);
      const bool has_crossed = previous != nullptr && previous != step.image;
      const std::string name =
          has_crossed ? fmt::format("{} in {}", evidence.function, base_name(step.image->file().path))
                      : evidence.function;
      if (evidence.call_path.empty() || evidence.call_path.back() != name) evidence.call_path.push_back(name);
      previous = step.image;
    }
    const auto& [image, address] = trail.back();
    if (need.reason != Reason::kRefusal)
      evidence.instruction = isa::Decoder::of(code_.family()).text(image->code_at(address), address);
    auto [line, flags] = lookup(image).source_at(address);
    evidence.source = std::move(line);
    evidence.compiler_flags = std::move(flags);
  }

  void note_coverage(const LoadWalk& walk) {
    const isa::WalkCounts& counts = walk.walker().counts();
    found_.coverage = {.undecodable = counts.undecodable,
                       .instructions_followed = counts.instructions,
                       .unknown_destinations = counts.unknown_destinations,
                       .cut_short = counts.cut_short,
                       .unread_files = walk.unread_files()};
  }

  const CodeLoads& code_;
  unsigned jobs_;
  CpuMemo& memo_;
  CpuNeeds found_;
  std::map<const CodeImage*, const isa::Census*> censuses_;
  std::map<const CodeImage*, isa::SourceLookup> lookups_;
  std::set<std::tuple<Reason, size_t, const CodeImage*, size_t>> listed_;
  std::set<std::pair<Reason, size_t>> described_;
};

}  // namespace

CpuNeeds find_cpu_needs(const Deployment& deployment, const Simulation& simulation, unsigned jobs,
                        CpuMemo& memo) {
  const Target& target = deployment.target();
  const auto family =
      deployment.has_loader() ? isa::family_of(deployment.loader().architecture->name) : std::nullopt;
  if (!family || (target.cpu && isa::family_of(target.cpu->architecture) != family)) return {};

  const CodeLoads code(deployment, simulation, *family);
  isa::Processor processor{*family};
  if (target.cpu) processor = {*family, isa::features_of(*target.cpu), target.cpu->vendor};
  const bool is_deep = target.cpu && !is_current(processor);
  const std::string key = walk_key(code, processor, is_deep, target);
  const std::scoped_lock lock(memo.lock);
  if (const auto known = memo.needs.find(key); known != memo.needs.end()) return known->second;
  NeedFinder finder(code, jobs, memo);
  LoadWalk::Setting setting{processor, is_deep ? kDeepWalk : quick_walk(code.images().size()),
                            [&](const std::string& name) { return target.environment.contains(name); }};
  finder.walk(setting, true);
  if (is_deep && finder.features_where(&CpuNeed::is_at_load).none()) {
    // A deep walk can lose its way in a language's start-up code, which a quick one steps over.
    setting.budget = quick_walk(code.images().size());
    finder.walk(setting, false);
  }
  is_deep ? finder.count_all() : finder.count_likely();
  finder.add_compiled(processor.has);
  for (const CodeImage* image : code.images()) memo.walked_files.insert(image->file().facts);
  return memo.needs[key] = finder.finish();
}

CpuNeeds survey_cpu_needs(const Input& input, isa::Family family, unsigned jobs) {
  const CodeLoads code(input, family);
  CpuMemo memo;
  NeedFinder finder(code, jobs, memo);
  finder.count_all();
  finder.add_notes();
  LoadWalk::Setting setting{{family}, kDeepWalk, [](const std::string&) { return false; }};
  if (finder.walk(setting, true)) {
    // What follows a guard is met only on a CPU that passes it, and may need more than the guard tests.
    const std::vector<FeatureSet> steps =
        family == isa::Family::kX86 ? std::vector{isa::x86_level_features(2), isa::x86_level_features(3)}
                                    : std::vector{isa::features_of(find_cpu("cortex-a55"))};
    const FeatureSet required = finder.features_where(&CpuNeed::is_at_load);
    // Compilers' own tests know no CPU without a maker.
    setting.processor.vendor = "Intel";
    setting.budget = quick_walk(code.images().size());
    for (const FeatureSet& step : steps) {
      setting.processor.has = required | step;
      finder.walk(setting, false);
    }
  }
  finder.add_compiled({});
  finder.add_the_rest();
  return finder.finish();
}

}  // namespace hostfit
