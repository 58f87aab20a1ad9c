// The JSON forms, which docs/schemas describes. Fields may be added; none may go or change its meaning.
#include "render/json.h"

#include "base/text.h"
#include "render/cpu_json.h"
#include "render/formats.h"
#include "render/gpu_json.h"
#include "render/names.h"

namespace hostfit {

constexpr int kSchemaVersion = 1;

// nlohmann finds these by argument-dependent lookup.

void to_json(Json& json, const InputError& error) {
  json = {{"path", error.path}, {"message", error.message}};
}

void to_json(Json& json, const Symbol& symbol) {
  json = {{"name", symbol.name}, {"demangled", symbol.demangled}};
}

void to_json(Json& json, const SearchedPlace& place) {
  json = {{"path", place.path}, {"rule", place.rule}, {"outcome", place.outcome}};
}

void to_json(Json& json, const LoadNode& node) {
  json = {
      {"depth", node.depth}, {"name", node.name}, {"path", or_null(node.path)}, {"rule", or_null(node.rule)}};
}

void to_json(Json& json, const MissingLibrary& library) {
  json = {{"name", library.name}, {"package", or_null(library.package)}};
}

void to_json(Json& json, const Finding& finding) {
  json = {{"rule", finding.rule},
          {"severity", name_of(finding.severity)},
          {"stage", name_of(finding.stage)},
          {"message", finding.message},
          {"loader_message", or_null(finding.loader_message)},
          {"exception", or_null(finding.exception)},
          {"cause", or_null(finding.cause)},
          {"lost", or_null(finding.lost)},
          {"files", finding.files},
          {"through", finding.through},
          {"symbols", finding.symbols},
          {"searched", finding.searched},
          {"fixes", finding.fixes},
          {"waiver", or_null(finding.waiver)},
          {"packages", finding.packages},
          {"libraries", finding.libraries}};
  if (!finding.source.file.empty())
    json["source"] = {{"file", finding.source.file}, {"line", finding.source.line}};
  if (!finding.disassembly.empty()) json["disassembly"] = finding.disassembly;
}

void to_json(Json& json, const TargetSummary& target) {
  json = {{"name", target.name},
          {"kind", target.kind},
          {"system", or_null(target.system)},
          {"libc", or_null(target.libc)},
          {"architecture", or_null(target.architecture)},
          {"python", or_null(target.python)},
          {"python_path", or_null(target.python_path)},
          {"cpu", or_null(target.cpu)},
          {"page_size", target.page_size ? Json(*target.page_size) : Json()},
          {"gpus", target.gpus},
          {"driver", or_null(target.driver)}};
}

void to_json(Json& json, const TagAudit& tags) {
  json = {{"claimed", tags.claimed},
          {"deserved", or_null(tags.deserved)},
          {"next", or_null(tags.next)},
          {"blockers", tags.blockers}};
}

void to_json(Json& json, const PackageVerdict& package) {
  json = {{"name", package.name},
          {"version", package.version},
          {"verdict", name_of(package.verdict)},
          {"rule", or_null(package.rule)}};
  if (!package.file.empty()) json["file"] = package.file;
}

void to_json(Json& json, const InstallSummary& install) {
  json = {{"installer", or_null(install.installer)},
          {"files", install.files},
          {"modules", install.modules},
          {"extras", install.extras},
          {"groups", install.groups},
          {"left_out",
           {{"files", install.left_out_files},
            {"extras", install.left_out_extras},
            {"groups", install.left_out_groups}}}};
}

void to_json(Json& json, const Result& result) {
  json = {{"subject", result.subject},
          {"inputs", result.inputs},
          {"target", result.target.name.empty() ? Json() : Json(result.target)},
          {"verdict", name_of(result.verdict)},
          {"action", result.action},
          {"loader_message", or_null(result.loader_message)},
          {"files_loaded", result.files_loaded},
          {"cpu_coverage", result.cpu_coverage},
          {"assumptions", result.assumptions},
          {"findings", result.findings}};
  if (!result.target.name.empty()) json["packages"] = result.packages;
  if (result.install) json["install"] = *result.install;
  if (!result.tree.empty()) json["tree"] = result.tree;
  if (result.tags) json["tags"] = *result.tags;
}

void to_json(Json& json, const VersionNeed& need) {
  json = {
      {"name", need.name}, {"libraries", need.libraries}, {"files", need.files}, {"symbols", need.symbols}};
}

void to_json(Json& json, const VersionFamily& family) {
  json = {{"name", family.name}, {"versions", family.versions}};
}

void to_json(Json& json, const LibraryNeed& library) {
  json = {{"name", library.name}, {"path", or_null(library.path)}, {"needed_by", library.needed_by}};
}

void to_json(Json& json, const InspectedFile& file) {
  json = {{"path", file.path},
          {"kind", file.kind},
          {"architecture", or_null(file.architecture)},
          {"soname", or_null(file.soname)},
          {"needed", file.needed},
          {"rpath", or_null(file.rpath)},
          {"runpath", or_null(file.runpath)},
          {"python_abi", or_null(file.python_abi)},
          {"string_abi", or_null(file.string_abi)},
          {"compilers", file.compilers},
          {"problem", or_null(file.problem)}};
}

void to_json(Json& json, const Inspection& inspection) {
  json = {{"subject", inspection.subject},
          {"input", inspection.input},
          {"tags", inspection.tags},
          {"architectures", inspection.architectures},
          {"libcs", inspection.libcs},
          {"python_abis", inspection.python_abis},
          {"string_abis", inspection.string_abis},
          {"compilers", inspection.compilers},
          {"version_families", inspection.version_families},
          {"outside_libraries", inspection.outside_libraries},
          {"bundled_libraries", inspection.bundled_libraries},
          {"cpu", inspection.cpu},
          {"files", inspection.files},
          {"oldest_releases", inspection.oldest_releases},
          {"cuda", gpu_needs_as_json(inspection.cuda)},
          {"rocm", gpu_needs_as_json(inspection.rocm)}};
  if (const auto& provides = inspection.provides) {
    json["provides"] = {{"modules", provides->modules},
                        {"extensions", provides->extensions},
                        {"entry_points", provides->entry_points},
                        {"exports", provides->exports}};
  }
}

void to_json(Json& json, const TargetDescription& target) {
  json = {{"input", target.input},
          {"kind", target.kind},
          {"origin", or_null(target.origin)},
          {"written_by", or_null(target.written_by)},
          {"scanned_folders", target.scanned_folders},
          {"sections", Json::object()}};
  for (const FactSection& section : target.sections) {
    // Inserted in one go, since this kind of object searches all of its keys for each new one.
    json["sections"][section.name] = Json::object_t(section.facts.begin(), section.facts.end());
  }
}

std::string plan_as_json(const FixPlan& plan, const RenderOptions&) {
  constexpr std::array kKinds = {"system-packages", "pin",    "environment", "import-order",
                                 "driver",          "target", "rebuild"};
  Json steps = Json::array();
  for (const FixStep& step : plan.steps) {
    steps.push_back({{"kind", kKinds.at(static_cast<size_t>(step.kind))},
                     {"description", step.description},
                     {"packages", step.packages},
                     {"command", step.command},
                     {"verified", step.verified},
                     {"caveat", step.caveat},
                     {"targets", step.targets},
                     {"in_patch", step.is_in_patch}});
  }
  return json_document(
      "fix", plan.errors,
      {{"passes", plan.passes()}, {"steps", steps}, {"patch", plan.patch}, {"results", plan.results}});
}

std::string json_document(const char* command, const std::vector<InputError>& errors, const Json& body) {
  Json json = {{"schema_version", kSchemaVersion}, {"hostfit_version", version()}, {"command", command}};
  json.update(body);
  json["errors"] = errors;
  return json_text(json);
}

std::string json_text(const Json& json) {
  // Names from the files checked need not be valid UTF-8, and must reach no terminal or CI log as a command.
  const std::string text = json.dump(2, ' ', true, Json::error_handler_t::replace);
  return replace_all(text, "##", R"(#\u0023)") + "\n";
}

std::string check_as_json(const CheckReport& report, const RenderOptions&) {
  return json_document(report.command.c_str(), report.errors,
                       {{"verdict", name_of(report.verdict())}, {"results", report.results}});
}

void to_json(Json& json, const DockerfileOutline& outline) {
  json = {{"path", outline.path}, {"stages", Json::array()}, {"run_lines", Json::array()}};
  for (const auto& [name, base, line] : outline.stages)
    json["stages"].push_back({{"name", name}, {"base", base}, {"line", line}});
  for (const auto& [line, understood, command] : outline.run_lines)
    json["run_lines"].push_back({{"line", line}, {"understood", understood}, {"command", or_null(command)}});
}

std::string inspection_as_json(const InspectReport& report, const RenderOptions&) {
  return json_document("inspect", report.errors,
                       {{"inspections", report.inspections},
                        {"targets", report.targets},
                        {"dockerfiles", report.dockerfiles}});
}

}  // namespace hostfit
