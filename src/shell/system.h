// What a simulated shell sees of its machine, and how it asks for a program to be started.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "tree/file_system.h"

namespace hostfit::shell {

// The value of a word or a variable.
struct Text {
  std::string text;
  std::string withheld;      // the variable whose value is in it, if no report may show that
  std::string unknown_from;  // the line that makes it unknown; `text` is then only how it starts

  bool is_known() const { return unknown_from.empty(); }
  bool is(std::string_view wanted) const { return is_known() && text == wanted; }
  std::string shown() const { return !withheld.empty() ? "$" + withheld : is_known() ? text : text + "..."; }
  Text with(std::string other) const { return {std::move(other), withheld, unknown_from}; }
  bool operator==(const Text&) const = default;
};

using Words = std::vector<Text>;

// What a redirection or a pipe gives a command to read: a file, or else pieces of text.
struct Feed {
  std::optional<Text> file;
  Words pieces;

  // Nothing unless all of it is known, and may be shown.
  std::optional<std::string> text() const;
};
using FeedPointer = std::shared_ptr<const Feed>;

// What a process hands to those that it starts.
struct Context {
  std::map<std::string, Text> variables;
  Text folder{"/"};
  std::string open_from;  // a line that may have set any variable
  FeedPointer feed;       // its standard input; null for that of the start itself

  Text value_of(const std::string& name) const;
  // Not known if the folder is not.
  Text absolute(const Text& path) const;
  bool operator==(const Context&) const = default;
};

enum class Dialect { kNone, kDash, kBash, kBusybox };

// Who starts a program, and so whose words its failure has.
struct Caller {
  Dialect dialect = Dialect::kNone;
  std::string name;  // "/app/start.sh", "sh", "env"; empty for a container engine
  uint32_t line = 0;
  bool is_exec = false;
  std::string lacking;       // a variable that is not set, and was to be the value of the last option
  bool is_doubtful = false;  // it is reached only under a condition that is not known
  std::string unset;         // a variable that is not set, anywhere in the command
  bool may_wait = false;     // it is in a `while` or `until` loop

  // "/app/start.sh:3"
  std::string place() const;
};

// How a command ends.
struct Status {
  enum class Kind {
    kSuccess,
    kStarted,  // a program, which presumably does its work
    kUnknown,
    kFailure,
  };

  Kind kind = Kind::kSuccess;
  std::vector<size_t> causes;  // of its failure, or of one that is possible, as the System numbers them
  std::optional<Text> output = Text();

  bool is_failure() const { return kind == Kind::kFailure; }
  static Status of(std::optional<bool> holds) {
    return {!holds ? Kind::kUnknown : *holds ? Kind::kSuccess : Kind::kFailure};
  }
};

// What goes wrong in the shell itself.
struct Trouble {
  enum class Kind {
    kNoFolder,        // for `cd`
    kNoFile,          // to source
    kBadOption,       // of `set`
    kParenthesis,     // a syntax error
    kUnset,           // a variable that the script insists on
    kExit,            // it gives up
    kExitBySettings,  // for want of a variable or file that a deployment may give
    kNotUnderstood,
  };

  Kind kind;
  Text subject;
  Caller caller;
  int error = 0;
};

class System {
 public:
  virtual ~System() = default;

  virtual const FileSystem& files() const = 0;
  // Of a name or a path. Empty when there is none.
  virtual Text find_program(const Text& name, const Context& context) = 0;
  virtual Status run(const Words& command, const Context& context, const Caller& caller) = 0;
  // A redirection opens the file. `name` is how the script spells it.
  virtual Status write(const Text& path, const Text& name, const Caller& caller) = 0;
  // One opens it to read.
  virtual Status read(const Text& /*path*/, const Text& /*name*/, const Caller& /*caller*/) { return {}; }
  // The command has ended, and this went into the file; nothing when that is not known.
  virtual void fill(const Text& /*path*/, const std::optional<Text>& /*output*/, bool /*appends*/) {}
  virtual Status report(const Trouble& trouble) = 0;
};

// Where a container engine and a shell look, if PATH is not set.
constexpr std::string_view kUsualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
// For all the shells of one start.
constexpr size_t kSteps = 100'000;

// One shell process.
struct Invocation {
  Caller shell;
  bool has_pipefail = true;
  std::string options;  // the letters of those that its command line sets
  Words arguments;      // from $0
  Context context;
};

struct Ending {
  Status status;
  Context context;  // what it has exported
};

// What it takes is subtracted from `steps`.
Ending run_script(std::string_view script, const Invocation& invocation, System& system, size_t& steps);

}  // namespace hostfit::shell
