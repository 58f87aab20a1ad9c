#include "imports/python_platform.h"

#include <array>

#include "base/path.h"

namespace hostfit {
namespace {

// Where software is installed, and the kernel's account of the hardware.
constexpr std::array kSystemFolders = {
    "/usr",       "/lib",     "/lib64",      "/bin", "/sbin", "/opt", "/etc/ld.so.conf.d",
    "/sys/class", "/sys/bus", "/sys/devices"};

// LD_LIBRARY_PATH, CUDA_HOME and the like; not HOME, nor XDG_CONFIG_HOME.
bool names_software(std::string_view variable) {
  return !variable.starts_with("XDG_") &&
         std::ranges::any_of(std::array{"PATH", "_HOME", "_ROOT", "_PREFIX"},
                             [&](const char* end) { return variable.ends_with(end); });
}

void set_search_path(const Deployment& deployment, python::Platform& platform) {
  for (const std::string& folder : deployment.linked_folders()) {
    std::erase(platform.site_packages, folder);
    platform.readable_folders.push_back(folder);
  }
  Strings& listed = platform.python_path;
  const std::string variable = value_in(deployment.target().environment, "PYTHONPATH");
  if (const auto& program = deployment.program(); program && !program->first_folder.empty()) {
    listed.push_back(normal_path(program->first_folder));
    platform.before_standard_library.push_back(listed.back());
  }
  // It must not hide a wheel or folder that is checked by itself.
  for (const InputPointer& input : deployment.artifact().inputs) {
    if (variable.empty() || deployment.artifact().environment() != nullptr) break;
    for (const std::string& site : input->sites) {
      if (deployment.is_on_path(*input, site))
        add_once(listed, normal_path(deployment.path_of(input->main_mount(), site)));
    }
  }
  for (const std::string_view folder :
       variable.empty() ? std::vector<std::string_view>() : split(variable, ":")) {
    listed.push_back(normal_path(folder.starts_with('/')
                                     ? std::string(folder)
                                     : join_path(deployment.target().working_folder, folder)));
    platform.before_standard_library.push_back(listed.back());
  }
  std::ranges::copy_if(listed, std::back_inserter(platform.readable_folders),
                       [](const std::string& folder) { return folder != "/"; });
  for (const InputPointer& input : deployment.artifact().inputs) {
    for (const Input::EditableFinder& finder : input->finders) {
      platform.followed_finders.push_back(finder.module);
      for (const auto& [module, stem] : finder.places) {
        const std::string& place = platform.module_places[module] =
            deployment.path_of(input->main_mount(), stem);
        add_once(platform.readable_folders, parent_path(place));
      }
    }
  }
}

// What the code reads can reach a report.
void set_variables(const Target& target, python::Platform& platform) {
  for (const auto& [name, value] : target.environment) {
    platform.environment[name] = target.may_show(name) ? std::optional(value) : std::nullopt;
    const std::string_view scheme = cut(value, "://").first;
    if (!target.may_show(name) && scheme != value &&
        std::ranges::all_of(scheme, [](char c) { return in_word(c) || c == '+'; }))
      add_once(platform.url_schemes, scheme);
  }
}

void set_own_code(const Deployment& deployment, bool has_named_imports, python::Platform& platform) {
  const Target& target = deployment.target();
  const bool is_image = target.kind == Target::Kind::kImage;
  platform.program = deployment.program();
  platform.judges_own_code = has_named_imports;
  platform.reads_any_source = is_image && platform.program;
  platform.has_user = !target.user.is_root();
  platform.is_read_only = target.is_read_only;
  if (platform.program && platform.program->working_folder.size() > 1)
    platform.readable_folders.push_back(platform.program->working_folder);
  if (!has_named_imports) return;
  for (const InputPointer& input : deployment.artifact().inputs) {
    const bool is_own = input->is_own_code || input->site_route != Input::SiteRoute::kSearched ||
                        (is_image && input->main_mount().tree == target.files);
    for (const std::string& site : is_own ? input->sites : Strings())
      platform.own_folders.push_back(normal_path(deployment.path_of(input->main_mount(), site)));
  }
}

void set_visible_folders(const Deployment& deployment, python::Platform& platform) {
  platform.listable_folders.assign(kSystemFolders.begin(), kSystemFolders.end());
  platform.listable_folders.push_back(deployment.prefix());
  for (const auto& [name, value] : deployment.target().environment) {
    for (const std::string_view folder : words(names_software(name) ? value : std::string_view(), ":")) {
      if (folder.starts_with('/') && folder != "/") platform.listable_folders.emplace_back(folder);
    }
  }
  for (const InputPointer& input : deployment.artifact().inputs) {
    if (input->lies_in_place()) continue;
    const Mount& mount = input->main_mount();
    platform.links_are_trusted &= !input->may_hold_links;
    if (mount.place == Mount::Place::kPrefix) platform.readable_folders.push_back(deployment.prefix());
    if (mount.place == Mount::Place::kFolder) platform.readable_folders.push_back(mount.folder);
    for (const std::string& site : input->sites) {
      for (const std::string& name : mount.tree->list(site)) {
        if (name.ends_with(".pth")) platform.untrusted_path_files.push_back(name);
      }
    }
  }
}

}  // namespace

// CPython knows the folder by os.py. A library in a zip archive comes first, and is not looked into.
std::string standard_library_of(const Deployment& deployment) {
  const Interpreter& interpreter = deployment.python()->interpreter;
  if (interpreter.is_assumed() || deployment.python_home().empty()) return "";
  const FileSystem& files = deployment.files();
  for (const char* libraries : {"lib64", "lib"}) {
    const std::string stem = join_path(join_path(deployment.python_home(), libraries), "python");
    if (files.resolve(stem + replace_all(interpreter.version.text(), ".", "") + ".zip").is_file()) break;
    std::string folder = stem + interpreter.version.text();
    if (files.resolve(folder + "/os.py").is_file()) return folder;
  }
  return "";
}

python::Platform platform_of(const Deployment& deployment, const Process& process, bool has_named_imports) {
  const Interpreter& interpreter = deployment.python()->interpreter;
  const LoaderConfig& loader = deployment.loader();
  python::Platform platform{
      .minor = interpreter.version.minor,
      .free_threaded = interpreter.version.free_threaded,
      .machine = loader.architecture->name,
      .libc = std::string(name_of(loader.libc)),
      .executable = interpreter.is_assumed() ? deployment.prefix() + "/bin/python3" : interpreter.path,
      .prefix = deployment.prefix(),
      .site_packages = deployment.site_packages(),
      .standard_library = standard_library_of(deployment),
      .extension_suffixes = process.extension_suffixes()};
  set_variables(deployment.target(), platform);
  for (const InputPointer& input : deployment.artifact().inputs) {
    platform.may_have_arguments |= input->is_own_code || input->site_route == Input::SiteRoute::kScript;
    if (input->entry_points == EntryPoints::kNamedFile) {
      add_once(platform.site_packages,
               parent_path(deployment.path_of(input->main_mount(), input->main_mount().scope)));
    }
  }
  set_search_path(deployment, platform);
  set_visible_folders(deployment, platform);
  set_own_code(deployment, has_named_imports, platform);
  for (const std::string& path : deployment.lost_extensions()) {
    const auto [stem, suffix] = cut(path, ".");
    if (contains(platform.extension_suffixes, "." + std::string(suffix)))
      platform.lost_modules.push_back(replace_all(stem, "/", "."));
  }
  platform.lacks_distributions =
      std::ranges::any_of(deployment.unmet_requirements(), &UnmetRequirement::is_absent);
  return platform;
}

}  // namespace hostfit
