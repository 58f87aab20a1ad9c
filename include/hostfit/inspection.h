// What files require, with no target. The JSON output has the same fields; see docs/reports.md.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hostfit/gpu.h"
#include "hostfit/report.h"

namespace hostfit {

// A symbol version that is needed from outside, and what forces it.
struct VersionNeed {
  std::string name;  // "GLIBC_2.29"
  std::vector<std::string> libraries;
  std::vector<std::string> files;
  std::vector<Symbol> symbols;
};

struct VersionFamily {
  std::string name;                   // "GLIBC"
  std::vector<VersionNeed> versions;  // highest first
};

struct LibraryNeed {
  std::string name;
  std::string path;  // of the bundled copy; empty for an outside library
  std::vector<std::string> needed_by;
};

struct InspectedFile {
  std::string path;
  std::string kind;  // "extension", "library", "program" or "unreadable"
  std::string architecture;
  std::string soname;
  std::vector<std::string> needed;
  std::string rpath;
  std::string runpath;
  std::string python_abi;  // "cp311", "abi3", "untagged"
  std::string string_abi;  // "cxx11", "pre-cxx11" or "both"
  std::vector<std::string> compilers;
  std::string problem;  // why it is unreadable
};

// What users of a release may rely on, and the next one can lose. Each list is sorted.
struct Provided {
  std::vector<std::string> modules;                         // the public ones, compiled or not
  std::vector<std::string> extensions;                      // by module name, private ones too
  std::vector<std::string> entry_points;                    // "console_scripts: black"
  std::map<std::string, std::vector<std::string>> exports;  // by the name that others link a library with
};

struct Inspection {
  std::string subject;
  std::string input;
  std::vector<std::string> tags;
  std::vector<std::string> architectures;
  std::vector<std::string> libcs;
  std::vector<std::string> python_abis;
  std::vector<std::string> string_abis;
  std::vector<std::string> compilers;
  std::vector<VersionFamily> version_families;
  std::vector<LibraryNeed> outside_libraries;
  std::vector<LibraryNeed> bundled_libraries;
  std::vector<InspectedFile> files;
  std::vector<CpuRequirements> cpu;          // one for each architecture whose code is analysed
  std::vector<std::string> oldest_releases;  // of each distribution, whose core runtime will do
  GpuNeeds cuda;
  RocmNeeds rocm;
  std::optional<Provided> provides;  // of a wheel
};

// From a name to a version or other text, which is empty where presence is all that counts.
struct FactSection {
  std::string name;
  std::map<std::string, std::string> facts;
};

// What a profile or an image holds.
struct TargetDescription {
  std::string input;
  std::string kind;
  std::string origin;      // of a profile: "host node7"
  std::string written_by;  // the version of hostfit
  std::vector<std::string> scanned_folders;
  std::vector<FactSection> sections;
};

// What can be said of a Dockerfile without its context or its base images.
struct DockerfileOutline {
  struct Stage {
    std::string name;  // its number, if it has none
    std::string base;
    int line = 0;
  };
  struct RunLine {
    int line = 0;
    bool understood = true;
    std::string command;  // the first that is not
  };

  std::string path;
  std::vector<Stage> stages;
  std::vector<RunLine> run_lines;
};

struct InspectReport {
  std::vector<Inspection> inspections;
  std::vector<TargetDescription> targets;
  std::vector<InputError> errors;
  std::vector<DockerfileOutline> dockerfiles;
};

}  // namespace hostfit
