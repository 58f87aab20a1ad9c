#include "deploy/deployment.h"

#include "base/error.h"
#include "base/path.h"
#include "deploy/driver_stand_in.h"
#include "deploy/site_folders.h"
#include "target/loader_probe.h"

namespace hostfit {
namespace {

constexpr std::string_view kLocalMount = "/<here>";
constexpr std::string_view kImaginaryPrefix = "/<prefix>";
// Where AWS Lambda unpacks a function and its layers.
constexpr std::string_view kFunctionFolder = "/var/task";
constexpr std::string_view kLayerFolder = "/opt";

std::string dotted_name(std::string_view path_in_site) {
  const std::string stem(cut(base_name(path_in_site), ".").first);
  const std::string_view package = parent_path(path_in_site);
  return replace_all(stem == "__init__" ? std::string(package) : join_path(package, stem), "/", ".");
}

}  // namespace

Deployment::Deployment(const Artifact& artifact, const Target& target, bool ignore_tags)
    : artifact_(artifact),
      target_(target),
      ignore_tags_(ignore_tags),
      files_(target.files),
      system_(read_system_release(files_)),
      assumptions_(target.assumptions),
      distributions_(artifact.distributions()) {
  mount_inputs();
  if (artifact.needs_python()) {
    python_ = choose_python(artifact, target_, files_, prefix_, ignore_tags);
    if (!python_->assumption.empty()) assumptions_.push_back(python_->assumption);
    install_wheels();
    find_unmet_requirements();
    path_conflicts_ = find_path_conflicts(distributions_);
    const auto own = artifact.distributions();
    std::erase_if(path_conflicts_, [&](const PathConflict& conflict) {
      return !contains(own, conflict.first) || conflict.first->key() == conflict.second->key();
    });
    for (const Distribution* wheel : artifact.wheels()) {
      // An interpreter's patch level does not show in its tables.
      const PythonVersion version = python_->interpreter.version;
      if (wheel->allows(version) &&
          !version_satisfies(fmt::format("3.{}.0", version.minor), wheel->requires_python)) {
        assumptions_.push_back(
            fmt::format("Python is {}, as {} requires", wheel->requires_python, wheel->label()));
      }
    }
  }
  target_.gpu.stand_in = lay_driver_libraries(*this, files_);
}

std::string Deployment::path_of(const Input& input, std::string_view path) const {
  if (input.kind == Input::Kind::kWheel) return join_path(wheel_site_, path);
  if (input.is_archive())
    return join_path(input.kind == Input::Kind::kLayer ? kLayerFolder : kFunctionFolder, path);
  if (input.tree == target_.files) return join_path("/", path);
  const std::string local = join_path("/", path);
  const bool in_target =
      !target_.local_path.empty() && is_within(join_path("/", input.scope), target_.local_path);
  return in_target ? join_path("/", path_below(local, target_.local_path)) : join_path(kLocalMount, path);
}

void Deployment::mount_inputs() {
  bool is_for_lambda = false;
  for (const InputPointer& input : artifact_.inputs) {
    if (input->kind == Input::Kind::kWheel) continue;
    if (input->is_archive()) {
      files_.mount(path_of(*input, ""), input->tree);
    } else if (is_within(path_of(*input, input->scope), kLocalMount)) {
      files_.mount(std::string(kLocalMount), input->tree, true);
    }
    is_for_lambda |=
        input->kind == Input::Kind::kLayer ||
        (input->kind == Input::Kind::kZip && input->tree->entry("lib").kind == Entry::Kind::kFolder);
    if (input.get() == artifact_.environment()) prefix_ = path_of(*input, input->prefix);
    for (const std::string& site : input->sites) {
      add_once(site_packages_, path_of(*input, site));
      if (input->kind == Input::Kind::kSitePackages || input->kind == Input::Kind::kZip) {
        hidden_folders_.push_back(site_packages_.back());
      }
    }
  }
  if (is_for_lambda && !target_.environment.contains("LD_LIBRARY_PATH")) {
    target_.environment["LD_LIBRARY_PATH"] =
        fmt::format("{0}:{0}/lib:{1}/lib", kFunctionFolder, kLayerFolder);
    assumptions_.emplace_back("the zip's lib folder is on LD_LIBRARY_PATH, as on AWS Lambda");
  }
}

void Deployment::install_wheels() {
  const Interpreter& interpreter = python_->interpreter;
  const std::string own_site = fmt::format("/lib/python{}/site-packages", interpreter.version.text());
  // An interpreter that is named by its path, or is an environment's, brings what is installed for it.
  const bool is_named = prefix_.empty() && has_text(target_.python, "/");
  const std::string prefix =
      is_named ? files_.resolve(parent_path(parent_path(interpreter.path))).path : prefix_;
  for (const std::string& site :
       prefix.empty() ? Strings() : site_folders(target_, files_, interpreter, prefix)) {
    if (contains(site_packages_, site) || is_within(site, kLocalMount)) continue;
    std::ranges::move(read_distributions(*target_.files, site.substr(1)), std::back_inserter(preinstalled_));
    site_packages_.push_back(site);
    if (prefix_.empty()) prefix_ = parent_path(parent_path(parent_path(site)));
  }
  const std::string home(parent_path(parent_path(files_.resolve(interpreter.path).path)));
  if (!home.empty() && files_.resolve(home + "/conda-meta").is_folder()) conda_prefix_ = home;
  if (prefix_.empty()) prefix_ = kImaginaryPrefix;
  for (const Distribution& distribution : preinstalled_) distributions_.push_back(&distribution);
  const auto wheels = artifact_.wheels();
  if (wheels.empty()) return;

  if (site_packages_.empty()) site_packages_.push_back(std::string(kImaginaryPrefix) + own_site);
  wheel_site_ = site_packages_.front();
  hidden_folders_.push_back(wheel_site_);
  // An installer first removes the version that is there.
  std::erase_if(distributions_, [&](const Distribution* installed) {
    const auto replaces = [&](const Distribution* wheel) { return wheel->key() == installed->key(); };
    if (contains(wheels, installed) || std::ranges::none_of(wheels, replaces)) return false;
    for (const RecordedFile& file : recorded_files(*installed))
      files_.remove(normal_path(join_path(wheel_site_, file.path)));
    return true;
  });
  for (const InputPointer& input : artifact_.inputs) {
    if (input->kind != Input::Kind::kWheel) continue;
    if (!input->prefix_files->list("").empty()) files_.mount(prefix_, input->prefix_files);
    files_.mount(wheel_site_, input->tree);
  }
}

void Deployment::find_unmet_requirements() {
  const std::string release = "3." + std::to_string(python_->interpreter.version.minor);
  auto under_test = artifact_.distributions();
  std::erase_if(under_test, [&](const Distribution* each) { return !contains(distributions_, each); });
  unmet_ = hostfit::unmet_requirements(under_test, distributions_,
                                       {{"python_version", release},
                                        {"python_full_version", release + ".9"},
                                        {"implementation_version", release + ".9"},
                                        {"implementation_name", "cpython"},
                                        {"platform_python_implementation", "CPython"},
                                        {"os_name", "posix"},
                                        {"sys_platform", "linux"},
                                        {"platform_system", "Linux"},
                                        {"platform_release", target_.kernel},
                                        {"platform_version", ""},
                                        {"platform_machine", loader().architecture->name}});
}

const LoaderConfig* Deployment::loader_at(const std::string& path) const {
  auto known = loaders_.find(path);
  if (known == loaders_.end()) known = loaders_.emplace(path, probe_loader(target_, files_, path)).first;
  return known->second ? &*known->second : nullptr;
}

const LoaderConfig* Deployment::find_main_loader() const {
  if (const FactsPointer python = python_ ? files_.object(python_->interpreter.path) : nullptr) {
    if (const LoaderConfig* config = loader_at(python->interpreter)) return config;
  }
  // Only a hint, for a target with several loaders and no programs, so no folder is walked for it.
  const Input& first = *artifact_.inputs.front();
  const bool has_sample =
      (first.is_archive() || first.kind == Input::Kind::kFile) && !first.native_files().empty();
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
  for (const InputPointer& input : artifact_.inputs) {
    for (const NativeFile& file : input->native_files()) {
      InstalledFile each{file.kind, path_of(*input, file.path), file.facts, "", input.get()};
      // Another wheel may have replaced or removed it.
      if (input->kind != Input::Kind::kFile && !artifact_.wheels().empty() &&
          files_.object(each.path) != file.facts)
        continue;
      const auto site = std::ranges::find_if(
          input->sites, [&](const std::string& folder) { return is_within(file.path, folder); });
      if (file.kind == NativeFile::Kind::kExtension) {
        each.module =
            dotted_name(site == input->sites.end() ? base_name(file.path) : path_below(file.path, *site));
      }
      installed.push_back(std::move(each));
    }
    for (const NativeFile& file : input->native_prefix_files()) {
      const auto kind = file.kind == NativeFile::Kind::kProgram ? file.kind : NativeFile::Kind::kLibrary;
      installed.push_back({kind, join_path(prefix_, file.path), file.facts, "", input.get()});
    }
  }
  return native_files_.emplace(std::move(installed));
}

bool Deployment::is_under_test(const std::string& path) const {
  const std::string normal = normal_path(path);
  if (is_within(normal, kLocalMount) || is_within(normal, kImaginaryPrefix)) return true;
  return std::ranges::any_of(artifact_.inputs, [&](const InputPointer& input) {
    if (input->kind == Input::Kind::kEnvironment) return is_within(normal, path_of(*input, input->prefix));
    // A file's neighbours travel with it.
    const bool is_file = input->kind == Input::Kind::kFile;
    return is_within(normal, path_of(*input, is_file ? parent_path(input->scope) : input->scope));
  });
}

bool Deployment::is_off_target(std::string_view path) const {
  return (is_within(path, kLocalMount) || is_within(path, kImaginaryPrefix)) && !has_text(path, "..");
}

const Distribution* Deployment::owner_of(const std::string& path) const {
  const std::string normal = normal_path(path);
  for (const InputPointer& input : artifact_.inputs) {
    const bool in_site = input->kind == Input::Kind::kWheel && is_within(normal, wheel_site_);
    if (in_site && input->tree->entry(path_below(normal, wheel_site_)).file)
      return &input->distributions.front();
  }
  if (!owners_) {
    owners_.emplace();
    for (const Distribution* distribution : distributions_) {
      for (RecordedFile& file : recorded_files(*distribution))
        owners_->emplace(std::move(file.path), distribution);
    }
  }
  for (const std::string& site : site_packages_) {
    const auto found = is_within(normal, site) ? owners_->find(path_below(normal, site)) : owners_->end();
    if (found != owners_->end()) return found->second;
  }
  return nullptr;
}

std::string Deployment::spell(std::string text) const {
  for (const std::string& folder : hidden_folders_) {
    // Only at the start of a path: the same text may lie in the middle of another.
    for (size_t at = 0; folder != "/" && (at = text.find(folder + "/", at)) != std::string::npos;) {
      if (at == 0 || has_text(" '(:=", text.substr(at - 1, 1))) {
        text.erase(at, folder.size() + 1);
      } else {
        ++at;
      }
    }
  }
  return replace_all(replace_all(text, kLocalMount, ""), kImaginaryPrefix, kImaginaryPrefix.substr(1));
}

}  // namespace hostfit
