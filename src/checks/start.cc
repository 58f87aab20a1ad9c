// The steps of a traced command as diagnostics, joined with those of the processes that it launches.
#include "checks/start.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "base/path.h"
#include "start/exec.h"

namespace hostfit {
namespace {

constexpr std::string_view kLineEnds =
    "save it with LF line ends; `* text eol=lf` in .gitattributes keeps git from adding CR";

std::string visible(const std::string& text) { return replace_all(text, "\r", "\\r"); }

void explain_absent_command(const start::ExecFailure& failure, const Deployment& deployment,
                            Diagnostic& finding) {
  const std::string name = failure.command.shown();
  const FileSystem& files = deployment.files();
  finding.rule = "command-missing";
  finding.message =
      fmt::format("{} is not {}", visible(name), has_text(failure.command.text, "/") ? "there" : "on PATH");
  finding.fixes = {fix::on_target(has_text(failure.command.text, "/")
                                      ? "copy it there, or correct the path"
                                      : "install it, or put its folder on PATH")};
  if (name.ends_with('\r')) {
    finding.cause = "the script has Windows line ends";
    finding.fixes = {fix::on_target(std::string(kLineEnds))};
  } else if (const std::string link = files.link_at(failure.file); !link.empty()) {
    finding.cause = fmt::format("{} is a link to {}, which leads nowhere", failure.file, link);
  } else if (failure.caller.dialect == shell::Dialect::kDash &&
             contains(words("source [[ declare shopt pushd"), name)) {
    finding.cause = "only bash has it, and this shell is dash";
    finding.fixes = {fix::on_target(name == "source" ? "write . in its place" : "run the script with bash")};
  }
}

Diagnostic explained(const start::ExecFailure& failure, const Deployment& deployment) {
  using enum start::ExecFailure::Kind;
  const std::string& file = failure.file;
  const bool is_withheld = !failure.command.withheld.empty();
  Diagnostic finding{
      .rule = "command-invalid", .loader_message = failure.line, .about = {failure.command.shown()}};
  if (!file.empty() && !is_withheld) finding.files = {file};
  const std::string& link = failure.kind == kNoInterpreter ? failure.detail : file;
  if (const auto venv = broken_interpreter(std::string(parent_path(parent_path(link))), deployment.files());
      venv && venv->kind == BrokenVenv::Kind::kDangling && base_name(link).starts_with("python")) {
    finding = diagnostic_of(*venv);
    finding.loader_message = failure.line;
    return finding;
  }
  switch (failure.kind) {
    case kDenied: explain_denial(file, failure.obstacle, failure.user, deployment, finding); break;
    case kFolder: finding.message = file + " is a folder"; break;
    case kBadFormat: {
      const bool has_mark = deployment.files().read_text(file).starts_with("\xEF\xBB\xBF#!");
      finding.message = file + (has_mark ? " has a byte order mark before its #! line"
                                         : " is neither a program nor a script with a #! line");
      finding.fixes = {fix::on_target(has_mark
                                          ? "save it as UTF-8 without the mark"
                                          : "if it is a script, begin it with a line such as #!/bin/sh")};
      break;
    }
    case kOtherArchitecture:
      finding.rule = "wrong-architecture";
      finding.message = fmt::format("{} is built for {}, and this target is not", file, failure.detail);
      finding.fixes = {fix::rebuild("build it for the target's architecture")};
      break;
    case kNoLoader:
      finding.rule = "interpreter-missing";
      finding.message = fmt::format("{} needs the loader {}, which this target lacks", file, failure.detail);
      finding.fixes = {fix::rebuild("link it statically, or build it on the target's own C library"),
                       fix::on_target("use a base image that has that C library")};
      break;
    case kNoInterpreter:
      finding.rule = "script-interpreter-missing";
      finding.message =
          fmt::format("the #! line of {} names {}, which is not there", file, visible(failure.detail));
      if (failure.detail.ends_with('\r')) finding.cause = "it has Windows line ends";
      finding.fixes = {
          fix::on_target(failure.detail.ends_with('\r') ? std::string(kLineEnds)
                         : base_name(failure.detail).starts_with("python")
                             ? "keep a venv at the path where it was made, or correct the line"
                             : fmt::format("install {}, or correct the line", base_name(failure.detail)))};
      break;
    default: explain_absent_command(failure, deployment, finding);
  }
  return finding;
}

Diagnostic explained(const start::FileFailure& failure, const Deployment& deployment) {
  const std::string path = failure.path.shown();
  Diagnostic finding{.rule = "command-missing",
                     .message = fmt::format("the script {} is not there", visible(path)),
                     .loader_message = visible(failure.line),
                     .about = {path}};
  if (failure.use != FileUse::kRead) {
    explain_forbidden_write(path, failure.obstacle, failure.user, deployment.target(), finding);
  } else if (failure.error == EACCES) {
    explain_denial(path, failure.obstacle, failure.user, deployment, finding);
  } else {
    finding.fixes = {fix::on_target(path.ends_with('\r')
                                        ? std::string(kLineEnds)
                                        : "copy it there, or correct the path or the working folder")};
  }
  return finding;
}

Diagnostic explained(const start::AbsentFile& file, const Deployment&) {
  const std::string path = file.path.shown();
  return {
      .rule = "file-missing",
      .message = fmt::format("{}{} is not there", file.is_holder ? "the folder " : "", visible(path)),
      .loader_message = visible(file.line),
      .fixes = {fix::on_target(path.ends_with('\r') ? std::string(kLineEnds)
                               : file.is_holder     ? "make the folder first, or mount a volume there"
                                                : "put it there, or correct the path or the working folder")},
      .about = {path}};
}

Diagnostic explained(const start::AbsentModule& module, const Deployment&) {
  return {.rule = "file-missing",
          .message = fmt::format("{} loads {}, which node does not find", module.importer, module.name),
          .loader_message = module.line,
          .files = {module.importer},
          .fixes = {fix::on_target("install it with npm, or copy it there")},
          .about = {module.name}};
}

Diagnostic explained(const shell::Trouble& trouble, const Deployment&) {
  using enum shell::Trouble::Kind;
  const std::string subject = visible(trouble.subject.shown()), lead = start::lead_of(trouble.caller);
  const bool is_dash = trouble.caller.dialect == shell::Dialect::kDash;
  Diagnostic finding{.rule = "start-exits",
                     .message = "the script exits with an error",
                     .about = {trouble.caller.place(), subject}};
  if (trouble.kind == kNoFolder || trouble.kind == kNoFile) {
    const char* error = std::strerror(trouble.error);
    finding.rule = trouble.error == EACCES ? "permission-denied" : "command-missing";
    finding.message =
        fmt::format("the script cannot {} {}", trouble.kind == kNoFolder ? "enter" : "read", subject);
    finding.loader_message =
        lead + (trouble.kind == kNoFolder
                    ? is_dash ? "cd: can't cd to " + subject : fmt::format("cd: {}: {}", subject, error)
                : is_dash ? fmt::format(".: cannot open {}: {}", subject,
                                        trouble.error == ENOENT ? "No such file" : error)
                          : fmt::format("{}: {}", subject, error));
    finding.fixes = {fix::on_target(trouble.error == EACCES ? "let the user read it"
                                                            : "put it there, or correct the path")};
  } else if (trouble.kind == kBadOption) {
    finding.message = fmt::format("{} is refused as an option", subject);
    if (is_dash) finding.loader_message = fmt::format("{}set: Illegal option {}", lead, subject);
    finding.fixes = {fix::on_target("run the script with bash")};
  } else if (trouble.kind == kParenthesis) {
    finding.message = fmt::format("the shell cannot read {}", trouble.caller.name);
    finding.loader_message =
        lead + (is_dash ? "Syntax error: \"(\" unexpected" : "syntax error near unexpected token `('");
    finding.cause = "it is written for another shell or language";
    finding.fixes = {fix::on_target(
        "begin it with a #! line that names its interpreter, with no byte order mark before that")};
  } else if (trouble.kind != kExit) {
    finding.rule = "start-undecided";
    finding.severity = Severity::kUnknown;
    finding.message = trouble.kind == kUnset
                          ? fmt::format("the script stops unless it is deployed with {}", subject)
                          : "the script stops, unless it is deployed with other variables or files";
    finding.fixes = {fix::in_request("give the variables that it is deployed with: --env NAME=VALUE")};
  }
  if (trouble.subject.text.ends_with('\r')) finding.fixes = {fix::on_target(std::string(kLineEnds))};
  return finding;
}

Diagnostic explained(const start::AbsentUser& user, const Deployment&) {
  return {.rule = "user-missing",
          .message = fmt::format("it is to run as {}, who has no account", user.name),
          .loader_message = fmt::format("unable to find user {}: no matching entries in passwd file",
                                        cut(user.name, ":").first),
          .fixes = {fix::on_target("add the account in the last stage, or give the user as a number")},
          .about = {user.name}};
}

Diagnostic explained(const start::NeedsRoot& step, const Deployment&) {
  return {
      .rule = "permission-denied",
      .message = fmt::format("{} needs root here, and it runs as user {}", step.program, step.user),
      .loader_message = step.line,
      .fixes = {fix::on_target("do that step only when `id -u` gives 0"), fix::on_target("start as root")},
      .about = {step.program}};
}

Diagnostic explained(const start::Undecided& undecided, const Deployment&) {
  return {.rule = "start-undecided",
          .severity = Severity::kUnknown,
          .message = "the start could not be followed to its end",
          .cause = undecided.reason,
          .fixes = {fix::in_request(undecided.advice)},
          .about = {undecided.reason}};
}

void weigh(const start::Step& step, Diagnostic& finding) {
  using enum start::Step::Weight;
  if (!step.place.empty()) finding.through.insert(finding.through.begin(), ChainStep::file(step.place));
  if (finding.severity > Severity::kUnknown) return;
  const bool is_doubted =
      step.doubt && (!step.doubt->is_only_for_packages ||
                     contains(words("module-missing command-missing import-raises"), finding.rule));
  if (step.weight == kTolerated) {
    finding.severity = Severity::kWarning;
    finding.stage = Stage::kRisk;
    finding.message += "; the script goes on without it";
  } else if (finding.severity == Severity::kError && (is_doubted || step.weight == kPossible)) {
    finding.severity = Severity::kUnknown;
    finding.cause = is_doubted ? step.doubt->reason + " may change that first"
                               : "the script comes to it under a condition that hostfit cannot decide";
  }
}

}  // namespace

void merge_into(Assessment& whole, Assessment part) {
  for (Diagnostic& finding : part.diagnostics) {
    const auto same = std::ranges::find(whole.diagnostics, finding.identity(), &Diagnostic::identity);
    if (same == whole.diagnostics.end()) {
      whole.diagnostics.push_back(std::move(finding));
    } else if (finding.severity < same->severity) {
      *same = std::move(finding);
    }
  }
  for (PackageVerdict& package : part.packages) {
    const auto same = std::ranges::find(whole.packages, package.name, &PackageVerdict::name);
    if (same == whole.packages.end()) {
      whole.packages.push_back(std::move(package));
    } else if (same->verdict == Verdict::kLoads || package.verdict == Verdict::kFails) {
      *same = std::move(package);
    }
  }
  for (const std::string& assumption : part.assumptions) add_once(whole.assumptions, assumption);
  append_to(whole.tree, part.tree);
  for (const auto& [family, version] : part.needs.versions)
    whole.needs.versions[family].raise_to(version.number, version.file);
  whole.needs.libraries.merge(part.needs.libraries);
  whole.files_loaded = std::max(whole.files_loaded, part.files_loaded);
  if (part.files_loaded == whole.files_loaded) whole.cpu_coverage = part.cpu_coverage;
  if (!part.target.python.empty()) whole.target = part.target;
  if (!part.library_path.empty()) whole.library_path = part.library_path;
  if (!part.preloads.empty()) whole.preloads = part.preloads;
  if (!part.supposition.empty()) whole.supposition = part.supposition;
  whole.conda_names.merge(part.conda_names);
}

Assessment assess_start(const Deployment& deployment, const start::Trace& trace, Assessments launches) {
  Assessment whole = summarise(deployment);
  whole.action = Action::kStart;
  for (const start::Step& step : trace.steps) {
    // Scripts try many a file that need not be there.
    if (step.weight == start::Step::Weight::kTolerated &&
        std::holds_alternative<start::AbsentFile>(step.event))
      continue;
    Assessment part;
    std::visit(
        [&]<typename Event>(const Event& event) {
          if constexpr (std::same_as<Event, start::Launched>) {
            part = std::move(launches.at(event.number));
            // The loader calls a program what its caller did.
            for (Diagnostic& finding : part.diagnostics) {
              if (!event.program.empty() && finding.loader_message.starts_with(event.program + ": "))
                finding.loader_message =
                    replace_all(finding.loader_message.replace(0, event.program.size(), event.name),
                                "(required by " + event.program + ")", "(required by " + event.name + ")");
            }
          } else {
            part.diagnostics = {explained(event, deployment)};
          }
        },
        step.event);
    for (Diagnostic& finding : part.diagnostics) weigh(step, finding);
    if (step.weight != start::Step::Weight::kFatal || step.doubt) part.packages.clear();
    merge_into(whole, std::move(part));
  }
  whole.runs_other_language = !trace.unfollowed.empty();
  if (whole.runs_other_language)
    whole.assumptions.push_back(
        fmt::format("the code for {} works, which is not followed", list_in_words(trace.unfollowed)));
  return whole;
}

}  // namespace hostfit
