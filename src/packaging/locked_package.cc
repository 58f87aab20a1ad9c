#include "packaging/locked_package.h"

#include <filesystem>

#include "base/error.h"
#include "base/path.h"
#include "packaging/url.h"

namespace hostfit {

std::string local_path_of(std::string_view place, const std::string& folder) {
  std::string path(place);
  if (is_url(place)) {
    const Url url = parse_url(place);
    if (url.scheme != "file") return "";
    path = url.path;
  }
  const std::filesystem::path start = std::filesystem::absolute(folder.empty() ? "." : folder);
  return normal_path((start / path).string());
}

std::string_view version_in_file_name(std::string_view file, std::string_view project) {
  file.remove_prefix(std::min(project.size() + 1, file.size()));
  return file.substr(0, std::min({file.find('-'), file.find(".tar"), file.find(".tgz"), file.find(".zip")}));
}

bool names_wheel(std::string_view place) {
  return (is_url(place) ? place.substr(0, place.find_first_of("?#")) : place).ends_with(".whl");
}

LockedFile wheel_at(std::string_view place, const std::string& folder, std::string_view name) {
  const Url url = is_url(place) ? parse_url(place) : Url();
  LockedFile wheel{.url = url.is_remote() ? std::string(cut(place, "#").first) : "",
                   .path = local_path_of(place, folder)};
  wheel.name = name.empty() ? base_name(url.is_remote() ? url.path : wheel.path) : name;
  for (const std::string_view part : words(url.fragment, "&")) {
    if (auto hash = parse_hash(part)) wheel.hashes.push_back(std::move(*hash));
  }
  const auto is_plain = [](char c) { return in_word(c) || has_text("-.+!", {&c, 1}); };
  const auto is_space = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
  if (!wheel.name.ends_with(".whl") || !in_word(wheel.name[0]) ||
      !std::ranges::all_of(wheel.name, is_plain) || std::ranges::any_of(wheel.url, is_space) ||
      (wheel.url.empty() && wheel.path.empty()))
    fail("{} does not name a wheel that can be fetched", without_secrets(place));
  return wheel;
}

}  // namespace hostfit
