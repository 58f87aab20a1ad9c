#include "python/visibility.h"

#include "base/path.h"

namespace hostfit::python {

bool Visibility::is_in(const Strings& folders, std::string_view path) {
  // An installer may build an environment from links, so those in it count as part of it.
  const bool goes_by_name = machine_.platform().links_are_trusted && !has_text(path, "..");
  if (goes_by_name &&
      std::ranges::any_of(folders, [&](const std::string& folder) { return is_within(path, folder); }))
    return true;
  if (folders.empty()) return false;
  const std::string real = machine_.real_path(path);
  return std::ranges::any_of(
      folders, [&](const std::string& folder) { return is_within(real, machine_.real_path(folder)); });
}

bool Visibility::may_read(std::string_view path) {
  const Platform& platform = machine_.platform();
  return is_in(platform.site_packages, path) || is_in(added_, path) || is_in(platform.readable_folders, path);
}

bool Visibility::may_list(std::string_view path) {
  return may_read(path) || is_in(machine_.platform().listable_folders, path);
}

}  // namespace hostfit::python
