#include "cli/arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "cli/output.h"

namespace hostfit {
namespace {

constexpr const char* kReportFormats = "text, json, sarif, junit, markdown or html";

void raise_limit(const std::string& setting, Limits& limits) {
  const std::map<std::string, uint64_t*> known = {{"size", &limits.size},
                                                  {"ratio", &limits.ratio},
                                                  {"entries", &limits.entries},
                                                  {"nesting", &limits.nesting},
                                                  {"work", &limits.work}};
  const auto [name, given] = cut(setting, "=");
  const auto limit = known.find(lower_case(name));
  std::string value(given);
  const bool is_number = CLI::AsSizeValue(false)(value).empty();
  const auto number = parse_number(value);
  if (limit == known.end() || !is_number || !number)
    throw CLI::ValidationError("--limit",
                               "give size, ratio, entries, nesting or work a number, as in size=16G");
  *limit->second = *number;
}

void add_resources(CLI::App& command, Arguments& arguments) {
  command
      .add_option_function<Strings>(
          "--limit",
          [&](const Strings& settings) {
            for (const std::string& setting : settings) raise_limit(setting, arguments.limits);
          },
          "Change a limit on input: size, ratio, entries, nesting or work; repeatable")
      ->allow_extra_args(false)
      ->type_name("NAME=N");
  command.add_option("-j,--jobs", arguments.jobs, "Threads to use (default: one for each core)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
}

void add_output_options(CLI::App& command, Arguments& arguments, const char* formats = "text or json") {
  command.add_option("--format", arguments.render.format, formats)->type_name("FORMAT");
  command.add_option("-o,--output", arguments.output, "Write the result to a file")->type_name("FILE");
  command.add_option("--color", arguments.color, "auto, always or never; alone it means always")
      ->type_name("WHEN")
      ->check(CLI::IsMember({"auto", "always", "never"}).description(""));
  command.add_flag("-v,--verbose", arguments.render.verbose, "Show lists in full, and more evidence");
  add_resources(command, arguments);
}

void add_paths(CLI::App& command, Arguments& arguments) {
  command
      .add_option("PATH", arguments.request.paths,
                  "Projects, locks, wheels, packages, libraries, programs, archives, folders, or one image; "
                  "- is stdin")
      ->required()
      ->type_name("");
}

// One value each time, so that a PATH may follow.
CLI::Option* add_repeatable(CLI::App& command, const char* name, Strings& values, const char* help) {
  return command.add_option(name, values, help)->allow_extra_args(false);
}

void add_overrides(CLI::App& command, TargetOverrides& overrides) {
  command.add_option("--python", overrides.python, "The target's Python: a version or a path")
      ->type_name("X.Y|PATH");
  add_repeatable(command, "--env", overrides.environment, "Set a variable on the target; repeatable")
      ->type_name("NAME=VALUE");
  command.add_option("--cpu", overrides.cpu, "The target's CPU, such as haswell, or host")->type_name("NAME");
  command
      .add_option_function<uint64_t>(
          "--page-size", [&](uint64_t size) { overrides.page_size = size; },
          "The target's page size, such as 64K")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("N");
  add_repeatable(command, "--gpu", overrides.gpus,
                 "The target's GPU, such as H100, sm_90, MI300X or gfx942; repeatable")
      ->type_name("NAME");
  command.add_option("--driver", overrides.driver, "The target's NVIDIA driver, such as 550.54.14 or 550")
      ->type_name("VERSION");
  add_repeatable(command, "--with", overrides.with, "Add a system package, with what it needs; repeatable")
      ->delimiter(',')
      ->type_name("PACKAGE");
}

void add_reports(CLI::App& command, Arguments& arguments) {
  add_output_options(command, arguments, kReportFormats);
  add_repeatable(command, "--report", arguments.reports, "Also write this format to a file; repeatable")
      ->type_name("FORMAT=FILE");
}

void add_wheel_sources(CLI::App& command, Arguments& arguments) {
  add_repeatable(command, "--find-links", arguments.request.find_links,
                 "A folder of wheels, for requirements and locks; repeatable")
      ->type_name("DIR");
  command.add_flag("--offline", arguments.request.offline, "Fetch nothing");
  add_repeatable(command, "--extra", arguments.request.extras,
                 "Also install this extra of the project; repeatable")
      ->delimiter(',')
      ->type_name("NAME");
  add_repeatable(command, "--group", arguments.request.groups,
                 "Also install this dependency group; repeatable")
      ->delimiter(',')
      ->type_name("NAME");
  command
      .add_option("--installer", arguments.request.installer,
                  "Whose rules choose the wheels (default: as the project shows, else pip)")
      ->type_name("pip|uv");
}

void add_check_options(CLI::App& command, Arguments& arguments) {
  add_repeatable(command, "-t,--target", arguments.request.targets,
                 "host (the default), a root, image or profile, a folder of profiles, or a name such as "
                 "ubuntu:22.04, 'rhel:*' or rhel:8,gpu=A100; repeatable")
      ->type_name("T");
  add_overrides(command, arguments.request.overrides);
  add_repeatable(command, "--import", arguments.request.imports,
                 "Judge only what these imports load; repeatable or with commas, in order")
      ->delimiter(',')
      ->type_name("MODULE[:NAME]");
  CLI::Option* script =
      command.add_option("--script", arguments.request.script, "Judge only what this Python program loads")
          ->type_name("FILE");
  command.add_option("--run", arguments.request.run, "Judge only whether this command line starts")
      ->type_name("COMMAND")
      ->excludes(script)
      ->excludes("--import");
  command.add_option("--user", arguments.request.overrides.user, "Who runs it; owners and modes then count")
      ->type_name("UID[:GID]");
  command.add_flag("--read-only", arguments.request.overrides.is_read_only,
                   "The target's files cannot be written, but for /tmp");
  add_repeatable(command, "--package-note", arguments.request.package_notes,
                 "A note on what a module loads; repeatable")
      ->type_name("FILE");
  command.add_flag("--ignore-tags", arguments.request.ignore_tags, "Judge wheels as if they were copied in");
  add_wheel_sources(command, arguments);
  command.add_option("--stage", arguments.request.stage, "The stage of a Dockerfile (default: the last)")
      ->type_name("NAME");
  add_repeatable(command, "--build-arg", arguments.request.build_args, "An ARG of a Dockerfile; repeatable")
      ->type_name("NAME=VALUE");
  command.add_flag("--pull", arguments.request.pull,
                   "Fetch a Dockerfile's base images even where one is built in");
}

void add_check(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("check", "Predict whether the files load on each target");
  add_paths(command, arguments);
  add_check_options(command, arguments);
  command.add_flag("--tree", arguments.request.tree, "Show what resolved to what, and by which rule");
  command
      .add_option("--list", arguments.listed, "Print only the names of the targets that have this verdict")
      ->type_name("loads|fails|unknown")
      ->check([](const std::string& verdicts) {
        const auto is_verdict = [](std::string_view word) {
          return word == "loads" || word == "fails" || word == "unknown";
        };
        return std::ranges::all_of(split(verdicts, ","), is_verdict)
                   ? ""
                   : "give loads, fails or unknown; or several, as fails,unknown";
      });
  add_reports(command, arguments);
}

void add_fix(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("fix", "Give the steps that make a check pass, each tried first");
  add_paths(command, arguments);
  add_check_options(command, arguments);
  add_output_options(command, arguments, "text, json or patch");
}

void add_floor(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("floor", "Find the least machine on which a check passes");
  add_paths(command, arguments);
  add_check_options(command, arguments);
  add_output_options(command, arguments, "text, json, kubernetes or conda");
}

void add_why(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("why", "Name the cause and cure of an error in a traceback or log");
  command.add_option("LOG", arguments.log, "The file, or - for standard input")->required()->type_name("");
  command.add_option("PATH", arguments.request.paths, "The environment, in which to find the file at fault")
      ->type_name("");
  add_check_options(command, arguments);
  add_output_options(command, arguments);
}

void add_inspect(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("inspect", "Show what the files require");
  add_paths(command, arguments);
  add_output_options(command, arguments);
}

void add_audit(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("audit", "Check that a wheel's tags and metadata are true");
  add_paths(command, arguments);
  add_repeatable(command, "--exclude", arguments.excluded,
                 "A library that is supplied in some other way; repeatable")
      ->type_name("PATTERN");
  add_reports(command, arguments);
}

void add_gate(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("gate", "Audit and check under hostfit.toml");
  command.add_option("PATH", arguments.request.paths, "The wheels to release, or their folder")
      ->type_name("");
  command.add_option("--policy", arguments.policy, "The policy (default: hostfit.toml or pyproject.toml)")
      ->type_name("FILE");
  command.add_option("--host", arguments.host, "Check a target against the policy's host requirements")
      ->type_name("T");
  command.add_flag("--init", arguments.init, "Write a first policy from the wheels")->excludes("--host");
  add_wheel_sources(command, arguments);
  add_reports(command, arguments);
}

void add_explain(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("explain", "Give a rule's cause and cure, or list the rules");
  command.add_option("RULE", arguments.rule, "A rule's id, such as version-missing")->type_name("");
  add_output_options(command, arguments, "text or markdown");
}

void add_profile(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      *app.add_subcommand("profile", "Save a machine as one file, to check against elsewhere");
  command.add_option("T", arguments.request.targets, "host (the default), a root or an image")
      ->expected(1)
      ->type_name("");
  command.add_option("-o,--output", arguments.output, "The file to write, or - for standard output")
      ->required()
      ->type_name("FILE");
  add_repeatable(command, "--include", arguments.included,
                 "Also scan this folder and all below it; repeatable")
      ->type_name("DIR");
  add_overrides(command, arguments.request.overrides);
  add_resources(command, arguments);
}

void add_diff(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("diff", "Compare hosts, or two releases of a wheel");
  command
      .add_option("T", arguments.request.targets, "Two or more targets, a folder of profiles, or two wheels")
      ->required()
      ->type_name("");
  add_repeatable(command, "--for", arguments.request.paths,
                 "Keep only what matters to these files; repeatable")
      ->type_name("PATH");
  command.add_flag("--exit-code", arguments.exit_code,
                   "Exit with 1 when the second lacks something, has it older, or needs more");
  add_output_options(command, arguments, "text, json, markdown or html");
}

void add_targets(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("targets", "List the built-in targets and hardware");
  command.add_option("NAME", arguments.request.targets, "Names or patterns to list")->type_name("");
  add_output_options(command, arguments);
}

void add_generate(CLI::App& app, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("generate", "Write the man page, or completions for a shell");
  command.add_option("KIND", arguments.generated, "man, bash, zsh or fish")->required()->type_name("");
  command.add_option("-o,--output", arguments.output, "Write the result to a file")->type_name("FILE");
}

// Defining every command takes a tenth of a small check's time, so where one is named it stands alone.
void define_program(CLI::App& app, Arguments& arguments, std::string_view named) {
  app.name("hostfit");
  app.description("Predicts whether wheels and ELF files will load on a host, without running them.");
  app.set_version_flag("--version", "hostfit " + std::string(version()));
  app.footer("Exit status: 0 loads, 1 will fail, 2 could not answer, 3 unknown.");
  app.require_subcommand(1);
  const std::vector<std::pair<std::string_view, void (*)(CLI::App&, Arguments&)>> commands = {
      {"check", add_check},     {"fix", add_fix},         {"why", add_why},
      {"floor", add_floor},     {"inspect", add_inspect}, {"audit", add_audit},
      {"gate", add_gate},       {"profile", add_profile}, {"diff", add_diff},
      {"targets", add_targets}, {"explain", add_explain}, {"generate", add_generate}};
  const bool is_known =
      std::ranges::any_of(commands, [&](const auto& command) { return command.first == named; });
  for (const auto& [name, add] : commands) {
    if (!is_known || name == named) add(app, arguments);
  }
}

CommandHelp help_of(const CLI::App& command) {
  CommandHelp help{command.get_name(), command.get_description()};
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) {
      help.operand = {.name = option->get_name(),
                      .text = option->get_description(),
                      .repeats = option->get_items_expected_max() > 1};
      help.needs_operand = option->get_required();
    } else {
      help.options.push_back({.name = option->get_lnames().front(),
                              .letter = join(option->get_snames(), ""),
                              .value = option->get_items_expected_max() == 0
                                           ? ""
                                           : std::string(cut(option->get_type_name(), ":").first),
                              .text = option->get_description(),
                              .repeats = option->get_items_expected_max() > 1});
    }
  }
  return help;
}

// CLI11 takes the words in reverse. It has no optional values, so a bare --color gets its own here.
Strings words_for_parser(int count, const char* const* words) {
  Strings reversed;
  for (int index = count - 1; index > 0; --index) {
    const bool has_value = !reversed.empty() && contains(Strings{"auto", "always", "never"}, reversed.back());
    reversed.emplace_back(words[index] == std::string_view("--color") && !has_value ? "--color=always"
                                                                                    : words[index]);
  }
  return reversed;
}

}  // namespace

std::vector<CommandHelp> describe_commands() {
  Arguments unused;
  CLI::App app;
  define_program(app, unused, "");
  std::vector<CommandHelp> commands = {help_of(app)};
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(help_of(*command));
  return commands;
}

std::optional<int> parse_arguments(int count, const char* const* words, Arguments& arguments) {
  CLI::App app;
  define_program(app, arguments, count > 1 ? words[1] : "");
  try {
    app.parse(words_for_parser(count, words));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    Strings commands;
    for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
    const bool has_command = count > 1 && contains(commands, words[1]);
    print_error(has_command ? fmt::format("{}; see hostfit {} --help", error.what(), words[1])
                            : fmt::format("give a command: {}; see hostfit --help",
                                          list_in_words(commands, commands.size(), "or")));
    return static_cast<int>(Verdict::kError);
  }
  // The page draws the dependency graph and the hardware coverage.
  if (lower_case(arguments.render.format) == "html" ||
      std::ranges::any_of(arguments.reports,
                          [](const std::string& each) { return lower_case(each).starts_with("html="); })) {
    arguments.render.shows_tree = arguments.request.tree;
    arguments.request.tree = arguments.request.coverage = true;
  }
  arguments.command = app.get_subcommands().front()->get_name();
  return std::nullopt;
}

}  // namespace hostfit
