#include "imports/process.h"

#include <fmt/format.h>

#include <ranges>

#include "base/session.h"
#include "deploy/machine.h"
#include "imports/python_platform.h"
#include "imports/summaries.h"
#include "loader/binding_memo.h"

namespace hostfit {
namespace {

bool is_api_listed(PythonVersion version) {
  return contains(pythons_exporting("*", version.free_threaded), version.minor);
}

// The exports of an interpreter that is only assumed.
ExportTable assumed_exports(const Deployment& deployment, PythonVersion version) {
  std::vector<std::string_view> names = python_api(version);
  // For a version newer than the table, nothing is known to be missing.
  if (!is_api_listed(version)) {
    for (const InstalledFile& file : deployment.native_files()) {
      for (const Reference& reference : file.facts->references) {
        if (is_python_symbol(reference.name)) add_once(names, reference.name);
      }
    }
  }
  ExportTable exports;
  for (const std::string_view name : names) exports.add(name, {.hash = symbol_hash(name)});
  exports.index();
  return exports;
}

// Targets with the same stand-in get the same facts, so that their loaders can share work.
struct StandIns {
  std::mutex lock;
  std::map<std::tuple<const void*, const Architecture*, std::string, Strings>, FactsPointer> known;
};

LoadedFile stand_in(const Deployment& deployment, std::optional<PythonVersion> python,
                    const Strings& libraries) {
  const std::string name = python ? "python" + python->text() : "program";
  const Architecture* architecture = deployment.loader().architecture;
  const void* artifact =
      python && !is_api_listed(*python) ? identity_of(deployment.artifact(), deployment.session()) : nullptr;
  auto& memo = memo_of<StandIns>(deployment.session());
  const std::scoped_lock lock(memo.lock);
  FactsPointer& known = memo.known[{artifact, architecture, name, libraries}];
  if (known) return {name, known};
  ObjectFacts facts{.format = FileFormat::kElf, .architecture = architecture, .executable_stack = false};
  if (python) facts.exports = assumed_exports(deployment, *python);
  for (const std::string& library : libraries) facts.dependencies.push_back({library});
  facts.dependencies.push_back({"libc.so.6"});
  known = std::make_shared<const ObjectFacts>(std::move(facts));
  return {name, known};
}

LoadResult refused_by_kernel(const LoadedFile& program, Fault::Kind kind, std::string_view text) {
  return {.faults = {{.kind = kind,
                      .line = fmt::format("{}: {}", program.path, text),
                      .name = program.facts->interpreter,
                      .requester = program,
                      .provider = kind == Fault::Kind::kInterpreterMissing ? LoadedFile() : program,
                      .detail = program.facts->damage,
                      .chain = {program.path}}}};
}

// Why the kernel would not start it, in bash's words.
std::optional<LoadResult> exec_failure(const Deployment& deployment, const LoadedFile& program) {
  const ObjectFacts& facts = *program.facts;
  constexpr std::string_view kBadFormat = "cannot execute binary file: Exec format error";
  if (!allows_execution(deployment.target().may_execute, deployment.files().resolve(program.path).path))
    return refused_by_kernel(program, Fault::Kind::kNoexecMount, "Permission denied");
  if (facts.program_headers_cut || facts.loads.empty())
    return refused_by_kernel(program, Fault::Kind::kLibraryInvalid, kBadFormat);
  const LoaderConfig* own = deployment.loader_at(facts.interpreter);
  if (own && own->architecture == facts.architecture) return std::nullopt;

  const std::string& machine = machine_of(deployment);
  if (facts.architecture_name() != machine && !(machine == "x86_64" && facts.architecture_name() == "i686")) {
    return refused_by_kernel(program, Fault::Kind::kWrongArchitecture, kBadFormat);
  }
  if (facts.interpreter.empty()) return std::nullopt;
  LoadResult result =
      refused_by_kernel(program, Fault::Kind::kInterpreterMissing, "cannot execute: required file not found");
  if (deployment.files().resolve(facts.interpreter).is_unseen()) {
    result.faults[0].kind = Fault::Kind::kLibraryUnseen;
    result.faults[0].effect = Fault::Effect::kUnknown;
  }
  return result;
}

}  // namespace

Process::Process(const Process& other)
    : loader_(other.loader_->fork()),
      startup_(other.startup_),
      python_(other.python_),
      suffixes_(other.suffixes_),
      platform_(other.platform_),
      summaries_(other.summaries_) {}

void Process::start(const Deployment& deployment, const LoadedFile& program) {
  loader_ =
      Loader::create(deployment.loader(), deployment.files(), &memo_of<BindingMemo>(deployment.session()));
  startup_ = std::make_shared<const LoadResult>(loader_->start(program));
}

// Starts a program that exists only as facts. It links libc, and those `libraries` that the target has.
void Process::start_stand_in(const Deployment& deployment, std::optional<PythonVersion> python,
                             const Strings& libraries) {
  start(deployment, stand_in(deployment, python, libraries));
  Strings found = libraries;
  for (const Fault& fault : startup_->faults) std::erase(found, fault.name);
  if (found != libraries) start(deployment, stand_in(deployment, python, found));
}

Process Process::start_python(const Deployment& deployment, const Strings& expected) {
  const Interpreter& interpreter = deployment.python()->interpreter;
  const LoaderConfig& config = deployment.loader();
  Process process;
  process.summaries_ = std::make_shared<Summaries>(deployment);
  for (const std::string& module : std::views::reverse(expected))
    process.summaries_->expect(cut(module, ":").first);
  process.python_ = interpreter.version;
  if (interpreter.is_assumed()) {
    Strings libraries = {"libm.so.6"};
    if (!config.at_least("2.34")) libraries = {"libpthread.so.0", "libdl.so.2", "libutil.so.1", "libm.so.6"};
    process.start_stand_in(deployment, interpreter.version, libraries);
  } else {
    const LoadedFile program{interpreter.path, deployment.files().object(interpreter.path)};
    process.start(deployment, program);
    if (auto failure = exec_failure(deployment, program))
      process.startup_ = std::make_shared<const LoadResult>(std::move(*failure));
  }

  std::string own_suffix;
  for (const LoadedFile& file : process.loader_->loaded_files()) {
    process.summaries_->note_system_file(file);
    if (own_suffix.empty()) own_suffix = file.facts->runtime.extension_suffix;
  }
  process.suffixes_ =
      hostfit::extension_suffixes(interpreter.version, *config.architecture, config.libc, own_suffix);
  process.platform_ =
      std::make_shared<const python::Platform>(platform_of(deployment, process, !expected.empty()));
  process.summaries_->set_platform(process.platform_);
  return process;
}

Process Process::start_plain(const Deployment& deployment) {
  Process process;
  process.start_stand_in(deployment, std::nullopt,
                         deployment.loader().at_least("2.34") ? Strings() : Strings{"libdl.so.2"});
  return process;
}

LoadResult Process::start_program(const Deployment& deployment, const LoadedFile& program) {
  // A library that can also be run is seldom meant to be.
  if (const Resolved found = deployment.files().resolve(program.path);
      program.facts->soname.empty() && !has_text(base_name(program.path), ".so") &&
      !deployment.files().allows(found.entry, Access::kExecute)) {
    LoadResult result = refused_by_kernel(program, Fault::Kind::kDenied, "Permission denied");
    result.faults[0].name = program.path;
    return result;
  }
  // A static program needs no loader, so a root that has none can run it.
  const bool is_static = program.facts->interpreter.empty() && program.facts->damage.empty();
  LoadResult started{.resolutions = {{"", program.path, program.path, {SearchRule::Kind::kStaticProgram}}},
                     .added = {program}};
  if (is_static && !deployment.has_loader()) return started;
  if (auto failure = exec_failure(deployment, program)) return std::move(*failure);
  if (is_static) return started;

  const LoaderConfig* config = deployment.loader_at(program.facts->interpreter);
  LoadResult result =
      Loader::create(config ? *config : deployment.loader(), deployment.files())->start(program);
  result.resolutions.insert(result.resolutions.begin(),
                            {"", program.path, program.path, {SearchRule::Kind::kOwnPath}});
  return result;
}

LoadResult Process::import_extension(const std::string& path, const std::string& module, DlopenMode mode) {
  LoadResult result = loader_->open(path, mode);
  if (result.failure() || result.unknown()) return result;
  const Strings functions = init_functions(module, python_);
  if (std::ranges::any_of(functions,
                          [&](const std::string& name) { return loader_->defines(result.handle, name); }))
    return result;
  result.faults.push_back({.kind = Fault::Kind::kInitMissing,
                           .line = fmt::format("dynamic module does not define module export function ({})",
                                               join(functions, " or ")),
                           .requester = loader_->loaded_files()[result.handle],
                           .symbols = {functions.back()},
                           .chain = {path}});
  return result;
}

bool suppose_libraries(const Target& target, LoadResult& result) {
  return 0 != std::erase_if(result.faults, [&](const Fault& fault) {
           const bool is_absent =
               fault.kind == Fault::Kind::kLibraryMissing || fault.kind == Fault::Kind::kLibraryUnseen;
           return is_absent &&
                  std::ranges::any_of(target.supposed_libraries, [&](const std::string& pattern) {
                    return matches_pattern(pattern, fault.name);
                  });
         });
}

}  // namespace hostfit
