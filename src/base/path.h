// Paths as text. Nothing here touches a file system.
#pragma once

#include <string>
#include <string_view>

namespace hostfit {

// "a/b/c" gives "a/b", "/a" gives "/", and "a" gives "".
std::string_view parent_path(std::string_view path);
std::string_view base_name(std::string_view path);
// Joins with one slash. An absolute `name` does not replace `folder`.
std::string join_path(std::string_view folder, std::string_view name);
// Removes ".", ".." and doubled slashes, without regard to symbolic links.
std::string normal_path(std::string_view path);
// Whether `path` is `folder` or lies below it.
bool is_within(std::string_view path, std::string_view folder);
// What follows `folder` in a path within it, with no leading slash.
std::string_view path_below(std::string_view path, std::string_view folder);

}  // namespace hostfit
