// apt, in a folder of its own. It resolves and downloads, and installs nothing. Its answers and the unpacked
// packages stay in the cache.
#pragma once

#include "fetch/program.h"
#include "tree/stream_archive.h"

namespace hostfit {

// Where the packages of one release come from.
struct AptArchive {
  std::string system;        // "debian"
  std::string version;       // "12"; empty for one that is not released
  std::string codename;      // "bookworm"
  std::string architecture;  // "amd64"
  Strings more_components;   // "non-free"
  // For this machine, whose own sources and keys are then used: their text, which only names the cache.
  std::string own_sources;
};

// What is installed.
struct AptState {
  std::string status;  // dpkg's
  std::string marks;   // apt's extended_states
};

struct AptPlan {
  Strings no_such_packages;
  Strings installed;  // NAME=VERSION
  Strings removed;
  Strings asked_for;  // the names that the order stands for, whether they were installed before or not
};

struct DebianPackage {
  std::string control;
  std::string script;  // postinst
  std::vector<ArchiveMember> members;
};
using DebianPackages = std::vector<std::shared_ptr<const DebianPackage>>;

// All of it throws Error.
class Apt {
 public:
  Apt(AptArchive archive, Fetcher fetcher);

  // For those arguments of apt-get.
  AptPlan plan(Strings arguments, const AptState& state);
  // The index's stanzas for each NAME or NAME=VERSION that it has.
  std::string describe(Strings packages);
  // Of such stanzas.
  DebianPackages fetch(const std::vector<std::string_view>& stanzas);

 private:
  ProgramResult run(const char* program, const Strings& arguments, const AptState& state,
                    const ScratchFolder& scratch);
  ProgramResult remembered(const char* program, const Strings& arguments, const AptState& state);
  void update_lists();
  void download(const std::vector<std::string_view>& stanzas);

  AptArchive archive_;
  Fetcher fetcher_;
  std::string sources_;
  Strings keys_;  // of data/fetch
  std::string folder_;
  std::optional<std::string> access_;  // this machine's settings for reaching an archive
};

}  // namespace hostfit
