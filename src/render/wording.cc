#include "render/wording.h"

#include <fmt/format.h>

#include "base/path.h"
#include "cpu/requirements.h"
#include "model/search.h"
#include "render/names.h"
#include "render/page.h"

namespace hostfit {
namespace {

bool is_about_loading(const Result& result) {
  return contains(Strings{"import", "load", "start"}, result.action);
}

std::string load_headline(const Result& result) {
  const bool is_its_image =
      result.target.kind == "image" && has_text(lower_case(base_name(result.target.name)), "dockerfile");
  const std::string where = (is_its_image ? " in the image of " : " on ") + result.target.name;
  if (result.verdict == Verdict::kLoads)
    return fmt::format("{} will {}{}", result.subject, result.action, where);
  if (result.verdict == Verdict::kUnknown && result.findings.front().stage == Stage::kFirstGpuUse) {
    return fmt::format("{} will {}{}; unknown whether it can use the GPU", result.subject, result.action,
                       where);
  }
  if (result.verdict == Verdict::kUnknown)
    return fmt::format("unknown whether {} will {}{}", result.subject, result.action, where);
  if (const Finding& first = result.findings.front();
      first.stage == Stage::kInstall && !first.source.file.empty())
    return first.source.file + " will not build";
  Strings failures;
  bool fails_on_gpu = false;
  for (const Finding& finding : result.findings) {
    if (finding.severity != Severity::kError) continue;
    if (finding.stage == Stage::kInstall) add_once(failures, "install");
    if (finding.stage == Stage::kImport || finding.stage == Stage::kCrashAtImport)
      add_once(failures, result.action);
    fails_on_gpu |= finding.stage == Stage::kFirstGpuUse;
  }
  if (!failures.empty())
    return fmt::format("{} will not {}{}", result.subject, join(failures, " or "), where);
  return fmt::format("{} will {}{}, {}", result.subject, result.action, where,
                     fails_on_gpu ? "and fail at first GPU use" : "but the policy forbids it");
}

// The site folder tells nothing about a package's file.

// Its ends say the most. Only the first file keeps its folder.
std::string chain_text(Strings steps, bool verbose) {
  constexpr size_t kLastSteps = 3;
  if (steps.size() < 2) return "";
  if (!verbose && steps.size() > kLastSteps + 2) {
    steps.erase(steps.begin() + 2, steps.end() - kLastSteps);
    steps[1] = "…";
  }
  bool has_named_folder = false;
  for (std::string& step : steps) {
    if (!verbose && has_text(step, "/") && !has_text(step, " ") && std::exchange(has_named_folder, true) &&
        &step != &steps.back())
      step = std::string(base_name(step));
  }
  return without_sites(join(steps, " → "), verbose);
}

// One line for each rule, with its folders.
Strings search_lines(const Finding& finding, bool verbose) {
  std::vector<std::pair<std::string, Strings>> rules;
  for (const SearchedPlace& place : finding.searched) {
    if (place.rule == SearchRule{SearchRule::Kind::kOwnPath}.text()) continue;
    if (rules.empty() || rules.back().first != place.rule) rules.emplace_back(place.rule, Strings());
    if (place.path == "/etc/ld.so.cache") continue;
    const std::string folder = normal_path(parent_path(place.path));
    const bool plain =
        place.outcome == name_of(SearchOutcome::kAbsent) || place.outcome == name_of(SearchOutcome::kUnseen);
    add_once(rules.back().second,
             (folder.empty() ? "." : folder) + (plain ? "" : " (" + place.outcome + ")"));
  }
  Strings lines;
  for (const auto& [rule, folders] : rules)
    lines.push_back(folders.empty() ? rule
                                    : rule + ": " + without_sites(shortened(folders, 4, verbose), verbose));
  return lines;
}

std::string symbol_list(const Finding& finding, bool verbose) {
  Strings symbols;
  for (const Symbol& symbol : finding.symbols) symbols.push_back(symbol.demangled);
  const bool long_names =
      std::ranges::any_of(symbols, [](const std::string& name) { return name.size() > 50; });
  return shortened(symbols, long_names ? 2 : 8, verbose);
}

// Puts a result into the rows that are for one of its inputs alone. Gives whether there was one.
bool fill_audited_rows(const Result& result, const std::vector<Strings>& inputs, ResultGrid& grid) {
  const size_t column = std::ranges::find(grid.columns, column_of(result)) - grid.columns.begin();
  bool is_placed = false;
  for (size_t row = 0; row < inputs.size(); ++row) {
    if (inputs[row].size() != 1 || !contains(result.inputs, inputs[row].front()) ||
        grid.cells[row][column] != nullptr)
      continue;
    grid.cells[row][column] = &result;
    is_placed = true;
  }
  return is_placed;
}

void add_tag_lines(const TagAudit& tags, bool verbose, Strings& lines) {
  lines.push_back("tagged " + join(tags.claimed, ", ") +
                  (tags.deserved.empty() ? "" : "; deserves " + tags.deserved));
  for (const Finding& blocker : tags.blockers) {
    const std::string symbols = symbol_list(blocker, verbose);
    lines.push_back(fmt::format(
        "no better, because {} {}{}", shortened(blocker.files, 1, verbose),
        blocker.files.size() == 1 ? blocker.message : replace_all(blocker.message, "needs ", "need "),
        symbols.empty() ? "" : ": " + symbols));
  }
}

void add_install_lines(const InstallSummary& install, bool verbose, Strings& lines) {
  const auto add = [&](Strings& parts, std::string_view noun, const Strings& names,
                       std::string_view flag = "") {
    if (names.empty()) return;
    const std::string start =
        noun.empty() ? "" : fmt::format("the {}{} ", noun, names.size() == 1 ? "" : "s");
    parts.push_back(fmt::format("{}{}{}", start, list_in_words(names, verbose ? names.size() : 6), flag));
  };
  Strings taken, left;
  add(taken, "", install.files,
      install.installer.empty() ? "" : fmt::format(", as {} would", install.installer));
  add(taken, "extra", install.extras);
  add(taken, "group", install.groups);
  add(taken, "own module", install.modules);
  add(left, "", install.left_out_files);
  add(left, "extra", install.left_out_extras, " (--extra)");
  add(left, "group", install.left_out_groups, " (--group)");
  lines.push_back("takes " + join(taken, "; "));
  if (!left.empty()) lines.push_back("leaves out " + join(left, "; "));
}

}  // namespace

std::string_view mark_of(Verdict verdict) {
  return verdict == Verdict::kLoads ? "✓" : verdict == Verdict::kFails ? "✗" : "?";
}

std::string headline(const Result& result) {
  if (is_about_loading(result)) return load_headline(result);
  if (result.action == "why")
    return fmt::format(
        fmt::runtime(result.verdict == Verdict::kFails ? "{} holds a known error"
                                                       : "{} holds no error that hostfit knows"),
        result.subject);
  const char* test = result.action == "audit"  ? "the audit"
                     : result.action == "host" ? "the host requirements"
                                               : "the policy's limits";
  if (result.verdict == Verdict::kUnknown)
    return fmt::format("unknown whether {} passes {}", result.subject, test);
  return fmt::format("{} {} {}", result.subject, result.verdict == Verdict::kLoads ? "passes" : "fails",
                     test);
}

Strings context_lines(const Result& result, bool verbose) {
  const TargetSummary& target = result.target;
  const bool counts = is_about_loading(result) && result.verdict != Verdict::kFails;
  Strings facts = {target.system,
                   target.libc,
                   target.architecture,
                   target.python.empty() ? "" : "Python " + target.python,
                   join(target.gpus, ", "),
                   target.driver.empty() ? "" : "driver " + target.driver,
                   counts && result.files_loaded != 0 ? counted(result.files_loaded, "native file") : ""};
  std::erase(facts, "");
  Strings lines;
  if (!facts.empty()) lines.push_back(join(facts, ", "));
  if (counts && result.verdict == Verdict::kLoads && result.files_loaded == 0)
    lines.emplace_back("no native file was loaded, so this pass covers no compiled code");
  if (result.tags) add_tag_lines(*result.tags, verbose, lines);
  if (result.install) add_install_lines(*result.install, verbose, lines);
  for (const std::string& assumption : result.assumptions) lines.push_back("assumes " + assumption);
  if (const std::string gaps = describe_gaps(result.cpu_coverage); verbose && !gaps.empty())
    lines.push_back("in the code that it runs: " + gaps);
  return lines;
}

std::string column_of(const Result& result) {
  return is_about_loading(result) ? result.target.name : result.action;
}

std::string headline(const Finding& finding, const Result& result, bool verbose) {
  std::string message = without_sites(finding.message, verbose);
  if (result.packages.size() < 2 || finding.packages.empty()) return message;
  const std::string names = list_in_words(finding.packages, 2);
  return message.starts_with(names + " ") ? message : names + ": " + message;
}

std::string without_sites(std::string_view text, bool verbose) {
  if (verbose) return std::string(text);
  Strings parts;
  for (std::string_view word : split(text, " ")) {
    for (const std::string_view site : {"/site-packages/", "/dist-packages/"}) {
      if (word.starts_with('/') && has_text(word, site)) word = cut(word, site).second;
    }
    parts.emplace_back(word);
  }
  return join(parts, " ");
}

std::string error_line(const Finding& finding) {
  return (finding.exception.empty() ? "" : finding.exception + ": ") + finding.loader_message;
}

std::vector<Detail> details(const Finding& finding, bool verbose) {
  const bool file_is_named =
      finding.files.size() == 1 &&
      (finding.through.size() > 1 || has_text(finding.message, base_name(finding.files[0])) ||
       has_text(finding.loader_message, base_name(finding.files[0])));
  Strings fixes = finding.fixes;
  for (size_t index = 0; index + 1 < fixes.size(); ++index) fixes[index] += ", or";
  std::vector<Detail> all = {
      {"at",
       {finding.source.file.empty() ? "" : fmt::format("{}:{}", finding.source.file, finding.source.line)}},
      {"cause", {finding.cause}},
      {"lost", {finding.lost}},
      {"through", {chain_text(finding.through, verbose)}},
      {"because", {symbol_list(finding, verbose)}},
      {"in", {file_is_named ? "" : without_sites(shortened(finding.files, 2, verbose), verbose)}},
      {"looked in", search_lines(finding, verbose)},
      {"fix", fixes},
      {"waived", {finding.waiver}}};
  std::erase_if(all, [](const Detail& detail) { return detail.lines.empty() || detail.lines[0].empty(); });
  return all;
}

std::string plain_text(const Finding& finding) {
  std::string text =
      fmt::format("{}[{}]: {}", name_of(finding.severity), finding.rule, printable(finding.message));
  if (!finding.loader_message.empty()) text += "\nsays: " + printable(error_line(finding));
  for (const Detail& detail : details(finding, false))
    text += fmt::format("\n{}: {}", detail.label, printable(join(detail.lines, "; ")));
  return text;
}

std::string shortened(const Strings& items, size_t most, bool verbose) {
  return verbose || items.size() <= most + 1 ? join(items, ", ") : list_in_words(items, most);
}

ResultGrid grid_of(const CheckReport& report) {
  ResultGrid grid;
  for (const Result& result : report.results) add_once(grid.columns, column_of(result));
  std::vector<Strings> inputs;
  for (const Result& result : report.results) {
    // A gate audits each wheel alone, and checks it together with the others.
    if (is_about_loading(result) && result.inputs.size() > 1 && fill_audited_rows(result, inputs, grid))
      continue;
    const size_t row = std::ranges::find(inputs, result.inputs) - inputs.begin();
    if (row == inputs.size()) {
      inputs.push_back(result.inputs);
      grid.subjects.push_back(result.subject);
      grid.cells.emplace_back(grid.columns.size());
    }
    grid.cells[row][std::ranges::find(grid.columns, column_of(result)) - grid.columns.begin()] = &result;
  }
  return grid;
}

std::string cell_text(const Result& result) {
  if (result.verdict != Verdict::kLoads) return result.findings.front().rule;
  const size_t warnings = std::ranges::count(result.findings, Severity::kWarning, &Finding::severity);
  return (is_about_loading(result) ? result.action + "s" : "passes") +
         (warnings == 0 ? "" : ", " + counted(warnings, "warning"));
}

bool lists_packages(const std::vector<PackageVerdict>& packages) {
  constexpr size_t kFewest = 3;
  return packages.size() >= kFewest && std::ranges::any_of(packages, [](const PackageVerdict& each) {
           return each.verdict != Verdict::kLoads;
         });
}

}  // namespace hostfit
