#include "imports/compiled/startup.h"

#include <csignal>

#include "imports/summaries.h"
#include "isa/scanning/census.h"

namespace hostfit {
namespace {

// All that a walk depends on. It holds the files' facts, so that their addresses stay theirs.
struct WalkKey {
  struct Load {
    size_t attempt;
    isa::CodeLoad::Kind kind;
    std::vector<FactsPointer> scope;
    std::vector<FactsPointer> init_order;
    std::vector<std::pair<FactsPointer, MethodCall>> calls;

    bool operator==(const Load&) const = default;
  };

  isa::Processor processor;
  bool is_deep = false;
  bool has_cpu = false;
  isa::FeatureSet on_trial;
  std::optional<uint64_t> page_size;
  PythonBuild build;
  std::set<std::string> variables;  // that are set
  std::vector<LoadedFile> files;
  Strings unread_files;
  std::vector<Load> loads;

  bool operator==(const WalkKey&) const = default;
};

struct StartupMemo {
  std::mutex lock;
  std::vector<std::pair<WalkKey, std::shared_ptr<const Startup>>> known;
};

std::vector<FactsPointer> facts_of(const std::vector<const isa::CodeImage*>& images) {
  std::vector<FactsPointer> facts;
  facts.reserve(images.size());
  for (const isa::CodeImage* image : images) facts.push_back(image->file().facts);
  return facts;
}

WalkKey key_of(const Startup& startup, const Environment& environment) {
  WalkKey key{.processor = startup.processor,
              .is_deep = startup.is_deep,
              .page_size = startup.page_size,
              .unread_files = startup.code.unread_files()};
  for (const auto& [name, value] : environment) key.variables.insert(name);
  for (const isa::CodeImage* image : startup.code.images()) key.files.push_back(image->file());
  for (const isa::CodeLoad& load : startup.code.loads()) {
    key.loads.push_back({load.attempt, load.kind, facts_of(load.scope), facts_of(load.init_order)});
    for (const auto& [callee, call] : load.calls)
      key.loads.back().calls.emplace_back(callee->file().facts, call);
  }
  return key;
}

isa::CodeLoads code_of(const Deployment& deployment, const std::vector<ObservedLoad>& loads,
                       isa::Family family) {
  const isa::CodeLoads::Source source = code_source(deployment);
  isa::CodeLoads code(family);
  for (size_t index = 0; index < loads.size(); ++index) {
    const ObservedLoad& load = loads[index];
    if (!load.result.failure() && !load.result.unknown())
      code.add_load(load.result, load.exception == PythonError::kImportError, index, source);
    if (!load.calls.empty()) code.add_calls(load.path, load.calls);
  }
  return code;
}

isa::ProcessWalk walk_of(const isa::CodeLoads& code, const CpuWalkSetting& setting, Summaries* early,
                         const Session& session) {
  auto walker = early != nullptr ? early->take_early_walk(code) : nullptr;
  if (!walker) walker = std::make_unique<isa::ProcessWalker>(setting.walk, isa::WalkExtent::kLoadingAndUse);
  return walker->finish(code, session);
}

bool asks_for_page_size(const isa::CodeImage& image) {
  return std::ranges::any_of(image.file().facts->references, [](const Reference& reference) {
    return reference.name == "sysconf" || reference.name == "getpagesize" || reference.name == "getauxval";
  });
}

// The loads that bring a file which could stop them, and that the walk has not already seen stopped.
std::vector<bool> loads_in_doubt(const Startup& startup, const isa::FeatureSet& has) {
  std::set<const isa::CodeImage*> suspects;
  for (const auto& [image, counted] : startup.censuses) {
    const isa::Census& census = *counted;
    const auto is_lacking = [&](const auto& use) { return !has[use.first]; };
    if (std::ranges::any_of(census.first_use, is_lacking) &&
        (startup.is_deep || !census.tests_cpu || census.is_avx_throughout() || census.lse_functions != 0 ||
         isa::looks_like_avx_at_init(*image)))
      suspects.insert(image);
  }
  for (const isa::CodeImage* image : startup.code.images()) {
    if (startup.page_size && asks_for_page_size(*image)) suspects.insert(image);
  }
  std::vector<bool> wanted;
  for (const isa::CodeLoad& load : startup.code.loads()) {
    const isa::WalkedLoad& walked = startup.walk.loads[wanted.size()];
    const auto is_lacking = [&](const isa::Sighting& sighting) { return !has[sighting.feature]; };
    // What the file does when it is used, a call during the import may do.
    const bool has_sighting =
        std::ranges::any_of(walked.sightings, is_lacking) ||
        (!load.calls.empty() && std::ranges::any_of(walked.used, is_lacking, &isa::LoadWalk::Used::sighting));
    const bool is_stopped = (walked.fatal_features() & ~has).any();
    const auto is_suspect = [&](const isa::CodeImage* image) { return suspects.contains(image); };
    wanted.push_back((has_sighting || std::ranges::any_of(load.scope, is_suspect)) && !is_stopped);
  }
  return wanted;
}

// What stops a load hides what it would need next, so the least CPU that has that is tried in its turn.
isa::FeatureSet features_to_go_on(const Startup& startup, SurvivalSetting setting, Session& session) {
  constexpr int kMostRounds = 4;
  isa::FeatureSet needed;
  std::vector<bool> wanted;
  for (const isa::WalkedLoad& load : startup.walk.loads) {
    needed |= load.fatal_features();
    wanted.push_back(load.is_stopped());
  }
  std::vector<Survival> survivals = startup.survivals;
  for (int round = 0; round < kMostRounds; ++round) {
    for (size_t index = 0; index < wanted.size(); ++index) {
      needed |= survivals[index].fatal_features();
      wanted[index] = (round == 0 && wanted[index]) || survivals[index].fatal_features().any();
    }
    const auto oldest = isa::oldest_cpus(setting.processor.family, needed);
    if (!contains(wanted, true) || oldest.empty()) break;
    setting.processor = {setting.processor.family, isa::features_of(*oldest.front()), oldest.front()->vendor};
    survivals = try_to_survive(startup.code, wanted, setting, session);
  }
  return needed;
}

// Scanning decodes all of the code, and says nothing unless there is a CPU to compare with.
std::shared_ptr<const Startup> scan_startup(const Deployment& deployment,
                                            const std::vector<ObservedLoad>& loads) {
  const std::optional<Cpu>& cpu = deployment.target().cpu;
  constexpr isa::Family kFamily = isa::Family::kArm32;
  if (!cpu || isa::scanned_family_of(cpu->architecture) != kFamily ||
      (deployment.has_loader() && isa::family_of(deployment.loader().architecture->name)))
    return nullptr;
  const auto startup =
      std::make_shared<Startup>(Startup{isa::CodeLoads(kFamily), {kFamily, isa::features_of(*cpu)}});
  std::vector<isa::FileToScan> files;
  std::set<std::string> seen;
  for (size_t index = 0; index < loads.size(); ++index) {
    const LoadResult& result = loads[index].result;
    if (result.failure() || result.unknown()) continue;
    for (const LoadedFile& file : result.added) {
      if (!deployment.is_under_test(file.path) || !isa::is_scanned(*file.facts, kFamily) ||
          !seen.insert(file.path).second)
        continue;
      startup->scanned.push_back({index, file.path});
      files.push_back({file.facts, [&] { return deployment.files().read(file.path).value_or(Bytes()); }});
    }
  }
  auto scanned = isa::scan_files(files, deployment.session());
  for (size_t index = 0; index < scanned.size(); ++index)
    startup->scanned[index].file = std::move(scanned[index]);
  return startup;
}

}  // namespace

bool Startup::stops(size_t load) const {
  const auto is_fatal = [&](const isa::ScannedUse& use) {
    return use.is_at_load() && !processor.has[use.feature];
  };
  for (const ScannedLoad& each : scanned) {
    if (each.attempt == load && std::ranges::any_of(each.file->uses, is_fatal)) return true;
  }
  const auto found = std::ranges::lower_bound(code.loads(), load, {}, &isa::CodeLoad::attempt);
  if (found == code.loads().end() || found->attempt != load) return false;
  if (!survivals.empty() && survivals[found - code.loads().begin()].kind == Survival::Kind::kDies)
    return true;
  return walk.loads[found - code.loads().begin()].is_stopped();
}

void add_deaths(const Startup& startup, std::vector<ObservedLoad>& loads) {
  for (size_t index = 0; index < startup.walk.loads.size(); ++index) {
    const std::optional<isa::Outcome>& death = startup.walk.loads[index].death;
    if (!death || death->trail.empty()) continue;
    ObservedLoad& load = loads[startup.code.loads()[index].attempt];
    const LoadedFile& file = death->trail.front().image->file();
    load.result.faults.push_back({.kind = Fault::Kind::kExits,
                                  .effect = Fault::Effect::kDeath,
                                  .line = death->signal == SIGABRT ? "Aborted" : "",
                                  .requester = file,
                                  .chain = {file.path}});
  }
}

std::shared_ptr<const Startup> walk_startup(const Deployment& deployment,
                                            const std::vector<ObservedLoad>& loads, Summaries* early) {
  const Target& target = deployment.target();
  const auto cpu_setting = cpu_walk_setting(deployment);
  if (!cpu_setting) return scan_startup(deployment, loads);
  const isa::Processor& processor = cpu_setting->walk.processor;
  const auto startup = std::make_shared<Startup>(
      Startup{code_of(deployment, loads, processor.family), processor, cpu_setting->is_deep});

  constexpr uint64_t kUsualPage = 4096;
  if (target.page_size > kUsualPage) startup->page_size = target.page_size;
  WalkKey key = key_of(*startup, target.environment);
  key.has_cpu = target.cpu.has_value();
  // Without a CPU, no death is to hide what large pages do.
  key.on_trial = target.cpu           ? processor.has
                 : startup->page_size ? isa::all_features(processor.family)
                                      : assumed_features(target, processor.family);
  if (const auto& python = deployment.python())
    key.build = {python->interpreter.version.minor, python->interpreter.version.free_threaded};
  auto& memo = memo_of<StartupMemo>(deployment.session());
  const std::scoped_lock lock(memo.lock);
  for (const auto& [other, known] : memo.known) {
    if (other == key) return known;
  }
  startup->walk = walk_of(startup->code, *cpu_setting, early, deployment.session());
  if (early != nullptr) early->catch_up();
  startup->censuses = censuses_of(startup->code.images(), *cpu_setting, deployment.session());
  SurvivalSetting setting{processor, startup->page_size, cpu_setting->walk.is_set, key.build};
  setting.processor.has = key.on_trial;
  startup->survivals =
      try_to_survive(startup->code, loads_in_doubt(*startup, key.on_trial), setting, deployment.session());
  if (target.cpu) startup->to_go_on = features_to_go_on(*startup, setting, deployment.session());
  if (early != nullptr) early->note_walks_done(startup->code);
  memo.known.emplace_back(std::move(key), startup);
  return startup;
}

}  // namespace hostfit
