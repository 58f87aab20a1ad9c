// The flow of control.
#include "shell/interpreter.h"

#include "base/error.h"
#include "base/scoped.h"

namespace hostfit::shell {
namespace {

constexpr size_t kMostRounds = 64;

Status either(Status one, const Status& other) {
  using enum Status::Kind;
  for (const size_t cause : other.causes) add_once(one.causes, cause);
  if (one.kind != other.kind) one.kind = std::max(one.kind, other.kind) == kStarted ? kStarted : kUnknown;
  if (one.output != other.output) one.output.reset();
  return one;
}

// The length of NAME in NAME=VALUE, or zero.
size_t assigned_name_in(const Word& word) {
  if (word.empty() || word[0].kind != Part::Kind::kText || word[0].is_quoted) return 0;
  const std::string& text = word[0].text;
  const size_t length = std::ranges::find_if_not(text, in_word) - text.begin();
  const bool assigns = text.substr(length).starts_with('=') || text.substr(length).starts_with("+=");
  return assigns && !is_digit(text[0]) ? length : 0;
}

}  // namespace

Ending run_script(std::string_view script, const Invocation& invocation, System& system, size_t& steps) {
  return Interpreter(invocation, system, steps).follow(script);
}

Interpreter::Interpreter(const Invocation& invocation, System& system, size_t& steps)
    : system_(system),
      steps_(steps),
      has_pipefail_(invocation.has_pipefail),
      caller_(invocation.shell),
      state_{.context = invocation.context,
             .arguments = invocation.arguments,
             .options = {invocation.options.begin(), invocation.options.end()}} {
  feed_ = std::exchange(state_.context.feed, nullptr);
  auto& variables = state_.context.variables;
  for (const auto& [name, value] : variables) state_.exported.insert(name);
  variables.try_emplace("PATH", Text{std::string(kUsualPath)});
  variables["IFS"] = {" \t\n"};
  if (state_.options.contains('i')) variables["PS1"] = {"$ "};
  if (caller_.dialect != Dialect::kBash) return;
  variables["BASH_VERSION"] = {"5"};
  variables["OSTYPE"] = {"linux-gnu"};
  variables["BASH_SOURCE"] = {caller_.name};
  variables["UID"] = variables["EUID"] = {std::to_string(system.files().user().id)};
}

Ending Interpreter::follow(std::string_view script) {
  try {
    if (run_text(script, 1) != Flow::kEnd) end(status_);
  } catch (const Error& error) {
    endings_ = {report(Trouble::Kind::kNotUnderstood, {error.what()})};
  }
  Status status = last_status();
  if (status.is_failure() && status.causes.empty()) {
    caller_ = last_failure_;
    status = report(hangs_on_settings_ ? Trouble::Kind::kExitBySettings : Trouble::Kind::kExit, {});
  }
  return {status, exported()};
}

// A script that gives up by itself in some case, as when a server never answers, is doing its job.
Status Interpreter::last_status() {
  const auto gives_up = [](const Status& each) { return each.is_failure() && each.causes.empty(); };
  if (!std::ranges::all_of(endings_, gives_up)) std::erase_if(endings_, gives_up);
  Status status = endings_.at(0);
  for (const Status& other : endings_) status = either(status, other);
  status.output = endings_.size() == 1 ? output_ : std::nullopt;
  return status;
}

Context Interpreter::exported() const {
  Context context = state_.context;
  std::erase_if(context.variables, [&](const auto& each) { return !state_.exported.contains(each.first); });
  return context;
}

Interpreter::Flow Interpreter::run_text(std::string_view text, uint32_t line) {
  for (Parser parser(text, line);;) {
    std::optional<Node> command;
    try {
      command = parser.next();
    } catch (const UnexpectedParenthesis&) {
      caller_.line = parser.line();
      return end(report(Trouble::Kind::kParenthesis, {}));
    } catch (const Error& error) {
      caller_.line = parser.line();
      return give_up(error.what());
    }
    if (!command) return Flow::kNext;
    if (const Flow flow = run(*command); flow != Flow::kNext) return flow;
  }
}

Interpreter::Flow Interpreter::give_up(std::string reason) {
  return end(report(Trouble::Kind::kNotUnderstood, {std::move(reason)}));
}

Interpreter::Flow Interpreter::end(Status status) {
  endings_.push_back(std::move(status));
  return Flow::kEnd;
}

Status Interpreter::noted(Status status) {
  if (status.is_failure()) append_to(failed_, status.causes);
  return status;
}

// Takes the status of a command that has run.
Interpreter::Flow Interpreter::settle(Status status) {
  status_ = std::move(status);
  if (status_.is_failure()) last_failure_ = caller_;
  if (output_ && status_.output && status_.output->is_known() && output_->text.size() < kLongestValue) {
    output_->text += status_.output->text;
    if (!status_.output->withheld.empty()) output_->withheld = status_.output->withheld;
  } else {
    output_.reset();
  }
  if (is_condition_ || !state_.options.contains('e')) return Flow::kNext;
  if (status_.is_failure()) return end({status_.kind, status_.causes.empty() ? blamed_ : status_.causes});
  if (!status_.causes.empty()) end({Status::Kind::kFailure, status_.causes});
  return Flow::kNext;
}

Interpreter::Flow Interpreter::run(const Node& node) {
  const Scoped deeper(depth_, depth_ + 1);
  // Copying the state is the cost of many a command.
  const size_t cost = 1 + state_.context.variables.size() / 16;
  if (steps_ < cost || depth_ > 4 * kDeepestNesting) fail("it takes too much work to follow");
  steps_ -= cost;
  if (node.kind != Node::Kind::kList) caller_.line = node.line;
  try {
    FeedPointer feed = node.document ? expand_document(*node.document) : nullptr;
    for (const Word& file : node.inputs) {
      const Scoped unset(caller_.unset, first_unset({&file, 1}));
      const Text name = expand(file), path = state_.context.absolute(name);
      const Status opened = system_.read(path, name, caller_);
      if (opened.is_failure()) return settle(opened);
      if (node.read && &file == &node.inputs[*node.read]) feed = std::make_shared<const Feed>(Feed{path});
    }
    Words paths;
    for (const Word& file : node.outputs) {
      const Scoped unset(caller_.unset, first_unset({&file, 1}));
      const Text name = expand(file);
      const Status opened = system_.write(paths.emplace_back(state_.context.absolute(name)), name, caller_);
      if (opened.is_failure()) return settle(opened);
    }
    if (!node.is_redirected) return dispatch(node, feed);
    const Scoped kept(output_, Text());
    const Flow flow = dispatch(node, feed);
    if (node.filled) system_.fill(paths.at(*node.filled), output_, node.appends);
    return flow;
  } catch (const Ended&) {
    return Flow::kEnd;
  }
}

Interpreter::Flow Interpreter::dispatch(const Node& node, const FeedPointer& feed) {
  using enum Node::Kind;
  if (feed && node.kind != kSimple) {
    const Scoped fed(feed_, feed);
    return dispatch(node, nullptr);
  }
  Flow flow = Flow::kNext;
  switch (node.kind) {
    case kSimple: return run_simple(node, feed);
    case kAnd:
    case kOr: return run_chain(node);
    case kIf: return run_if(node);
    case kWhile:
    case kUntil: return run_while(node);
    case kFor: return run_for(node);
    case kCase: return run_case(expand(node.words[0]), node.parts);
    case kPipe: return run_pipe(node);
    case kSubshell: return settle(in_subshell(node.parts[0]));
    case kTest:
      return caller_.dialect == Dialect::kDash ? run_command({{"[["}}) : settle(Status::of(test(node)));
    case kOpaque: return settle(Status::of(std::nullopt));
    case kNot: {
      const std::optional<bool> is_so = holds(node.parts[0], flow);
      status_ = Status::of(is_so ? std::optional(!*is_so) : is_so);
      return flow;
    }
    case kBackground:
      in_background_.push_back(in_subshell(node.parts[0]));
      return settle({.output = std::nullopt});
    case kFunction:
      if (node.is_only_bashs && caller_.dialect == Dialect::kDash)
        return end(report(Trouble::Kind::kParenthesis, {}));
      state_.functions[node.name] = std::make_shared<const Node>(node.parts[0]);
      return settle({});
    case kChoice:
    case kList: break;
  }
  for (size_t index = 0; index < node.parts.size() && flow == Flow::kNext; ++index)
    flow = run(node.parts[index]);
  return flow;
}

Interpreter::Flow Interpreter::run_simple(const Node& node, const FeedPointer& feed) {
  const auto first = std::ranges::find(node.words, size_t{0}, assigned_name_in);
  const std::string name = first != node.words.end() ? plain_text(*first).value_or("") : "";
  const bool declares = contains(words("export readonly local declare typeset"), name);
  Words command;
  for (const Word& word : std::span(first, node.words.end())) {
    if (declares && assigned_name_in(word) != 0) {
      command.push_back(expand(word));
    } else {
      add_fields(word, command);
    }
  }
  // Before a command, they hold for that command alone.
  std::vector<std::tuple<std::string, std::optional<Text>, bool>> saved;
  Status substituted;
  for (Word value : std::span(node.words.begin(), first)) {
    const std::string variable_name = value[0].text.substr(0, assigned_name_in(value));
    const bool appends = value[0].text[variable_name.size()] == '+';
    value[0].text.erase(0, variable_name.size() + (appends ? 2 : 1));
    if (appends)
      value.insert(value.begin(), {.kind = Part::Kind::kVariable, .text = variable_name, .operation = "-"});
    if (!command.empty())
      saved.emplace_back(variable_name, variable(variable_name),
                         state_.exported.insert(variable_name).second);
    const Scoped own(status_, {});
    set(variable_name, expand(value));
    substituted = {status_.kind, status_.causes};
  }
  caller_.line = node.line;
  const Part* last = command.empty() || node.words.back().size() != 1 ? nullptr : node.words.back().data();
  const bool lacks_value = last != nullptr && is_unset(*last) && command.back().text.starts_with('-') &&
                           !has_text(command.back().text, "=");
  const Scoped lacking(caller_.lacking, lacks_value ? last->text : "");
  const Scoped unset(caller_.unset, first_unset({first, node.words.end()}));
  std::optional<Scoped<FeedPointer>> fed;
  if (feed) fed.emplace(feed_, feed);
  const Flow flow = command.empty() ? settle(substituted) : run_command(command);
  for (const auto& [variable_name, value, was_private] : saved) {
    state_.context.variables.erase(variable_name);
    if (value) state_.context.variables[variable_name] = *value;
    if (was_private) state_.exported.erase(variable_name);
  }
  return flow;
}

Interpreter::Flow Interpreter::run_command(const Words& words, bool skips_functions) {
  const std::string name = words[0].is_known() ? words[0].text : "";
  if (const auto function = state_.functions.find(name);
      function != state_.functions.end() && !skips_functions) {
    Words arguments = words;
    arguments[0] = state_.arguments[0];
    const Scoped own(state_.arguments, std::move(arguments));
    const std::shared_ptr<const Node> body = function->second;
    const Flow flow = run(*body);
    return flow == Flow::kEnd ? flow : settle({status_.kind, status_.causes});
  }
  if (const auto flow = run_builtin(name, Operands(words).subspan(1))) return *flow;
  return settle(start(words));
}

// Whoever takes it may read any part of it.
FeedPointer Interpreter::take_feed() {
  return feed_ ? std::exchange(feed_, std::make_shared<const Feed>(Feed{.pieces = {unknown()}})) : nullptr;
}

Status Interpreter::start(const Words& command) {
  Context context = exported();
  context.feed = take_feed();
  context.variables.try_emplace("PATH", state_.context.value_of("PATH"));
  return noted(system_.run(command, context, caller_));
}

std::optional<bool> Interpreter::holds(const Node& condition, Flow& flow) {
  const Scoped guarded(is_condition_, true);
  flow = run(condition);
  if (status_.kind == Status::Kind::kSuccess || status_.is_failure()) return !status_.is_failure();
  return std::nullopt;
}

// A program that starts is taken to succeed here: were it to fail, so would the start.
Interpreter::Flow Interpreter::run_chain(const Node& node) {
  Flow flow = Flow::kNext;
  std::optional<bool> succeeds = holds(node.parts[0], flow);
  if (flow != Flow::kNext) return flow;
  const Status left = status_;
  if (left.kind == Status::Kind::kStarted && !is_condition_) succeeds = true;
  const bool is_and = node.kind == Node::Kind::kAnd;
  const Path right = [&] {
    const Scoped blamed(blamed_, is_and || left.causes.empty() ? blamed_ : left.causes);
    const Flow after = run(node.parts[1]);
    if (status_.is_failure() && status_.causes.empty()) status_.causes = blamed_;
    // As a condition, it may still go either way.
    if (is_and && left.kind == Status::Kind::kStarted && is_condition_ &&
        status_.kind == Status::Kind::kSuccess)
      status_.kind = left.kind;
    return after;
  };
  if (is_and && left.kind == Status::Kind::kStarted) return right();
  if (succeeds) return *succeeds == is_and ? right() : Flow::kNext;
  return fork(right, [&] {
    status_ = {is_and ? Status::Kind::kFailure : Status::Kind::kSuccess, is_and ? left.causes : blamed_};
    return Flow::kNext;
  });
}

Interpreter::Flow Interpreter::run_if(const Node& node) {
  Flow flow = Flow::kNext;
  const size_t earlier = failed_.size();
  const std::optional<bool> is_so = holds(node.parts[0], flow);
  if (flow != Flow::kNext) return flow;
  const Scoped blamed(blamed_, is_so && failed_.size() > earlier ? std::vector{failed_.back()} : blamed_);
  const Path then = [&] { return run(node.parts[1]); };
  const Path otherwise = [&] { return node.parts.size() > 2 ? run(node.parts[2]) : settle({}); };
  return !is_so ? fork(then, otherwise) : *is_so ? then() : otherwise();
}

Interpreter::Flow Interpreter::run_while(const Node& node) {
  const Scoped waiting(caller_.may_wait, true);
  const Scoped broken(may_have_broken_, false);
  Flow flow = Flow::kNext;
  for (size_t round = 0; flow != Flow::kBreak && !may_have_broken_; ++round) {
    const State before = state_;
    const size_t earlier = failed_.size();
    const std::optional<bool> is_so = holds(node.parts[0], flow);
    if (flow != Flow::kNext) return flow;
    if (is_so == (node.kind == Node::Kind::kUntil)) break;
    const bool is_last = !is_so || round == kMostRounds;
    const Path body = [&] { return run(node.parts[1]); };
    flow = is_last ? fork(body, [] { return Flow::kNext; }) : body();
    if (flow == Flow::kEnd || flow == Flow::kReturn) return flow;
    if (is_last) break;
    // It goes round for ever, which is a failure if it is trying something that cannot start.
    if (flow != Flow::kBreak && !may_have_broken_ && state_ == before) {
      if (failed_.size() == earlier) return end({Status::Kind::kStarted});
      return end({Status::Kind::kFailure, {failed_[earlier]}});
    }
  }
  return settle({});
}

Interpreter::Flow Interpreter::run_for(const Node& node) {
  Words items;
  for (const Word& word : node.words) add_fields(word, items);
  const Scoped broken(may_have_broken_, false);
  status_ = {};
  for (const Text& item : items) {
    const Path body = [&] {
      set(node.name, item);
      return run(node.parts[0]);
    };
    const Flow flow = item.is_known() && !may_have_broken_ ? body() : fork(body, [&] { return settle({}); });
    if (flow == Flow::kBreak) break;
    if (flow == Flow::kEnd || flow == Flow::kReturn) return flow;
  }
  return Flow::kNext;
}

Interpreter::Flow Interpreter::run_case(const Text& subject, std::span<const Node> choices) {
  const Scoped deeper(depth_, depth_ + 1);
  for (; !choices.empty(); choices = choices.subspan(1)) {
    bool may_match = false;
    for (const Word& word : choices[0].words) {
      const Text pattern = expand(word, true);
      const bool is_decided = pattern.is("*") || (pattern.is_known() && subject.is_known());
      if (is_decided && matches_pattern(pattern.text, subject.text)) return run(choices[0].parts[0]);
      may_match |= !is_decided;
    }
    if (may_match)
      return fork([&] { return run(choices[0].parts[0]); },
                  [&] { return run_case(subject, choices.subspan(1)); });
  }
  return settle({});
}

Interpreter::Flow Interpreter::run_pipe(const Node& node) {
  Status last;
  const Scoped fed(feed_, take_feed());
  for (const Node& part : node.parts) {
    Status status = in_subshell(part);
    feed_ = std::make_shared<const Feed>(Feed{.pieces = {status.output.value_or(unknown())}});
    if (!last.is_failure() || !state_.options.contains('p') || status.is_failure()) last = std::move(status);
  }
  last.output.reset();
  return settle(last);
}

Status Interpreter::in_subshell(const Node& node) {
  const Scoped state(state_, state_);
  const Scoped endings(endings_, {});
  const Scoped output(output_, Text());
  if (run(node) != Flow::kEnd) end(status_);
  return last_status();
}

Interpreter::Flow Interpreter::fork(const Path& first, const Path& second) {
  const std::string place = caller_.place();
  const Scoped doubtful(caller_.is_doubtful, true);
  State other = state_;
  const Flow one = first();
  const Status first_status = status_;
  std::swap(state_, other);
  const Flow two = second();
  output_.reset();
  if (one == Flow::kEnd) return two;
  if (two == Flow::kEnd) {
    state_ = std::move(other);
    status_ = first_status;
    return one;
  }
  merge(other, place);
  status_ = either(status_, first_status);
  if (one == two) return one;
  // What follows is not sure to run.
  if (one == Flow::kReturn || two == Flow::kReturn) end({Status::Kind::kUnknown});
  may_have_broken_ |= one == Flow::kBreak || two == Flow::kBreak;
  return Flow::kNext;
}

void Interpreter::merge(const State& other, const std::string& place) {
  const Text differs{.unknown_from = place};
  Context& context = state_.context;
  for (auto& [name, value] : context.variables) {
    const auto theirs = other.context.variables.find(name);
    if (theirs == other.context.variables.end() || theirs->second != value) value = differs;
  }
  for (const auto& [name, value] : other.context.variables) context.variables.try_emplace(name, differs);
  if (context.folder != other.context.folder) context.folder = differs;
  if (context.open_from.empty()) context.open_from = other.context.open_from;
  if (state_.arguments != other.arguments) state_.arguments = {state_.arguments[0], differs};
  state_.exported.insert(other.exported.begin(), other.exported.end());
  state_.functions.insert(other.functions.begin(), other.functions.end());
  std::erase_if(state_.options, [&](char option) { return !other.options.contains(option); });
}

}  // namespace hostfit::shell
