// The small programs of a script: what they print, and which files they change.
#include <cstring>

#include "base/path.h"
#include "base/scoped.h"
#include "start/tracer.h"
#include "target/denials.h"

namespace hostfit::start {
namespace {

// Which shell reads a typed command is not known.
std::string lead_of_redirection(const shell::Caller& caller) {
  return caller.name == kTypedCommand ? "" : lead_of(caller);
}

}  // namespace

shell::Status Tracer::print(std::string_view name, Operands operands, const Context& context) {
  const auto [given, rest] = options_of(operands, "");
  const bool has_one = rest.size() == 1 && rest[0].is_known();
  std::optional<Text> line;
  if (name == "uname" && (operands.empty() || operands[0].is("-s"))) line = {"Linux"};
  if (name == "uname" && given.contains("-m") && deployment_.has_loader())
    line = {deployment_.loader().architecture->name};
  if (name == "id" && given.size() == 1 && rest.empty() && given.contains("-u"))
    line = {std::to_string(files_.user().id)};
  if (name == "whoami" && files_.user().is_root()) line = {"root"};
  if (name == "basename" && has_one) line = rest[0].with(std::string(base_name(rest[0].text)));
  if (name == "dirname" && has_one)
    line = rest[0].with(has_text(rest[0].text, "/") ? std::string(parent_path(rest[0].text)) : ".");
  if (has_one && (name == "realpath" || (name == "readlink" && given.contains("-f")))) {
    const Text path = context.absolute(rest[0]);
    if (const Resolved found = files_.resolve(path.text); found.is_file() || found.is_folder())
      line = path.with(found.path);
  }
  if (name == "which" && has_one) line = find_program(rest[0], context);
  if (!line || !line->is_known())
    return {.kind = name == "which" || name == "id" ? Status::Kind::kUnknown : Status::Kind::kStarted,
            .output = std::nullopt};
  return line->text.empty() ? Status::of(false) : Status{.output = line->with(line->text + "\n")};
}

void Tracer::note_change(const Text& path, Strings FileChanges::* kind) {
  constexpr size_t kMostChanges = 256;
  if (!path.is_known() || (changes_.*kind).size() > kMostChanges)
    return note_doubt("a change to files that are not known");
  // bash makes several names of it.
  if (path.text.find_first_of("{[") != std::string::npos) note_maker("a command with braces");
  // What is absent may be made, from the first folder that is.
  std::string made = normal_path(path.text);
  while (made.size() > 1 && files_.resolve(parent_path(made)).error != 0) made = parent_path(made);
  const Resolved holder = files_.resolve(parent_path(made));
  if (!holder.is_folder()) return;
  const Resolved found = files_.resolve(made);
  add_once(changes_.*kind, kind == &FileChanges::modes && found.error == 0
                               ? found.path
                               : join_path(holder.path, base_name(made)));
  files_.set_changes(changes_);
}

// `lead` is the start of the error line, and `absence` its end when the folder is not there.
shell::Status Tracer::change(const Text& path, FileUse use, const std::string& lead, const char* absence) {
  const Target& target = deployment_.target();
  if (is_within(path.text, "/dev") || is_within(path.text, "/proc") || path.is("")) return {};
  if (const Denial denial =
          path.is_known() ? denial_of(use, path.text, target, files_, target.is_read_only) : Denial();
      denial.error != 0) {
    return fail_with(FileFailure{path, use, denial.error, denial.obstacle, files_.user(),
                                 lead + std::strerror(denial.error)});
  }
  if (use != FileUse::kMakeFolders) {
    if (auto lack = lack_of_folder(path, lead + absence)) return *lack;
  }
  if (use == FileUse::kWrite || files_.resolve(path.text).error != 0)
    note_change(path, &FileChanges::contents);
  return {};
}

shell::Status Tracer::write(const Text& path, const Text& name, const Caller& caller) {
  const Scoped place(place_, place_of(caller));
  const Scoped asker(shell_, caller);
  const bool is_dash = caller.dialect == shell::Dialect::kDash;
  return change(
      path, FileUse::kWrite,
      fmt::format("{}{}{}: ", lead_of_redirection(caller), is_dash ? "cannot create " : "", name.shown()),
      is_dash ? "Directory nonexistent" : kNoSuchFile);
}

shell::Status Tracer::read(const Text& path, const Text& name, const Caller& caller) {
  const Scoped place(place_, place_of(caller));
  const Scoped asker(shell_, caller);
  if (!lacks(path)) return {};
  return fail_for(
      {path, false,
       lead_of_redirection(caller) + (caller.dialect == shell::Dialect::kDash
                                          ? fmt::format("cannot open {}: No such file", name.shown())
                                          : fmt::format("{}: {}", name.shown(), kNoSuchFile))});
}

shell::Status Tracer::change_files(const Table::Row& row, const Words& command, const Context& context) {
  const std::string_view role = row["role"], name = base_name(command[0].text);
  auto [given, rest] = options_of(Operands(command).subspan(1), row["valued"]);
  if (role == "copies" && (rest.size() < 2 || given.contains("-t"))) note_doubt(std::string(name));
  // The option may stand anywhere, among others, or in a word that is not known.
  const bool makes_parents = std::ranges::any_of(command, [](const Text& word) {
    return (word.text.starts_with('-') && has_text(word.text, "p")) ||
           (!word.is_known() && word.text.empty());
  });
  for (size_t index = role == "modes" ? 1 : 0; index < rest.size(); ++index) {
    const Text path = context.absolute(rest[index]);
    const bool is_destination = index + 1 == rest.size() && (role == "copies" || name == "mv");
    const Resolved found = files_.resolve(path.text);
    const auto holds_it = [&](const std::string& volume) { return is_within(found.path, volume); };
    if (const User& user = files_.user(); role == "modes" && path.is_known() && !user.is_root() &&
                                          found.entry.permissions &&
                                          found.entry.permissions->owner != user.id &&
                                          std::ranges::none_of(deployment_.target().volumes, holds_it))
      return fail_with(NeedsRoot{std::string(name), user.id, "Operation not permitted"});
    if (role == "creates") {
      const FileUse use = name != "mkdir" ? FileUse::kWrite
                          : makes_parents ? FileUse::kMakeFolders
                                          : FileUse::kMakeFolder;
      const std::string lead =
          name == "tee" ? fmt::format("tee: {}: ", rest[index].shown())
                        : fmt::format("{}: cannot {} '{}': ", name,
                                      name == "mkdir" ? "create directory" : name, rest[index].shown());
      if (Status status = change(path, use, lead); status.is_failure()) return status;
    } else if (is_destination && files_.resolve(path.text).is_folder()) {
      for (const Text& source : rest.first(index))
        note_change(source.is_known() ? path.with(join_path(path.text, base_name(source.text))) : source,
                    &FileChanges::contents);
    } else if (is_destination || role != "copies") {
      note_change(path, role == "modes" ? &FileChanges::modes : &FileChanges::contents);
    }
  }
  return {.kind = Status::Kind::kStarted};
}

}  // namespace hostfit::start
