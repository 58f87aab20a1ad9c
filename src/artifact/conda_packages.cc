// conda's packages, and explicit locks of them.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "artifact/readers.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "tree/file_system.h"
#include "tree/layered_tree.h"

namespace hostfit {
namespace {

Input::Package describe_conda(const TreePointer& info) {
  Input::Package package{Input::Package::Format::kConda};
  try {
    const auto index = nlohmann::json::parse(FileSystem(info).read_text("/info/index.json"));
    package.name = index.at("name");
    package.version = index.at("version");
    package.architecture = index.value("subdir", "");
    for (const std::string& dependency : index.value("depends", Strings())) {
      const std::string name = dependency.substr(0, dependency.find_first_of(" <>=!["));
      if (name == "__glibc") package.least_glibc = trim(cut(cut(dependency, ">=").second, ",").first);
      // Virtual packages and mutexes have no files.
      if (!name.starts_with('_') && name != "python_abi") package.dependencies.push_back({name});
    }
  } catch (const nlohmann::json::exception& error) {
    fail("its info/index.json is damaged: {}", cut(error.what(), "] ").second);
  }
  return package;
}

Input conda_layout(const std::string& given, const TreePointer& info, const FileTree& files,
                   Session& session) {
  // A package for any Python has its modules apart.
  const bool is_noarch = files.entry("site-packages").kind == Entry::Kind::kFolder;
  const auto tree = std::make_shared<MemoryTree>(session.limits());
  copy_tree(files, is_noarch ? "site-packages" : "", *tree, "", "info");
  Input input = programs_layout(
      given, {tree, is_noarch ? Mount::Place::kSitePackages : Mount::Place::kPrefix}, session);
  input.package = describe_conda(info);
  if (is_noarch) {
    input.sites = {""};
    input.needs_python = true;
    input.distributions = read_distributions(*tree, "");
  }
  return input;
}

}  // namespace

std::optional<Input> read_conda_zip(const std::string& given,
                                    const std::vector<std::shared_ptr<ZipMember>>& members, uint64_t& room,
                                    Session& session) {
  const auto part = [&](std::string_view pattern) {
    return std::ranges::find_if(
        members, [&](const auto& member) { return matches_pattern(pattern, member->record().name); });
  };
  if (members.size() > 3 || part("metadata.json") == members.end() || part("pkg-*.tar.zst") == members.end())
    return std::nullopt;
  const auto tree_of = [&](std::string_view pattern) {
    const auto member = part(pattern);
    if (member == members.end()) fail("the package lacks {}", pattern);
    if (!(*member)->problem().empty())
      fail("cannot read {}: {}", (*member)->record().name, (*member)->problem());
    return tree_of_archive((*member)->read(), session.limits(), room);
  };
  const TreePointer info = tree_of("info-*.tar.zst");
  return conda_layout(given, info, *tree_of("pkg-*.tar.zst"), session);
}

std::optional<Input> read_conda_tree(const std::string& given, const TreePointer& tree, Session& session) {
  return tree->entry("info/index.json").file ? std::optional(conda_layout(given, tree, *tree, session))
                                             : std::nullopt;
}

std::optional<Strings> explicit_conda_files(const std::string& given, std::string_view bytes) {
  const auto lines_of = [](const std::string& text) {
    Strings lines;
    for (const std::string_view line : words(text, "\r\n")) lines.emplace_back(trim(cut(line, "#").first));
    std::erase(lines, "");
    return lines;
  };
  constexpr size_t kLargestLock = size_t{16} << 20;
  const Strings lines = bytes.size() > kLargestLock ? Strings() : lines_of(without_byte_order_mark(bytes));
  if (lines.empty() || lower_case(lines[0]) != "@explicit") return std::nullopt;
  Strings files;
  const std::string_view folder = parent_path(given);
  for (const std::string& line : std::span(lines).subspan(1)) {
    const bool is_remote = has_text(line, "://") && !line.starts_with("file://");
    const std::string_view path = is_remote               ? base_name(cut(line, "?").first)
                                  : has_text(line, "://") ? cut(line, "://").second
                                                          : line;
    if (!path.ends_with(".conda") && !path.ends_with(".tar.bz2"))
      fail("{} is not a conda package", base_name(path));
    files.push_back(path.starts_with('/') ? std::string(path) : join_path(folder, path));
    std::error_code absent;
    if (is_remote && !std::filesystem::exists(files.back(), absent))
      fail("hostfit does not fetch conda packages; put {} beside the lock", path);
  }
  if (files.empty()) fail("nothing to check: the lock names no package");
  return files;
}

}  // namespace hostfit
