#include "deploy/site_folders.h"

#include <fmt/format.h>

#include "base/path.h"

namespace hostfit {

Strings site_folders(const Target& target, const FileSystem& files, const Interpreter& python,
                     const std::string& prefix) {
  const std::string own = "python" + python.version.text();
  Strings folders;
  const auto add_sites_in = [&](const std::string& top) {
    for (const char* libraries : {"lib64", "lib"})
      folders.push_back(fmt::format("{}/{}/{}/site-packages", top, libraries, own));
  };
  const std::string venv = files.read_text(prefix + "/pyvenv.cfg");
  const std::string home(parent_path(parent_path(files.resolve(python.path).path)));
  if (!venv.empty()) add_sites_in(prefix);
  if (!home.empty() && (venv.empty() || has_text(venv, "include-system-site-packages = true"))) {
    const std::string user = value_in(target.environment, "HOME");
    folders.push_back(fmt::format("{}/.local/lib/{}/site-packages", user.empty() ? "/root" : user, own));
    if (home == "/usr") {
      // Debian's own places, then where pip installs on Fedora's kin.
      folders.insert(folders.end(),
                     {"/usr/local/lib/" + own + "/dist-packages", "/usr/lib/python3/dist-packages"});
      add_sites_in("/usr/local");
    }
    add_sites_in(home);
  }
  Strings real;
  for (const std::string& folder : folders) {
    if (const Resolved found = files.resolve(folder); found.is_folder()) add_once(real, found.path);
  }
  return real;
}

}  // namespace hostfit
