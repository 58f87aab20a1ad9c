#include "fetch/resolver.h"

#include <fmt/format.h>

#include "packaging/url.h"

namespace hostfit {

std::string lines_of(const std::vector<RequiredLine>& lines, bool with_hashes) {
  std::string text;
  for (RequiredLine line : lines) {
    if (line.url.starts_with('/')) line.url = file_url(line.url);
    // Only a requirements file may name a variable, and those have their values by now.
    text += replace_all(line.text(), "${", "%24%7B");
    for (const FileHash& hash : with_hashes ? line.hashes : FileHashes()) text += " --hash=" + hash.text();
    text += '\n';
  }
  return text;
}

std::string lines_of(const std::vector<IndexOption>& options) {
  std::string text;
  for (const auto& [name, value] : options) {
    // What is left of a value could otherwise be read as a further option.
    std::string word = value.starts_with('/') ? file_url(value) : value;
    std::erase_if(word, [](char c) {
      return static_cast<unsigned char>(c) <= ' ' || c == '"' || c == '\'' || c == '\\';
    });
    text += fmt::format("{} {}\n", name, replace_all(word, "${", "%24%7B"));
  }
  return text;
}

}  // namespace hostfit
