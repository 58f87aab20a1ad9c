// A built-in image has only libraries. For a build it gets programs, accounts and a Python, known by name.
#include <fmt/format.h>

#include "base/data.h"
#include "base/error.h"
#include "base/path.h"
#include "builder/pythons.h"
#include "builder/supplies.h"
#include "deploy/python_choice.h"
#include "install/fetched_image.h"
#include "shell/system.h"
#include "target/built_in.h"

namespace hostfit::builder {
namespace {

// Without its host and its digest, and with its tag.
std::string short_name(const std::string& reference) {
  std::string name = lower_case(cut(reference, "@").first);
  if (const auto [host, rest] = cut(name, "/"); !rest.empty() && has_text(host, ".")) name = rest;
  if (name.starts_with("library/")) name = cut(name, "/").second;
  return has_text(name, ":") ? name : name + ":latest";
}

const Table::Row* row_for(const std::string& name) {
  static const Table table(data_file("dockerfile/bases.tsv"));
  const auto row = std::ranges::find_if(
      table, [&](const Table::Row& each) { return matches_pattern(each["pattern"], name); });
  return row == table.end() ? nullptr : &*row;
}

// "python:*" and the tag 0.9-python3.12-slim give python:3.12-slim.
std::string image_below(std::string_view like, std::string_view tag) {
  const std::string_view name = cut(like, ":").first;
  if (name == like) return std::string(like);
  if (!tag.empty() && is_digit(tag[0])) tag = cut(tag, "-").second;
  if (tag.starts_with(name)) tag.remove_prefix(name.size());
  return fmt::format("{}:{}", name, tag);
}

void add_programs(std::string_view set, Stage& stage) {
  static const Table table(data_file("dockerfile/programs.tsv"));
  const Table::Row* row = table.find("image", set);
  if (row == nullptr) return;
  for (const std::string_view program : words((*row)["programs"]))
    stage.tree->put(join_path("usr", program), {Entry::Kind::kUnseen});
  add_programs((*row)["base"], stage);
}

void add_folders(Stage& stage, const Release& release, bool has_programs) {
  if (has_programs) merge_usr(release, *stage.tree);
  // The table does not say which of the two a program is in.
  for (const std::string_view name : words(has_programs ? "bin sbin" : "")) {
    stage.make_folders(join_path("/usr", name));
    stage.link(join_path("/", name), join_path("usr", name));
  }
  for (const std::string_view path : words("/dev /proc /sys /home /mnt /opt /run /srv /var/lib/apt/lists "
                                           "/var/cache /var/log /usr/src /usr/local/bin "
                                           "/usr/local/sbin /usr/local/lib /usr/local/share "
                                           "/usr/local/include /usr/local/etc /usr/local/src"))
    stage.make_folders(std::string(path));
  for (const auto& [path, mode] : {std::pair("/root", 0700U), {"/tmp", 01777U}, {"/var/tmp", 01777U}})
    stage.put(path, {.kind = Entry::Kind::kFolder, .permissions = Permissions{mode}});
}

void add_libraries(const Target& image, Stage& stage) {
  walk_tree(*image.files, "", [&](const std::string& path, Entry entry) {
    if (entry.kind == Entry::Kind::kFolder) {
      stage.make_folders("/" + path);
    } else {
      entry.permissions = Permissions{0755};
      stage.tree->put(path, std::move(entry));
    }
    return true;
  });
  for (const std::string_view folder :
       words(image.lists_all_libraries ? "etc usr/share" : "etc usr/share usr/lib lib"))
    stage.tree->leave_open(folder);
  for (const char* path : {"etc/ld.so.cache", "etc/ld.so.preload", "etc/alternatives"}) {
    if (stage.tree->entry(path).kind == Entry::Kind::kUnseen) stage.tree->put(path, {});
  }
}

void add_accounts(std::string_view system, Stage& stage) {
  static const Table table(data_file("dockerfile/accounts.tsv"));
  std::string users = stage.files().read_text("/etc/passwd"), groups = stage.files().read_text("/etc/group");
  for (const Table::Row& row : table) {
    if (!contains(words(row["systems"]), system)) continue;
    const auto number = static_cast<uint32_t>(parse_number(row["number"]).value());
    if (row["kind"] != "user") groups += fmt::format("{}:x:{}:\n", row["name"], number);
    if (row["kind"] != "group")
      users += fmt::format("{0}:x:{1}:{1}::{2}:/bin/sh\n", row["name"], number, row["home"]);
    if (row["home"].starts_with("/home/")) stage.make_folders(std::string(row["home"]), {number, number});
  }
  stage.write("/etc/passwd", users);
  stage.write("/etc/group", groups);
}

void add_system(const Table::Row& row, const Target& image, Stage& stage) {
  const Release& release = *image.release;
  const std::string_view programs = row["programs"];
  add_libraries(image, stage);
  add_folders(stage, release, !programs.empty());
  add_programs(trim(programs, "+"), stage);
  if (programs.ends_with('+')) stage.tree->leave_open("usr/bin");
  const bool is_debians = !programs.empty() && programs != "busybox";
  if (!programs.empty()) stage.link("/bin/sh", is_debians ? "dash" : "busybox");
  add_accounts(is_debians ? "debian" : programs.empty() ? "distroless" : "alpine", stage);
  if (release.name.starts_with("ubuntu:") && compare_versions(release.number(), "24.04") >= 0)
    add_accounts("ubuntu", stage);
  const auto version = python_version_after("3.", image.python);
  if (row["python"].empty() || !version) return;
  add_named_python(stage, {.prefix = std::string(row["python"]),
                           .version = *version,
                           .patch = patch_in(image.python).value_or(newest_patch(*version)),
                           .has_pip = !programs.empty()});
}

Stage stand_in(const Table::Row& row, const Target& image, const std::string& name, const Limits& limits) {
  Target bare = image;
  bare.files = nullptr;
  bare.kind = Target::Kind::kImage;
  bare.python.clear();
  bare.assumptions.clear();
  if (image.release != nullptr)
    bare.assumptions = {fmt::format("{} is as a built-in table has it, on {} (--pull fetches it)", name,
                                    image.release->title())};
  Stage stage(std::move(bare), limits);
  if (image.release != nullptr) add_system(row, image, stage);
  stage.image.environment["PATH"] =
      (row["python"] == "/usr/local" ? "/usr/local/bin:" : "") + std::string(shell::kUsualPath);
  if (!image.user.is_root()) stage.image.start.user = std::to_string(image.user.id);
  return stage;
}

void add_start(const Table::Row& row, Stage& stage) {
  for (const std::string_view tool : words(row["tools"])) stage.put_unseen(std::string(tool));
  const std::string_view program = row["entrypoint"].empty() ? row["command"] : row["entrypoint"];
  stage.image.start.command.assign(program.empty() ? 0 : 1, std::string(program));
  stage.image.start.entrypoint_size = row["entrypoint"].empty() ? 0 : 1;
}

std::optional<Stage> built_in_stage(const std::string& reference, const Architecture& architecture,
                                    const Limits& limits) {
  const std::string name = short_name(reference);
  const Table::Row* row = row_for(name);
  const bool is_derived = row != nullptr && !(*row)["like"].empty();
  const std::string below = is_derived ? image_below((*row)["like"], cut(name, ":").second) : reference;
  const Table::Row* own = is_derived ? row_for(short_name(below)) : row;
  const auto image = own != nullptr && !(*own)["pattern"].ends_with("debug*")
                         ? built_in_image(below, architecture)
                         : std::nullopt;
  if (!image) return std::nullopt;
  Stage stage = stand_in(*own, *image, name, limits);
  add_start(*row, stage);
  return stage;
}

}  // namespace

Stage Supplies::base(const std::string& reference, const Architecture& architecture) {
  std::optional<Stage> built_in = built_in_stage(reference, architecture, session().limits());
  // A digest may stand for an older release than its tag does today.
  const bool is_pinned = has_text(reference, "@") && built_in && built_in->image.release != nullptr;
  if (built_in && (reference == "scratch" || (!pull_ && !is_pinned))) return std::move(*built_in);
  auto known = fetched_.find({reference, &architecture});
  try {
    if (known == fetched_.end())
      known =
          fetched_
              .emplace(std::pair(reference, &architecture), fetch_image(reference, &architecture, fetcher()))
              .first;
  } catch (const Error&) {
    if (pull_ || !built_in) throw;
    built_in->image.assumptions.push_back(short_name(reference) +
                                          " is what its digest names, which could not be fetched");
    return std::move(*built_in);
  }
  Stage stage(known->second, session().limits());
  // That follows from the user.
  if (!stage.image.start.sets_home) stage.image.environment.erase("HOME");
  return stage;
}

}  // namespace hostfit::builder
