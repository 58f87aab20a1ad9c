#include "render/cpu_text.h"

#include <fmt/format.h>

#include "base/bytes.h"
#include "cpu/requirements.h"
#include "render/disassembly.h"

namespace hostfit {
namespace {

Strings titles_of(const std::vector<CpuFeatureUse>& uses) {
  Strings titles;
  for (const CpuFeatureUse& use : uses) titles.push_back(use.title);
  return titles;
}

void write_evidence(const std::vector<CpuFeatureUse>& uses, Page& page) {
  for (const CpuFeatureUse& use : uses) {
    const std::string place = describe(use.evidence);
    const std::string why = use.reason == "isa-note" ? "declared by an ISA note"
                            : use.reason == "refusal"
                                ? "a CPU test gives up without it" + (place.empty() ? "" : " " + place)
                                : place;
    page.field("", fmt::format("{}: {}, in {}", use.title, why, page.some(use.files, 1)));
    if (use.evidence.call_path.size() > 1) page.field("", "through " + join(use.evidence.call_path, " → "));
    write_disassembly("", use.evidence.disassembly, page);
    if (!page.verbose()) break;
  }
}

void write_required(std::string_view label, const CpuLevel& level, const std::vector<CpuFeatureUse>& uses,
                    Page& page) {
  page.field(label, level.description + (uses.empty() ? "" : ", for " + join(titles_of(uses), ", ")));
  write_evidence(uses, page);
}

void write_levels(const CpuRequirements& requirements, Page& page) {
  write_required("at load", requirements.at_load, requirements.required_at_load, page);
  if (!requirements.required_in_use.empty())
    write_required("in use", requirements.in_use, requirements.required_in_use, page);
  const Strings& oldest = requirements.in_use.oldest_cpus;
  page.field("oldest CPUs", oldest.empty() ? "none that hostfit knows" : join(oldest, ", "));
}

}  // namespace

void write_cpu_requirements(const CpuRequirements& requirements, Page& page) {
  page.blank();
  page.line(page.verbose() ? "  CPU" : "  CPU (--verbose gives evidence for each feature)",
            Page::Style::kBold);
  page.set_margin(4, 16);
  // Of POWER and s390x code, nothing is known to be required.
  const auto scanned = isa::scanned_family_of(requirements.architecture);
  if (!scanned || scanned == isa::Family::kArm32) write_levels(requirements, page);
  page.field("dispatched", page.some(titles_of(requirements.dispatched), 12));
  if (page.verbose()) write_evidence(requirements.dispatched, page);
  page.field("not reached", page.some(titles_of(requirements.not_reached), 12));
  if (page.verbose()) write_evidence(requirements.not_reached, page);
  if (!requirements.present.empty()) {
    page.field("present", join(titles_of(requirements.present), ", ") + " (not known to be required)");
    if (page.verbose()) write_evidence(requirements.present, page);
  }

  const CpuCoverage& coverage = requirements.coverage;
  const std::string gaps = describe_gaps(coverage);
  const std::string followed =
      scanned ? "" : ", " + counted(coverage.instructions_followed, "instruction") + " followed";
  page.field(
      "examined",
      fmt::format("{}% of {} KB of code decoded{}{}",
                  100 * coverage.decoded_bytes / std::max<uint64_t>(coverage.code_bytes, 1),
                  round_up(coverage.code_bytes, 1000) / 1000, followed, gaps.empty() ? "" : "; " + gaps));
}

}  // namespace hostfit
