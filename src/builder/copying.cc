#include "builder/copying.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/path.h"
#include "start/exec.h"

namespace hostfit::builder {
namespace {

bool adjust(const CopySource& source, const Copy& copy, const std::string& name, Entry& entry) {
  if (copy.excluded.line_against(name) != 0) return false;
  if (!entry.permissions) return true;
  Permissions& own = *entry.permissions;
  if (copy.owner || source.stage == nullptr) {
    own.owner = copy.owner.value_or(User()).id;
    own.group = copy.owner.value_or(User()).group;
  }
  if (!copy.mode.empty()) own.mode = changed_mode(copy.mode, own.mode, entry.kind == Entry::Kind::kFolder);
  return true;
}

// Whether it is a file or a folder is not known.
void copy_unknown(const CopySource& source, const std::string& path, const std::string& destination,
                  Stage& stage) {
  const std::string from = source.stage != nullptr ? "the stage " + source.stage->name : "the context";
  if (destination.ends_with('/') || stage.files().resolve(destination).is_folder()) {
    stage.leave_open(normal_path(destination), from);
  } else {
    stage.put_unseen(destination);
    stage.remark(Remark::Kind::kOpened, destination,
                 not_followed(fmt::format("what {} has at {} is not known", from, path)));
  }
  stage.note_origin(destination, source.stage != nullptr ? source.stage->name : "", path);
  if (source.stage == nullptr) return;
  for (const Remark& each : source.stage->remarks) {
    if (each.kind == Remark::Kind::kCompiled && is_within(path, each.path))
      stage.remarks.push_back(
          {each.kind, stage.real_place(destination), each.finding, each.detail, each.libraries});
  }
}

void copy_one(const CopySource& source, const std::string& path, std::string destination, const Copy& copy,
              Stage& stage) {
  const FileSystem files(source.files);
  Resolved found = files.resolve(path);
  if (!start::is_listed(files, path)) {
    if (found.is_unseen() || (source.stage != nullptr &&
                              (source.stage->doubt() != nullptr || !source.stage->is_surely_absent(path))))
      return copy_unknown(source, path, destination, stage);
    fail_build(fmt::format("{} to copy is not in {}", source.stage != nullptr ? path : path.substr(1),
                           source.stage != nullptr ? "the stage " + source.stage->name : "the context"),
               fmt::format("\"{}\": not found", path), source.why_absent ? source.why_absent(path) : "");
  }
  const User owner = copy.owner.value_or(User());
  if (copy.keeps_parents) {
    destination = join_path(destination, has_text(path, "/./") ? cut(path, "/./").second : path);
  } else if (!found.is_folder() &&
             (destination.ends_with('/') || stage.files().resolve(destination).is_folder())) {
    if (copy.unpacks && found.is_file() && unpack_archive(*found.entry.file, destination, 0, stage)) return;
    destination = join_path(destination, base_name(path));
  } else if (copy.unpacks && found.is_file() && unpack_archive(*found.entry.file, destination, 0, stage)) {
    return;
  }
  destination = normal_path(destination);
  if (!adjust(source, copy, found.is_folder() ? "" : std::string(base_name(path)), found.entry)) return;
  if (!found.is_folder()) {
    stage.put(destination, found.entry, owner);
  } else {
    // A folder that is there keeps its owner and its mode.
    stage.make_folders(destination,
                       source.stage == nullptr || copy.owner || !found.entry.permissions
                           ? owner
                           : User{found.entry.permissions->owner, found.entry.permissions->group});
    destination = stage.files().resolve(destination).path;
    stage.copy_below(
        *source.files, found.path.substr(1), destination,
        [&](const std::string& name, Entry& entry) { return adjust(source, copy, name, entry); });
  }
  stage.note_origin(destination, source.stage != nullptr ? source.stage->name : "", found.path, source.files);
  if (source.stage != nullptr) stage.take_remarks(*source.stage, found.path, destination);
}

}  // namespace

void copy_files(const CopySource& source, const std::string& pattern, const std::string& destination,
                const Copy& copy, Stage& stage) {
  const FileSystem files(source.files);
  const bool is_pattern = pattern.find_first_of("*?[") != std::string::npos;
  if (!is_pattern)
    return copy_one(source, join_path("/", copy.keeps_parents ? pattern : normal_path("/" + pattern)),
                    destination, copy, stage);
  if (copy.keeps_parents && (has_text(pattern, "**") || has_text(pattern, "/./")))
    throw NotFollowed{"this pattern of COPY --parents is not followed"};
  Strings paths = matching_paths(files, normal_path("/" + pattern));
  std::erase_if(paths, [&](const std::string& path) { return !start::is_listed(files, path); });
  for (const std::string& path : paths)
    copy_one(source, path, paths.size() > 1 ? destination + "/" : destination, copy, stage);
  if (paths.empty() && source.stage != nullptr && source.stage->doubt() != nullptr)
    copy_unknown(source, pattern, destination, stage);
}

bool unpack_archive(const File& file, const std::string& folder, size_t left_out, Stage& stage) {
  std::vector<ArchiveMember> members;
  try {
    const Bytes bytes = file.read();
    if (!may_be_tar(bytes.view())) return false;
    members = read_archive(bytes, stage.limits);
  } catch (const Error&) {
    return false;
  }
  const auto placed = [&](std::string_view name) {
    for (size_t part = 0; part < left_out; ++part) name = cut(name, "/").second;
    return name.empty() ? "" : normal_path(join_path(folder, name)).substr(1);
  };
  stage.count_entries(members.size());
  stage.make_folders(normal_path(folder));
  for (ArchiveMember& member : members) {
    member.name = placed(member.name);
    member.same_as = placed(member.same_as);
  }
  std::erase_if(members, [&](const ArchiveMember& member) {
    return member.entry.kind == Entry::Kind::kFolder && stage.files().resolve("/" + member.name).is_folder();
  });
  stage.tree->add_layer(members);
  stage.note_origin(folder);
  return true;
}

}  // namespace hostfit::builder
