#include "install/untrusted_folders.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/path.h"
#include "install/project_files.h"

namespace hostfit {

void distrust_folder(const std::string& path, Fetcher& fetcher) {
  std::error_code absent;
  const std::string real = std::filesystem::canonical(path.empty() ? "." : path, absent);
  if (absent || !std::filesystem::is_directory(real, absent)) return;
  // A file that lies in one of these does not make all the machine's programs its own.
  const char* home = std::getenv("HOME");
  if (!contains(Strings{"/", "/usr", "/usr/local", "/usr/bin", "/usr/local/bin"}, real) &&
      (home == nullptr || !is_within(std::filesystem::weakly_canonical(home, absent).string(), real) ||
       is_local_file(real + "/pyvenv.cfg") || is_local_file(real + "/pyproject.toml"))) {
    add_once(fetcher.untrusted, real);
  }
  distrust_environments_in(real, fetcher);
}

void distrust_environments_in(const std::string& folder, Fetcher& fetcher) {
  for (const char* name : {".venv", "venv"}) {
    if (is_local_file(fmt::format("{}/{}/pyvenv.cfg", folder, name)))
      add_once(fetcher.untrusted, std::filesystem::canonical(join_path(folder, name)).string());
  }
}

}  // namespace hostfit
