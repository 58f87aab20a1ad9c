#include "isa/scanning/scanned_file.h"

#include <mutex>

#include "base/error.h"
#include "isa/image/code_loads.h"

namespace hostfit::isa {
namespace {

struct ScanMemo {
  std::mutex lock;
  std::map<FactsPointer, std::shared_ptr<const ScannedFile>> by_file;
};

std::vector<ScannedUse> classify_uses(const CodeMap& map, const Scan& scan) {
  using enum ScannedUse::Kind;
  std::vector<ScannedUse> uses;
  FeatureSet executed;
  for (const auto& [feature, place] : scan.executed) {
    if (!map.declared[feature]) continue;
    uses.push_back({feature, kExecuted, place});
    executed.set(feature);
  }
  for (const auto& [feature, use] : scan.uses) {
    if (executed[feature]) continue;
    const bool is_required = map.declared[feature] && (!map.tests_cpu || scan.is_used_throughout(feature));
    uses.push_back({feature,
                    !is_required                   ? kPresent
                    : features()[feature].optional ? kCompiled
                                                   : kVersion,
                    use.first});
  }
  return uses;
}

}  // namespace

bool is_scanned(const ObjectFacts& facts, Family family) {
  return facts.is_elf() && scanned_family_of(facts.architecture_name()) == family && !is_c_library(facts);
}

std::vector<std::shared_ptr<const ScannedFile>> scan_files(const std::vector<FileToScan>& files,
                                                           Session& session) {
  auto& memo = memo_of<ScanMemo>(session);
  const std::scoped_lock lock(memo.lock);
  std::map<FactsPointer, std::shared_ptr<ScannedFile>> fresh;
  std::vector<ScannedFile*> readable;
  std::vector<const CodeMap*> maps;
  for (const FileToScan& each : files) {
    if (memo.by_file.contains(each.facts) || fresh.contains(each.facts)) continue;
    ScannedFile& file = *(fresh[each.facts] = std::make_shared<ScannedFile>());
    try {
      file.bytes = each.read();
      file.map = read_code_map(*each.facts, file.bytes.view());
    } catch (const Error&) {
      continue;
    }
    file.is_readable = true;
    readable.push_back(&file);
    maps.push_back(&file.map);
  }
  std::vector<Scan> scans = scan_code(maps, session);
  for (size_t index = 0; index < readable.size(); ++index) {
    readable[index]->uses = classify_uses(*maps[index], scans[index]);
    readable[index]->scan = std::move(scans[index]);
  }
  memo.by_file.insert(fresh.begin(), fresh.end());
  std::vector<std::shared_ptr<const ScannedFile>> all;
  all.reserve(files.size());
  for (const FileToScan& each : files) all.push_back(memo.by_file.at(each.facts));
  return all;
}

}  // namespace hostfit::isa
