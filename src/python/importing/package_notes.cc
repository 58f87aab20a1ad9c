#include "python/importing/package_notes.h"

#include "base/bytes.h"
#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "python/syntax/syntax.h"

namespace hostfit::python {

bool PackageNote::covers(std::string_view version) const {
  return compare_versions(version, first_version) >= 0 &&
         (compare_versions(version, last_version) <= 0 || version.starts_with(last_version + "."));
}

PackageNote parse_package_note(std::string_view file, std::string_view text, const Limits& limits) {
  const auto header = words(cut(text, "\n").first);
  if (header.size() != 8 || header[0] != "#" || (header[1] != "after" && header[1] != "replaces") ||
      header[3] != "in" || header[6] != "to") {
    fail("{}: the first line must read '# after|replaces MODULE in DISTRIBUTION VERSION to VERSION'", file);
  }
  try {
    Arena arena;
    parse_module(text, arena, limits);
  } catch (const Error& error) {
    fail("{}: {}", file, error.what());
  }
  return {.file = std::string(file),
          .module = std::string(header[2]),
          .distribution = std::string(header[4]),
          .first_version = std::string(header[5]),
          .last_version = std::string(header[7]),
          .replaces = header[1] == "replaces",
          .source = std::string(text)};
}

PackageNotes read_package_notes(const Strings& files, const Limits& limits) {
  PackageNotes notes;
  for (const std::string& file : files)
    notes.push_back(parse_package_note(file, Bytes::of_file(file).view(), limits));
  for (const DataFile& file : data_files()) {
    if (file.name.starts_with("packages/")) notes.push_back(parse_package_note(file.name, file.text, limits));
  }
  return notes;
}

}  // namespace hostfit::python
