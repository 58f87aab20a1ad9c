#include "imports/hosts/hosted_loads.h"

#include <fmt/format.h>

#include "base/path.h"
#include "imports/hosts/init_calls.h"
#include "imports/hosts/node_addons.h"
#include "imports/package_dependencies.h"
#include "imports/process.h"

namespace hostfit {
namespace {

ObservedLoad load_without_build(const LackingBuild& lacking) {
  using enum LackingBuild::Weight;
  const HostedFile& first = *lacking.builds.front();
  const bool is_of_one_file = lacking.weight == kPartial || first.hosting->package.name.empty();
  Strings platforms;
  for (const HostedFile* build : lacking.builds) add_once(platforms, platform_of_build(*build));
  std::ranges::sort(platforms);
  const std::string name =
      is_of_one_file ? std::string(base_name(first.file.path)) : first.hosting->package.name;
  return {
      .path = first.file.path,
      .reach = lacking.weight == kPartial || lacking.weight == kElsewhere ? Reach::kUnused : Reach::kCertain,
      .lost = Loss{Loss::Kind::kUsersOfLibrary, name},
      .result = {.faults = {{.kind = Fault::Kind::kBuildMissing,
                             .effect = lacking.weight == kUndecided ? Fault::Effect::kUnknown
                                                                    : Fault::Effect::kError,
                             .name = name,
                             .requester = {first.file.path},
                             .detail = list_in_words(platforms, 6)}}}};
}

// The files of one host.
class HostedLoader {
 public:
  HostedLoader(const Deployment& deployment, NativeHost host, const std::vector<HostedFile>& files,
               Observations& observed)
      : deployment_(deployment), host_(host), process_(deployment, host, files), observed_(observed) {}

  void load(const std::vector<HostedFiles>& chosen) {
    if (process_.startup().failure() != nullptr) {
      observed_.loads.push_back({.path = process_.program(), .result = process_.startup()});
      return;
    }
    for (const HostedFiles& builds : chosen) {
      const HostedFile& first = *builds.front();
      if (first.hosting->package.kind != HostedPackage::Kind::kJar) continue;
      in_jars_.emplace(base_name(first.file.path), &first);
      in_jars_.emplace(first.file.facts->soname, &first);
    }
    // What only comes along is judged with whatever needs it.
    for (const bool are_entries : {true, false}) {
      for (const HostedFiles& builds : chosen) {
        if (builds.front()->hosting->is_entry == are_entries) load_one_of(builds);
      }
    }
    state_assumptions();
  }

 private:
  void load_one_of(const HostedFiles& builds) {
    // A Java runtime loads its own libraries in an order that only it knows.
    const Hosting& hosting = *builds.front()->hosting;
    if (!hosting.is_entry && host_ == NativeHost::kJava &&
        hosting.package.kind == HostedPackage::Kind::kLoose)
      return;
    std::vector<ObservedLoad> loads;
    for (const HostedFile* build : builds) {
      throw_if_cancelled(deployment_.session());
      if (!build->hosting->is_entry && seen_.contains(build->file.facts.get())) return;
      loads.push_back(load_of(*build, builds.size() == 1));
    }
    const auto badness = [](const ObservedLoad& load) {
      const auto is_abi = [](const Fault& fault) { return fault.kind == Fault::Kind::kNodeAbi; };
      return std::tuple(load.result.failure() != nullptr, load.result.unknown(),
                        std::ranges::any_of(load.result.faults, is_abi));
    };
    // A build for this node's ABI is the one that is picked, whatever else is wrong with it.
    ObservedLoad& best = *std::ranges::min_element(loads, {}, badness);
    for (const LoadedFile& file : best.result.added) seen_.insert(file.facts.get());
    observed_.loads.push_back(std::move(best));
  }

  ObservedLoad load_of(const HostedFile& build, bool is_only_build) {
    const std::string& path = build.file.path;
    const bool is_entry = build.hosting->is_entry;
    ObservedLoad load = later_load(path, build.is_program ? Process::start_program(deployment_, build.file)
                                         : host_ == NativeHost::kJava ? load_into_jvm(build)
                                         : is_entry                   ? addons_.load(path, is_only_build)
                                                    : process_.open(*process_.fork(), path));
    allow_for_packages(deployment_, load.result);
    if (build.is_program) load.lost->kind = Loss::Kind::kProgram;
    if (!is_entry) return load;
    load.reach = Reach::kCertain;
    load.thrown = host_ == NativeHost::kNode ? "Error" : "java.lang.UnsatisfiedLinkError";
    return load;
  }

  LoadResult load_into_jvm(const HostedFile& build) {
    const std::unique_ptr<Loader> loader = process_.fork();
    std::set<const HostedFile*> opened = {&build};
    if (build.hosting->package.kind == HostedPackage::Kind::kJar) {
      if (auto failed = open_from_jars(*loader, build, opened)) return std::move(*failed);
    }
    LoadResult result = open_in_jvm(*loader, build.file.path);
    if (auto functions = risky_functions(result); !functions.empty()) {
      EntryWalk walk(deployment_, result, std::move(functions));
      walk.run_export("JNI_OnLoad");
      settle_init_calls(walk, process_, *loader, result);
    }
    return result;
  }

  LoadResult open_in_jvm(Loader& loader, const std::string& path) const {
    LoadResult result = process_.open(loader, path);
    for (Fault& fault : result.faults) {
      if (fault.effect == Fault::Effect::kError) fault.line = fmt::format("{}: {}", path, fault.line);
    }
    return result;
  }

  // No loader looks into a JAR, so Java code unpacks and loads first what a library needs from one. Gives the
  // load that fails, if one does.
  std::optional<LoadResult> open_from_jars(Loader& loader, const HostedFile& user,
                                           std::set<const HostedFile*>& opened) {
    constexpr size_t kMostLibraries = 256;
    for (const Dependency& dependency : user.file.facts->dependencies) {
      const auto found = in_jars_.find(dependency.name);
      if (found == in_jars_.end() || opened.size() > kMostLibraries || !opened.insert(found->second).second)
        continue;
      if (auto failed = open_from_jars(loader, *found->second, opened)) return failed;
      if (LoadResult result = open_in_jvm(loader, found->second->file.path); result.failure() != nullptr)
        return result;
    }
    return std::nullopt;
  }

  void state_assumptions() {
    const bool is_node = host_ == NativeHost::kNode;
    const std::optional<uint64_t> abi = addons_.assumed_abi();
    const std::string runtime = !process_.is_assumed() ? process_.program()
                                : abi                  ? node_release_of(*abi)
                                : is_node              ? "some Node.js"
                                                       : "some JVM";
    observed_.assumptions.push_back(fmt::format(
        "{} loads each {} that is for this machine; {} code is not followed{}", runtime,
        is_node ? "addon" : "native library", is_node ? "JavaScript" : "Java",
        process_.is_assumed() ? fmt::format(", and the target shows no {}", process_.program()) : ""));
  }

  const Deployment& deployment_;
  NativeHost host_;
  HostProcess process_;
  AddonLoader addons_{deployment_, process_};
  Observations& observed_;
  StringMap<const HostedFile*> in_jars_;  // by name and by soname
  std::set<const ObjectFacts*> seen_;
};

}  // namespace

void load_hosted_files(const Deployment& deployment, Observations& observed) {
  const std::vector<HostedFile> all = hosted_files(deployment);
  for (const NativeHost host : {NativeHost::kNode, NativeHost::kJava}) {
    std::vector<HostedFile> files = all;
    std::erase_if(files, [&](const HostedFile& file) { return file.hosting->host != host; });
    if (files.empty()) continue;
    const BuildChoice choice = choose_builds(files, deployment.loader());
    for (const LackingBuild& lacking : choice.lacking) observed.loads.push_back(load_without_build(lacking));
    HostedLoader(deployment, host, files, observed).load(choice.chosen);
  }
}

}  // namespace hostfit
