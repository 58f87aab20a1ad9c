#include "base/path.h"

#include "base/search.h"
#include "base/text.h"

namespace hostfit {

std::string_view parent_path(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return {};
  return path.substr(0, slash == 0 ? 1 : slash);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string join_path(std::string_view folder, std::string_view name) {
  std::string path;
  path.reserve(folder.size() + name.size() + 1);
  path = folder;
  if (folder.empty() || name.empty()) return path.append(name);
  if (name.starts_with('/')) name.remove_prefix(1);
  if (!folder.ends_with('/')) path += '/';
  return path.append(name);
}

std::string normal_path(std::string_view path) {
  const bool absolute = path.starts_with('/');
  if (absolute && !path.ends_with('/') && !has_bytes(path, "//") && !has_bytes(path, "/."))
    return std::string(path);
  std::vector<std::string_view> kept;
  for (const std::string_view part : words(path, "/")) {
    if (part == ".") continue;
    if (part == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (part != ".." || !absolute) {
      kept.push_back(part);
    }
  }
  return (absolute ? "/" : "") + join(kept, "/");
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (folder.empty() || folder.ends_with('/') ||
                                      path.size() == folder.size() || path[folder.size()] == '/');
}

std::string_view path_below(std::string_view path, std::string_view folder) {
  path.remove_prefix(folder.size());
  if (path.starts_with('/')) path.remove_prefix(1);
  return path;
}

}  // namespace hostfit
