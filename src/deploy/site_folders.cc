#include "deploy/site_folders.h"

#include <fmt/format.h>

#include "base/path.h"
#include "packaging/venv_settings.h"

namespace hostfit {
namespace {

// Distributions patch the module `site`.
struct SiteScheme {
  bool is_debians = false;
  bool adds_usr_local = false;  // where pip installs on Fedora's kin
  Strings libraries = {"lib"};
};

SiteScheme scheme_of(const FileSystem& files, const std::string& home, const std::string& own) {
  SiteScheme scheme;
  std::string source = files.read_text(fmt::format("{}/lib/{}/site.py", home, own));
  if (source.empty()) {
    source = files.read_text(fmt::format("{}/lib64/{}/site.py", home, own));
    scheme.libraries = {"lib64", "lib"};
  }
  // A profile does not hold the source.
  const bool is_debian = contains(read_system_release(files).families, "debian") ||
                         files.resolve("/usr/lib/python3/dist-packages").is_folder() ||
                         files.resolve("/usr/local/lib/" + own + "/dist-packages").is_folder();
  scheme.is_debians = source.empty() ? home == "/usr" && is_debian : has_text(source, "\"dist-packages\"");
  scheme.adds_usr_local =
      source.empty() ? home == "/usr" && !is_debian : has_text(source, "PREFIXES.insert(0, \"/usr/local\")");
  return scheme;
}

void add_sites_of(const std::string& prefix, const SiteScheme& scheme, const std::string& own, bool is_venv,
                  Strings& folders) {
  if (scheme.is_debians) {
    if (is_venv) folders.push_back(fmt::format("{}/lib/{}/site-packages", prefix, own));
    folders.push_back(fmt::format("{}/local/lib/{}/dist-packages", prefix, own));
    folders.push_back(prefix + "/lib/python3/dist-packages");
  }
  for (const std::string& libraries : scheme.libraries)
    folders.push_back(
        fmt::format("{}/{}/{}/{}-packages", prefix, libraries, own, scheme.is_debians ? "dist" : "site"));
}

std::string user_site(const Environment& environment, const std::string& own) {
  const std::string base = value_in(environment, "PYTHONUSERBASE");
  const std::string home = value_in(environment, "HOME");
  return fmt::format("{}/lib/{}/site-packages",
                     !base.empty() ? base : (home.empty() ? "/root" : home) + "/.local", own);
}

}  // namespace

std::string home_of_interpreter(const FileSystem& files, const Interpreter& python) {
  if (python.is_assumed()) return "";
  std::string own(parent_path(parent_path(files.resolve(python.path).path)));
  const std::string made_from = read_venv_settings(files.read_text(own + "/pyvenv.cfg")).home;
  if (made_from.empty()) return own;
  const Resolved original = files.resolve(join_path(made_from, "python" + python.version.text()));
  return std::string(
      parent_path(original.is_file() ? parent_path(original.path) : std::string_view(made_from)));
}

std::string home_in_use(const Target& target, const FileSystem& files, const Interpreter& python) {
  const std::string home(cut(value_in(target.environment, "PYTHONHOME"), ":").first);
  if (home.empty() || target.unknown_variables.contains("PYTHONHOME"))
    return home_of_interpreter(files, python);
  return normal_path(home.starts_with('/') ? home : join_path(target.working_folder, home));
}

Strings site_folders(const Target& target, const FileSystem& files, const Interpreter& python,
                     const std::string& prefix) {
  const std::string own = "python" + python.version.text();
  const std::string home = python.is_assumed() ? "" : home_in_use(target, files, python);
  const SiteScheme scheme = scheme_of(files, home, own);
  const bool is_venv = files.resolve(prefix + "/pyvenv.cfg").is_file();
  Strings folders;
  if (is_venv) add_sites_of(prefix, scheme, own, true, folders);
  if (!home.empty() && read_venv_settings(files.read_text(prefix + "/pyvenv.cfg")).includes_system_sites) {
    const std::string no_user = value_in(target.environment, "PYTHONNOUSERSITE");
    if (no_user.empty() || no_user == "0") folders.push_back(user_site(target.environment, own));
    if (scheme.adds_usr_local && !is_venv) add_sites_of("/usr/local", scheme, own, false, folders);
    add_sites_of(home, scheme, own, is_venv, folders);
  }
  Strings real;
  for (const std::string& folder : folders) {
    if (const Resolved found = files.resolve(folder); found.is_folder()) add_once(real, found.path);
  }
  return real;
}

}  // namespace hostfit
