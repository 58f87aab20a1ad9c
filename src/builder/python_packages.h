// What pip, uv and Poetry do alike: choosing releases, and putting their files into a stage.
#pragma once

#include "base/path.h"
#include "builder/call.h"
#include "builder/pythons.h"

namespace hostfit::builder {

// The files of a stage that say what to install, written out for the readers of projects, which take paths of
// this machine. Nothing in it can be run or built.
class Mirror {
 public:
  explicit Mirror(const Stage& stage) : stage_(stage) {}

  // Each gives the place here of a path in the stage.
  std::string with_project(const std::string& folder);
  std::string with_file(const std::string& path);
  std::string with_wheels(const std::string& folder);
  // The other way. Throws NotFollowed for a path outside it.
  std::string in_stage(const std::string& path) const;
  std::string place_of(const std::string& path) const {
    return scratch_.path() + (path == "/" ? "" : normal_path(path));
  }
  // Of all that it holds.
  const std::string& digests() const { return digests_; }
  // Takes its folder out of a message.
  std::string shown(const std::string& text) const { return replace_all(text, scratch_.path(), ""); }

 private:
  const Stage& stage_;
  ScratchFolder scratch_;
  std::set<std::string> written_;
  std::string digests_;
};

// The answer that a resolver gave to the same question a moment ago.
class KeptChoice {
 public:
  KeptChoice(const Fetcher& fetcher, const Mirror& mirror, const Project& project,
             const InstallTarget& platform, const std::vector<Distribution>& present);

  std::optional<Installer::Choice> find(Installer& installer) const;
  void keep(const Installer::Choice& choice) const;

 private:
  const Mirror& mirror_;
  std::string file_;  // empty when no resolver is asked
};

// A project's own code as its build would pack it. It stands in a stage as the wheel that is not built.
struct LocalProject : File {
  PyProject metadata;
  std::string folder;
  Strings modules;                     // their paths in the stage
  std::vector<ArchiveMember> members;  // below the site
  std::vector<Remark> remarks;

  Bytes read() const override { return {}; }
  std::string stem() const;
};
// Throws CommandFails where its build would.
std::shared_ptr<const LocalProject> pack_project(const Call& call, Mirror& mirror, const std::string& folder);

struct Chosen {
  std::vector<InputPointer> wheels;
  Strings folders;  // of local projects, in the stage
  Strings names;    // of all that is wanted, whether or not it has a wheel
  Diagnostics doubts;
};
// `present` may stay. Throws CommandFails where the installer would refuse.
Chosen choose_packages(Call& call, const Mirror& mirror, Project project, const InstallTarget& platform,
                       const std::vector<Distribution>& present = {});
// The indexes that the command's options and variables name. `tool` is PIP or UV.
void add_index_options(const Call& call, const std::string& tool, RequirementSet& wanted);
// Into the file that an option names, or else as the command's output.
void export_packages(Call& call, const Chosen& chosen, const std::string& file);

std::vector<Distribution> installed_in(const Stage& stage, const Strings& sites);
void install_wheels(Call& call, const Chosen& chosen, const PythonPlace& place);
void install_project(Call& call, const LocalProject& project, const PythonPlace& place, bool is_editable);
void uninstall(Stage& stage, const PythonPlace& place,
               const std::function<bool(const std::string& project)>& is_unwanted);
void note_doubts(Stage& stage, const Diagnostics& doubts, const std::string& folder);

}  // namespace hostfit::builder
