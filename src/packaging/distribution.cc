#include "packaging/distribution.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/search.h"

namespace hostfit {
namespace {

constexpr size_t kMostFields = 10'000;

// Calls `use` with each field of an e-mail style header, the name in lower case.
template <typename Use>
void read_fields(const FilePointer& file, const Use& use) {
  if (!file) return;
  const Bytes bytes = file->read();
  std::string_view rest = bytes.view();
  if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
  const auto take_line = [&] {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
    return line;
  };
  size_t count = 0;
  for (std::string field(take_line()); !field.empty(); field = take_line()) {
    if (++count > kMostFields) fail("its metadata has over {} fields", kMostFields);
    while (rest.starts_with(' ') || rest.starts_with('\t')) field += take_line();
    const auto [name, value] = cut(field, ":");
    use(lower_case(name), trim(value));
  }
}

Distribution read_distribution(const FileTree& tree, const std::string& folder) {
  const auto file = [&](const char* name) { return tree.entry(join_path(folder, name)).file; };
  const std::string_view stem = base_name(folder).substr(0, base_name(folder).rfind('.'));
  Distribution distribution{.name = std::string(cut(stem, "-").first),
                            .version = std::string(cut(cut(stem, "-").second, "-").first),
                            .record = file("RECORD")};
  read_fields(file(folder.ends_with(".egg-info") ? "PKG-INFO" : "METADATA"),
              [&](const std::string& name, std::string_view value) {
                if (name == "name") distribution.name = value;
                if (name == "version") distribution.version = value;
                if (name == "requires-python") distribution.requires_python = value;
                if (name == "requires-dist") distribution.requirements.push_back(parse_requirement(value));
              });
  read_fields(file("WHEEL"), [&](const std::string& name, std::string_view value) {
    if (name == "root-is-purelib") distribution.is_pure = lower_case(value) == "true";
    if (name != "tag") return;
    for (WheelTag& tag : expand_tags(value)) distribution.tags.push_back(std::move(tag));
    if (distribution.tags.size() > kMostTags) fail("it has over {} tags", kMostTags);
  });
  distribution.declared_tags = distribution.tags;
  return distribution;
}

}  // namespace

bool Distribution::has_tag_for(PythonVersion python) const {
  return tags.empty() || std::ranges::any_of(tags, [&](const WheelTag& tag) { return tag.fits(python); });
}

bool Distribution::allows(PythonVersion python) const {
  // A range of versions starts at a number that it names, or right after one.
  const std::string series = fmt::format("3.{}.", python.minor);
  std::vector<int> patches = {0, kLastPatch};
  for (const std::string_view bound : words(requires_python, "<>=!~,| ")) {
    if (const auto patch = patch_in(bound)) patches.insert(patches.end(), {*patch, *patch + 1});
  }
  return std::ranges::any_of(
      patches, [&](int patch) { return version_satisfies(series + std::to_string(patch), requires_python); });
}

std::vector<Distribution> read_distributions(const FileTree& tree, const std::string& site) {
  std::vector<Distribution> distributions;
  for (const std::string& name : tree.list(site)) {
    if (name.ends_with(".dist-info") || name.ends_with(".egg-info")) {
      const std::string folder = join_path(site, name);
      distributions.push_back(read_distribution(tree, folder));
      distributions.back().is_from_index =
          tree.entry(folder + "/INSTALLER").file && !tree.entry(folder + "/direct_url.json").file;
    }
  }
  return distributions;
}

std::vector<RecordedFile> recorded_files(const Distribution& distribution, const Limits& limits) {
  std::vector<RecordedFile> files;
  if (!distribution.record) return files;
  const Bytes bytes = distribution.record->read();
  for (std::string_view line, rest = bytes.view(); !rest.empty();) {
    std::tie(line, rest) = cut(rest, "\n");
    // path,hash,size: only the path can hold a comma, so read from the right.
    line = line.substr(0, line.rfind(','));
    const size_t comma = line.rfind(',');
    if (comma == std::string_view::npos) continue;
    limits::check_entries(limits, files.size());
    files.push_back({std::string(trim(line.substr(0, comma), "\"")), std::string(line.substr(comma + 1))});
  }
  return files;
}

Strings recorded_shared_objects(const Distribution& distribution) {
  constexpr std::string_view kEnd = ".so,";
  Strings paths;
  const Bytes bytes = distribution.record ? distribution.record->read() : Bytes();
  for (std::string_view rest = bytes.view();;) {
    const size_t end = find_bytes(rest, kEnd);
    if (end == std::string_view::npos) return paths;
    const size_t start = rest.rfind('\n', end) + 1;
    paths.emplace_back(rest.substr(start, end + kEnd.size() - 1 - start));
    rest = cut(rest.substr(end), "\n").second;
  }
}

}  // namespace hostfit
