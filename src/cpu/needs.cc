#include "cpu/needs.h"

#include <bit>

#include "base/error.h"
#include "base/path.h"
#include "cpu/scanned_needs.h"
#include "isa/image/source_lookup.h"
#include "isa/scanning/census.h"
#include "isa/scanning/listing.h"
#include "isa/walking/process_walk.h"

namespace hostfit {
namespace {

using isa::CodeImage;
using isa::CodeLoad;
using isa::CodeLoads;
using isa::FeatureSet;
using isa::LoadWalk;
using Reason = CpuNeed::Reason;

// What was found for earlier targets.
struct CpuMemo {
  std::mutex lock;
  std::map<std::shared_ptr<const Startup>, CpuNeeds> needs;
};

class NeedFinder {
 public:
  NeedFinder(const CodeLoads& code, Session& session)
      : code_(code), session_(session), found_{code.family()} {}

  void add_walk(const isa::ProcessWalk& walk) {
    for (size_t index = 0; index < walk.loads.size(); ++index) {
      const CodeLoad& load = code_.loads()[index];
      for (const isa::Sighting& sighting : walk.loads[index].sightings) {
        const bool crashes = isa::crashes(sighting);
        add({.reason = crashes ? Reason::kExecuted : Reason::kReached,
             .feature = sighting.feature,
             .attempt = load.attempt,
             .last_words = crashes ? "Illegal instruction" : ""},
            sighting.trail);
      }
      if (walk.loads[index].refusal)
        add_refusal(load, *walk.loads[index].refusal, walk.loads[index].demanded);
    }
    for (size_t index = 0; index < walk.loads.size(); ++index) {
      const CodeLoad& load = code_.loads()[index];
      for (const LoadWalk::Used& used : walk.loads[index].used) {
        if (!used.export_address || !may_be_dispatched(load, used))
          add({.reason = Reason::kReached, .feature = used.sighting.feature, .attempt = load.attempt},
              used.sighting.trail);
      }
    }
  }

  void add_deaths(const std::vector<Survival>& survivals) {
    for (size_t index = 0; index < survivals.size(); ++index) {
      const auto& death = survivals[index].death;
      const CodeLoad& load = code_.loads()[index];
      if (survivals[index].demanded.any())
        add_refusal(load, *survivals[index].refusal, survivals[index].demanded);
      if (death && survivals[index].kind == Survival::Kind::kDies) {
        add({.reason = Reason::kExecuted,
             .feature = death->feature,
             .attempt = load.attempt,
             .last_words = "Illegal instruction"},
            death->trail);
      } else if (survivals[index].unfollowed_call) {
        add({.reason = Reason::kUndecided,
             .feature = death->feature,
             .attempt = load.attempt,
             .may_stop_load = true,
             .unfollowed_call = survivals[index].unfollowed_call},
            death->trail);
      } else if (survivals[index].is_death_open) {
        add({.reason = Reason::kReached,
             .feature = death->feature,
             .attempt = load.attempt,
             .may_stop_load = true},
            death->trail);
      }
    }
  }

  // What a file needs with no test when it is used, its start-up may need where that was not followed.
  void doubt_reached(const std::vector<Survival>& survivals) {
    for (CpuNeed& need : found_.needs) {
      const auto load = std::ranges::lower_bound(code_.loads(), need.attempt, {}, &CodeLoad::attempt);
      need.may_stop_load |= need.reason == Reason::kReached && !isa::features()[need.feature].silent &&
                            survivals[load - code_.loads().begin()].kind == Survival::Kind::kUndecided;
    }
  }

  void count(const std::vector<const CodeImage*>& images) {
    const auto censuses = isa::take_census(images, session_);
    for (size_t index = 0; index < images.size(); ++index) censuses_[images[index]] = censuses[index];
  }

  void take(const std::map<const CodeImage*, const isa::Census*>& censuses) { censuses_ = censuses; }

  // Among the files that were counted, those that use a feature and cannot be choosing when to.
  void add_compiled(const FeatureSet& has, const std::vector<Survival>& survivals = {}) {
    std::set<const CodeImage*> done;
    for (const CodeLoad& load : code_.loads()) {
      const bool is_undecided =
          !survivals.empty() && survivals[&load - code_.loads().data()].kind == Survival::Kind::kUndecided;
      for (const CodeImage* image : load.scope) {
        // A library that an earlier load did without may be what this one calls.
        if (!censuses_.contains(image) || (!done.insert(image).second && !is_undecided)) continue;
        for (const auto& [feature, address] : censuses_[image]->first_use) {
          if (!has[feature] && is_compiled_for(feature, *image, load))
            add({.reason = Reason::kCompiled,
                 .feature = feature,
                 .attempt = load.attempt,
                 .may_stop_load = is_undecided && !isa::features()[feature].silent},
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

  // A feature is dispatched when a CPU that has it was seen to take a way there that the oldest did not.
  void add_the_rest(const isa::ProcessWalk& oldest, const isa::ProcessWalk& newest) {
    FeatureSet chosen = newest.features_met & ~oldest.features_met;
    for (const auto& function : newest.chosen_functions) {
      if (!oldest.chosen_functions.contains(function))
        chosen |= isa::features_of_function(*function.first, function.second);
    }
    for (const CodeImage* image : code_.images()) {
      const isa::Census& census = *censuses_[image];
      for (const auto& [feature, address] : census.first_use) {
        // Each of the outline atomics holds its own test.
        const bool is_outlined = isa::features()[feature].name == "atomics" && census.lse_functions == 0;
        add({contains(code_.variants(), image) ? Reason::kVariant
             : chosen[feature] || is_outlined  ? Reason::kGuarded
             : oldest.features_met[feature]    ? Reason::kUndecided
                                               : Reason::kNotReached,
             feature},
            {{image, address}});
      }
    }
  }

  FeatureSet features_where(bool (CpuNeed::*wanted)() const) const {
    FeatureSet set;
    for (const CpuNeed& need : found_.needs) set[need.feature] = set[need.feature] || (need.*wanted)();
    return set;
  }

  // `walk` is the one whose coverage is reported.
  CpuNeeds finish(const isa::ProcessWalk& walk) {
    found_.coverage = {.undecodable = walk.counts.undecodable,
                       .instructions_followed = walk.counts.instructions,
                       .unknown_destinations = walk.counts.unknown_destinations,
                       .cut_short = walk.counts.cut_short,
                       .unread_files = walk.unread_files};
    for (const auto& [image, census] : censuses_) {
      found_.coverage.code_bytes += census->code_bytes;
      found_.coverage.decoded_bytes += census->decoded_bytes;
      found_.coverage.undecodable += census->undecodable;
    }
    for (const std::string& path : code_.unread_files()) add_once(found_.coverage.unread_files, path);
    return std::move(found_);
  }

 private:
  bool tests_cpu(const CodeImage& image) {
    if (!censuses_.contains(&image)) {
      // Decoding a large file takes longer than all the rest of a check, and nearly all of them do test it.
      constexpr uint64_t kLargestToDecode = 2 << 20;
      if (image.code_size() > kLargestToDecode) return true;
      count({&image});
    }
    return censuses_[&image]->tests_cpu;
  }

  bool is_compiled_for(size_t feature, const CodeImage& image, const CodeLoad& load) {
    constexpr size_t kEnoughToTell = 16;
    const auto tests = [&](const CodeImage* each) { return tests_cpu(*each); };
    const isa::Census& census = *censuses_[&image];
    // A static program holds the C library's own variants, and tests that no import betrays.
    const bool is_static = isa::is_static_program(image);
    if (isa::features()[feature].name == "atomics" &&
        (census.is_lse_throughout() || census.lse_functions == 0))
      return census.lse_functions != 0;
    // Compilers for x86-64-v2 fill pairs of pointers with it everywhere. Variants for a CPU are far fewer.
    if (isa::features()[feature].name == "sse4_1" && !census.is_sample &&
        census.users.at(feature) >= kEnoughToTell && 25 * census.users.at(feature) > image.function_count())
      return true;
    if (!census.is_avx_throughout())
      return !census.tests_cpu && !is_static && std::ranges::none_of(load.scope, tests);
    // A library of kernels may be called only after the test in a file that needs it.
    if (std::any_of(load.scope.begin(), std::ranges::find(load.scope, &image), tests)) return false;
    return !census.tests_cpu ||
           (census.avx_functions >= kEnoughToTell &&
            (isa::features()[feature].name == "avx" || (!census.is_sample && census.is_widespread(feature))));
  }

  // In a file that tests the CPU, an export may be a variant: one that the file calls, or one that is named
  // for a CPU and left to the caller's choice.
  bool may_be_dispatched(const CodeLoad& load, const LoadWalk::Used& used) {
    const CodeImage& image = load.root();
    if (!tests_cpu(image)) return false;
    if (std::ranges::any_of(words(used.export_name, "_"), isa::names_cpu)) return true;
    if (!censuses_.contains(&image) || censuses_[&image]->is_sample) return true;
    return std::ranges::binary_search(censuses_[&image]->called, *used.export_address) ||
           image.is_pointed_to(*used.export_address);
  }

  void add_refusal(const CodeLoad& load, const isa::Outcome& outcome, const FeatureSet& demanded) {
    const std::string last_words = outcome.kind == isa::Outcome::Kind::kAborts ? "Aborted" : outcome.message;
    const std::vector<isa::Location> entry = {{&load.root(), 0}};
    for (const size_t feature : isa::members(demanded)) {
      add({Reason::kRefusal, feature, load.attempt, {}, outcome.exception, last_words},
          outcome.trail.empty() ? entry : outcome.trail);
    }
  }

  void add(CpuNeed need, const std::vector<isa::Location>& trail) {
    if (trail.empty()) return;
    const isa::Location& place = trail.back();
    if (!listed_.emplace(need.reason, need.feature, place.image, need.attempt, need.may_stop_load).second)
      return;
    need.evidence = {.file = place.image->file().path, .address = place.address};
    if (place.address != 0 && (described_.emplace(need.reason, need.feature).second || need.may_stop_load))
      describe(need, trail);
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
    evidence.disassembly = isa::list_around(*image, address);
    auto [line, flags] = lookup(image).source_at(address);
    evidence.source = std::move(line);
    evidence.compiler_flags = std::move(flags);
  }

  const CodeLoads& code_;
  Session& session_;

  CpuNeeds found_;
  std::map<const CodeImage*, const isa::Census*> censuses_;
  std::map<const CodeImage*, isa::SourceLookup> lookups_;
  std::set<std::tuple<Reason, size_t, const CodeImage*, size_t, bool>> listed_;
  std::set<std::pair<Reason, size_t>> described_;
};

// On the oldest CPU, for the loads that the walk has not seen stopped.
std::vector<Survival> survey_survivals(const CodeLoads& code, const isa::ProcessWalk& walk,
                                       Session& session) {
  std::vector<bool> wanted;
  for (const CodeLoad& load : code.loads()) {
    const auto uses_any = [](const isa::Census* census) { return !census->first_use.empty(); };
    wanted.push_back(!walk.loads[wanted.size()].is_stopped() &&
                     std::ranges::any_of(isa::take_census(load.scope, session), uses_any));
  }
  return try_to_survive(code, wanted,
                        {.processor = {code.family()}, .is_set = [](const std::string&) { return false; }},
                        session);
}

}  // namespace

CpuNeeds find_cpu_needs(const Simulation& simulation, Session& session) {
  const auto& startup = simulation.startup;
  if (!startup) return {};
  if (startup->processor.family == isa::Family::kArm32) return scanned_needs_of(*startup);
  auto& memo = memo_of<CpuMemo>(session);
  const std::scoped_lock lock(memo.lock);
  if (const auto known = memo.needs.find(startup); known != memo.needs.end()) return known->second;

  NeedFinder finder(startup->code, session);
  finder.add_walk(startup->walk);
  finder.add_deaths(startup->survivals);
  finder.doubt_reached(startup->survivals);
  finder.take(startup->censuses);
  finder.add_compiled(startup->processor.has, startup->survivals);
  CpuNeeds& found = memo.needs[startup] = finder.finish(startup->walk);
  found.to_go_on = startup->to_go_on;
  return found;
}

CpuNeeds survey_cpu_needs(const Input& input, isa::Family family, Session& session) {
  std::vector<LoadedFile> files;
  for (const NativeFile& file : input.native_files()) files.push_back({input.name_of(file), file.facts});
  CodeLoads code(family);
  code.add_unloaded(files, [&](size_t index) {
    const NativeFile& file = input.native_files()[index];
    return FileSystem(input.mounts[file.mount].tree).read(file.path).value_or(Bytes());
  });
  NeedFinder finder(code, session);
  finder.count(code.images());
  finder.add_notes();
  LoadWalk::Setting setting{{family}, isa::kDeepWalk, [](const std::string&) { return false; }};
  const isa::ProcessWalk first = isa::ProcessWalker(setting, isa::WalkExtent::kSurvey).finish(code, session);
  finder.add_walk(first);
  const std::vector<Survival> survivals = survey_survivals(code, first, session);
  finder.add_deaths(survivals);
  LoadWalk::Setting able = setting;
  able.processor = {family, isa::all_features(family), "Intel"};
  const isa::ProcessWalk newest =
      first.has_asked_the_cpu ? isa::ProcessWalker(able, isa::WalkExtent::kSurvey).finish(code, session)
                              : first;
  if (first.has_asked_the_cpu) {
    // What follows a guard is met only on a CPU that passes it, and may need more than the guard tests.
    const std::vector<FeatureSet> steps =
        family == isa::Family::kX86 ? std::vector{isa::x86_level_features(2), isa::x86_level_features(3)}
                                    : std::vector{isa::features_of(find_cpu("cortex-a55"))};
    const FeatureSet required = finder.features_where(&CpuNeed::is_at_load);
    // Compilers' own tests know no CPU without a maker.
    setting.processor.vendor = "Intel";
    setting.budget = isa::kQuickWalk;
    for (const FeatureSet& step : steps) {
      setting.processor.has = required | step;
      finder.add_walk(isa::ProcessWalker(setting, isa::WalkExtent::kLoading).finish(code, session));
    }
  }
  finder.add_compiled({});
  finder.add_the_rest(first, newest);
  return finder.finish(first);
}

}  // namespace hostfit
