// mkdir, touch, rm, ln, cp, mv, install, chmod, chown and find.
#include <fmt/format.h>

#include "base/path.h"
#include "builder/call.h"
#include "start/exec.h"

namespace hostfit::builder {
namespace {

[[noreturn]] void refuse_absent(const Call& call, const std::string& path) {
  if (!call.stage.is_surely_absent(path))
    throw NotFollowed{fmt::format("whether {} is there for {} is not known", path, call.line.name)};
  fail_build(fmt::format("{} needs {}, which is not there", call.line.name, path), "",
             "copy it before this line, or correct the path");
}

// Without following a link at its end.
Entry entry_at(const Call& call, const std::string& path) {
  return call.stage.tree->entry(call.stage.real_place(path).substr(1));
}

// Each path at or below it, the deepest last.
Strings paths_from(const Call& call, const std::string& path, bool is_recursive) {
  const Resolved top = call.stage.files().resolve(path);
  if (top.error != 0 && !call.stage.is_surely_absent(path)) return {};
  if (top.error != 0) refuse_absent(call, path);
  Strings paths = {top.path};
  if (!is_recursive || !top.is_folder()) return paths;
  walk_tree(*call.stage.tree, top.path.substr(1), [&](const std::string& below, const Entry&) {
    paths.push_back("/" + below);
    return true;
  });
  call.stage.count_entries(paths.size());
  return paths;
}

User owner_named(const Call& call, const std::string& text) {
  return call.stage.account_called(has_text(text, ":") ? text : replace_all(text, ".", ":"), call.line.name)
      .user;
}

void set_mode(const Call& call, const std::string& path, const std::string& mode) {
  Entry entry = entry_at(call, path);
  if (mode.empty() || !entry.permissions) return;
  entry.permissions->mode = changed_mode(mode, entry.permissions->mode, entry.kind == Entry::Kind::kFolder);
  call.stage.put(path, std::move(entry));
}

User owner_for(const Call& call) {
  const std::string named = call.line.value("-o --owner", std::to_string(call.user.id)) + ":" +
                            call.line.value("-g --group", std::to_string(call.user.group));
  return call.line.role == "install" ? owner_named(call, named) : call.user;
}

// Where each source of cp, mv or ln goes.
std::string destination_for(const Call& call, const std::string& source) {
  const CommandLine& line = call.line;
  const std::string last = call.path(line.operands.size() == 1 ? "." : line.operands.back());
  const bool is_plain = line.has("-T") || (line.has("-n") && !call.stage.files().link_at(last).empty());
  const std::string place =
      !is_plain && call.stage.files().resolve(last).is_folder()
          ? normal_path(join_path(last, base_name(source.substr(0, source.find_last_not_of('/') + 1))))
          : last;
  if (call.stage.files().resolve(parent_path(place)).error != 0 && !line.has("-D"))
    refuse_absent(call, std::string(parent_path(place)));
  call.need_to_write(std::string(parent_path(place)));
  return place;
}

std::span<const std::string> sources_of(const CommandLine& line) {
  return std::span(line.operands)
      .first(line.operands.size() > 1 ? line.operands.size() - 1 : line.operands.size());
}

}  // namespace

void make_folders(Call& call) {
  for (const std::string& operand : call.line.operands) {
    const std::string path = call.path(operand);
    const bool is_lenient = call.line.has("-p --parents -d");
    if (const Resolved found = call.stage.files().resolve(path); found.is_folder() || found.is_file()) {
      if (!is_lenient || found.is_file())
        fail_build(fmt::format("mkdir cannot make {}, which is there already", path), "File exists",
                   "give it -p");
      if (call.line.role != "install") continue;
    }
    if (!is_lenient && call.stage.files().resolve(parent_path(path)).error != 0)
      refuse_absent(call, std::string(parent_path(path)));
    call.need_to_write(path);
    call.stage.make_folders(std::string(parent_path(path)), call.user);
    const User owner = owner_for(call);
    call.stage.put(path,
                   {.kind = Entry::Kind::kFolder, .permissions = Permissions{0755, owner.id, owner.group}});
    set_mode(call, path, call.line.value("-m --mode"));
    call.stage.note_origin(path);
  }
}

void touch_files(Call& call) {
  for (const std::string& operand : call.line.operands) {
    const std::string path = call.path(operand);
    if (call.stage.files().resolve(parent_path(path)).error != 0)
      refuse_absent(call, std::string(parent_path(path)));
    call.need_to_write(path);
    if (!start::is_listed(call.stage.files(), path)) call.stage.write(path, "", call.user);
  }
}

void remove_files(Call& call) {
  for (const std::string& operand : call.line.operands) {
    const std::string path = call.path(operand);
    const Entry::Kind kind = entry_at(call, path).kind;
    if (kind == Entry::Kind::kAbsent) {
      if (!call.line.has("-f --force") && call.stage.is_surely_absent(path) && !is_within(path, "/tmp"))
        refuse_absent(call, path);
      continue;
    }
    if (kind == Entry::Kind::kFolder && call.line.name == "rm" && !call.line.has("-r -R -d --recursive"))
      fail_build(fmt::format("rm is given the folder {} without -r", path), "Is a directory", "give it -r");
    call.need_to_write(std::string(parent_path(path)));
    call.stage.remove(path);
  }
}

void link_files(Call& call) {
  if (!call.line.has("-s --symbolic")) return copy_or_move(call);
  for (const std::string& source : sources_of(call.line)) {
    const std::string place = destination_for(call, source);
    if (const Entry::Kind kind = entry_at(call, place).kind;
        kind != Entry::Kind::kAbsent && kind != Entry::Kind::kUnseen && !call.line.has("-f --force"))
      fail_build(fmt::format("ln cannot make {}, which is there already", place), "File exists",
                 "give it -f");
    call.stage.link(place, call.line.has("-r") ? call.path(source) : source, call.user);
    call.stage.note_origin(place);
  }
}

void copy_or_move(Call& call) {
  const CommandLine& line = call.line;
  if (line.role == "install" && line.has("-d")) return make_folders(call);
  const bool is_move = line.role == "mv",
             keeps = is_move || line.role == "ln" || line.has("-a -p --archive --preserve");
  const bool is_recursive = is_move || line.has("-r -R -a --recursive --archive");
  if (is_recursive && line.has("-L")) throw NotFollowed{"cp -rL is not followed"};
  const User owner = owner_for(call);
  const auto adjust = [&](const std::string&, Entry& entry) {
    if (entry.permissions && !keeps)
      entry.permissions = {entry.permissions->mode & 07755, owner.id, owner.group};
    return true;
  };
  for (const std::string& source : sources_of(line)) {
    const bool follows =
        (!is_recursive && !line.has("-P -d")) || source.ends_with('/') || source.ends_with("/.");
    const std::string from = follows ? call.stage.files().resolve(call.path(source)).path
                                     : call.stage.real_place(call.path(source));
    Entry entry = from.empty() ? Entry() : entry_at(call, from);
    if (entry.kind == Entry::Kind::kAbsent) refuse_absent(call, call.path(source));
    if (entry.kind == Entry::Kind::kFolder && !is_recursive)
      fail_build(fmt::format("cp is given the folder {} without -r", from), "", "give it -r");
    const std::string place = destination_for(call, source);
    if (is_within(call.stage.real_place(place), from)) throw NotFollowed{"it copies a folder into itself"};
    adjust("", entry);
    const bool is_folder = entry.kind == Entry::Kind::kFolder;
    if (!is_folder || !call.stage.files().resolve(place).is_folder())
      call.stage.put(place, std::move(entry), call.user);
    if (is_folder)
      call.stage.copy_below(*call.stage.tree, from.substr(1), call.stage.files().resolve(place).path, adjust);
    if (line.role == "install") set_mode(call, place, line.value("-m --mode", "755"));
    call.stage.take_remarks(call.stage, from, place);
    call.stage.note_origin(place, "", from);
    if (is_move) call.stage.remove(from);
  }
}

void change_modes(Call& call) {
  const CommandLine& line = call.line;
  if (line.operands.size() < 2) throw NotFollowed{line.name + " is given no file"};
  const std::string& change = line.operands[0];
  const std::string named = line.role == "chgrp" ? ":" + change : change;
  const User owner = line.role == "chmod" ? User() : owner_named(call, named);
  for (const std::string& operand : std::span(line.operands).subspan(1)) {
    for (const std::string& path : paths_from(call, call.path(operand), line.has("-R --recursive"))) {
      Entry entry = call.stage.tree->entry(path.substr(1));
      if (!entry.permissions || entry.kind == Entry::Kind::kSymlink) continue;
      Permissions& own = *entry.permissions;
      if (own.owner != call.user.id || (line.role == "chown" && owner.id != call.user.id)) call.need_root();
      if (line.role == "chmod") own.mode = changed_mode(change, own.mode, entry.kind == Entry::Kind::kFolder);
      if (line.role == "chown" && !named.starts_with(':')) own.owner = owner.id;
      if (line.role != "chmod" && named.find_first_of(":.") != std::string::npos) own.group = owner.group;
      call.stage.tree->put(path.substr(1), std::move(entry));
    }
  }
}

void find_files(Call& call) {
  const CommandLine& line = call.line;
  call.output.reset();
  if (!line.has("-delete -exec")) return;
  const Strings names = line.all("-name");
  const std::string type = line.value("-type");
  // Without parentheses, the action belongs to the last name alone.
  const bool takes_any = line.has("-o") && contains(line.operands, "(");
  for (const std::string& operand : line.operands.empty() ? Strings{"."} : line.operands) {
    if (operand == "(" || operand == ")") continue;
    if (operand == "!") throw NotFollowed{"this form of find is not followed"};
    for (const std::string& path : paths_from(call, call.path(operand), true)) {
      const auto has_name = [&](const std::string& pattern) {
        return matches_pattern(pattern, base_name(path));
      };
      if (takes_any ? std::ranges::none_of(names, has_name) : !names.empty() && !has_name(names.back()))
        continue;
      const Entry::Kind kind = call.stage.tree->entry(path.substr(1)).kind;
      if (type.empty() || kind == (type == "d"   ? Entry::Kind::kFolder
                                   : type == "l" ? Entry::Kind::kSymlink
                                                 : Entry::Kind::kFile))
        call.stage.remove(path);
    }
  }
}

}  // namespace hostfit::builder
