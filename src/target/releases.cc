#include "target/releases.h"

#include <fmt/format.h>

#include "model/object_facts.h"

namespace hostfit {
namespace {

// People write one name as "ubuntu:22.04", "Ubuntu 22.04", "ubuntu-22.04" and "ubuntu22.04".
std::string without_separators(std::string_view name) { return join(words(lower_case(name), " :-_"), ""); }

Strings family_aliases(const Release& release) {
  Strings names = {std::string(release.family_name()), without_separators((*release.family)["title"])};
  for (const std::string_view alias : words((*release.family)["aliases"])) names.emplace_back(alias);
  for (std::string& name : names) name = without_separators(name);
  return names;
}

// `typed` has no separators.
bool is_called(const Release& release, std::string_view typed) {
  const std::string_view codename = (*release.row)["codename"];
  if (typed == without_separators(release.name) || (!codename.empty() && typed == codename)) return true;
  if (release.number().empty()) return false;
  const auto is_number = [&](std::string_view rest) {
    return rest == release.number() || (!codename.empty() && rest == codename) ||
           (rest.starts_with('3') && "python" + std::string(rest) == release.number());
  };
  return std::ranges::any_of(family_aliases(release), [&](const std::string& family) {
    return typed.starts_with(family) && is_number(typed.substr(family.size()));
  });
}

const Release* release_called(std::string_view typed) {
  const std::string plain = without_separators(typed);
  // Most rows are ruled out by their last character, which spares building their names.
  const auto found = std::ranges::find_if(releases(), [&](const Release& release) {
    const bool may_fit = !plain.empty() && (!is_digit(plain.back()) || release.name.ends_with(plain.back()));
    return may_fit && is_called(release, plain);
  });
  return found == releases().end() ? nullptr : &*found;
}

}  // namespace

std::string Release::title() const {
  return number().empty() ? fmt::format("the {} image", name)
                          : fmt::format("{} {}", (*family)["title"], number());
}

std::optional<bool> Release::reaches(std::string_view version) const {
  const auto [kind, level] = split_version_name(version);
  if (kind == "GCC") return contains(words((*row)["GCC"]), level);
  for (const std::string_view column : {"GLIBC", "GLIBCXX", "CXXABI", "ZLIB"}) {
    if (kind == column) return compare_versions(level, (*row)[column]) <= 0;
  }
  if (!version.starts_with("GLIBC_") && !version.starts_with("CXXABI_")) return std::nullopt;
  return version == "GLIBC_PRIVATE" || contains(words((*row)["named_versions"]), version);
}

std::string_view Release::update_with(std::string_view library, std::string_view version) const {
  const std::string start = fmt::format("{}:{}:", library, version);
  for (const std::string_view later : words((*row)["later"])) {
    if (later.starts_with(start)) return later.substr(start.size());
  }
  return {};
}

const std::vector<Release>& releases() {
  static const Table kFamilies(data_file("distribution-families.tsv"));
  static const Table kRows(data_file("distributions.tsv"));
  static const std::vector<Release> kReleases = [] {
    std::vector<Release> all;
    for (const Table::Row& row : kRows) {
      const auto family = std::ranges::find_if(
          kFamilies, [&](const Table::Row& each) { return row["name"].starts_with(each["prefix"]); });
      all.push_back({row["name"], find_architecture(row["architecture"]),
                     row["libc"] == "musl" ? Libc::kMusl : Libc::kGlibc, row["release"], &row, &*family});
    }
    return all;
  }();
  return kReleases;
}

const Release* find_release(std::string_view name, const Architecture& architecture) {
  const auto found = std::ranges::find_if(releases(), [&](const Release& release) {
    return release.name == name && release.architecture == &architecture;
  });
  return found == releases().end() ? nullptr : &*found;
}

Strings release_names(std::string_view typed) {
  Strings names;
  if (typed.find_first_of("*?[") == std::string_view::npos) {
    // An image's variant has the same core runtime.
    for (const std::string_view variant : {"-slim", "-minimal", " LTS"}) {
      if (typed.ends_with(variant)) typed.remove_suffix(variant.size());
    }
    if (const Release* release = release_called(typed)) names.emplace_back(release->name);
    return names;
  }
  const std::string pattern = lower_case(typed);
  const auto [family, number] = cut(pattern, ":");
  for (const Release& release : releases()) {
    if (matches_pattern(pattern, release.name) ||
        (contains(family_aliases(release), family) && matches_pattern(number, release.number())))
      add_once(names, release.name);
  }
  return names;
}

std::string suggest_release(std::string_view typed) {
  const std::string lower = lower_case(typed);
  const std::string family = without_separators(lower.substr(0, lower.find_first_of(":0123456789")));
  Strings all;
  Strings relatives;
  for (const Release& release : releases()) {
    add_once(all, release.name);
    if (const std::string_view codename = (*release.row)["codename"]; !codename.empty())
      add_once(all, fmt::format("{}:{}", release.family_name(), codename));
    if (contains(family_aliases(release), family)) add_once(relatives, release.name);
  }
  // Another release of a known distribution is a different system, so none is singled out.
  const bool has_number = lower.find_first_of("0123456789") != std::string::npos;
  const auto closest = relatives.empty() || !has_number ? closest_spelling(lower, all) : std::nullopt;
  if (closest) return fmt::format("did you mean {}?", *closest);
  return relatives.empty() ? "" : "choose " + list_in_words(relatives, relatives.size(), "or");
}

bool RuntimeNeeds::met_by(const Release& release) const {
  if (release.architecture != architecture || libc.value_or(release.libc) != release.libc) return false;
  if (compare_versions(release.libc_version, least_libc) < 0) return false;
  return release.libc == Libc::kMusl || std::ranges::all_of(versions, [&](const std::string& version) {
           return release.reaches(version).value_or(true);
         });
}

std::vector<const Release*> oldest_releases(const RuntimeNeeds& needs) {
  std::vector<const Release*> oldest;
  for (const Release& release : releases()) {
    if (release.architecture != needs.architecture || release.has_role("builder")) continue;
    const bool has_older = !oldest.empty() && oldest.back()->family == release.family;
    const bool will_do = needs.met_by(release);
    if (will_do && !has_older) oldest.push_back(&release);
    if (!will_do && has_older) oldest.pop_back();
  }
  return oldest;
}

}  // namespace hostfit
