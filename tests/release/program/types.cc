// Every struct, field and enumerator. A struct may gain fields, at its end only.
#include <hostfit/cpu.h>
#include <hostfit/diff.h>
#include <hostfit/gate.h>
#include <hostfit/gpu.h>
#include <hostfit/hostfit.h>
#include <hostfit/inspection.h>
#include <hostfit/limits.h>
#include <hostfit/profile.h>
#include <hostfit/report.h>
#include <hostfit/targets.h>

#include <type_traits>

#include "program.h"

namespace {

using namespace hostfit;

static_assert(static_cast<int>(Change::kMissing) == 0);
static_assert(static_cast<int>(Change::kOlder) == 1);
static_assert(static_cast<int>(Change::kExtra) == 2);
static_assert(static_cast<int>(Change::kNewer) == 3);
static_assert(static_cast<int>(Change::kOther) == 4);

static_assert(static_cast<int>(Verdict::kLoads) == 0);
static_assert(static_cast<int>(Verdict::kFails) == 1);
static_assert(static_cast<int>(Verdict::kError) == 2);
static_assert(static_cast<int>(Verdict::kUnknown) == 3);

static_assert(static_cast<int>(Severity::kError) == 0);
static_assert(static_cast<int>(Severity::kUnknown) == 1);
static_assert(static_cast<int>(Severity::kWarning) == 2);
static_assert(static_cast<int>(Severity::kNote) == 3);

static_assert(static_cast<int>(Stage::kInstall) == 0);
static_assert(static_cast<int>(Stage::kImport) == 1);
static_assert(static_cast<int>(Stage::kCrashAtImport) == 2);
static_assert(static_cast<int>(Stage::kFirstGpuUse) == 3);
static_assert(static_cast<int>(Stage::kFeatureUnavailable) == 4);
static_assert(static_cast<int>(Stage::kRisk) == 5);

// Compiles only if the field has exactly this type.
template <typename Field, typename Struct>
Field Struct::* field(Field Struct::* member) {
  return member;
}

// These are the struct's first fields, in this order and with none between them, so that initialising it by
// position or by designator means what it did.
template <typename Struct, typename... Fields>
void expect_fields(Fields Struct::*... members) {
  static_assert(std::is_aggregate_v<Struct> && std::is_copy_assignable_v<Struct>);
  const Struct by_position{[]() -> Fields { return {}; }()...};
  const auto* start = reinterpret_cast<const char*>(&by_position);
  size_t end = 0;
  const auto comes_next = [&](const void* address, size_t size, size_t alignment) {
    const size_t offset = (end + alignment - 1) / alignment * alignment;
    end = offset + size;
    return address == start + offset;
  };
  expect((comes_next(&(by_position.*members), sizeof(Fields), alignof(Fields)) && ...));
}

void types_of_cpu() {
  expect_fields(field<Text>(&CpuEvidence::file), field<Text>(&CpuEvidence::function),
                field<uint64_t>(&CpuEvidence::address), field<Text>(&CpuEvidence::instruction),
                field<List<Text>>(&CpuEvidence::call_path), field<Text>(&CpuEvidence::source),
                field<Text>(&CpuEvidence::compiler_flags));
  expect_fields(field<Text>(&CpuFeatureUse::feature), field<Text>(&CpuFeatureUse::title),
                field<Text>(&CpuFeatureUse::reason), field<CpuEvidence>(&CpuFeatureUse::evidence),
                field<List<Text>>(&CpuFeatureUse::files));
  expect_fields(field<Text>(&CpuLevel::name), field<Text>(&CpuLevel::description),
                field<List<Text>>(&CpuLevel::features), field<List<Text>>(&CpuLevel::oldest_cpus));
  expect_fields(field<uint64_t>(&CpuCoverage::code_bytes), field<uint64_t>(&CpuCoverage::decoded_bytes),
                field<uint64_t>(&CpuCoverage::undecodable),
                field<uint64_t>(&CpuCoverage::instructions_followed),
                field<uint64_t>(&CpuCoverage::unknown_destinations), field<uint64_t>(&CpuCoverage::cut_short),
                field<List<Text>>(&CpuCoverage::unread_files));
  expect_fields(field<Text>(&CpuRequirements::architecture), field<CpuLevel>(&CpuRequirements::at_load),
                field<CpuLevel>(&CpuRequirements::in_use),
                field<List<CpuFeatureUse>>(&CpuRequirements::required_at_load),
                field<List<CpuFeatureUse>>(&CpuRequirements::required_in_use),
                field<List<CpuFeatureUse>>(&CpuRequirements::dispatched),
                field<CpuCoverage>(&CpuRequirements::coverage));
}

void types_of_diff() {
  expect_fields(field<List<Text>>(&DiffRequest::operands), field<List<Text>>(&DiffRequest::for_paths),
                field<unsigned>(&DiffRequest::jobs));
  expect_fields(field<Text>(&Difference::section), field<Text>(&Difference::name),
                field<Change>(&Difference::change), field<Text>(&Difference::first),
                field<Text>(&Difference::second), field<bool>(&Difference::worse));
  expect_fields(field<List<Text>>(&Comparison::names), field<List<Difference>>(&Comparison::differences),
                field<List<Text>>(&Comparison::not_compared));
  expect_fields(field<bool>(&DiffReport::of_wheels), field<List<Text>>(&DiffReport::first),
                field<List<Comparison>>(&DiffReport::comparisons),
                field<List<InputError>>(&DiffReport::errors));
}

void types_of_gate() {
  expect_fields(field<List<Text>>(&GateRequest::paths), field<Text>(&GateRequest::policy),
                field<Text>(&GateRequest::host), field<bool>(&GateRequest::tree),
                field<bool>(&GateRequest::coverage), field<unsigned>(&GateRequest::jobs));
}

void types_of_gpu() {
  expect_fields(field<Text>(&GpuCoverage::target), field<List<Text>>(&GpuCoverage::gpus),
                field<Text>(&GpuCoverage::support), field<size_t>(&GpuCoverage::covered),
                field<size_t>(&GpuCoverage::containers), field<Text>(&GpuCoverage::minimum_driver));
  expect_fields(field<Text>(&DeviceCodeCount::section), field<Text>(&DeviceCodeCount::role),
                field<Text>(&DeviceCodeCount::kind), field<Text>(&DeviceCodeCount::target),
                field<Text>(&DeviceCodeCount::isa), field<bool>(&DeviceCodeCount::zstd),
                field<size_t>(&DeviceCodeCount::count));
  expect_fields(field<Text>(&CudaFileNeeds::path), field<Text>(&CudaFileNeeds::toolkit),
                field<Text>(&CudaFileNeeds::static_runtime), field<Text>(&CudaFileNeeds::component),
                field<Text>(&CudaFileNeeds::version), field<List<Text>>(&CudaFileNeeds::cubins),
                field<List<Text>>(&CudaFileNeeds::ptx), field<List<DeviceCodeCount>>(&CudaFileNeeds::entries),
                field<Text>(&CudaFileNeeds::minimum_driver),
                field<List<GpuCoverage>>(&CudaFileNeeds::coverage), field<Text>(&CudaFileNeeds::unread));
  expect_fields(field<Text>(&CudaLibraryNeed::name), field<Text>(&CudaLibraryNeed::component),
                field<bool>(&CudaLibraryNeed::linked), field<Text>(&CudaLibraryNeed::path),
                field<Text>(&CudaLibraryNeed::wheel), field<List<Text>>(&CudaLibraryNeed::needed_by));
  expect_fields(field<List<Text>>(&GpuNeeds::toolkits), field<List<Text>>(&GpuNeeds::cubins),
                field<List<Text>>(&GpuNeeds::ptx), field<Text>(&GpuNeeds::minimum_driver),
                field<List<GpuCoverage>>(&GpuNeeds::coverage),
                field<List<CudaLibraryNeed>>(&GpuNeeds::libraries),
                field<List<CudaFileNeeds>>(&GpuNeeds::files));
  expect_fields(field<Text>(&InstalledCudaLibrary::component), field<Text>(&InstalledCudaLibrary::version),
                field<Text>(&InstalledCudaLibrary::path));
  expect_fields(field<Text>(&GpuStack::platform), field<Text>(&GpuStack::driver),
                field<Text>(&GpuStack::cuda_level), field<List<Text>>(&GpuStack::gpus),
                field<List<InstalledCudaLibrary>>(&GpuStack::libraries));
}

void types_of_hostfit() {
  expect_fields(field<Text>(&TargetOverrides::python), field<List<Text>>(&TargetOverrides::environment),
                field<Text>(&TargetOverrides::cpu),
                field<std::optional<uint64_t>>(&TargetOverrides::page_size),
                field<List<Text>>(&TargetOverrides::gpus), field<Text>(&TargetOverrides::driver));
  expect_fields(field<List<Text>>(&CheckRequest::paths), field<List<Text>>(&CheckRequest::targets),
                field<TargetOverrides>(&CheckRequest::overrides), field<List<Text>>(&CheckRequest::imports),
                field<List<Text>>(&CheckRequest::package_notes), field<bool>(&CheckRequest::ignore_tags),
                field<bool>(&CheckRequest::tree), field<bool>(&CheckRequest::coverage),
                field<unsigned>(&CheckRequest::jobs));
  expect_fields(field<List<Text>>(&InspectRequest::paths), field<unsigned>(&InspectRequest::jobs));
  expect_fields(field<List<Text>>(&AuditRequest::paths), field<List<Text>>(&AuditRequest::excluded),
                field<unsigned>(&AuditRequest::jobs));
  expect_fields(field<Text>(&RenderOptions::format), field<bool>(&RenderOptions::color),
                field<bool>(&RenderOptions::verbose), field<size_t>(&RenderOptions::width));
}

void types_of_inspection() {
  expect_fields(field<Text>(&VersionNeed::name), field<List<Text>>(&VersionNeed::libraries),
                field<List<Text>>(&VersionNeed::files), field<List<Symbol>>(&VersionNeed::symbols));
  expect_fields(field<Text>(&VersionFamily::name), field<List<VersionNeed>>(&VersionFamily::versions));
  expect_fields(field<Text>(&LibraryNeed::name), field<Text>(&LibraryNeed::path),
                field<List<Text>>(&LibraryNeed::needed_by));
  expect_fields(field<Text>(&InspectedFile::path), field<Text>(&InspectedFile::kind),
                field<Text>(&InspectedFile::architecture), field<Text>(&InspectedFile::soname),
                field<List<Text>>(&InspectedFile::needed), field<Text>(&InspectedFile::rpath),
                field<Text>(&InspectedFile::runpath), field<Text>(&InspectedFile::python_abi),
                field<Text>(&InspectedFile::string_abi), field<List<Text>>(&InspectedFile::compilers),
                field<Text>(&InspectedFile::problem));
  expect_fields(field<Text>(&Inspection::subject), field<Text>(&Inspection::input),
                field<List<Text>>(&Inspection::tags), field<List<Text>>(&Inspection::architectures),
                field<List<Text>>(&Inspection::libcs), field<List<Text>>(&Inspection::python_abis),
                field<List<Text>>(&Inspection::string_abis), field<List<Text>>(&Inspection::compilers),
                field<List<VersionFamily>>(&Inspection::version_families),
                field<List<LibraryNeed>>(&Inspection::outside_libraries),
                field<List<LibraryNeed>>(&Inspection::bundled_libraries),
                field<List<InspectedFile>>(&Inspection::files),
                field<List<CpuRequirements>>(&Inspection::cpu),
                field<List<Text>>(&Inspection::oldest_releases), field<GpuNeeds>(&Inspection::cuda));
  expect_fields(field<Text>(&FactSection::name), field<std::map<Text, Text>>(&FactSection::facts));
  expect_fields(field<Text>(&TargetDescription::input), field<Text>(&TargetDescription::kind),
                field<Text>(&TargetDescription::origin), field<Text>(&TargetDescription::written_by),
                field<List<Text>>(&TargetDescription::scanned_folders),
                field<List<FactSection>>(&TargetDescription::sections));
  expect_fields(field<List<Inspection>>(&InspectReport::inspections),
                field<List<TargetDescription>>(&InspectReport::targets),
                field<List<InputError>>(&InspectReport::errors));
}

void types_of_limits() {
  expect_fields(field<uint64_t>(&Limits::size), field<uint64_t>(&Limits::ratio),
                field<uint64_t>(&Limits::entries), field<uint64_t>(&Limits::nesting),
                field<uint64_t>(&Limits::work));
}

void types_of_profile() {
  expect_fields(field<Text>(&ProfileRequest::target), field<List<Text>>(&ProfileRequest::included),
                field<TargetOverrides>(&ProfileRequest::overrides), field<unsigned>(&ProfileRequest::jobs));
}

void types_of_report() {
  expect_fields(field<Text>(&InputError::path), field<Text>(&InputError::message));
  expect_fields(field<Text>(&Symbol::name), field<Text>(&Symbol::demangled));
  expect_fields(field<Text>(&SearchedPlace::path), field<Text>(&SearchedPlace::rule),
                field<Text>(&SearchedPlace::outcome));
  expect_fields(field<Text>(&Finding::rule), field<Severity>(&Finding::severity),
                field<Stage>(&Finding::stage), field<Text>(&Finding::message),
                field<Text>(&Finding::loader_message), field<Text>(&Finding::exception),
                field<Text>(&Finding::cause), field<Text>(&Finding::lost), field<List<Text>>(&Finding::files),
                field<List<Text>>(&Finding::through), field<List<Symbol>>(&Finding::symbols),
                field<List<SearchedPlace>>(&Finding::searched), field<List<Text>>(&Finding::fixes),
                field<Text>(&Finding::waiver));
  expect_fields(field<int>(&LoadNode::depth), field<Text>(&LoadNode::name), field<Text>(&LoadNode::path),
                field<Text>(&LoadNode::rule));
  expect_fields(field<Text>(&TargetSummary::name), field<Text>(&TargetSummary::kind),
                field<Text>(&TargetSummary::system), field<Text>(&TargetSummary::libc),
                field<Text>(&TargetSummary::architecture), field<Text>(&TargetSummary::python),
                field<Text>(&TargetSummary::python_path), field<Text>(&TargetSummary::cpu),
                field<std::optional<uint64_t>>(&TargetSummary::page_size),
                field<List<Text>>(&TargetSummary::gpus), field<Text>(&TargetSummary::driver));
  expect_fields(field<List<Text>>(&TagAudit::claimed), field<Text>(&TagAudit::deserved),
                field<Text>(&TagAudit::next), field<List<Finding>>(&TagAudit::blockers));
  expect_fields(field<Text>(&Result::subject), field<List<Text>>(&Result::inputs),
                field<TargetSummary>(&Result::target), field<Verdict>(&Result::verdict),
                field<Text>(&Result::action), field<Text>(&Result::loader_message),
                field<size_t>(&Result::files_loaded), field<List<Text>>(&Result::assumptions),
                field<List<Finding>>(&Result::findings), field<CpuCoverage>(&Result::cpu_coverage),
                field<List<LoadNode>>(&Result::tree), field<std::optional<TagAudit>>(&Result::tags));
  expect_fields(field<Text>(&HardwareSupport::name), field<Text>(&HardwareSupport::support),
                field<Text>(&HardwareSupport::note));
  expect_fields(field<Text>(&HardwareCoverage::subject),
                field<List<HardwareSupport>>(&HardwareCoverage::cpus),
                field<List<HardwareSupport>>(&HardwareCoverage::gpus));
  expect_fields(field<Text>(&CheckReport::command), field<List<Result>>(&CheckReport::results),
                field<List<InputError>>(&CheckReport::errors),
                field<List<HardwareCoverage>>(&CheckReport::coverage));
}

void types_of_targets() {
  expect_fields(field<Text>(&BuiltInTarget::name), field<Text>(&BuiltInTarget::codename),
                field<List<Text>>(&BuiltInTarget::architectures), field<Text>(&BuiltInTarget::libc),
                field<Text>(&BuiltInTarget::glibcxx), field<Text>(&BuiltInTarget::python),
                field<Text>(&BuiltInTarget::cpu_baseline), field<Text>(&BuiltInTarget::basis));
  expect_fields(field<Text>(&NamedHardware::flag), field<Text>(&NamedHardware::name),
                field<List<Text>>(&NamedHardware::aliases), field<Text>(&NamedHardware::description));
  expect_fields(field<List<BuiltInTarget>>(&TargetList::targets),
                field<List<NamedHardware>>(&TargetList::hardware),
                field<List<InputError>>(&TargetList::errors));
}

// What a user who leaves a field out relies on.
void defaults() {
  const CheckRequest request;
  expect(!request.ignore_tags && !request.tree && !request.coverage && request.jobs == 0);
  const GateRequest gated;
  expect(!gated.tree && !gated.coverage && gated.jobs == 0);
  const RenderOptions options;
  expect(options.format == "text" && !options.color && !options.verbose && options.width == 80);
  const Limits limits;
  expect(limits.size >= uint64_t{8} << 30 && limits.ratio >= 100 && limits.entries >= 2'000'000);
  expect(limits.nesting >= 600 && limits.work >= 40'000'000);
  expect(ProfileRequest().target == "host" && CheckReport().command == "check");
  expect(Finding().severity == Severity::kError && Finding().stage == Stage::kImport);
  expect(Result().verdict == Verdict::kLoads && Difference().change == Change::kOther);
}

}  // namespace

void use_every_type() {
  types_of_cpu();
  types_of_diff();
  types_of_gate();
  types_of_gpu();
  types_of_hostfit();
  types_of_inspection();
  types_of_limits();
  types_of_profile();
  types_of_report();
  types_of_targets();
  defaults();
}
