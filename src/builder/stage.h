// One stage of a build, as far as its instructions have been followed.
#pragma once

#include "model/diagnostic.h"
#include "target/accounts.h"
#include "tree/layered_tree.h"

namespace hostfit::builder {

// Something about the files at a path that they do not show. It goes with them when they are copied.
struct Remark {
  enum class Kind {
    kChanged,   // by a line that is not followed, in any way
    kOpened,    // the folder has got files that are not known
    kPackages,  // the folder has got Python packages that are not known
    kCompiled,  // against the C library in `detail`
    kPython,    // a Python that is known only by name, and is made for that C library
    kSeeded,    // the site has the modules in `detail`, which come with pip
    kPlain,
  };

  Kind kind = Kind::kPlain;
  std::string path = "/";
  Diagnostic finding;
  std::string detail;
  Strings libraries;  // of kCompiled: the packages with the libraries whose headers were installed for it
};

// The line that put something at a path.
struct Origin {
  std::string path;
  int line = 0;
  std::string stage;  // that it was copied from, if any
  std::string from;   // its path there, or in the context
  TreePointer files;  // of that stage or the context
};

// Thrown where the effect of a command is not known.
struct NotFollowed {
  std::string reason;
};
// Thrown where a real command would fail.
struct CommandFails {
  Diagnostic finding;
};
[[noreturn]] void fail_build(std::string message, std::string real_line = "", std::string advice = "",
                             std::set<HostPart> concerns = {});

struct Stage {
  Stage(Target base, const Limits& bounds);

  // The later changes go to a new layer over these files.
  void go_on_from(TreePointer files);
  // As root sees them now.
  FileSystem files() const { return FileSystem(tree); }
  // An absolute path, with no link left in its folders.
  std::string real_place(const std::string& path) const;

  // All paths are absolute. What is new belongs to `owner`.
  void put(const std::string& path, Entry entry, const User& owner = {});
  void write(const std::string& path, std::string text, const User& owner = {}, uint32_t mode = 0644);
  void link(const std::string& path, std::string destination, const User& owner = {});
  // There is a file, and no more is known of it.
  void put_unseen(const std::string& path, const User& owner = {}, uint32_t mode = 0755);
  void make_folders(const std::string& path, const User& owner = {});
  void remove(const std::string& path);
  // Copies all that `from` holds into the folder. `change` may alter an entry, or refuse it.
  void copy_below(const FileTree& source, const std::string& from, const std::string& folder,
                  const std::function<bool(const std::string& below, Entry&)>& change);

  void note_origin(const std::string& path, std::string stage = "", std::string from = "",
                   TreePointer files = nullptr);
  // Holds all stages together to the limits of a few archives. Other work counts as so many entries.
  void count_entries(size_t count) const;
  void remark(Remark::Kind kind, const std::string& path, Diagnostic finding, std::string detail = "");
  void leave_open(const std::string& folder, const std::string& by);
  // Takes over what another stage, or this one, knows of files that are copied.
  void take_remarks(const Stage& source, const std::string& from, const std::string& to);
  // Why a failure here would not be certain. Null when it would be.
  const Remark* doubt() const;
  // Real tools leave caches, and a system has more files than a table or a package shows.
  bool is_surely_absent(const std::string& path) const;
  // Throws for a name that has no account. Whether that is certain decides what.
  Account account_called(const std::string& who, std::string_view by) const;
  // "glibc 2.36". Empty when it has no C library that can be read.
  std::string libc_version() const;

  std::string name;
  std::string base_name;
  int base_line = 0;  // the FROM line that names that image
  int from_line = 0;  // its own
  int user_line = 0;
  int start_line = 0;  // of its last CMD or ENTRYPOINT
  SourceLine at;       // the instruction that is being followed
  Target image;
  std::shared_ptr<LayeredTree> tree;
  Limits limits;
  Environment arguments;
  Environment pip_settings;  // from `pip config`, as variables
  std::vector<Remark> remarks;
  std::vector<Origin> origins;
  std::map<std::string, std::string> downloads;            // the address of each file that came from one
  std::vector<std::pair<int, TreePointer>> package_lines;  // each with the files after it
  // Each has its site as `path`, its command as `stage`, and its interpreter as `from`.
  std::vector<Origin> python_lines;
  Strings requirement_files;  // that it has read, in the context
  Strings named_packages;     // of the system, that it has installed
  std::string first_user;     // that of its base
  bool removes_packages = false;
  Strings unseen_packages;       // of the system, that were installed and could not be fetched
  bool has_own_sources = false;  // for apt
  bool has_own_command = false;
  bool may_have_accounts = false;  // that the scripts of packages have added
  bool is_unseen = false;          // its base image could not be had
  std::shared_ptr<uint64_t> entries_made = std::make_shared<uint64_t>();  // by all stages
};

// The last that put anything at the path or above it. Null for what the base image has.
const Origin* origin_of(const Stage& stage, const std::string& path);
// Empty unless the file was copied from there.
std::string place_in_context(const Stage& stage, const std::string& path);

Diagnostic not_followed(const std::string& reason);
// 755, u+x or a=rX,u+w. Throws NotFollowed.
uint32_t changed_mode(std::string_view change, uint32_t mode, bool is_folder);
// The paths that match, in any of its parts. Without a wildcard, itself.
Strings matching_paths(const FileSystem& files, const std::string& pattern);

}  // namespace hostfit::builder
