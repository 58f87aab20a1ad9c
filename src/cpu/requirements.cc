#include "cpu/requirements.h"

#include <fmt/format.h>

#include "cpu/scanned_needs.h"

namespace hostfit {
namespace {

// In the order of CpuNeed::Reason.
constexpr std::array kReasonNames = {"executed", "refusal", "isa-note",  "attributes",  "reached", "compiled",
                                     "guarded",  "variant", "undecided", "not-reached", "present"};

struct SurveyMemo {
  std::mutex lock;
  // Weak, so that an input can go while no other can take its key.
  std::map<std::weak_ptr<const Input>, std::vector<CpuRequirements>, std::owner_less<>> by_input;
};

CpuLevel cpu_level_of(isa::Family family, const isa::FeatureSet& set) {
  CpuLevel level{isa::level_of(family, set), isa::describe_level(family, set)};
  for (const size_t feature : isa::members(set)) level.features.emplace_back(isa::features()[feature].name);
  for (const Cpu* cpu : isa::oldest_cpus(family, set)) level.oldest_cpus.push_back(cpu->name);
  return level;
}

CpuRequirements classify_needs(CpuNeeds found, std::string architecture) {
  CpuRequirements requirements{.architecture = std::move(architecture),
                               .coverage = std::move(found.coverage)};
  std::ranges::stable_sort(found.needs, {},
                           [](const CpuNeed& need) { return std::pair(need.feature, need.reason); });
  isa::FeatureSet at_load;
  isa::FeatureSet in_use;
  const auto class_of = [&](const CpuNeed& need) {
    if (need.reason == CpuNeed::Reason::kPresent) return &requirements.present;
    if (need.reason > CpuNeed::Reason::kVariant) return &requirements.not_reached;
    return need.is_at_load()    ? &requirements.required_at_load
           : need.is_required() ? &requirements.required_in_use
                                : &requirements.dispatched;
  };
  const CpuNeed* first = nullptr;
  for (const CpuNeed& need : found.needs) {
    if (first == nullptr || first->feature != need.feature) {
      first = &need;
      const isa::Feature& feature = isa::features()[need.feature];
      class_of(need)->push_back({std::string(feature.name), std::string(feature.title),
                                 kReasonNames.at(static_cast<size_t>(need.reason)), need.evidence});
      at_load[need.feature] = need.is_at_load();
      in_use[need.feature] = need.is_required();
    }
    if (class_of(need) == class_of(*first)) add_once(class_of(need)->back().files, need.evidence.file);
  }
  requirements.at_load = cpu_level_of(found.family, at_load);
  requirements.in_use = cpu_level_of(found.family, in_use);
  return requirements;
}

std::set<std::string> architectures_of(const Input& input) {
  std::set<std::string> architectures;
  for (const NativeFile& file : input.native_files()) {
    if (file.facts->is_elf()) architectures.insert(file.facts->architecture_name());
  }
  return architectures;
}

}  // namespace

const std::vector<CpuRequirements>& cpu_requirements_of(const InputPointer& input, Session& session) {
  auto& memo = memo_of<SurveyMemo>(session);
  const std::scoped_lock lock(memo.lock);
  if (const auto known = memo.by_input.find(input); known != memo.by_input.end()) return known->second;
  std::vector<CpuRequirements> all;
  for (const std::string& architecture : architectures_of(*input)) {
    if (const auto family = isa::family_of(architecture))
      all.push_back(classify_needs(survey_cpu_needs(*input, *family, session), architecture));
  }
  return memo.by_input[input] = std::move(all);
}

std::vector<CpuRequirements> scanned_requirements_of(const Input& input, Session& session) {
  std::vector<CpuRequirements> all;
  for (const std::string& architecture : architectures_of(input)) {
    if (const auto family = isa::scanned_family_of(architecture))
      all.push_back(classify_needs(survey_scanned_needs(input, *family, session), architecture));
  }
  return all;
}

std::string describe(const CpuEvidence& evidence) {
  if (evidence.function.empty()) return "";
  Strings origin = {evidence.source, evidence.compiler_flags};
  std::erase(origin, "");
  return fmt::format("{}at {:#x} in {}{}",
                     evidence.instruction.empty() ? "" : "`" + evidence.instruction + "` ", evidence.address,
                     evidence.function, origin.empty() ? "" : " (" + join(origin, ", ") + ")");
}

std::string describe_gaps(const CpuCoverage& coverage) {
  Strings gaps;
  const auto note = [&](uint64_t count, std::string_view noun, std::string_view rest) {
    if (count != 0) gaps.push_back(fmt::format("{} {}", counted(count, noun), rest));
  };
  note(coverage.unknown_destinations, "call", "with an unknown destination");
  note(coverage.cut_short, "path", "cut short");
  note(coverage.undecodable, "place", "not decoded");
  note(coverage.unread_files.size(), "file", "not read");
  return list_in_words(gaps);
}

}  // namespace hostfit
