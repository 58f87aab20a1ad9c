#include "builder/stage.h"

#include <fmt/format.h>

#include <climits>
#include <ranges>

#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"
#include "target/denials.h"
#include "target/loader_probe.h"

namespace hostfit::builder {
namespace {

constexpr size_t kBytesOfAnEntry = 64;

Entry folder_of(const User& owner) {
  return {.kind = Entry::Kind::kFolder, .permissions = Permissions{0755, owner.id, owner.group}};
}

// The real place of the deepest folder on the way to a path, and the rest of the way.
std::pair<std::string, std::string> split_at_folder(const FileSystem& all, const std::string& path) {
  const std::string normal = normal_path("/" + path);
  const auto up_to = [&](size_t end) {
    return std::string_view(normal).substr(0, std::max<size_t>(normal.rfind('/', end), 1));
  };
  // The parent is nearly always there, and a search from it upwards would be slow for a deep path.
  size_t end = normal.size();
  if (!all.resolve(up_to(end)).is_folder()) {
    end = *std::ranges::partition_point(std::views::iota(size_t{1}, end), [&](size_t each) {
      return all.resolve(up_to(each)).is_folder();
    }) - 1;
  }
  return {all.resolve(up_to(end)).path, normal.substr(normal.rfind('/', end) + 1)};
}

}  // namespace

void fail_build(std::string message, std::string real_line, std::string advice, std::set<HostPart> concerns) {
  Diagnostic finding{.rule = "build-fails",
                     .stage = hostfit::Stage::kInstall,
                     .message = std::move(message),
                     .loader_message = std::move(real_line),
                     .concerns = std::move(concerns)};
  if (!advice.empty()) finding.fixes = {fix::on_target(std::move(advice))};
  throw CommandFails{std::move(finding)};
}

Diagnostic not_followed(const std::string& reason) {
  return {.rule = "build-undecided",
          .severity = Severity::kUnknown,
          .stage = hostfit::Stage::kInstall,
          .message = reason,
          .fixes = {fix::in_request("build the image, and check that")}};
}

Stage::Stage(Target base, const Limits& bounds) : image(std::move(base)), limits(bounds) {
  go_on_from(image.files);
}

void Stage::go_on_from(TreePointer files) {
  image.files = tree = std::make_shared<LayeredTree>(limits, std::move(files));
}

std::string Stage::real_place(const std::string& path) const {
  const auto [folder, rest] = split_at_folder(files(), path);
  return join_path(folder, rest);
}

void Stage::put(const std::string& path, Entry entry, const User& owner) {
  auto [place, rest] = split_at_folder(files(), path);
  const auto names = words(rest, "/");
  const auto is_too_long = [](std::string_view part) { return part.size() > NAME_MAX; };
  if (path.size() >= limits::kPathBytes || std::ranges::any_of(names, is_too_long))
    fail("a path is longer than Linux allows");
  if (rest.find('\0') != std::string::npos) fail("a path holds a zero byte");
  if (names.empty()) return;
  count_entries((names.size() - 1) * (1 + path.size() / kBytesOfAnEntry));
  for (const std::string_view folder : std::span(names).first(names.size() - 1)) {
    place = join_path(place, folder);
    tree->put(place.substr(1), folder_of(owner));
  }
  place = join_path(place, names.back());
  tree->put(place.substr(1), std::move(entry));
  has_own_sources |= is_within(place, "/etc/apt") && has_text(place, "sources");
}

void Stage::write(const std::string& path, std::string text, const User& owner, uint32_t mode) {
  count_entries(1 + text.size() / kBytesOfAnEntry);
  put(path,
      {Entry::Kind::kFile, file_of_bytes(Bytes(std::move(text))), "",
       Permissions{mode, owner.id, owner.group}},
      owner);
}

void Stage::link(const std::string& path, std::string destination, const User& owner) {
  put(path, {.kind = Entry::Kind::kSymlink, .link = std::move(destination)}, owner);
}

void Stage::put_unseen(const std::string& path, const User& owner, uint32_t mode) {
  put(path, {.kind = Entry::Kind::kUnseen, .permissions = Permissions{mode, owner.id, owner.group}}, owner);
}

void Stage::make_folders(const std::string& path, const User& owner) {
  if (path.size() <= 1 || files().resolve(path).is_folder()) return;
  put(path, folder_of(owner), owner);
}

void Stage::remove(const std::string& path) {
  const std::string place = real_place(path);
  tree->remove(place.substr(1));
  // What was not followed may have been passed on from there.
  for (Remark& each : remarks) {
    if (each.kind == Remark::Kind::kChanged && is_within(each.path, place)) each.path = "/";
  }
  std::erase_if(remarks, [&](const Remark& each) { return each.path != "/" && is_within(each.path, place); });
}

void Stage::copy_below(const FileTree& source, const std::string& from, const std::string& folder,
                       const std::function<bool(const std::string&, Entry&)>& change) {
  // All is listed first, since the source may be this very tree.
  std::vector<ArchiveMember> members;
  walk_tree(source, from, [&](const std::string& path, const Entry& entry) {
    ArchiveMember member{std::string(path_below(path, from)), entry};
    if (!change(member.name, member.entry)) return false;
    members.push_back(std::move(member));
    return true;
  });
  count_entries(members.size());
  const FileSystem before = files();
  for (ArchiveMember& member : members) {
    const std::string path = join_path(folder, member.name);
    // A folder goes where a link of its name leads.
    if (member.entry.kind == Entry::Kind::kFolder && !before.link_at(path).empty() &&
        before.resolve(path).is_folder())
      continue;
    tree->put(path.substr(1), std::move(member.entry));
  }
  has_own_sources |= is_within(folder, "/etc/apt");
}

void Stage::note_origin(const std::string& path, std::string stage, std::string from, TreePointer files) {
  origins.push_back({real_place(path), at.line, std::move(stage), std::move(from), std::move(files)});
}

void Stage::count_entries(size_t count) const {
  constexpr uint64_t kArchives = 4;
  limits::check_entries(limits, (*entries_made += count) / kArchives);
}

void Stage::remark(Remark::Kind kind, const std::string& path, Diagnostic finding, std::string detail) {
  finding.source = at;
  if (finding.owners.empty()) finding.about = {std::to_string(at.line), path};
  remarks.push_back({kind, real_place(path), std::move(finding), std::move(detail)});
}

void Stage::leave_open(const std::string& folder, const std::string& by) {
  tree->leave_open(folder);
  remark(Remark::Kind::kOpened, folder,
         not_followed(fmt::format("what {} puts into {} is not known", by, folder)));
}

void Stage::take_remarks(const Stage& source, const std::string& from, const std::string& to) {
  const std::string place = real_place(to);
  for (Remark each : std::vector(source.remarks)) {
    if (!is_within(each.path, from) && !is_within(from, each.path)) continue;
    each.path =
        is_within(each.path, from) ? normal_path(join_path(place, path_below(each.path, from))) : place;
    if (each.kind == Remark::Kind::kOpened && files().resolve(each.path).is_folder())
      tree->leave_open(each.path);
    const auto is_same = [&](const Remark& other) {
      return other.path == each.path && other.finding.identity() == each.finding.identity();
    };
    if (std::ranges::none_of(remarks, is_same)) remarks.push_back(std::move(each));
  }
}

const Remark* Stage::doubt() const {
  const auto found =
      std::ranges::find_if(remarks, [](const Remark& each) { return each.kind <= Remark::Kind::kPackages; });
  return found == remarks.end() ? nullptr : &*found;
}

bool Stage::is_surely_absent(const std::string& path) const {
  const bool shows_system = image.release == nullptr && named_packages.empty();
  return (shows_system || !is_systems_place(path, image)) &&
         (python_lines.empty() || !is_installers_place(path));
}

Account Stage::account_called(const std::string& who, std::string_view by) const {
  if (const auto account = find_account(who, files())) return *account;
  if (may_have_accounts)
    throw NotFollowed{fmt::format("whether a package adds the account {} is not known", who)};
  fail_build(fmt::format("{} names {}, who has no account yet", by, who), "",
             "add the account before this line");
}

std::string Stage::libc_version() const {
  const FileSystem all = files();
  const auto loader = probe_loader(image, all, main_loader_path(all, nullptr, std::nullopt));
  return loader ? fmt::format("{} {}", name_of(loader->libc), loader->version) : "";
}

const Origin* origin_of(const Stage& stage, const std::string& path) {
  for (const Origin& each : stage.origins | std::views::reverse) {
    if (!is_within(path, each.path)) continue;
    // A folder that was copied over others has not brought all that lies there now.
    const std::string from = join_path(each.from, path_below(path, each.path));
    if (!each.files || each.files->entry(from.substr(1)).kind != Entry::Kind::kAbsent) return &each;
  }
  return nullptr;
}

std::string place_in_context(const Stage& stage, const std::string& path) {
  const std::string place = stage.real_place(path);
  const Origin* origin = origin_of(stage, place);
  if (origin == nullptr || !origin->files || !origin->stage.empty()) return "";
  return join_path(origin->from, path_below(place, origin->path)).substr(1);
}

uint32_t changed_mode(std::string_view change, uint32_t mode, bool is_folder) {
  if (!change.empty() && change.size() <= 5 && change.find_first_not_of("01234567") == std::string_view::npos)
    return std::stoul(std::string(change), nullptr, 8);
  for (const std::string_view clause : split(change, ",")) {
    const size_t sign = clause.find_first_not_of("ugoa");
    if (sign == std::string_view::npos || !has_text("+-=", clause.substr(sign, 1)) ||
        clause.find_first_not_of("rwxXstugo", sign + 1) != std::string_view::npos)
      throw NotFollowed{"this form of a mode is not followed"};
    const auto bits_of = [](std::string_view text, const char* letters, uint32_t bits) {
      return text.find_first_of(letters) != std::string_view::npos ? bits : 0;
    };
    const std::string_view who = sign == 0 ? "a" : clause.substr(0, sign), what = clause.substr(sign + 1);
    const uint32_t mask = bits_of(who, "ua", 0700) | bits_of(who, "ga", 070) | bits_of(who, "oa", 07);
    const uint32_t three = bits_of(what, "r", 4) | bits_of(what, "w", 2) |
                           bits_of(what, is_folder || (mode & 0111) != 0 ? "xX" : "x", 1) |
                           bits_of(what, "u", mode >> 6 & 7) | bits_of(what, "g", mode >> 3 & 7) |
                           bits_of(what, "o", mode & 7);
    // With nobody named, the umask counts.
    const uint32_t bits = three * 0111 & mask & (sign == 0 ? 0755 : 0777);
    mode = clause[sign] == '+' ? mode | bits : clause[sign] == '-' ? mode & ~bits : (mode & ~mask) | bits;
  }
  return mode;
}

Strings matching_paths(const FileSystem& files, const std::string& pattern) {
  Strings found = {"/"};
  for (const std::string_view part : words(pattern, "/")) {
    Strings next;
    for (const std::string& folder : found) {
      const bool is_pattern = part.find_first_of("*?[") != std::string_view::npos;
      for (const std::string& name : is_pattern ? files.list(folder) : Strings{std::string(part)}) {
        if (!is_pattern || matches_pattern(part, name)) next.push_back(join_path(folder, name));
      }
    }
    found = std::move(next);
  }
  return found;
}

}  // namespace hostfit::builder
