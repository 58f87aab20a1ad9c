#include "imports/python_process.h"

#include <fmt/format.h>

#include <cstdlib>

#include "base/path.h"
#include "gpu_facts/cuda/cuda_library.h"
#include "imports/byte_code.h"
#include "imports/package_dependencies.h"
#include "imports/projects/numpy.h"
#include "imports/summaries.h"
#include "imports/survey/packages.h"
#include "target/built_in.h"
#include "target/denials.h"
#include "target/library_folders.h"
#include "target/library_packages.h"
#include "target/releases.h"

namespace hostfit {
namespace {

// A plug-in that lacks NVIDIA's libraries only warns, and should name them rather than NumPy or the like.
bool is_plug_in_without_cuda(const Deployment& deployment, const InstalledFile& file,
                             const LoadResult& result) {
  const auto is_for_gpus = [](const UnmetRequirement& unmet) {
    return may_bring_cuda(unmet.requirement->name);
  };
  return !file.is_extension() && result.failure() && cuda_library_named(result.failure()->name) &&
         std::ranges::none_of(deployment.unmet_requirements(), is_for_gpus) &&
         std::ranges::any_of(deployment.native_files(), &InstalledFile::is_extension);
}

// conda's Python is patched to look in sys.prefix first. Empty when that finds nothing.
std::string find_in_conda_prefix(const Deployment& deployment, std::string_view name) {
  if (deployment.conda_prefix().empty() || name.empty()) return "";
  for (const std::string& file : {std::string(name), fmt::format("lib{}.so", name)}) {
    std::string path = file.starts_with('/') ? file : join_path(deployment.prefix() + "/lib", file);
    const Resolved found = deployment.files().resolve(path);
    if (found.is_file() || found.is_folder()) return path;
  }
  return "";
}

// The assumption is part of the platform, since imports are remembered by that (import_memo.h).
python::Platform platform_assuming(const Process& started, const AssumedFixed& assumed) {
  python::Platform platform = started.platform();
  platform.may_call_anything = assumed.calls_anything;
  platform.spared_functions = assumed.spared_functions;
  return platform;
}

}  // namespace

const Fault* obstacle(const LoadResult& result) {
  if (const Fault* failure = result.failure()) return failure;
  const auto unknown = std::ranges::find(result.faults, Fault::Effect::kUnknown, &Fault::effect);
  return unknown != result.faults.end() ? &*unknown : nullptr;
}

FailureCause cause_of(const Fault& fault) {
  using enum Fault::Kind;
  const std::string& what = fault.kind == kVersionMissing ? fault.provider.path
                            : !fault.name.empty()         ? fault.name
                            : !fault.symbols.empty()      ? fault.symbols.front()
                            : fault.provider.facts        ? fault.provider.path
                                                          : fault.requester.path;
  return {fault.kind, fault.version.starts_with("GLIBC_") ? "glibc" : what};
}

PythonProcess::PythonProcess(const Deployment& deployment, const Process& started,
                             const ImportOptions& options, AssumedFixed assumed)
    : deployment_(deployment),
      files_(deployment.files()),
      process_(started),
      assumed_(std::move(assumed)),
      platform_(platform_assuming(started, assumed_)),
      importer_(*this, identity_of(deployment.artifact(), deployment.session()), options.notes,
                deployment.session()) {}

python::Outcome PythonProcess::import(std::string_view module) {
  process_.summaries().expect(cut(module, ":").first);
  return importer_.follow_import(module);
}

std::shared_ptr<const python::ParsedSource> PythonProcess::read_source(std::string_view path) {
  return process_.summaries().source(path);
}

std::set<const ObjectFacts*> PythonProcess::loaded_facts() const {
  std::set<const ObjectFacts*> loaded;
  for (const LoadedFile& file : process_.loader().loaded_files()) loaded.insert(file.facts.get());
  return loaded;
}

std::optional<std::vector<int>> PythonProcess::gpus(python::GpuQuestion question) {
  const Target& target = deployment_.target();
  const GpuHost& host = target.gpu;
  if (!host.has_gpu() && host.amd_gpus.empty() && target.kind != Target::Kind::kHost) return std::nullopt;
  if (question == python::GpuQuestion::kAmd) return std::vector<int>(host.amd_gpus.size());
  std::vector<int> capabilities;
  if (!host.has_gpu() || host.hides_gpus(target.environment)) return capabilities;
  if (question == python::GpuQuestion::kAnyNvidia || host.gpus.empty()) return std::vector<int>(1);
  for (const Gpu& gpu : host.gpus) capabilities.push_back(gpu.sm);
  return capabilities;
}

python::PathKind PythonProcess::kind_of(std::string_view path) {
  using enum python::PathKind;
  const Resolved found = files_.resolve(path);
  return found.is_folder() ? kFolder : found.is_file() ? kFile : found.is_unseen() ? kUnseen : kAbsent;
}

Denial PythonProcess::denial_of(FileUse use, std::string_view path, bool is_read_only) {
  const std::string file(path);
  const Denial denial = hostfit::denial_of(use, file, deployment_.target(), files_, is_read_only);
  return denial.error != 0 && use == FileUse::kRead && has_fresh_byte_code(file, deployment_) ? Denial()
                                                                                              : denial;
}

std::string PythonProcess::real_path(std::string_view path) {
  const Resolved found = files_.resolve(path);
  return found.is_file() || found.is_folder() ? found.path : normal_path(path);
}

// A missing library is unknown while a dependency that may bring it is not supplied. Only the system's
// well-known libraries are past doubt, when nothing else is missing.
void PythonProcess::allow_for_dependencies(LoadResult& result) const {
  allow_for_packages(deployment_, result);
  const auto is_missing = [](const Fault& fault) { return fault.kind == Fault::Kind::kLibraryMissing; };
  const auto first = std::ranges::find_if(
      result.faults, [&](const Fault& fault) { return is_missing(fault) && !packages_with(fault.name); });
  if (first == result.faults.end() || deployment_.unmet_requirements().empty()) return;
  const Distribution* owner = first->chain.empty() ? nullptr : deployment_.owner_of(first->chain.front());
  Strings projects;
  for (const UnmetRequirement& unmet : deployment_.unmet_requirements()) {
    if (unmet.may_come_later() && (!owner || unmet.wanted_by == owner))
      add_once(projects, unmet.requirement->name);
  }
  if (projects.empty()) return;
  for (Fault& fault : result.faults) {
    if (!is_missing(fault)) continue;
    fault.kind = Fault::Kind::kLibraryNotSupplied;
    fault.effect = Fault::Effect::kUnknown;
    fault.detail = list_in_words(projects, 4, "or");
  }
}

LoadResult PythonProcess::try_load(const InstalledFile& file, const Strings& global_first) const {
  Process copy(process_);
  for (const std::string& path : global_first) copy.open(path, {.global = true}, ctypes_handle_);
  LoadResult result = file.kind == NativeFile::Kind::kExtension
                          ? copy.import_extension(file.path, file.module)
                          : copy.open(file.path, {}, ctypes_handle_);
  suppose_libraries(deployment_.target(), result);
  if (!is_plug_in_without_cuda(deployment_, file, result)) allow_for_dependencies(result);
  return result;
}

// An empty `module` means a plain dlopen.
python::Opened PythonProcess::attempt(std::string_view name, std::string_view module, python::OpenMode mode) {
  using enum python::Opened::Status;
  Record& record = records_.emplace_back(Record{std::string(name), !module.empty()});
  const size_t caller = mode.caller ? records_[*mode.caller].result.handle : ctypes_handle_;
  const auto load = [&](bool keep_on_failure) {
    const DlopenMode flags{mode.global,  mode.lazy,       mode.deep_bind,
                           mode.no_load, keep_on_failure, mode.is_guarded};
    return module.empty() ? process_.open(record.name, flags, caller)
                          : process_.import_extension(record.name, std::string(module), flags);
  };
  record.result = load(false);
  const bool unloaded = record.result.failure() != nullptr;
  record.is_supposed = suppose_libraries(deployment_.target(), record.result);
  if (record.is_supposed && unloaded && obstacle(record.result) == nullptr) load(true);
  allow_for_dependencies(record.result);
  const Fault* fault = obstacle(record.result);
  python::Opened opened{.attempt = records_.size() - 1};
  if (fault == nullptr) {
    process_.summaries().note_load(record.result, record.is_extension);
    return opened;
  }

  record.is_assumed_fixed = assumed_.causes.contains(cause_of(*fault)) ||
                            (assumed_.all_unseen && fault->effect == Fault::Effect::kUnknown);
  if (record.is_assumed_fixed) {
    if (unloaded) load(true);
    return opened;
  }
  opened.status = fault->effect == Fault::Effect::kDeath ? kKilled : kFailed;
  opened.error = fault->line;
  return opened;
}

std::string PythonProcess::extension_file(const std::string& stem) const {
  for (const std::string& suffix : platform_.extension_suffixes) {
    if (files_.resolve(stem + suffix).is_file()) return stem + suffix;
  }
  return "";
}

python::Opened PythonProcess::import_extension(std::string_view path, std::string_view module,
                                               python::OpenMode mode) {
  python::Opened opened = attempt(path, module, mode);
  if (opened.status != python::Opened::Status::kLoaded) return opened;
  is_past_refuser_ |= path == assumed_.refuser;
  for (const LoadedFile& file : records_.back().result.added) {
    const auto mismatch =
        mode.is_guarded && !is_past_refuser_ ? find_numpy_mismatch(deployment_, file) : std::nullopt;
    if (mismatch) refusals_.emplace(path, mismatch->error());
  }
  if (const auto refusal = refusals_.find(path); refusal != refusals_.end()) {
    records_.back().has_refused = true;
    opened.startup.refusal = refusal->second;
    return opened;
  }
  opened.startup = process_.summaries().startup(std::string(path), module, records_.back().result);
  return opened;
}

// Only when the build shows what is compiled in: by exporting those init functions, or by having even the
// basic modules as files.
bool PythonProcess::lacks_standard_extension(const std::string& folder, std::string_view module) const {
  bool shows_built_ins =
      !extension_file(folder + "/array").empty() && !extension_file(folder + "/select").empty();
  for (const LoadedFile& file : process_.startup().added) {
    if (file.facts->exports.has(fmt::format("PyInit_{}", module))) return false;
    shows_built_ins |= file.facts->exports.has("PyInit_posix");
  }
  return shows_built_ins;
}

python::Opened PythonProcess::import_standard_extension(std::string_view module, bool is_required) {
  const Interpreter& interpreter = deployment_.python()->interpreter;
  if (standard_extensions_.contains(module) || assumed_.modules.contains(module)) return {};
  python::Opened absent{.status = python::Opened::Status::kAbsent,
                        .error = fmt::format("No module named '{}'", module)};
  if (interpreter.is_assumed()) {
    const Release* release = deployment_.target().release;
    const auto lacking = release != nullptr && is_required
                             ? doubtful_extension(files_, interpreter.version, module)
                             : std::nullopt;
    if (!lacking) return {};
    if (lacking->empty()) return absent;
    // On a copy, since a file whose libraries are unseen stays loaded.
    const LoadResult result = Process(process_).open(*lacking);
    return result.failure() || result.unknown() ? attempt(*lacking, module, {}) : python::Opened();
  }
  const std::string& home = deployment_.python_home();
  bool is_absent = false;
  for (const char* libraries : {"lib", "lib64"}) {
    const std::string folder =
        join_path(home, fmt::format("{}/python{}/lib-dynload", libraries, interpreter.version.text()));
    const std::string file = extension_file(join_path(folder, module));
    if (file.empty()) {
      is_absent |= is_required && !files_.list(folder).empty() && lacks_standard_extension(folder, module);
      continue;
    }
    const LoadResult result = process_.open(file);
    if (result.failure()) return is_required ? attempt(file, module, {}) : python::Opened();
    for (const LoadedFile& added : result.added) process_.summaries().note_system_file(added);
    // ctypes calls dlopen from this module, whose RPATH then counts.
    if (module == "_ctypes") ctypes_handle_ = result.handle;
    standard_extensions_.emplace(module);
    return {};
  }
  return is_absent ? absent : python::Opened();
}

std::string PythonProcess::library_version(std::string_view module) {
  if (!module.starts_with("lib") && !standard_extensions_.contains(module)) return "";
  const bool is_sqlite = has_text(module, "sqlite3");
  const auto is_its_library = [&](const LoadedFile& file) {
    return file.facts && file.facts->soname.starts_with(is_sqlite ? "libsqlite3.so" : "libcrypto.so");
  };
  const auto& loaded = process_.loader().loaded_files();
  if (std::ranges::count_if(loaded, is_its_library) != 1) return "";
  return std::ranges::find_if(loaded, is_its_library)->facts->runtime.library_version;
}

bool PythonProcess::has_failing_file(std::string_view path) {
  const auto places = shared_objects_below(files_, path);
  const auto loaded = loaded_facts();
  // One copy takes them all, so that the libraries which they share are linked once.
  Process copy(process_);
  return !places || std::ranges::any_of(*places, [&](const std::string& place) {
    const FactsPointer facts = files_.object(place);
    return (!facts || !loaded.contains(facts.get())) && obstacle(copy.open(place));
  });
}

python::Opened PythonProcess::open_library(std::string_view name, python::OpenMode mode) {
  return attempt(name, "", mode);
}

std::optional<std::string> PythonProcess::symbol_error(size_t attempt, std::string_view symbol) {
  const bool is_global = attempt == python::kGlobalScope;
  if (!is_global &&
      (attempt >= records_.size() || records_[attempt].is_supposed || obstacle(records_[attempt].result)))
    return std::nullopt;
  const size_t handle = is_global ? 0 : records_[attempt].result.handle;
  if (process_.loader().defines(handle, symbol)) return "";
  const auto defines_it = [&](const LoadedFile& file) {
    return file.facts && file.facts->exports.has(symbol);
  };
  // Compiled code may have made any library global.
  if (is_global && std::ranges::any_of(process_.loader().loaded_files(), defines_it)) return std::nullopt;
  if (deployment_.loader().libc == Libc::kMusl) return fmt::format("Symbol not found: {}", symbol);
  return fmt::format("{}: undefined symbol: {}", process_.loader().loaded_files()[handle].path, symbol);
}

std::optional<std::string> PythonProcess::find_library(std::string_view name) {
  auto soname = search_for_library(name);
  if (soname) add_once(soname->empty() ? missed_searches_ : found_searches_, name);
  return soname;
}

std::string PythonProcess::library_still_missed(const std::string& name) const {
  const auto is_missed = [&](const std::string& each) {
    return std::ranges::none_of(found_searches_,
                                [&](const std::string& found) { return found.starts_with(each + "-"); });
  };
  const auto next =
      std::find_if(std::ranges::find(missed_searches_, name), missed_searches_.end(), is_missed);
  return next == missed_searches_.end() ? name : *next;
}

// CPython asks `ldconfig -p`, and then the linker, which also looks on LD_LIBRARY_PATH. Alpine's is patched
// to look in the default folders.
std::optional<std::string> PythonProcess::search_for_library(std::string_view name) {
  if (std::string own = find_in_conda_prefix(deployment_, name); !own.empty()) return own;
  const LoaderConfig& loader = deployment_.loader();
  const std::string stem = fmt::format("lib{}.", name);
  for (const std::string& soname : deployment_.target().supposed_libraries) {
    if (soname.starts_with(stem)) return soname;
  }
  const auto newest = std::find_if(loader.cache.rbegin(), loader.cache.rend(),
                                   [&](const auto& entry) { return entry.first.starts_with(stem); });
  if (newest != loader.cache.rend()) return newest->first;
  bool unseen = false;
  Strings folders = loader.default_folders;
  const std::string library_path = value_in(loader.environment, "LD_LIBRARY_PATH");
  for (const std::string_view folder : words(library_path, ":")) folders.emplace_back(folder);
  for (const std::string& folder : folders) {
    unseen = unseen || files_.resolve(join_path(folder, stem + "so")).is_unseen();
    for (const std::string& file : files_.list(folder)) {
      if (!file.starts_with(stem + "so")) continue;
      if (loader.libc == Libc::kGlibc) return std::nullopt;
      const std::string source =
          files_.read_text(fmt::format("{}/lib/python{}/ctypes/util.py", deployment_.python_home(),
                                       deployment_.python()->interpreter.version.text()));
      if (has_text(source, "musl")) return file;
      // Without a cache entry or the patch, it depends on which tools are installed.
      const bool has_tools =
          std::ranges::any_of(std::array{"/usr/bin/gcc", "/usr/bin/cc", "/usr/bin/ld"},
                              [&](const char* tool) { return files_.resolve(tool).error == 0; });
      return source.empty() || has_tools ? std::nullopt : std::optional<std::string>("");
    }
  }
  if (unseen && (assumed_.all_unseen || contains(assumed_.searches, name))) return std::nullopt;
  if (unseen) unseen_searches_.emplace_back(name);
  return "";
}

python::Supply PythonProcess::supply_of(std::string_view top_level_module) {
  using enum python::Supply;
  const Release* release = deployment_.target().release;
  if (release && contains(words((*release->family)["modules"]), top_level_module)) return kLikely;
  python::Supply supply = assumed_.modules.contains(top_level_module) ? kLikely
                          : deployment_.unsupplied_packages().empty() ? kNo
                                                                      : kPossible;
  // System packages that could not be fetched leave the system's own Python open.
  const std::string_view home = parent_path(deployment_.python()->interpreter.path);
  if ((home == "/usr/bin" || home == "/bin") && !deployment_.target().profile &&
      files_.resolve(join_path("/usr/lib/python3/dist-packages", top_level_module)).is_unseen())
    supply = std::max(supply, kPossible);
  const auto& unbuilt = deployment_.artifact().installation.lacking;
  for (const PackageVerdict& package : unbuilt) {
    if (is_likely_source(package.name, top_level_module)) supply = std::max(supply, kLikely);
  }
  for (const UnmetRequirement& unmet : deployment_.unmet_requirements()) {
    if (unmet.supplied || std::ranges::count(unbuilt, unmet.requirement->name, &PackageVerdict::name) != 0)
      continue;
    const bool is_likely = is_likely_source(unmet.requirement->name, top_level_module);
    supply = std::max(supply, unmet.is_absent ? (is_likely ? kUninstalled : kNo)
                              : is_likely     ? kLikely
                                              : kPossible);
  }
  return supply;
}

}  // namespace hostfit
