#include "packaging/conda_locks.h"

#include <array>
#include <filesystem>

#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"
#include "packaging/conda_places.h"
#include "packaging/requirement.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

// pixi lists a package once and refers to it many times, so what is copied each time must be small.
constexpr size_t kMostVirtualNeeds = 16;
constexpr size_t kLongestLockField = 256;

const std::string& short_text(const Yaml& node) {
  if (node.text().size() > kLongestLockField) fail("line {}: this text is too long", node.line);
  return node.text();
}

const std::string& required_text(const Yaml& map, std::string_view key) {
  if (map[key].text().empty()) fail("line {}: \"{}\" is missing", map.line, key);
  return map[key].text();
}

void check_lock_version(const Yaml& document, uint64_t newest) {
  const std::string& version = short_text(document["version"]);
  if (!version.empty() && parse_number(version).value_or(UINT64_MAX) > newest)
    fail("this lock is of version {}, and hostfit reads up to {}", version, newest);
}

Strings virtual_needs_in(const Yaml& specs) {
  Strings needs;
  for (const Yaml& spec : specs.list()) {
    if (spec.text().starts_with("__")) needs.push_back(short_text(spec));
  }
  if (needs.size() > kMostVirtualNeeds) fail("line {}: too many virtual packages are named", specs.line);
  return needs;
}

// A wheel, a source archive, a repository or a project's folder.
LockedPackage pypi_package_at(std::string_view place, const std::string& folder, std::string_view name) {
  if (name.empty()) fail("the PyPI package {} has no name", without_secrets(place));
  LockedPackage package{.name = normal_project_name(name)};
  if (place.starts_with("direct+")) place = cut(place, "+").second;
  const std::string path = local_path_of(place, folder);
  std::error_code absent;
  if ((path.empty() ? parse_url(place).path : path).ends_with(".whl")) {
    package.wheels = {wheel_at(place, folder)};
  } else {
    package.has_source = package.is_direct = true;
    if (std::filesystem::is_directory(path, absent)) package.folder = path;
  }
  return package;
}

LockedPackage pypi_package_of(const Yaml& record, const Yaml& hashes, std::string_view place,
                              const std::string& folder) {
  LockedPackage package = pypi_package_at(place, folder, short_text(record["name"]));
  package.version = short_text(record["version"]);
  package.requires_python = short_text(record["requires_python"]);
  for (LockedFile& wheel : package.wheels) {
    for (const char* algorithm : {"sha256", "md5"}) add_digest(wheel, algorithm, hashes[algorithm].text());
  }
  return package;
}

CondaPackage conda_package_of(const Yaml& record, const Yaml& hashes, std::string_view place,
                              const std::string& folder) {
  CondaPackage package = conda_package_at(place, folder);
  for (const char* algorithm : {"sha256", "md5"})
    add_digest(package.file, algorithm, hashes[algorithm].text());
  package.file.size = parse_number(record["size"].text()).value_or(0);
  return package;
}

bool is_subdir(std::string_view name) {
  return std::ranges::any_of(std::array{"linux-", "osx-", "win-"},
                             [&](const char* system) { return name.starts_with(system); });
}

// URL#MD5, URL#SHA256 or URL#sha256:SHA256.
CondaPackage explicit_package(std::string_view line, const std::string& folder, Strings& secrets) {
  const auto [place, fragment] = cut(line, "#");
  CondaPackage package = conda_package_at(with_conda_variables(trim(place), secrets), folder);
  const bool is_comment = place.ends_with(' ') || place.ends_with('\t');
  const std::string_view hash = is_comment ? "" : fragment.substr(0, fragment.find_first_of(" \t"));
  constexpr size_t kMd5Digits = 32;
  add_digest(package.file, hash.size() == kMd5Digits ? "md5" : "sha256", hash.substr(hash.find(':') + 1));
  // A lock may travel with its files.
  const std::string beside = local_path_of(package.file.name, folder);
  std::error_code absent;
  if (package.file.path.empty() && std::filesystem::exists(beside, absent)) package.file.path = beside;
  return package;
}

// The packages of a pixi.lock, which its environments refer to by their places.
class PixiPackages {
 public:
  PixiPackages(const Yaml& document, const std::string& folder) : folder_(folder) {
    for (const Yaml& record : document["packages"].list()) {
      // Before version 6, the kind is a value and not a key.
      for (const char* key : {"conda", "pypi", "url", "path"}) {
        if (record[key].kind == Yaml::Kind::kText) records_.emplace(record[key].text(), &record);
      }
    }
  }

  void add_to(CondaLockPart& part, const Yaml& reference) {
    const std::string& conda = reference["conda"].text();
    const std::string& source = reference["conda_source"].text();
    if (!source.empty() || (!conda.empty() && !is_conda_file_name(cut(conda, "?").first))) {
      const std::string name(source.empty() ? short_text(record_of(conda, reference)["name"])
                                            : cut(source, "[").first);
      part.packages.push_back({.name = name});
    } else if (!conda.empty()) {
      part.packages.push_back(once(conda_, conda, [&] {
        const Yaml& record = record_of(conda, reference);
        CondaPackage package = conda_package_of(record, record, conda, folder_);
        package.virtual_needs = virtual_needs_in(record["depends"]);
        return package;
      }));
    } else {
      const std::string& place = required_text(reference, "pypi");
      part.wheels.push_back(once(pypi_, place, [&] {
        const Yaml& record = record_of(place, reference);
        return pypi_package_of(record, record, place, folder_);
      }));
    }
  }

 private:
  const Yaml& record_of(const std::string& place, const Yaml& reference) const {
    const auto found = records_.find(place);
    if (found == records_.end()) fail("line {}: \"packages\" does not describe this one", reference.line);
    return *found->second;
  }

  template <typename Package, typename Make>
  const Package& once(StringMap<Package>& known, const std::string& place, const Make& make) {
    constexpr size_t kMostReferences = 200'000;
    if (++references_ > kMostReferences) fail("the lock names over {} packages", kMostReferences);
    const auto found = known.find(place);
    return (found != known.end() ? found : known.emplace(place, make()).first)->second;
  }

  const std::string& folder_;
  StringMap<const Yaml*> records_;
  StringMap<CondaPackage> conda_;
  StringMap<LockedPackage> pypi_;
  size_t references_ = 0;
};

}  // namespace

CondaEnvironment read_explicit_lock(const std::vector<std::string_view>& lines, const std::string& folder) {
  CondaEnvironment environment{.kind = CondaEnvironment::Kind::kExplicitLock};
  CondaLockPart part;
  for (const std::string_view whole : lines) {
    const std::string_view line = trim(whole);
    if (line.starts_with("# pip ") && has_text(line, " @ ")) {
      // conda-lock writes these, and installs them.
      const auto [name, place] = cut(cut(line, "pip ").second, " @ ");
      part.wheels.push_back(
          pypi_package_at(with_conda_variables(trim(place), environment.secrets), folder, trim(name)));
    } else if (!line.empty() && !line.starts_with('#') && lower_case(line) != "@explicit") {
      const LockedFile& file =
          part.packages.emplace_back(explicit_package(line, folder, environment.secrets)).file;
      // No installer reads the comment that names a platform.
      const std::string path = file.url.empty() ? file.path : parse_url(file.url).path;
      if (is_subdir(base_name(parent_path(path))) && !file.url.empty())
        part.subdir = base_name(parent_path(path));
    }
  }
  if (part.packages.empty()) fail("nothing to check: the lock names no package");
  environment.parts.push_back(std::move(part));
  return environment;
}

CondaEnvironment read_conda_lock(const Yaml& document, const std::string& folder) {
  check_lock_version(document, 3);
  CondaEnvironment environment{.kind = CondaEnvironment::Kind::kCondaLock};
  std::map<std::pair<std::string, std::string>, CondaLockPart> parts;
  for (const Yaml& subdir : document["metadata"]["platforms"].list()) parts[{"main", short_text(subdir)}];
  for (const Yaml& record : document["package"].list()) {
    required_text(record, "platform");
    const std::string& subdir = short_text(record["platform"]);
    const std::string& category = short_text(record["category"]);
    CondaLockPart& part = parts[{category.empty() ? "main" : category, subdir}];
    if (architecture_of_subdir(subdir) == nullptr) continue;
    const std::string place = with_conda_variables(required_text(record, "url"), environment.secrets);
    if (required_text(record, "manager") == "conda") {
      part.packages.push_back(conda_package_of(record, record["hash"], place, folder));
    } else {
      part.wheels.push_back(pypi_package_of(record, record["hash"], place, folder));
    }
  }
  for (auto& [key, part] : parts) {
    std::tie(part.group, part.subdir) = key;
    environment.parts.push_back(std::move(part));
  }
  return environment;
}

CondaEnvironment read_pixi_lock(const Yaml& document, const std::string& folder) {
  check_lock_version(document, 7);
  CondaEnvironment environment{.kind = CondaEnvironment::Kind::kPixiLock};
  PixiPackages packages(document, folder);
  // Since version 7, a platform may have a name of its own.
  StringMap<CondaLockPart> platforms;
  for (const Yaml& platform : document["platforms"].list()) {
    platforms[required_text(platform, "name")] = {
        .subdir = short_text(platform[platform["subdir"].is_null() ? "name" : "subdir"]),
        .virtual_needs = virtual_needs_in(platform["virtual-packages"])};
  }
  const Yaml& environments = document["environments"];
  for (size_t group = 0; group < environments.names().size(); ++group) {
    const Yaml& lists = environments.children[group]["packages"];
    if (environments.keys[group].size() > kLongestLockField) fail("the name of an environment is too long");
    for (size_t index = 0; index < lists.names().size(); ++index) {
      const std::string& name = lists.keys[index];
      CondaLockPart part = platforms.try_emplace(name, CondaLockPart{.subdir = name}).first->second;
      part.group = environments.keys[group];
      if (architecture_of_subdir(part.subdir) != nullptr) {
        for (const Yaml& reference : lists.children[index].list()) packages.add_to(part, reference);
      }
      environment.parts.push_back(std::move(part));
    }
  }
  return environment;
}

std::string explicit_lock_of(const std::vector<LockedFile>& files) {
  std::string text = "@EXPLICIT\n";
  for (const LockedFile& file : files) {
    text += file.url.empty() ? file.path : file.url;
    const std::string sha256 = digest_in(file.hashes);
    if (!file.hashes.empty()) text += "#" + (sha256.empty() ? file.hashes[0].digest : sha256);
    text += '\n';
  }
  return text;
}

}  // namespace hostfit
