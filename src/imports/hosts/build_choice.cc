#include "imports/hosts/build_choice.h"

#include <elf.h>
#include <fmt/format.h>

#include "base/path.h"

namespace hostfit {
namespace {

bool is_entry_build(const HostedFile* build) { return build->hosting->is_entry; }

// By its label, or else by its contents.
std::string_view system_of(const HostedFile& build) {
  const ObjectFacts& facts = *build.file.facts;
  const PlatformLabel& label = build.hosting->label;
  if (label.is_for_other_system()) return label.system;
  if (facts.format == FileFormat::kMachO) return "macOS";
  if (facts.format == FileFormat::kWindows) return "Windows";
  const int abi = facts.is_elf() && facts.head.size() > EI_OSABI ? facts.head[EI_OSABI] : ELFOSABI_SYSV;
  return abi == ELFOSABI_SYSV || abi == ELFOSABI_GNU || abi == ELFOSABI_ARM_AEABI ? kLinuxSystem
                                                                                  : "another system";
}

bool is_for_linux(const HostedFile* build) { return system_of(*build) == kLinuxSystem; }

class BuildChooser {
 public:
  explicit BuildChooser(const LoaderConfig& machine) : machine_(machine) {}

  void add_family(HostedFiles builds) {
    drop_unused(builds);
    std::map<std::string, HostedFiles> by_name;
    for (const HostedFile* build : builds) by_name[build->hosting->label.rest].push_back(build);
    bool has_entry = false;
    std::vector<HostedFiles> unserved;
    for (const auto& [name, same] : by_name) {
      const HostedFiles best = best_of(same);
      has_entry |= std::ranges::any_of(best, is_entry_build);
      add_chosen(best);
      if (best.empty() && std::ranges::any_of(same, is_entry_build)) unserved.push_back(same);
    }
    std::erase_if(builds, std::not_fn(is_entry_build));
    if (!has_entry && !builds.empty()) return add_unserved(builds);
    for (const HostedFiles& same : unserved) {
      if (std::ranges::none_of(same, is_for_linux)) continue;
      if (is_loose(same)) {
        add_unserved(same);
      } else {
        choice_.lacking.push_back({LackingBuild::Weight::kPartial, same});
      }
    }
  }

  BuildChoice take() { return std::move(choice_); }

 private:
  static bool is_loose(const HostedFiles& builds) {
    return builds.front()->hosting->package.kind == HostedPackage::Kind::kLoose;
  }

  // What node-gyp has built is taken before anything that came prebuilt, and its intermediate copy never.
  static void drop_unused(HostedFiles& builds) {
    std::erase_if(builds, [](const HostedFile* build) { return has_text(build->file.path, "/obj.target/"); });
    const auto is_built = [](const HostedFile* build) {
      return build->hosting->host == NativeHost::kNode && is_entry_build(build) &&
             has_text(build->file.path, kBuiltFolder) && build->hosting->label.is_empty();
    };
    if (std::ranges::none_of(builds, is_built) || is_loose(builds)) return;
    std::erase_if(builds, [](const HostedFile* build) {
      return is_entry_build(build) && !build->hosting->label.is_empty();
    });
  }

  bool is_ruled_out(const HostedFile& build) const {
    const PlatformLabel& label = build.hosting->label;
    return label.is_for_other_system() ||
           (!label.architectures.empty() && !label.names(*machine_.architecture)) ||
           (label.libc && label.libc != machine_.libc);
  }

  // Higher is better, and 0 is not for this machine.
  int rank_of(const HostedFile& build) const {
    if (is_ruled_out(build)) return 0;
    const ObjectFacts& facts = *build.file.facts;
    const PlatformLabel& label = build.hosting->label;
    const bool is_foreign =
        !is_for_linux(&build) || (facts.machine != 0 && facts.architecture != machine_.architecture);
    // Whatever lies in this machine's place is what its package will load.
    const bool is_in_place =
        !label.architectures.empty() && (label.system == kLinuxSystem || is_for_linux(&build));
    if (is_foreign) return is_in_place ? 1 : 0;
    return 2 + (label.libc ? 2 : 0) + (facts.libc().value_or(machine_.libc) == machine_.libc ? 1 : 0);
  }

  HostedFiles best_of(HostedFiles builds) const {
    int best = 1;
    for (const HostedFile* build : builds) best = std::max(best, rank_of(*build));
    std::erase_if(builds, [&](const HostedFile* build) { return rank_of(*build) != best; });
    return builds;
  }

  // Only the labelled builds of one package stand in for each other.
  void add_chosen(const HostedFiles& builds) {
    std::map<std::string, HostedFiles> alternatives;
    for (const HostedFile* build : builds) {
      alternatives[build->hosting->label.is_empty() ? build->file.path : build->package].push_back(build);
    }
    for (auto& [place, same] : alternatives) choice_.chosen.push_back(std::move(same));
  }

  // A file that no name rules out is loaded all the same, and so is one that no package chooses among.
  void add_unserved(const HostedFiles& builds) {
    HostedFiles loaded = builds;
    std::erase_if(loaded, [&](const HostedFile* build) { return is_ruled_out(*build); });
    if (loaded.empty() && builds.size() == 1 && is_loose(builds) && is_for_linux(builds.front()))
      loaded = builds;
    if (!loaded.empty()) return add_chosen(loaded);
    choice_.lacking.push_back({weight_of_lack(builds), builds});
  }

  static LackingBuild::Weight weight_of_lack(const HostedFiles& builds) {
    using enum LackingBuild::Weight;
    if (std::ranges::any_of(builds, is_for_linux)) return kUnfit;
    const HostedPackage& package = builds.front()->hosting->package;
    const std::string_view system = system_of(*builds.front());
    const bool has_one_system =
        std::ranges::all_of(builds, [&](const HostedFile* build) { return system_of(*build) == system; });
    // npm installs just one of the packages that are named for their platform.
    if (package.kind == HostedPackage::Kind::kNpm && has_one_system && !package.label.architectures.empty())
      return kUnfit;
    // What Java lacks on Windows, many JARs make up for with a DLL.
    const bool is_for_there = package.label.is_for_other_system() ||
                              (package.kind == HostedPackage::Kind::kJar && system == "Windows");
    return has_one_system && is_for_there && !package.is_whole_input ? kElsewhere : kUndecided;
  }

  const LoaderConfig& machine_;
  BuildChoice choice_;
};

}  // namespace

std::vector<HostedFile> hosted_files(const Deployment& deployment) {
  std::vector<HostedFile> files;
  for (const InputPointer& input : deployment.artifact().inputs) {
    for (const NativeFile& file : input->main_native_files()) {
      if (!file.hosting) continue;
      const std::string path = deployment.path_of(input->main_mount(), file.path);
      files.push_back({{path, file.facts},
                       file.hosting.get(),
                       file.kind == NativeFile::Kind::kProgram,
                       deployment.path_of(input->main_mount(), file.hosting->package.path)});
    }
  }
  return files;
}

BuildChoice choose_builds(const std::vector<HostedFile>& files, const LoaderConfig& machine) {
  std::map<std::pair<NativeHost, std::string>, HostedFiles> families;
  for (const HostedFile& build : files) {
    // Packages whose names differ only in their platform hold the builds of one thing.
    const PlatformLabel& label = build.hosting->package.label;
    families[{build.hosting->host, label.is_empty() ? build.package : label.rest}].push_back(&build);
  }
  BuildChooser chooser(machine);
  for (auto& [name, builds] : families) chooser.add_family(std::move(builds));
  return chooser.take();
}

std::string platform_of_build(const HostedFile& build) {
  const PlatformLabel& label = build.hosting->label;
  if (!is_for_linux(&build)) return std::string(system_of(build));
  const std::vector<std::string_view> named = words(label.architectures);
  const std::string machine = named.size() == 1 && named[0] != "another"
                                  ? std::string(named[0])
                                  : build.file.facts->architecture_name();
  return label.libc ? fmt::format("{} with {}", machine, name_of(*label.libc)) : machine;
}

}  // namespace hostfit
