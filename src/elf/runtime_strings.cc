#include "elf/runtime_strings.h"

#include "base/data.h"
#include "base/search.h"
#include "elf/library_versions.h"

namespace hostfit {
namespace {

using Segments = std::vector<std::string_view>;

constexpr std::string_view kNul("\0", 1);

// Offers `read` the bytes from each occurrence of `start` on, until it returns something.
template <typename Read>
auto first_match(const Segments& segments, std::string_view start, const Read& read) {
  decltype(read(start)) result;
  for (const std::string_view segment : segments) {
    for (size_t at = 0; result.empty() && (at = find_bytes(segment, start, at)) != std::string_view::npos;
         ++at)
      result = read(segment.substr(at, 1024));
  }
  return result;
}

std::string_view leading_version(std::string_view text) {
  return trim(text.substr(0, text.find_first_not_of("0123456789.")), ".");
}

std::string glibc_version(const Segments& segments) {
  constexpr std::string_view kBanner = "release version ";
  return first_match(segments, kBanner, [&](std::string_view text) {
    return std::string(leading_version(text.substr(kBanner.size())));
  });
}

std::string musl_version(const Segments& segments) {
  return first_match(segments, "1.", [](std::string_view text) {
    const std::string_view version = leading_version(text);
    const bool whole = split(version, ".").size() == 3 && (text.substr(version.size()).starts_with(kNul) ||
                                                           text.substr(version.size()).starts_with("-git"));
    return std::string(whole ? version : "");
  });
}

// One array of strings, each of which starts and ends with a slash.
Strings default_folders(const Segments& segments) {
  return first_match(segments, "/", [](std::string_view text) {
    Strings folders;
    for (const std::string_view folder : split(text, kNul)) {
      const bool printable = std::ranges::all_of(folder, [](char c) { return c > ' ' && c < 127; });
      if (!printable || !folder.starts_with('/') || !folder.ends_with('/') || !has_text(folder, "/lib"))
        break;
      folders.emplace_back(folder.substr(0, folder.size() - 1));
    }
    return folders;
  });
}

Strings loader_marks(const Segments& segments) {
  Strings marks;
  for (const Table::Row& row : Table(data_file("glibc-behaviours.tsv"))) {
    const std::string_view mark = row["mark"];
    const auto holds_mark = [&](std::string_view segment) { return has_text(segment, mark); };
    if (!mark.empty() && std::ranges::any_of(segments, holds_mark)) marks.emplace_back(mark);
  }
  return marks;
}

std::string extension_suffix(const Segments& segments) {
  return first_match(segments, ".cpython-3", [](std::string_view text) {
    const std::string_view suffix = cut(text, kNul).first;
    return std::string(suffix.ends_with(".so") ? suffix : "");
  });
}

}  // namespace

RuntimeFacts read_runtime_strings(const ElfImage& image, const ExportTable& exports) {
  RuntimeFacts facts;
  if (exports.has("_rtld_global")) {
    const Segments segments = image.constant_data();
    facts.libc_version = glibc_version(segments);
    facts.default_folders = default_folders(segments);
    // The names of tunables lie in a writable table.
    facts.loader_marks = loader_marks(image.segments());
  } else if (exports.has("gnu_get_libc_version")) {
    facts.libc_version = glibc_version(image.constant_data());
  } else if (exports.has("__libc_start_main") && exports.has("_dl_debug_addr")) {
    facts.libc_version = musl_version(image.constant_data());
  } else if (exports.has("Py_Initialize")) {
    facts.extension_suffix = extension_suffix(image.constant_data());
    facts.library_version = python_release(image, facts.extension_suffix);
  } else {
    facts.library_version = reported_version(image, exports);
  }
  return facts;
}

}  // namespace hostfit
