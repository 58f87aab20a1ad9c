#include "packaging/conda_places.h"

#include <array>
#include <cstdlib>

#include "base/data.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

std::string conda_platform_cell(std::string_view key, std::string_view value, std::string_view column) {
  static const Table platforms(data_file("conda-platforms.tsv"));
  const Table::Row* row = platforms.find(key, value);
  return row == nullptr ? "" : std::string((*row)[column]);
}

// micromamba would hand any other scheme to curl, which speaks many protocols.
bool is_conda_url(std::string_view place) {
  const auto is_space = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
  return contains(std::array{"http", "https", "s3", "oci"}, parse_url(place).scheme) &&
         std::ranges::none_of(place, is_space);
}

}  // namespace

bool is_conda_file_name(std::string_view name) {
  return name.ends_with(".conda") || name.ends_with(".tar.bz2");
}

CondaPackage conda_package_at(std::string_view place, const std::string& folder) {
  if (place.size() > limits::kPathBytes) fail("the place of a package is too long");
  CondaPackage package{.file = {.path = local_path_of(place, folder)}};
  LockedFile& file = package.file;
  if (file.path.empty()) file.url = cut(place, "#").first;
  file.name = base_name(file.path.empty() ? parse_url(place).path : file.path);
  const auto is_plain = [](char c) { return in_word(c) || has_text("-.+!=", {&c, 1}); };
  if (!is_conda_file_name(file.name) || !in_word(file.name[0]) || !std::ranges::all_of(file.name, is_plain) ||
      (file.path.empty() && !is_conda_url(place)))
    fail("{} is not a conda package that can be fetched", without_secrets(place));
  package.name = file.name.substr(0, file.name.rfind(file.name.ends_with(".conda") ? ".conda" : ".tar.bz2"));
  for (std::string* part : {&package.build, &package.version}) {
    const size_t dash = package.name.rfind('-');
    if (dash == std::string::npos) break;
    *part = package.name.substr(dash + 1);
    package.name.resize(dash);
  }
  return package;
}

std::string conda_channel_at(std::string_view place, const std::string& folder) {
  if (is_url(place) || place.starts_with('/') || place.starts_with('.')) {
    if (std::string path = local_path_of(place, folder); !path.empty()) return path;
    if (is_conda_url(place)) return std::string(place);
  } else if (!place.empty() && in_word(place[0]) && words(place).size() == 1) {
    return std::string(place);
  }
  fail("\"{}\" is not a channel", without_secrets(place));
}

std::string with_conda_variables(std::string_view text, Strings& secrets) {
  std::string result;
  for (size_t at = 0; (at = text.find('$')) != std::string_view::npos;) {
    result += text.substr(0, at);
    text.remove_prefix(at);
    const bool has_braces = text.starts_with("${");
    const std::string_view rest = text.substr(has_braces ? 2 : 1);
    const std::string name(rest.begin(), std::ranges::find_if_not(rest, in_word));
    const char* value =
        has_braces && !rest.substr(name.size()).starts_with('}') ? nullptr : std::getenv(name.c_str());
    result += value != nullptr ? value : "$";
    if (value != nullptr) add_once(secrets, std::string(value));
    text.remove_prefix(value == nullptr ? 1 : name.size() + (has_braces ? 3 : 1));
    if (result.size() > limits::kPathBytes) fail("a URL is too long");
  }
  return result += text;
}

void add_digest(LockedFile& file, std::string_view algorithm, std::string_view digest) {
  if (digest.empty()) return;
  try {
    if (auto hash = parse_hash(fmt::format("{}:{}", algorithm, digest))) add_once(file.hashes, *hash);
  } catch (const Error& error) {
    fail("{}: {}", file.name, error.what());
  }
}

std::string conda_subdir_of(const Architecture& architecture) {
  return conda_platform_cell("architecture", architecture.name, "subdir");
}

std::string conda_archspec_of(const Architecture& architecture) {
  return conda_platform_cell("architecture", architecture.name, "archspec");
}

const Architecture* architecture_of_subdir(std::string_view subdir) {
  return find_architecture(conda_platform_cell("subdir", subdir, "architecture"));
}

}  // namespace hostfit
