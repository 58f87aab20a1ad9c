#include "cpu/scanned_needs.h"

#include "isa/image/source_lookup.h"
#include "isa/scanning/listing.h"

namespace hostfit {
namespace {

CpuNeed::Reason reason_of(isa::ScannedUse::Kind kind) {
  switch (kind) {
    case isa::ScannedUse::Kind::kExecuted: return CpuNeed::Reason::kExecuted;
    case isa::ScannedUse::Kind::kVersion: return CpuNeed::Reason::kAttributes;
    case isa::ScannedUse::Kind::kCompiled: return CpuNeed::Reason::kCompiled;
    case isa::ScannedUse::Kind::kPresent: break;
  }
  return CpuNeed::Reason::kPresent;
}

void describe_place(const isa::ScannedFile& file, const isa::Excerpt& place, isa::SourceLookup& lookup,
                    CpuEvidence& evidence) {
  evidence.function = lookup.function_at(place.at.address);
  evidence.disassembly = isa::list_around(file.map, place);
  for (const DisassemblyLine& line : evidence.disassembly) {
    if (line.is_at_fault) evidence.instruction = line.text;
  }
  auto [line, flags] = lookup.source_at(place.at.address);
  evidence.source = std::move(line);
  evidence.compiler_flags = std::move(flags);
}

CpuNeeds needs_in(const std::vector<ScannedLoad>& loads, isa::Family family, const isa::FeatureSet& has) {
  CpuNeeds found{family};
  std::set<std::pair<CpuNeed::Reason, size_t>> described;
  for (const auto& [attempt, path, file] : loads) {
    if (!file->is_readable) add_once(found.coverage.unread_files, path);
    found.coverage.code_bytes += file->scan.code_bytes;
    found.coverage.decoded_bytes += file->scan.decoded_bytes;
    found.coverage.undecodable += file->scan.undecodable;
    std::optional<isa::SourceLookup> lookup;
    for (const isa::ScannedUse& use : file->uses) {
      if (has[use.feature]) continue;
      CpuNeed need{.reason = reason_of(use.kind),
                   .feature = use.feature,
                   .attempt = attempt,
                   .evidence = {.file = path, .address = use.place.at.address},
                   .last_words = use.is_at_load() ? "Illegal instruction" : ""};
      if (described.emplace(need.reason, need.feature).second) {
        if (!lookup) lookup.emplace(file->bytes.view());
        describe_place(*file, use.place, *lookup, need.evidence);
      }
      found.needs.push_back(std::move(need));
    }
  }
  return found;
}

}  // namespace

CpuNeeds scanned_needs_of(const Startup& startup) {
  return needs_in(startup.scanned, startup.processor.family, startup.processor.has);
}

CpuNeeds survey_scanned_needs(const Input& input, isa::Family family, Session& session) {
  std::vector<ScannedLoad> loads;
  std::vector<isa::FileToScan> files;
  for (const NativeFile& file : input.native_files()) {
    if (!isa::is_scanned(*file.facts, family)) continue;
    loads.push_back({0, input.name_of(file)});
    files.push_back({file.facts, [&] {
                       return FileSystem(input.mounts[file.mount].tree).read(file.path).value_or(Bytes());
                     }});
  }
  auto scanned = isa::scan_files(files, session);
  for (size_t index = 0; index < loads.size(); ++index) loads[index].file = std::move(scanned[index]);
  return needs_in(loads, family, {});
}

}  // namespace hostfit
