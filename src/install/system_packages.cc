#include "install/system_packages.h"

#include "base/error.h"
#include "base/path.h"
#include "install/dpkg_tree.h"
#include "install/libraries_on_demand.h"
#include "packaging/debian_control.h"
#include "target/built_in.h"
#include "target/loader_probe.h"

namespace hostfit {
namespace {

std::string dpkg_name_of(const Architecture& architecture) {
  static const std::map<std::string, std::string> names = {
      {"x86_64", "amd64"}, {"aarch64", "arm64"},   {"i686", "i386"},
      {"armv7l", "armhf"}, {"ppc64le", "ppc64el"}, {"loongarch64", "loong64"}};
  return names.contains(architecture.name) ? names.at(architecture.name) : architecture.name;
}

bool is_made_of(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) { return in_word(c) || contains(marks, c); });
}

// Anything else might be an option or a file to apt.
void check_package_word(const std::string& word, const std::string& architecture) {
  const auto [name, foreign] = cut(cut(word, "=").first, ":");
  if (!is_made_of(word, "+-.:=~*") || !in_word(word[0]) || name.ends_with(".deb"))
    fail("{} is not the name of a package in the release's archive", word);
  if (!foreign.empty() && foreign != architecture) fail("{} is for another architecture", word);
}

// Without its comments.
std::string text_of_settings(const FileSystem& files, const std::string& file) {
  std::string all = files.read_text(file), text;
  for (const std::string& name : files.list(file + ".d"))
    all += "\n" + files.read_text(join_path(file + ".d", name));
  for (const std::string_view line : words(all, "\n")) {
    if (!trim(line).starts_with("//")) text.append(cut(line, "#").first).append("\n");
  }
  return text;
}

// The target's settings are never handed to apt. They are only looked at, for what would change its answer.
struct AptHabits {
  explicit AptHabits(const FileSystem& files) : sources(text_of_settings(files, "/etc/apt/sources.list")) {
    const std::string settings = lower_case(text_of_settings(files, "/etc/apt/apt.conf"));
    const auto is_off = [&](std::string_view name) {
      const auto after = words(cut(settings, name).second, " \t\";\n");
      return !after.empty() && contains(Strings{"false", "0", "no"}, after.front());
    };
    skips_recommends = is_off("install-recommends");
    drops_suggested = is_off("suggestsimportant");
  }

  // The first source that is not the distribution's own.
  std::string foreign_source() const {
    for (const std::string_view word : words(sources)) {
      const std::string_view place = cut(cut(word, "://").second, "/").first;
      const std::string_view host = place.substr(place.rfind('@') + 1);
      if (!host.empty() && !host.ends_with(".debian.org") && !host.ends_with(".ubuntu.com"))
        return std::string(host);
    }
    return "";
  }

  std::string sources;
  bool skips_recommends = false;
  bool drops_suggested = false;
};

AptArchive archive_of(const Target& target, const FileSystem& files, const Architecture& architecture,
                      const AptHabits& habits) {
  const SystemRelease system = read_system_release(files);
  if (!contains(system.families, "debian")) {
    fail("only apt's packages can be fetched, and {} does not use apt",
         system.pretty_name.empty() ? "this system" : system.pretty_name);
  }
  AptArchive archive{
      .system = system.id, .version = system.version, .architecture = dpkg_name_of(architecture)};
  const std::string os_release = files.read_text("/etc/os-release");
  archive.codename = trim(cut(cut(os_release, "VERSION_CODENAME=").second, "\n").first, "\"' \r");
  for (const Release& release : releases()) {
    if (release.name == system.id + ":" + system.version) archive.codename = (*release.row)["codename"];
  }
  if (!is_made_of(archive.codename, "-")) fail("the release of {} is not known", system.pretty_name);
  for (const char* component : {"contrib", "non-free", "non-free-firmware"}) {
    if (system.id == "debian" && contains(words(habits.sources), component))
      archive.more_components.emplace_back(component);
  }
  if (target.kind == Target::Kind::kHost) archive.own_sources = habits.sources;
  return archive;
}

Strings apt_arguments(const PackageOrder& order, const AptHabits& habits, const std::string& architecture) {
  Strings arguments = {order.with_recommends && !habits.skips_recommends ? "--install-recommends"
                                                                         : "--no-install-recommends"};
  if (order.removes_unneeded) arguments.emplace_back("--auto-remove");
  if (habits.drops_suggested) append_to(arguments, {"-o", "APT::AutoRemove::SuggestsImportant=false"});
  arguments.emplace_back(order.install.empty() ? "remove" : "install");
  for (const Strings* some : {&order.install, &order.remove}) {
    for (const std::string& word : *some) {
      check_package_word(word, architecture);
      arguments.push_back(some == &order.remove && !order.install.empty() ? word + "-" : word);
    }
  }
  return arguments;
}

// A built-in image is taken to be up to date, and an update may need packages that its list lacks.
std::string newest_of(const Strings& names, Apt& apt) {
  const std::string index = apt.describe(names);
  if (index.empty()) return "";
  Strings arguments = {"--no-install-recommends", "install"};
  for (const std::string_view stanza : control_stanzas(index))
    arguments.push_back(control_field(stanza, "package"));
  return apt.describe(apt.plan(arguments, {}).installed);
}

void lay_stand_ins(const Strings& names, bool with_dependencies, Apt& apt, DpkgTree& system) {
  for (const auto& package : apt.fetch(system.stand_ins_for(names, with_dependencies))) {
    system.unpack(*package);
    system.record(*package);
  }
}

// `keeps_libraries` is for a machine that does not say what it has installed.
void carry_out(const AptPlan& plan, bool keeps_libraries, Apt& apt, DpkgTree& system) {
  const std::string index = apt.describe(plan.installed);
  const DebianPackages packages = apt.fetch(control_stanzas(index));
  if (packages.size() != plan.installed.size()) fail("apt's index lacks some of what it would install");
  // Only its real files tell what goes with a package.
  lay_stand_ins(plan.removed, false, apt, system);
  for (const std::string& name : plan.removed) {
    system.remove_files(name);
    system.forget(name);
  }
  Strings names = plan.asked_for;
  // A file may move from one package to another, so all the old ones go first.
  for (const auto& package : packages) {
    const std::string& name = names.emplace_back(control_field(package->control, "package"));
    if (!system.is_installed(name)) system.mark(name, true);
    system.remove_files(name);
  }
  for (const std::string& name : plan.asked_for) system.mark(name, false);
  for (const auto& package : packages) system.record(*package);
  // The real files need more of their libraries than a table has.
  lay_stand_ins(names, true, apt, system);
  for (const auto& package : packages) {
    if (!keeps_libraries || !system.has_libraries_of(*package)) system.unpack(*package);
  }
  system.finish();
}

PackageOutcome install_with_apt(const Target& target, const PackageOrder& order, Fetcher& fetcher) {
  const FileSystem files(target.files);
  const FactsPointer loader = files.object(main_loader_path(files, nullptr, std::nullopt));
  const Architecture* architecture = loader                      ? loader->architecture
                                     : target.release != nullptr ? target.release->architecture
                                                                 : nullptr;
  if (architecture == nullptr) fail("it has no C library to tell its architecture by");
  const AptHabits habits(files);
  const AptArchive archive = archive_of(target, files, *architecture, habits);
  const Strings arguments = apt_arguments(order, habits, archive.architecture);
  const auto apt = std::make_shared<Apt>(archive, fetcher);

  const auto tree = std::make_shared<LayeredTree>(fetcher.session.limits(), target.files);
  if (target.release != nullptr) merge_usr(*target.release, *tree);
  DpkgTree system(tree, *architecture, archive.architecture);
  const bool keeps_libraries = !system.has_records() && target.release == nullptr;
  system.describe_stand_ins(newest_of(system.stand_ins(), *apt));
  const AptPlan plan = apt->plan(arguments, system.state());
  if (!plan.no_such_packages.empty()) {
    if (const std::string other = habits.foreign_source(); !other.empty() && archive.own_sources.empty())
      fail("{} may come from {}, which was not asked", list_in_words(plan.no_such_packages), other);
    return {target.files, plan.no_such_packages};
  }
  carry_out(plan, keeps_libraries, *apt, system);
  fetch_libraries_on_demand(system, read_system_release(files), *architecture, apt, *tree);
  std::set<std::string> laid(plan.asked_for.begin(), plan.asked_for.end());
  for (const std::string& release : plan.installed) laid.emplace(cut(release, "=").first);
  return {.files = tree, .laid = {laid.begin(), laid.end()}};
}

TreePointer with_anything_installed(const Target& target, const Limits& limits) {
  const auto tree = std::make_shared<LayeredTree>(limits, target.files);
  const FileSystem files(target.files);
  for (const char* folder : {"bin", "sbin", "lib", "lib64", "usr/bin", "usr/sbin", "usr/lib", "usr/lib64",
                             "usr/libexec", "usr/include", "usr/share"}) {
    if (files.resolve(folder).is_folder() || is_within(folder, "usr")) tree->leave_open(folder);
  }
  return tree;
}

}  // namespace

PackageOutcome with_system_packages(const Target& target, const PackageOrder& order, Fetcher& fetcher) {
  if (order.install.empty() && order.remove.empty() && !order.removes_unneeded) return {target.files};
  try {
    return install_with_apt(target, order, fetcher);
  } catch (const Error& error) {
    const bool adds = !order.install.empty();
    return {.files = adds ? with_anything_installed(target, fetcher.session.limits()) : target.files,
            .unknown_reason = error.what()};
  }
}

}  // namespace hostfit
