// conda's packages.
#include <nlohmann/json.hpp>

#include "artifact/conda_placeholders.h"
#include "artifact/readers.h"
#include "base/error.h"
#include "base/limits.h"
#include "packaging/conda_environment.h"
#include "tree/file_system.h"
#include "tree/given_file.h"
#include "tree/layered_tree.h"

namespace hostfit {
namespace {

using CondaParts = std::vector<std::shared_ptr<ZipMember>>;
constexpr std::string_view kInfoPart = "info-*.tar.zst";
constexpr std::string_view kFilesPart = "pkg-*.tar.zst";

ZipMember* conda_part(const CondaParts& members, std::string_view pattern) {
  const auto found = std::ranges::find_if(
      members, [&](const auto& member) { return matches_pattern(pattern, member->record().name); });
  return found == members.end() ? nullptr : found->get();
}

TreePointer tree_of_conda_part(const CondaParts& members, std::string_view pattern, uint64_t& room,
                               Session& session) {
  const ZipMember* member = conda_part(members, pattern);
  if (member == nullptr) fail("the package lacks {}", pattern);
  if (!member->problem().empty()) fail("cannot read {}: {}", member->record().name, member->problem());
  return tree_of_archive(member->read(), session.limits(), room);
}

Declarations describe_conda(const TreePointer& info) {
  Declarations package{.implied_glibc = "2.17", .glibc_relation = "__glibc >={}"};
  try {
    const auto index = nlohmann::json::parse(FileSystem(info).read_text("/info/index.json"));
    package.name = index.at("name");
    package.version = index.at("version");
    package.architecture = index.value("subdir", "");
    for (const std::string& dependency : index.value("depends", Strings())) {
      const std::string name = name_in_conda_spec(dependency);
      if (name == "__glibc") package.least_glibc = trim(cut(cut(dependency, ">=").second, ",").first);
      // Virtual packages and mutexes have no files.
      if (!name.starts_with('_') && name != "python_abi") package.dependencies.push_back({name});
    }
  } catch (const nlohmann::json::exception& error) {
    fail("its info/index.json is damaged: {}", cut(error.what(), "] ").second);
  }
  return package;
}

// A package for any Python has its modules apart.
Input noarch_layout(const std::string& given, const FileTree& files, Session& session) {
  const auto site = std::make_shared<MemoryTree>(session.limits());
  const auto prefix = std::make_shared<MemoryTree>(session.limits());
  copy_tree(files, "site-packages", *site, "");
  copy_tree(files, "", *prefix, "", "site-packages");
  Input input{.given = given,
              .mounts = {{site, Mount::Place::kSitePackages}, {prefix, Mount::Place::kPrefix}},
              .sites = {""},
              .entry_points = EntryPoints::kPrograms,
              .distributions = read_distributions(*site, "")};
  input.contents = contents_of(input, session);
  return input;
}

Input conda_layout(const std::string& given, const TreePointer& info, const FileTree& files,
                   Session& session) {
  const auto tree = std::make_shared<MemoryTree>(session.limits());
  copy_tree(files, "", *tree, "", "info");
  replace_conda_placeholders(info, *tree);
  const bool is_noarch = tree->entry("site-packages").kind == Entry::Kind::kFolder;
  Input input = is_noarch ? noarch_layout(given, *tree, session)
                          : programs_layout(given, {tree, Mount::Place::kPrefix}, session);
  declare(describe_conda(info), input);
  input.needs_conda_prefix = true;
  input.declared.has_scripts =
      tree->entry(fmt::format("bin/.{}-post-link.sh", input.declared.name)).kind != Entry::Kind::kAbsent;
  return input;
}

}  // namespace

std::optional<Input> read_conda_zip(const std::string& given,
                                    const std::vector<std::shared_ptr<ZipMember>>& members, uint64_t& room,
                                    Session& session) {
  if (members.size() > 3 || !conda_part(members, "metadata.json") || !conda_part(members, kFilesPart))
    return std::nullopt;
  const TreePointer info = tree_of_conda_part(members, kInfoPart, room, session);
  return conda_layout(given, info, *tree_of_conda_part(members, kFilesPart, room, session), session);
}

std::optional<Input> read_conda_tree(const std::string& given, const TreePointer& tree, Session& session) {
  return tree->entry("info/index.json").file ? std::optional(conda_layout(given, tree, *tree, session))
                                             : std::nullopt;
}

std::string conda_index_of(const std::string& path, Session& session) {
  const Bytes bytes = Bytes::of_file(path);
  uint64_t room = limits::expanded_size(session.limits(), bytes.size());
  TreePointer info;
  if (is_packed_tree(bytes.view())) {
    info = tree_of_archive(bytes, session.limits(), room);
  } else {
    const auto members = open_zip(bytes, session.limits(), room);
    MemoryBudget budget;
    if (ZipMember* member = conda_part(members, kInfoPart)) member->scan(budget);
    info = tree_of_conda_part(members, kInfoPart, room, session);
  }
  return FileSystem(info).read_text("/info/index.json");
}

}  // namespace hostfit
