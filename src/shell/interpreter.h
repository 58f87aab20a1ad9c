// Follows a shell script without running anything.
//
// Under a condition that is not known both ways are followed, and what differs between them is unknown.
// Every way in which the script can end is kept, so a failure is certain only if all of them fail.
#pragma once

#include <functional>
#include <set>

#include "shell/syntax.h"
#include "shell/system.h"

namespace hostfit::shell {

class Interpreter {
 public:
  Interpreter(const Invocation& invocation, System& system, size_t& steps);

  Ending follow(std::string_view script);

 private:
  // How control leaves a command. kEnd: this shell is over, and its status is among `endings_`.
  enum class Flow { kNext, kBreak, kContinue, kReturn, kEnd };
  using Path = std::function<Flow()>;
  using Operands = std::span<const Text>;

  // All that a subshell copies.
  struct State {
    Context context;  // with every variable, exported or not
    std::set<std::string> exported;
    Words arguments;
    std::map<std::string, std::shared_ptr<const Node>> functions;
    std::set<char> options;  // 'p' stands for pipefail

    bool operator==(const State&) const = default;
  };
  // Thrown where an expansion ends the shell.
  struct Ended {};

  // interpreter.cc
  Flow run_text(std::string_view text, uint32_t line);
  Flow run(const Node& node);
  Flow dispatch(const Node& node, const FeedPointer& feed);
  Flow run_simple(const Node& node, const FeedPointer& feed);
  FeedPointer take_feed();
  Flow run_command(const Words& words, bool skips_functions = false);
  Status start(const Words& command);
  Flow run_chain(const Node& node);
  Flow run_if(const Node& node);
  Flow run_while(const Node& node);
  Flow run_for(const Node& node);
  Flow run_case(const Text& subject, std::span<const Node> choices);
  Flow run_pipe(const Node& node);
  Status in_subshell(const Node& node);
  std::optional<bool> holds(const Node& condition, Flow& flow);
  Flow fork(const Path& first, const Path& second);
  void merge(const State& other, const std::string& place);
  Status noted(Status status);
  Flow settle(Status status);
  Flow end(Status status);
  Status last_status();
  Flow give_up(std::string reason);
  Context exported() const;
  Status report(Trouble::Kind kind, Text subject, int error = 0) {
    return noted(system_.report({kind, std::move(subject), caller_, error}));
  }

  // expansion.cc
  Text unknown() const { return {.unknown_from = caller_.place()}; }
  void set(const std::string& name, Text value);
  std::optional<Text> variable(const std::string& name);
  Text expand(const Part& part);
  Text expand_variable(const Part& part);
  // As one word. In a pattern, what is quoted is escaped.
  Text expand(const Word& word, bool is_pattern = false);
  FeedPointer expand_document(const Word& document);
  bool is_unset(const Part& part);
  std::string first_unset(std::span<const Word> words);
  void add_fields(const Word& word, Words& fields);
  void add_matches(Text pattern, Words& fields);

  // builtins.cc
  std::optional<Flow> run_builtin(const std::string& name, Operands operands);
  Flow change_folder(Operands operands);
  Flow declare(Operands operands, bool exports);
  Flow set_options(Operands operands);
  Flow source(Operands operands);
  Flow evaluate(Operands operands);
  Flow leave(Operands operands, bool is_return);
  Flow wait(Operands operands);
  Flow look_up(Operands operands);

  // conditions.cc
  std::optional<bool> test(Operands operands);
  std::optional<bool> test(const Node& node);
  std::optional<bool> test_file(char letter, const Text& path);

  System& system_;
  size_t& steps_;
  bool has_pipefail_;
  Caller caller_;
  State state_;
  Status status_;  // of the last command
  std::optional<Text> output_ = Text();
  FeedPointer feed_;  // what is left of it
  std::vector<Status> endings_;
  std::vector<Status> in_background_;
  std::vector<size_t> failed_;  // every cause of a certain failure so far
  std::vector<size_t> blamed_;  // the failure that led to the running branch
  int depth_ = 0;
  bool is_condition_ = false;     // so a failure does not end the shell
  bool may_have_broken_ = false;  // out of the innermost loop
  bool hangs_on_settings_ = false;
  Caller last_failure_;
};

}  // namespace hostfit::shell
