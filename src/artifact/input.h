#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <map>
#include "artifact/frozen/frozen_imports.h"
#include "base/lazy.h"
#include "base/session.h"
#include "hostfit/report.h"
#include "model/python_abi.h"
#include "packaging/distribution.h"
#include "tree/file_tree.h"
#include "tree/zip_archive.h"

namespace hostfit {

// Some of an input's files, and where they go on the target.
struct Mount {
  enum class Place {
    kWhereItLies,   // `tree` is a whole machine's, so that neighbours are found as they are there
    kSitePackages,  // of the Python that is chosen
    kPrefix,        // of that Python
    kFolder,        // `folder`
    kRoot,          // over the target's own files, as a package manager unpacks it
  };

  TreePointer tree;
  Place place = Place::kWhereItLies;
  std::string folder;
  // Paths in `tree`.
  std::string scope;  // the file or folder under test
  std::string top;    // the folder from which reports name its files
  Strings left_out;   // below the scope, and read as inputs of their own
};

// What users load first. All else is there for those to use.
enum class EntryPoints {
  kNamedFile,  // the one file, whatever it is
  kEachFile,   // each library, by a plain C program, and each program
  kPackages,   // the Python packages of the sites
  kPrograms,   // each program and public library, and the sites' packages; other libraries are plug-ins
  kLauncher,   // a frozen Python program
};

struct Hosting;

// A shared object or program, or a file that is named like an extension module and is something else.
struct NativeFile {
  enum class Kind { kExtension, kLibrary, kProgram };

  Kind kind = Kind::kLibrary;
  size_t mount = 0;  // its index in the input
  std::string path;  // in the mount's tree
  FactsPointer facts;
  std::shared_ptr<const Hosting> hosting;  // null unless it is there for node or the JVM

  bool is_extension() const { return kind == Kind::kExtension; }
};

// By its contents and its name. Nothing for a file that nothing loads. Throws Error when it cannot be read.
std::optional<NativeFile::Kind> native_kind_of(std::string_view path, const File& file,
                                               bool given_directly = false);

struct InputContents {
  std::vector<NativeFile> native_files;  // in the order of the mounts
  bool has_python_sources = false;
  Strings jars;  // in the main mount's tree
  std::vector<InputError> unread;
};

// What an input tells a package manager. All empty for one that none installs.
struct Declarations {
  std::string name;
  std::string version;
  std::string architecture;
  std::string least_glibc;            // empty when it names none
  std::vector<Strings> dependencies;  // each with its alternatives; without the C library
  Strings libraries;                  // that it depends on by soname
  Strings provides;
  bool has_scripts = false;  // which may make links
  // These are meant to name all that it needs from outside, and others may depend on its libraries.
  bool are_made = false;

  // The customs of its package manager.
  std::string implied_glibc;   // that needs no declaring
  std::string glibc_relation;  // the form of a dependency on glibc: "libc6 (>= {})"
  std::string status_file;     // in which a target lists what is installed, if hostfit can read that
};

// One PATH of the command line, or one wheel of a folder, as a layout: where its files go, which folders
// Python searches, and what is loaded first. Only its reader knows what kind of file it came from. It is read
// once, whatever the number of targets.
struct Input {
  // A venv or conda prefix, which has a sys.path and an interpreter of its own.
  struct PythonEnvironment {
    std::string prefix;
    std::optional<PythonVersion> python;
    bool is_closed = false;  // nothing is installed for it anywhere else
  };
  // LD_LIBRARY_PATH, as the platform that runs the input sets it.
  struct LibraryPath {
    std::string folders;
    std::string assumption;
  };

  // Of EntryPoints::kLauncher. Paths are in the main mount's tree.
  struct Launcher {
    std::string program;
    std::string library_folder;  // that it puts on LD_LIBRARY_PATH
    std::string runtime;         // the library that it then opens
    FrozenImports imports;
  };
  // An editable install whose finder maps modules to files.
  struct EditableFinder {
    std::string module;                         // that its .pth file imports
    std::map<std::string, std::string> places;  // in the main mount's tree, without a suffix
  };
  // How its sites come to be on sys.path.
  enum class SiteRoute { kSearched, kPathFile, kFinder, kScript };

  std::string given;          // as typed
  std::string title;          // "numpy 2.1", if it has a name of its own
  std::vector<Mount> mounts;  // the main one first
  Strings sites;              // the folders of the main mount that go on sys.path
  EntryPoints entry_points = EntryPoints::kPackages;
  Launcher launcher;
  bool needs_python = true;
  bool shows_paths_from_sites = false;  // reports leave the site out of a path, since it tells nothing

  std::vector<Distribution> distributions;
  bool awaits_installer = false;  // which judges its one distribution, and replaces any other release
  std::vector<std::shared_ptr<ZipMember>> archived;  // what that installer reads, under the archive's names
  bool may_hold_links = true;
  std::optional<PythonEnvironment> environment;
  std::optional<LibraryPath> library_path;
  Declarations declared;
  bool needs_conda_prefix = false;  // which brings Python, and every library but the C library
  std::vector<EditableFinder> finders;
  std::vector<std::shared_ptr<const Input>>
      linked;  // its JARs, and the folders that its .pth files and finders name
  SiteRoute site_route = SiteRoute::kSearched;
  bool sites_name_python = false;       // their paths tell which Python it is for
  bool has_site_per_python = false;     // and only that of the Python that runs is searched
  bool is_own_code = false;             // of the project under test, which Python searches first
  Strings entry_modules;                // that its commands start, and so must import too
  bool may_lack_built_modules = false;  // it is a source tree, whose build may write more
  // What a project says of its Python: "3.12" or "3.12.3", and specifiers that must all hold.
  std::string python;
  Strings required_pythons;
  const Architecture* locked_architecture = nullptr;  // if a lock is for just one

  // Known without a walk. The tree shows these as unseen, so that they hide nothing about the others.
  std::vector<InputError> unread_members;
  // Walks the mounts on first use, and throws Error when a folder cannot be listed.
  Lazy<InputContents> contents;

  const Mount& main_mount() const { return mounts.front(); }
  bool lies_in_place() const { return main_mount().place == Mount::Place::kWhereItLies; }
  bool goes_into_site() const { return main_mount().place == Mount::Place::kSitePackages; }

  bool has_launcher() const { return entry_points == EntryPoints::kLauncher; }
  bool leads_with_programs() const { return entry_points == EntryPoints::kPrograms || has_launcher(); }
  const std::string& label() const { return title.empty() ? given : title; }
  // The distribution that an installer has yet to accept, or null.
  const Distribution* to_install() const { return awaits_installer ? &distributions.front() : nullptr; }
  // Where it may be installed. Empty for anywhere.
  std::span<const WheelTag> tags() const {
    return awaits_installer ? distributions.front().tags : std::span<const WheelTag>();
  }

  const std::vector<NativeFile>& native_files() const { return contents().native_files; }
  std::span<const NativeFile> main_native_files() const;
  bool has_extensions() const { return std::ranges::any_of(native_files(), &NativeFile::is_extension); }
  bool has_python_sources() const { return contents().has_python_sources; }
  // As reports name it with no target: "pkg/core.so", "<prefix>/bin/tool".
  std::string name_of(const NativeFile& file) const;
  // Null when it is gone.
  FilePointer open(const NativeFile& file) const;
};

using InputPointer = std::shared_ptr<const Input>;

// Of "lib/python3.12/site-packages". Nothing for a folder that serves any Python.
std::optional<PythonVersion> python_of_site(std::string_view site);

// One line about the first, and how many more there are.
std::string describe(const std::vector<InputError>& unread);

}  // namespace hostfit
