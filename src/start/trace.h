// A command line, followed to the programs that it starts.
#pragma once

#include <functional>
#include <variant>

#include "deploy/deployment.h"
#include "model/file_use.h"
#include "model/python_program.h"
#include "shell/system.h"

namespace hostfit::start {

// One process whose loads are to be judged.
struct Launch {
  std::string program;  // empty for the Python that the files under test are installed for
  std::optional<PythonProgram> python;
  Target target;  // with the variables, folder and user that it has by then
};

// Why a program cannot be started.
struct ExecFailure {
  enum class Kind {
    kNotOnPath,
    kAbsent,
    kDenied,  // `obstacle` is a folder on the way, or the file
    kFolder,
    kBadFormat,
    kOtherArchitecture,  // `detail` is the file's
    kNoInterpreter,      // `detail` is what its #! line names
    kNoLoader,           // `detail` is the ELF interpreter
    kUnseen,
  };

  Kind kind = Kind::kAbsent;
  shell::Text command;  // as it was asked for
  std::string file;     // at fault: the command's, or an interpreter on the way
  std::string script;   // the command's, if it is another
  std::string obstacle;
  std::string detail;
  shell::Caller caller;
  User user;
  bool has_x_bit = false;  // for someone
  std::string line;        // the real one
};

// An interpreter starts, and cannot open what it is to run; or a redirection or `mkdir` is refused.
struct FileFailure {
  shell::Text path;
  FileUse use = FileUse::kRead;
  int error = 0;
  std::string obstacle;
  User user;
  std::string line;
};

// A basic tool or a redirection needs it.
struct AbsentFile {
  shell::Text path;
  bool is_holder = false;  // the folder in which a file is to be made
  std::string line;
};

// A module that node is to load.
struct AbsentModule {
  std::string name;
  std::string importer;
  std::string line;
};

struct Launched {
  size_t number = 0;
  std::string program;
  std::string name;  // its argv[0]
};

struct AbsentUser {
  std::string name;
};

struct NeedsRoot {
  std::string program;
  uint32_t user = 0;
  std::string line;
};

struct Undecided {
  std::string reason;
  std::string advice;
};

// Something on the way that fails or may, or a launch.
struct Step {
  enum class Weight {
    kFatal,
    kPossible,   // it ends the start under a condition that is not known
    kTolerated,  // the script goes on after it
  };
  // What ran earlier, and may have made a failure untrue.
  struct Doubt {
    std::string reason;
    bool is_only_for_packages = false;
  };

  std::variant<Launched, ExecFailure, FileFailure, AbsentFile, AbsentModule, shell::Trouble, AbsentUser,
               NeedsRoot, Undecided>
      event;
  std::string place;  // of the line that leads to it; empty for the command itself
  Weight weight = Weight::kFatal;
  std::optional<Doubt> doubt;
};

struct Trace {
  std::vector<Step> steps;
  std::string last_program;  // as it was named
  Strings unfollowed;        // programs that run code in another language
};

struct Command {
  Strings words;     // as an engine takes it; or else
  std::string line;  // as a person types it
  std::string folder;
};

struct LaunchResult {
  bool fails = false;
  Strings written;
};
// It is called in the order of the launches' numbers.
using Judge = std::function<LaunchResult(const Launch&)>;

Trace follow_command(const Deployment& deployment, const Command& command, const Judge& judge);

}  // namespace hostfit::start
