#include "deploy/deployment.h"

#include <ranges>

#include "base/error.h"
#include "base/path.h"
#include "deploy/site_folders.h"
#include "deploy/system_packages.h"
#include "gpu_facts/cuda/container_toolkit.h"
#include "gpu_facts/cuda/cuda_library.h"
#include "gpu_facts/cuda/driver_stand_in.h"
#include "packaging/install_platform.h"
#include "target/loader_probe.h"
#include "tree/stacked_trees.h"

namespace hostfit {

std::string dotted_name(std::string_view path_in_site) {
  const std::string stem(cut(base_name(path_in_site), ".").first);
  const std::string_view package = parent_path(path_in_site);
  return replace_all(stem == "__init__" ? std::string(package) : join_path(package, stem), "/", ".");
}

Deployment::Deployment(const Artifact& artifact, const Target& target, bool ignore_tags, Session& session)
    : session_(session),
      artifact_(artifact),
      target_(target),
      ignore_tags_(ignore_tags),
      files_(target.files),
      system_(read_system_release(files_)),
      assumptions_(target.assumptions),
      program_(artifact.program),
      distributions_(artifact.distributions()) {
  for (const auto& [name, value] : artifact.installation.variables) target_.environment[name] = value;
  mount_inputs();
  unsupplied_packages_ = find_unsupplied_packages(artifact, files_);
  append_to(assumptions_, artifact.installation.assumptions);
  if (artifact.needs_python()) {
    python_ = choose_python(artifact, target_, files_, prefix_, ignore_tags);
    if (!python_->assumption.empty()) assumptions_.push_back(python_->assumption);
    add_sites(false);
    install_wheels();
    add_sites(true);
    find_unmet_requirements();
    for (const Distribution* wheel : artifact.wheels()) {
      const PythonVersion version = python_->interpreter.version;
      if (!python_->is_patch_known && wheel->allows(version) &&
          !version_satisfies(fmt::format("3.{}.0", version.minor), wheel->requires_python)) {
        assumptions_.push_back(
            fmt::format("Python is {}, as {} requires", wheel->requires_python, wheel->label()));
      }
    }
  }
  note_what_is_under_test();
  mount_driver_stand_ins();
  files_.set_user(target_.user);
  files_.set_changes(target_.changes);
}

std::string Deployment::path_of(const Mount& mount, std::string_view path) const {
  switch (mount.place) {
    case Mount::Place::kSitePackages: return join_path(wheel_site_, path);
    case Mount::Place::kPrefix: return join_path(prefix_, path);
    case Mount::Place::kFolder: return join_path(mount.folder, path);
    case Mount::Place::kRoot: return join_path("/", path);
    case Mount::Place::kWhereItLies: break;
  }
  std::string local = join_path("/", path);
  if (mount.tree == target_.files) return local;
  const bool in_target =
      !target_.local_path.empty() && is_within(join_path("/", mount.scope), target_.local_path);
  return in_target ? join_path("/", path_below(local, target_.local_path)) : join_path(kLocalMount, path);
}

// All but the wheels, whose places depend on the Python.
void Deployment::mount_inputs() {
  if (const Input* input = artifact_.environment())
    prefix_ = path_of(input->main_mount(), input->environment->prefix);
  for (const InputPointer& input : artifact_.inputs) {
    if (input->needs_conda_prefix && prefix_.empty()) prefix_ = kImaginaryPrefix;
    if (input->needs_conda_prefix) conda_prefix_ = prefix_;
  }
  const auto over_root = std::make_shared<MemoryTree>(session_.limits());
  // A conda package goes on top of its environment.
  std::vector<TreePointer> into_prefix;
  for (const InputPointer& input : artifact_.inputs) {
    if (input->goes_into_site()) continue;
    const Mount& mount = input->main_mount();
    if (mount.place == Mount::Place::kRoot) {
      unpack_over(*mount.tree, FileSystem(target_.files), *over_root, files_over_root_);
    } else if (mount.place == Mount::Place::kPrefix) {
      into_prefix.push_back(mount.tree);
    } else if (mount.place == Mount::Place::kFolder) {
      files_.mount(mount.folder, mount.tree);
      if (mount.folder.starts_with("/<")) path_display_.hidden_folders.push_back(mount.folder);
    } else if (is_within(path_of(mount, mount.scope), kLocalMount)) {
      files_.mount(std::string(kLocalMount), mount.tree, true);
    }
    if (input->site_route == Input::SiteRoute::kScript)
      program_ = {PythonProgram::Kind::kScript, path_of(mount, mount.scope), path_of(mount, mount.top)};
    if (input->library_path &&
        target_.environment.try_emplace("LD_LIBRARY_PATH", input->library_path->folders).second)
      assumptions_.push_back(input->library_path->assumption);
  }
  if (!over_root->list("").empty()) files_.mount("/", over_root);
  if (!into_prefix.empty()) files_.mount(prefix_, stacked_trees(into_prefix));
  // The files of conda packages have the made-up prefix written into them.
  if (!conda_prefix_.empty() && prefix_ != kImaginaryPrefix) {
    const auto link = std::make_shared<MemoryTree>();
    link->add(kImaginaryPrefix.substr(1), {.kind = Entry::Kind::kSymlink, .link = prefix_});
    files_.mount("/", link);
  }
}

bool Deployment::is_on_path(const Input& input, const std::string& site) const {
  const auto version = python_of_site(site);
  return !input.has_site_per_python || !version || !python_ ||
         version->minor == python_->interpreter.version.minor;
}

// No wheel is installed into a project's own folder, which Python searches first.
void Deployment::add_sites(bool of_projects) {
  std::ptrdiff_t place = 0;
  for (const InputPointer& input : artifact_.inputs) {
    if (input->is_own_code != of_projects) continue;
    for (const std::string& site : input->goes_into_site() ? Strings() : input->sites) {
      const std::string folder = path_of(input->main_mount(), site);
      if (!is_on_path(*input, site) || contains(site_packages_, folder)) continue;
      site_packages_.insert(site_packages_.begin() + place++, folder);
      // The longer goes first.
      if (input->shows_paths_from_sites)
        path_display_.hidden_folders.insert(path_display_.hidden_folders.begin(), folder);
      // A .pth file names a folder of the target, so one that travels with the environment is added directly.
      if (input->site_route == Input::SiteRoute::kFinder ||
          (input->site_route == Input::SiteRoute::kPathFile && !is_within(folder, kLocalMount)))
        linked_folders_.push_back(folder);
    }
  }
}

// They lie in the loader's last resort: a stub or compat libcuda on the search path still wins, as it would.
void Deployment::mount_driver_stand_ins() {
  const GpuHost& host = target_.gpu;
  if (!(host.gpus_given || host.driver_given) || !has_loader()) return;
  const std::string folder = folder_for_driver(host, loader(), files_);
  if (folder.empty()) return;
  std::vector<FactsPointer> users;
  for (const InstalledFile& file : native_files()) users.push_back(file.facts);
  const bool has_compat = enables_compat(host, files_, session_);
  files_.mount(folder,
               driver_stand_ins(host, *files_.object(loader().path), users, has_compat ? kCompatFolder : ""));
  driver_stand_in_ = join_path(folder, kDriverLibrary);
}

void Deployment::install_wheels() {
  const Interpreter& interpreter = python_->interpreter;
  const std::string own_site = fmt::format("/lib/python{}/site-packages", interpreter.version.text());
  // An interpreter that is named by its path, or is an environment's, brings what is installed for it.
  const bool is_named = prefix_.empty() && has_text(target_.python, "/");
  // So does the one that a command finds, when nothing is installed beside it.
  const bool runs_as_it_is =
      artifact_.program && std::ranges::all_of(artifact_.inputs, [](const InputPointer& input) {
        return input->distributions.empty() && !input->goes_into_site();
      });
  const bool is_the_systems =
      prefix_.empty() && (!files_over_root_.empty() || runs_as_it_is) && !interpreter.is_assumed();
  const std::string prefix =
      is_named || is_the_systems ? files_.resolve(parent_path(parent_path(interpreter.path))).path : prefix_;
  for (const std::string& site :
       prefix.empty() ? Strings() : site_folders(target_, files_, interpreter, prefix)) {
    if (contains(site_packages_, site) || site.starts_with("/<")) continue;
    if (target_.files->entry(site.substr(1)).kind == Entry::Kind::kFolder)
      std::ranges::move(read_distributions(*target_.files, site.substr(1)),
                        std::back_inserter(preinstalled_));
    site_packages_.push_back(site);
    if (prefix_.empty()) prefix_ = parent_path(parent_path(parent_path(site)));
  }
  if (!interpreter.is_assumed()) python_home_ = home_in_use(target_, files_, interpreter);
  if (!python_home_.empty() && files_.resolve(python_home_ + "/conda-meta").is_folder())
    conda_prefix_ = python_home_;
  if (prefix_.empty()) prefix_ = kImaginaryPrefix;
  for (const Distribution& distribution : preinstalled_) distributions_.push_back(&distribution);
  const auto wheels = artifact_.wheels();
  if (std::ranges::none_of(artifact_.inputs, &Input::goes_into_site)) return;

  if (site_packages_.empty()) site_packages_.push_back(std::string(kImaginaryPrefix) + own_site);
  wheel_site_ = site_packages_.front();
  path_display_.hidden_folders.push_back(wheel_site_);
  mount_into_site(true);
  // An installer first removes the version that is there.
  std::set<std::string> removed(artifact_.installation.uninstalled.begin(),
                                artifact_.installation.uninstalled.end());
  for (const Distribution* wheel : wheels) removed.insert(wheel->key());
  const std::set<const Distribution*> new_ones(wheels.begin(), wheels.end());
  std::erase_if(distributions_, [&](const Distribution* installed) {
    if (new_ones.contains(installed) || !removed.contains(installed->key())) return false;
    for (const RecordedFile& file : recorded_files(*installed, session_.limits()))
      files_.remove(normal_path(join_path(wheel_site_, file.path)));
    return true;
  });
  mount_into_site(false);
}

void Deployment::mount_into_site(bool of_conda) {
  // The site goes on top.
  for (const auto place : {Mount::Place::kPrefix, Mount::Place::kSitePackages}) {
    std::vector<TreePointer> trees;
    for (const InputPointer& input : artifact_.inputs) {
      if (!input->goes_into_site() || input->needs_conda_prefix != of_conda) continue;
      for (const Mount& mount : input->mounts) {
        if (mount.place == place) trees.push_back(mount.tree);
      }
    }
    if (!trees.empty())
      files_.mount(place == Mount::Place::kPrefix ? prefix_ : wheel_site_, stacked_trees(trees));
  }
}

std::vector<PathConflict> Deployment::find_own_conflicts() const {
  if (!python_) return {};
  std::vector<PathConflict> conflicts = find_path_conflicts(distributions_, session_.limits());
  const auto own = artifact_.distributions();
  std::erase_if(conflicts, [&](const PathConflict& conflict) {
    return !contains(own, conflict.first) || conflict.first->key() == conflict.second->key();
  });
  return conflicts;
}

void Deployment::find_unmet_requirements() {
  const InstallPlatform platform{.architecture = loader().architecture,
                                 .python = python_->interpreter.version,
                                 .kernel = target_.kernel,
                                 .python_patch = python_->patch};
  auto under_test = artifact_.distributions();
  const std::set<const Distribution*> installed(distributions_.begin(), distributions_.end());
  std::erase_if(under_test, [&](const Distribution* each) { return !installed.contains(each); });
  unmet_ = hostfit::unmet_requirements(under_test, distributions_, platform.marker_values());
  // What an installer has left out will not come later, unless it is to be built.
  for (UnmetRequirement& unmet : unmet_) {
    unmet.is_absent =
        unmet.supplied == nullptr && contains(artifact_.installation.locked, unmet.wanted_by->key()) &&
        std::ranges::count(artifact_.installation.lacking, unmet.requirement->name, &PackageVerdict::name) ==
            0;
  }
  for (const InputPointer& input : artifact_.inputs) {
    const bool is_closed = input->environment ? input->environment->is_closed : artifact_.is_solved(*input);
    if (!is_closed) continue;
    for (UnmetRequirement& unmet : unmet_) {
      const auto wants_it = [&](const Distribution& each) { return &each == unmet.wanted_by; };
      unmet.is_absent |= unmet.supplied == nullptr &&
                         !contains(unsupplied_packages_, unmet.requirement->name) &&
                         std::ranges::any_of(input->distributions, wants_it);
    }
  }
}

const LoaderConfig* Deployment::loader_at(const std::string& path) const {
  auto known = loaders_.find(path);
  if (known == loaders_.end()) {
    known = loaders_.emplace(path, probe_loader(target_, files_, path)).first;
    if (known->second && !files_over_root_.empty()) run_ldconfig(artifact_, files_, *known->second);
  }
  return known->second ? &*known->second : nullptr;
}

const LoaderConfig* Deployment::find_main_loader() const {
  if (const FactsPointer python = python_ ? files_.object(python_->interpreter.path) : nullptr) {
    if (const LoaderConfig* config = loader_at(python->interpreter)) return config;
  }
  // Only a hint, for a target with several loaders and no programs, so no folder is walked for it.
  const Input& first = *artifact_.inputs.front();
  const bool is_walked = !first.lies_in_place() || first.entry_points == EntryPoints::kNamedFile;
  const bool has_sample = is_walked && !first.main_native_files().empty();
  const ObjectFacts* sample = has_sample ? first.native_files().front().facts.get() : nullptr;
  return loader_at(main_loader_path(files_, sample ? sample->architecture : nullptr,
                                    sample ? sample->libc() : std::nullopt));
}

const LoaderConfig& Deployment::loader() const {
  if (!main_loader_) main_loader_ = find_main_loader();
  if (!main_loader_)
    fail("target {} has no glibc or musl loader; is it the top of a root file system?", target_.name);
  const std::string& machine = main_loader_->architecture->name;
  const std::string runs_on = machine == "i686" ? "x86_64" : machine == "armv7l" ? "aarch64" : machine;

  if (target_.cpu && target_.cpu->architecture != runs_on && target_.cpu->architecture != machine) {
    fail("{} is an {} CPU, and {} is {}", target_.cpu->name, target_.cpu->architecture, target_.name,
         machine);
  }
  return *main_loader_;
}

const std::vector<InstalledFile>& Deployment::native_files() const {
  if (native_files_) return *native_files_;
  std::vector<InstalledFile> installed;
  const FileSystem own_files(target_.files);
  for (const InputPointer& input : artifact_.inputs) {
    for (const NativeFile& file : input->native_files()) {
      if (file.hosting) continue;
      InstalledFile each{file.kind, path_of(input->mounts[file.mount], file.path), file.facts, "",
                         input.get()};
      if (file.mount != 0) {
        // It is in no site, so nothing can import it.
        if (each.is_extension()) each.kind = NativeFile::Kind::kLibrary;
        installed.push_back(std::move(each));
        continue;
      }
      // The loader reaches a file that lies inside the target through the target's own tree.
      if (input->lies_in_place() && !is_off_target(each.path)) {
        if (FactsPointer own = own_files.object(each.path)) each.facts = std::move(own);
      }
      // Another wheel may have replaced or removed it.
      if (input->entry_points != EntryPoints::kNamedFile && !artifact_.wheels().empty() &&
          files_.object(each.path) != each.facts)
        continue;
      const auto site = std::ranges::find_if(
          input->sites, [&](const std::string& folder) { return is_within(file.path, folder); });
      if (site != input->sites.end() && !is_on_path(*input, *site)) continue;
      // Some program embeds the Python that it is for.
      const bool is_embedded = site == input->sites.end() && input->leads_with_programs();
      if (is_embedded && file.is_extension()) {
        each.kind = NativeFile::Kind::kLibrary;
      } else if (file.kind == NativeFile::Kind::kExtension) {
        each.module =
            dotted_name(site == input->sites.end() ? base_name(file.path) : path_below(file.path, *site));
      }
      installed.push_back(std::move(each));
    }
  }
  return native_files_.emplace(std::move(installed));
}

bool Deployment::is_under_test(const std::string& path) const {
  const std::string normal = normal_path(path);
  if (is_within(normal, kLocalMount) || is_within(normal, kImaginaryPrefix)) return true;
  if (!files_over_root_.empty() && files_over_root_.contains(files_.resolve(path).entry.file.get()))
    return true;
  return std::ranges::any_of(tested_folders_,
                             [&](const std::string& folder) { return is_within(normal, folder); }) ||
         tested_stems_.contains(join_path(parent_path(normal), cut(base_name(normal), ".").first));
}

void Deployment::note_what_is_under_test() {
  for (const InputPointer& input : artifact_.inputs) {
    const Mount& mount = input->main_mount();
    if (mount.place != Mount::Place::kRoot)
      add_once(tested_folders_, path_of(mount, input->environment ? input->environment->prefix : mount.top));
    for (const Input::EditableFinder& finder : input->finders) {
      for (const auto& [module, stem] : finder.places) tested_stems_.insert(path_of(mount, stem));
    }
    for (const std::string& name : input->awaits_installer ? mount.tree->list("") : Strings())
      wheels_by_name_.emplace(name, input.get());
  }
}

bool Deployment::is_off_target(std::string_view path) const {
  return (is_within(path, kLocalMount) || is_within(path, kImaginaryPrefix)) && !has_text(path, "..");
}

const Distribution* Deployment::owner_of(const std::string& path) const {
  const std::string normal = normal_path(path);
  const std::string_view installed =
      !wheel_site_.empty() && is_within(normal, wheel_site_) ? path_below(normal, wheel_site_) : "";
  for (auto [wheel, end] = wheels_by_name_.equal_range(cut(installed, "/").first); wheel != end; ++wheel) {
    if (wheel->second->main_mount().tree->entry(installed).file) return wheel->second->to_install();
  }
  for (const std::string& site : site_packages_) {
    if (!is_within(normal, site)) continue;
    if (const Distribution* owner = records().owner_of(path_below(normal, site))) return owner;
  }
  return nullptr;
}

const RecordIndex& Deployment::records() const {
  return records_ ? *records_ : records_.emplace(distributions_, session_.limits());
}

const Strings& Deployment::lost_extensions() const {
  if (lost_extensions_) return *lost_extensions_;
  lost_extensions_.emplace();
  for (const std::string& path : records().extensions()) {
    const auto is_in = [&](const std::string& site) {
      return files_.resolve(join_path(site, path)).entry.kind != Entry::Kind::kAbsent;
    };
    if (std::ranges::none_of(site_packages_, is_in)) lost_extensions_->push_back(path);
  }
  return *lost_extensions_;
}

}  // namespace hostfit
