// The report of `inspect` for a person.
#include <fmt/format.h>

#include "render/cpu_text.h"
#include "render/formats.h"
#include "render/gpu_text.h"
#include "render/page.h"
#include "render/target_description.h"

namespace hostfit {
namespace {

void write_heading(std::string_view title, Page& page) {
  page.blank();
  page.line(fmt::format("  {}", title), Page::Style::kBold);
}

void write_summary(const Inspection& inspection, Page& page) {
  page.blank();
  page.line(inspection.subject, Page::Style::kBold);
  page.set_margin(2, 16);
  page.field("tags", page.some(inspection.tags, 4));
  Strings counts;
  for (const auto& [kind, one, many] : {std::tuple("extension", "extension module", ""),
                                        {"library", "library", "libraries"},
                                        {"program", "program", ""},
                                        {"unreadable", "unreadable file", ""}}) {
    const size_t count = std::ranges::count(inspection.files, kind, &InspectedFile::kind);
    if (count != 0) counts.push_back(counted(count, one, many));
  }
  page.field("native files", counts.empty() ? "none" : join(counts, ", "));
  page.field("architecture", join(inspection.architectures, ", "));
  page.field("C library", join(inspection.libcs, ", "));
  page.field("Python ABI", join(inspection.python_abis, ", "));
  page.field("C++ string ABI", join(inspection.string_abis, ", "));
  page.field("oldest systems", join(inspection.oldest_releases, ", "));
  const char* label = "built by";
  for (const std::string& compiler : inspection.compilers) page.field(std::exchange(label, ""), compiler);
  for (const InspectedFile& file : inspection.files) {
    if (!file.problem.empty()) page.field("unreadable", file.path + ": " + file.problem);
  }
}

void write_versions(const Inspection& inspection, Page& page) {
  if (inspection.version_families.empty()) return;
  write_heading(page.verbose() ? "Versions needed" : "Highest versions needed (--verbose lists all)", page);
  page.set_margin(4, 16);
  for (const VersionFamily& family : inspection.version_families) {
    for (const VersionNeed& need : family.versions) {
      Strings symbols;
      for (const Symbol& symbol : need.symbols) symbols.push_back(symbol.demangled);
      page.field(need.name,
                 join(need.libraries, ", ") + (symbols.empty() ? "" : ": " + page.some(symbols, 4)));
      page.field("", "for " + page.some(need.files, 2));
      if (!page.verbose()) break;
    }
  }
}

void write_libraries(std::string_view title, const std::vector<LibraryNeed>& libraries, Page& page) {
  if (libraries.empty()) return;
  write_heading(title, page);
  for (const LibraryNeed& library : libraries) {
    const bool named = page.verbose() || (library.needed_by.size() == 1 && library.path.empty());
    page.paragraph(
        fmt::format("    {:24} ", library.path.empty() ? library.name : library.path), Page::Style::kPlain,
        "for " + (named ? join(library.needed_by, ", ") : counted(library.needed_by.size(), "file")), 8);
  }
}

void write_outline(const DockerfileOutline& outline, Page& page) {
  page.blank();
  page.line(outline.path, Page::Style::kBold);
  page.set_margin(2, 10);
  for (const auto& [name, base, line] : outline.stages)
    page.field(fmt::format("line {}", line), fmt::format("stage {}, on {}", name, base));
  const auto known = std::ranges::count(outline.run_lines, true, &DockerfileOutline::RunLine::understood);
  write_heading(fmt::format("{} of {} understood", known, counted(outline.run_lines.size(), "RUN line")),
                page);
  for (const auto& [line, understood, command] : outline.run_lines)
    page.field(fmt::format("line {}", line), command);
}

}  // namespace

std::string inspection_as_text(const InspectReport& report, const RenderOptions& options) {
  Page page(options);
  for (const Inspection& inspection : report.inspections) {
    write_summary(inspection, page);
    write_versions(inspection, page);
    for (const CpuRequirements& cpu : inspection.cpu) write_cpu_requirements(cpu, page);
    write_libraries("Outside libraries", inspection.outside_libraries, page);
    write_libraries("Bundled libraries", inspection.bundled_libraries, page);
    write_gpu_needs(inspection.cuda, page);
    write_gpu_needs(inspection.rocm, page);
  }
  for (const TargetDescription& target : report.targets) write_target_description(target, page);
  for (const DockerfileOutline& outline : report.dockerfiles) write_outline(outline, page);
  return page.finish();
}

}  // namespace hostfit
