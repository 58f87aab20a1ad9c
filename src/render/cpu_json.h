// The JSON forms of hostfit/cpu.h, which nlohmann finds by argument-dependent lookup.
#pragma once

#include <nlohmann/json.hpp>

#include "hostfit/cpu.h"
#include "isa/features.h"

namespace hostfit {

inline void to_json(nlohmann::ordered_json& json, const DisassemblyLine& line) {
  json = {
      {"address", line.address}, {"bytes", line.bytes}, {"text", line.text}, {"at_fault", line.is_at_fault}};
}

inline void to_json(nlohmann::ordered_json& json, const CpuEvidence& evidence) {
  const auto or_null = [](const std::string& text) {
    return text.empty() ? nlohmann::ordered_json() : nlohmann::ordered_json(text);
  };
  json = {{"file", evidence.file},
          {"function", or_null(evidence.function)},
          {"address", evidence.address},
          {"instruction", or_null(evidence.instruction)},
          {"call_path", evidence.call_path},
          {"source", or_null(evidence.source)},
          {"compiler_flags", or_null(evidence.compiler_flags)}};
  if (!evidence.disassembly.empty()) json["disassembly"] = evidence.disassembly;
}

inline void to_json(nlohmann::ordered_json& json, const CpuFeatureUse& use) {
  json = {{"feature", use.feature},
          {"title", use.title},
          {"reason", use.reason},
          {"evidence", use.evidence},
          {"files", use.files}};
}

inline void to_json(nlohmann::ordered_json& json, const CpuLevel& level) {
  json = {{"level", level.name},
          {"description", level.description},
          {"features", level.features},
          {"oldest_cpus", level.oldest_cpus}};
}

inline void to_json(nlohmann::ordered_json& json, const CpuCoverage& coverage) {
  json = {{"code_bytes", coverage.code_bytes},
          {"decoded_bytes", coverage.decoded_bytes},
          {"undecodable", coverage.undecodable},
          {"instructions_followed", coverage.instructions_followed},
          {"unknown_destinations", coverage.unknown_destinations},
          {"cut_short", coverage.cut_short},
          {"unread_files", coverage.unread_files}};
}

inline void to_json(nlohmann::ordered_json& json, const CpuRequirements& requirements) {
  json = {{"architecture", requirements.architecture},
          {"at_load", requirements.at_load},
          {"in_use", requirements.in_use},
          {"required_at_load", requirements.required_at_load},
          {"required_in_use", requirements.required_in_use},
          {"dispatched", requirements.dispatched},
          {"not_reached", requirements.not_reached},
          {"coverage", requirements.coverage}};
  if (isa::scanned_family_of(requirements.architecture)) json["present"] = requirements.present;
}

}  // namespace hostfit
