#include "install/other_release.h"

#include "base/error.h"
#include "base/path.h"
#include "fetch/uv.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

// A folder may be an index, or just hold wheels.
std::vector<IndexOption> options_for_index(const std::string& index, const IndexAccess& access) {
  if (!is_url(index)) return {{"--index-url", index}, {"--find-links", index}};
  return {{"--index-url", with_credentials(index, access.logins)}};
}

// Whether the index that answered also has the release that is there now.
bool has_present_release(const ResolverAnswer& answer, const LockedPackage& present) {
  const std::string_view version = trim(present.version, "=");
  return !parse_project_version(version) || std::ranges::any_of(answer.listed, [&](const std::string& file) {
    return parse_project_version(version_in_file_name(file, present.name)) == parse_project_version(version);
  });
}

}  // namespace

LockedPackage ReleaseSearch::newest(const std::string& name, const std::string& specifier,
                                    const LockedPackage* present) const {
  ResolverQuestion question{
      .wanted = {.requirements = {{{.name = name, .specifier = specifier}}}, .with_dependencies = false},
      .platform = target};
  std::vector<IndexOption> named;
  const Project* by_uv = nullptr;
  for (const Project& project : projects) {
    append_to(named, project.requirements.options);
    if (project.metadata) append_to(named, project.metadata->indexes);
    if (project.installer == InstallerKind::kUv) by_uv = &project;
  }
  std::erase_if(named, [](const IndexOption& option) {
    return has_text(option.first, "hashes") || has_text(option.first, "binary");
  });
  const bool is_known = present != nullptr && !present->indexes.empty();
  const auto ask = [&](const std::string& index) {
    question.uses_own_indexes = index.empty();
    question.wanted.options = index.empty() ? named : options_for_index(index, access);
    question.wanted.options.emplace_back("--only-binary", ":all:");
    for (const std::string& host : access.insecure_hosts)
      question.wanted.options.emplace_back("--trusted-host", host);
    // uv stops at the first index that has the name.
    return by_uv != nullptr && index.empty() ? resolve_with_uv(question, by_uv->uv, nullptr, fetcher)
                                             : pip.resolve(question);
  };

  // Of a package whose index is not on record, each that the user has is tried.
  Strings indexes = is_known ? present->indexes : Strings{""};
  if (!is_known && by_uv == nullptr && !fetcher.offline) append_to(indexes, read_uv_settings("").indexes);
  std::string complaint = "no index has it";
  for (size_t next = 0; next < indexes.size(); ++next) {
    const std::string index = indexes[next];
    ResolverAnswer answer{.outcome = ResolverAnswer::Outcome::kConflict};
    try {
      answer = ask(index);
    } catch (const Error& error) {
      complaint = error.what();
    }
    if (answer.outcome != ResolverAnswer::Outcome::kResolved || answer.packages.empty() ||
        answer.packages[0].wheels.empty())
      continue;
    LockedPackage found = std::move(answer.packages[0]);
    const bool is_from_given_folder = contains(fetcher.find_links, parent_path(found.wheels[0].path));
    if (is_known || present == nullptr || present->name != name || by_uv != nullptr || is_from_given_folder ||
        has_present_release(answer, *present)) {
      const auto is_own = [&](const std::string& own) {
        return trim(without_secrets(own), "/") == trim(without_secrets(index), "/");
      };
      found.indexes = index.empty() || is_from_given_folder || std::ranges::any_of(answer.own_indexes, is_own)
                          ? Strings()
                          : Strings{index};
      return found;
    }
    for (const std::string& own : index.empty() ? answer.own_indexes : Strings()) add_once(indexes, own);
  }
  fail("no release of {}{} was found where it came from: {}", name, specifier, complaint);
}

}  // namespace hostfit
