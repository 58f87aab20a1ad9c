#include <unistd.h>

#include <exception>
#include <filesystem>
#include <fstream>
#include <new>

#include "base/error.h"
#include "base/huge_pages.h"
#include "base/session.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/manual.h"
#include "cli/output.h"
#include "cli/output_files.h"
#include "cli/progress_line.h"
#include "hostfit/diff.h"
#include "hostfit/floor.h"
#include "hostfit/gate.h"
#include "hostfit/profile.h"
#include "hostfit/remedy.h"
#include "hostfit/targets.h"

namespace hostfit {
namespace {

auto with_progress(const Arguments& arguments, const auto& work) {
  const ProgressLine line(*arguments.request.session);
  return work();
}

std::string render(const FixPlan& plan, const RenderOptions& options) { return render_plan(plan, options); }

// `make_report` runs only once the format is known to exist.
template <typename MakeReport>
auto print_report(const Arguments& arguments, const OutputFiles& files, const MakeReport& make_report) {
  // Each format, with its file.
  std::vector<std::pair<RenderOptions, std::string>> outputs = {
      {render_options(arguments), arguments.output}};
  outputs[0].first.listed = arguments.listed;
  for (const std::string& setting : arguments.reports) {
    const auto [format, file] = split_report(setting);
    outputs.emplace_back(RenderOptions{.format = format, .verbose = arguments.render.verbose}, file);
  }
  for (const auto& [options, file] : outputs) render(decltype(make_report())(), options);
  auto report = with_progress(arguments, make_report);
  files.refuse_if_read();
  for (const InputError& error : report.errors) print_error(error.path + ": " + error.message);
  for (const auto& [options, file] : outputs) files.write(file, render(report, options));
  return report;
}

Verdict run_fix(const Arguments& arguments, const OutputFiles& files) {
  const FixPlan plan = print_report(arguments, files, [&] { return plan_fix(arguments.request); });
  return plan.passes() ? Verdict::kLoads : plan.errors.empty() ? Verdict::kFails : Verdict::kError;
}

Verdict run_why(const Arguments& arguments, const OutputFiles& files) {
  std::ifstream file(arguments.log == "-" ? "/dev/stdin" : arguments.log);
  if (!file || std::filesystem::is_directory(arguments.log)) fail("cannot read the log {}", arguments.log);
  const Verdict verdict =
      print_report(arguments, files, [&] { return why(file, arguments.request); }).verdict();
  return verdict == Verdict::kFails ? Verdict::kLoads : verdict;
}

Verdict run_profile(const Arguments& arguments, const OutputFiles& files) {
  if (arguments.output == "-" && isatty(STDOUT_FILENO) != 0)
    fail("a profile is not text; give -o FILE, or redirect the output");
  const CheckRequest& request = arguments.request;
  const std::string target = request.targets.empty() ? "host" : request.targets.front();
  files.write(arguments.output, with_progress(arguments, [&] {
                return capture_profile({target, arguments.included, request.overrides, request.session});
              }));
  return Verdict::kLoads;
}

Verdict run_diff(const Arguments& arguments, const OutputFiles& files) {
  const CheckRequest& request = arguments.request;
  const DiffReport report =
      print_report(arguments, files, [&] { return diff({request.targets, request.paths, request.session}); });
  if (arguments.exit_code && report.is_worse()) return Verdict::kFails;
  return report.errors.empty() ? Verdict::kLoads : Verdict::kError;
}

Verdict run_gate(const Arguments& arguments, const OutputFiles& files) {
  const CheckRequest& given = arguments.request;
  const GateRequest request{given.paths,    arguments.policy, arguments.host,   given.tree,
                            given.coverage, given.session,    given.find_links, given.offline,
                            given.extras,   given.groups,     given.installer};
  if (!arguments.init) return print_report(arguments, files, [&] { return gate(request); }).verdict();

  const std::string path = arguments.output != "-"    ? arguments.output
                           : arguments.policy.empty() ? "hostfit.toml"
                                                      : arguments.policy;
  if (access(path.c_str(), F_OK) == 0) fail("{} exists already; move it away, or give -o FILE", path);
  files.write(path, with_progress(arguments, [&] { return initial_policy(request); }));
  files.write("-", fmt::format("Wrote {}. Review its targets, then run hostfit gate {}\n", path,
                               join(given.paths, " ")));
  return Verdict::kLoads;
}

Verdict run(const Arguments& arguments, const OutputFiles& files) {
  const CheckRequest& request = arguments.request;
  if (arguments.command == "inspect") {
    const InspectReport report =
        print_report(arguments, files, [&] { return inspect({request.paths, request.session}); });
    return report.errors.empty() ? Verdict::kLoads : Verdict::kError;
  }
  if (arguments.command == "fix") return run_fix(arguments, files);
  if (arguments.command == "floor")
    return print_report(arguments, files, [&] { return find_floor(request); }).verdict();
  if (arguments.command == "why") return run_why(arguments, files);
  if (arguments.command == "profile") return run_profile(arguments, files);
  if (arguments.command == "gate") return run_gate(arguments, files);
  if (arguments.command == "diff") return run_diff(arguments, files);
  if (arguments.command == "targets") {
    const TargetList list = print_report(arguments, files, [&] { return list_targets(request.targets); });
    return list.errors.empty() ? Verdict::kLoads : Verdict::kError;
  }
  if (arguments.command == "explain") {
    files.write(arguments.output, explain(arguments.rule, render_options(arguments)));
    return Verdict::kLoads;
  }
  if (arguments.command == "generate") {
    files.write(arguments.output, generate_manual(arguments.generated, describe_commands()));
    return Verdict::kLoads;
  }
  if (arguments.command == "audit") {
    return print_report(arguments, files,
                        [&] { return audit({request.paths, arguments.excluded, request.session}); })
        .verdict();
  }
  return print_report(arguments, files, [&] { return check(request); }).verdict();
}

}  // namespace
}  // namespace hostfit

int main(int count, char** words) {
  using namespace hostfit;
  use_huge_pages();
  explain_fatal_signals();
  try {
    Arguments arguments;
    if (const auto status = parse_arguments(count, words, arguments)) return *status;
    // It is never freed, since ending the process does that faster.
    static Session& session = *new Session(arguments.limits, arguments.jobs);
    session.state().spent_memos.emplace();
    arguments.request.session = &session;
    const OutputFiles files(arguments);
    try {
      return static_cast<int>(run(arguments, files));
    } catch (const std::exception&) {
      // That is why the session was cancelled.
      files.refuse_if_read();
      throw;
    }
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return static_cast<int>(Verdict::kError);
}
