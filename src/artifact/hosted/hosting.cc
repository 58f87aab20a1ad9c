#include "artifact/hosted/hosting.h"

#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "base/path.h"
#include "tree/file_system.h"

namespace hostfit {
namespace {

constexpr std::string_view kNodeModules = "node_modules/";
// Runs on Linux, and has addons of its own.
constexpr std::string_view kElectron = "Electron";

// node-gyp links an addon even where none of its sources is for that system.
bool is_empty_addon(const NativeFile& file) {
  const auto is_the_linkers = [](std::string_view name) {
    return name.starts_with('_') && !name.starts_with("_Z");
  };
  const ObjectFacts& facts = *file.facts;
  return has_text(file.path, kBuiltFolder) && facts.is_shared && facts.damage.empty() &&
         std::ranges::all_of(facts.exports.names(), is_the_linkers) &&
         std::ranges::all_of(facts.references,
                             [](const Reference& each) { return each.weak || each.name.empty(); });
}

bool is_jni_library(const NativeFile& file) {
  const auto is_method = [](std::string_view name) { return name.starts_with("Java_"); };
  return file.kind == NativeFile::Kind::kLibrary &&
         (file.facts->exports.has("JNI_OnLoad") ||
          std::ranges::any_of(file.facts->exports.names(), is_method));
}

// The system to which package.json's `os` keeps it, if that is not Linux.
std::string_view other_system_in(const std::string& manifest) {
  constexpr size_t kLargestManifest = size_t{1} << 20;
  if (manifest.size() > kLargestManifest) return {};
  const auto fields = nlohmann::json::parse(manifest, nullptr, false);
  if (!fields.is_object() || !fields.contains("os")) return {};
  std::string_view system;
  for (const nlohmann::json& each : fields["os"]) {
    const std::string name = each.is_string() ? each.get<std::string>() : "";
    const PlatformLabel label = platform_label(name);
    if (name.starts_with('!') || !label.is_for_other_system()) return {};
    system = label.system;
  }
  return system;
}

class HostFinder {
 public:
  HostFinder(const Mount& mount, const std::vector<NativeFile>& files) : mount_(mount), files_(mount.tree) {
    for (const NativeFile& file : files) {
      if (is_named_like_addon(file.path)) addon_folders_.emplace(parent_path(file.path));
      if (base_name(file.path) == "libjvm.so") jvm_folders_.emplace(parent_path(parent_path(file.path)));
    }
  }

  std::shared_ptr<const Hosting> hosting_of(const NativeFile& file) {
    const std::string_view path = file.path;
    if (is_python_data(mount_, path)) return nullptr;
    const bool is_named = is_named_like_addon(path);
    const bool is_library = file.kind != NativeFile::Kind::kProgram;
    if (is_named || has_text(path_below(path, mount_.scope), kNodeModules) ||
        (is_library && addon_folders_.contains(parent_path(path))))
      return hosting_in(package_around(path), file, NativeHost::kNode, is_named && !is_empty_addon(file));
    const auto holds_it = [&](std::string_view folder) { return is_within(path, folder); };
    const bool is_of_runtime = is_library && std::ranges::any_of(jvm_folders_, holds_it);
    if (!is_of_runtime && !is_jni_library(file)) return nullptr;
    return hosting_in({.path = mount_.scope}, file, NativeHost::kJava, !is_of_runtime);
  }

 private:
  std::string manifest_in(std::string_view folder) const {
    return files_.read_text(join_path(folder, "package.json"));
  }

  const HostedPackage& package_around(std::string_view path) {
    std::string_view folder = npm_package_around(path);
    const bool is_installed = !folder.empty() && is_within(folder, mount_.scope);
    if (!is_installed) folder = parent_path(path);
    while (!is_installed && folder.size() > mount_.scope.size() && manifest_in(folder).empty())
      folder = parent_path(folder);
    const auto [known, is_new] = packages_.try_emplace(std::string(folder));
    HostedPackage& package = known->second;
    if (!is_new) return package;

    const std::string manifest = manifest_in(folder);
    package = {
        .kind = is_installed || !manifest.empty() ? HostedPackage::Kind::kNpm : HostedPackage::Kind::kLoose,
        .path = std::string(folder),
        .name = std::string(is_installed ? folder.substr(folder.rfind(kNodeModules) + kNodeModules.size())
                                         : base_name(folder)),
        .is_whole_input = folder == mount_.scope};
    // Any other folder is named as its user pleases.
    if (is_installed) package.label = platform_label(package.name);
    if (const std::string_view system = other_system_in(manifest); !system.empty())
      package.label.system = system;
    return package;
  }

  const Mount& mount_;
  FileSystem files_;
  std::set<std::string, std::less<>> addon_folders_;
  std::set<std::string, std::less<>> jvm_folders_;  // the lib folders of Java runtimes
  std::map<std::string, HostedPackage> packages_;
};

}  // namespace

std::shared_ptr<const Hosting> hosting_in(const HostedPackage& package, const NativeFile& file,
                                          NativeHost host, bool is_entry) {
  PlatformLabel label = platform_label(path_below(file.path, package.path));
  if (label.system.empty()) label.system = package.label.system;
  if (label.architectures.empty()) label.architectures = package.label.architectures;
  if (!label.libc) label.libc = package.label.libc;
  // A name may hold such a word for other reasons.
  if (file.facts->libc() == Libc::kGlibc && label.is_for_other_system() && label.system != kElectron)
    label.system = {};
  label.rest = platform_label(base_name(file.path)).rest;
  return std::make_shared<const Hosting>(Hosting{host, package, std::move(label), is_entry});
}

bool is_addon(std::string_view path, const File& file) {
  using enum FileFormat;
  return is_named_like_addon(path) &&
         (has_text(path, kBuiltFolder) ||
          contains(std::array{kElf, kMachO, kWindows, kLfsPointer}, file.format()));
}

std::string_view npm_package_around(std::string_view path) {
  const size_t found = path.rfind(kNodeModules);
  if (found == std::string_view::npos) return {};
  const size_t start = found + kNodeModules.size();
  size_t end = path.find('/', start);
  if (end != std::string_view::npos && path[start] == '@') end = path.find('/', end + 1);
  return end == std::string_view::npos ? std::string_view() : path.substr(0, end);
}

bool is_python_data(const Mount& mount, std::string_view path) {
  if (mount.place == Mount::Place::kSitePackages || has_text(path, "site-packages/") ||
      has_text(path, "dist-packages/"))
    return true;
  for (std::string_view folder = path; folder.size() > mount.scope.size();) {
    folder = parent_path(folder);
    if (mount.tree->entry(join_path(folder, "__init__.py")).file) return true;
  }
  return false;
}

void mark_hosted_files(const Mount& mount, bool given_directly, std::vector<NativeFile>& files) {
  HostFinder finder(mount, files);
  for (NativeFile& file : files) {
    const bool is_named = is_named_like_addon(file.path);
    if (!given_directly) {
      file.hosting = finder.hosting_of(file);
    } else if (is_named || is_jni_library(file)) {
      file.hosting = std::make_shared<const Hosting>(
          Hosting{.host = is_named ? NativeHost::kNode : NativeHost::kJava, .is_entry = true});
    }
    if (file.hosting && (is_named || file.is_extension())) file.kind = NativeFile::Kind::kLibrary;
  }
}

Input holding(const std::string& given, Mount mount, const InputContents& contents) {
  return {.given = given,
          .mounts = {std::move(mount)},
          .entry_points = EntryPoints::kEachFile,
          .needs_python = false,
          .unread_members = contents.unread,
          .contents = Lazy<InputContents>([contents] { return contents; })};
}

}  // namespace hostfit
