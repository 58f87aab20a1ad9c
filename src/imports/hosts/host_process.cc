#include "imports/hosts/host_process.h"

#include "base/data.h"
#include "base/path.h"
#include "imports/process.h"
#include "target/python_probe.h"

namespace hostfit {
namespace {

// Every node has it, and so has whatever embeds one.
constexpr std::string_view kMarkOfNode = "node_module_register";

const char* command_of(NativeHost host) { return host == NativeHost::kNode ? "node" : "java"; }

Strings known_of(NativeHost host, std::string_view kind) {
  Strings names;
  for (const Table::Row& row : Table(data_file("native-hosts.tsv"))) {
    if (row["host"] != command_of(host) || row["kind"] != kind) continue;
    for (const std::string_view name : words(row["names"])) names.emplace_back(name);
  }
  return names;
}

// The likeliest first.
Strings host_programs(const Deployment& deployment, NativeHost host) {
  Strings paths;
  for (const InstalledFile& file : deployment.native_files()) {
    const bool is_host = base_name(file.path) == command_of(host) ||
                         (host == NativeHost::kNode && file.facts->exports.has(kMarkOfNode));
    if (is_host && file.kind == NativeFile::Kind::kProgram &&
        file.input->entry_points != EntryPoints::kPackages)
      paths.push_back(file.path);
  }
  const std::string home = value_in(deployment.target().environment, "JAVA_HOME");
  if (host == NativeHost::kJava && !home.empty()) paths.push_back(home + "/bin/java");
  for (const std::string& folder : program_folders(deployment.target(), deployment.files()))
    paths.push_back(join_path(folder, command_of(host)));
  return paths;
}

// Java 8 has a folder for the architecture, and may keep all in jre.
std::string jvm_library_of(const FileSystem& files, const std::string& program) {
  const std::string home(parent_path(parent_path(files.resolve(program).path)));
  for (const std::string& libraries : {join_path(home, "lib"), join_path(home, "jre/lib")}) {
    Strings folders = {libraries};
    for (const std::string& name : files.list(libraries)) folders.push_back(join_path(libraries, name));
    for (const std::string& folder : folders) {
      for (const char* kind : {"server", "client", "zero"}) {
        std::string path = fmt::format("{}/{}/libjvm.so", folder, kind);
        if (files.resolve(path).is_file()) return path;
      }
    }
  }
  return "";
}

}  // namespace

HostProcess::HostProcess(const Deployment& deployment, NativeHost host, const std::vector<HostedFile>& files)
    : deployment_(deployment), host_(host) {
  for (const std::string& path : host_programs(deployment, host)) {
    const FactsPointer facts = deployment.files().object(path);
    if (facts && facts->is_program() && (host == NativeHost::kNode ? start_node(path) : start_jvm(path)))
      return;
  }
  start_stand_in(files);
}

// Gives whether it runs.
bool HostProcess::start(const std::string& path) {
  const LoadedFile program{path, deployment_.files().object(path)};
  program_ = path;
  startup_ = Process::start_program(deployment_, program);
  if (startup_.failure() != nullptr) return false;
  const LoaderConfig* own = deployment_.loader_at(program.facts->interpreter);
  config_ = own != nullptr ? *own : deployment_.loader();
  loader_ = Loader::create(config_, deployment_.files());
  loader_->start(program);
  return true;
}

// A version manager's shim has the name, and is none.
bool HostProcess::start_node(const std::string& path) {
  if (!start(path)) return true;
  const std::vector<LoadedFile> files = loader_->loaded_files();
  const auto found = std::ranges::find_if(
      files, [](const LoadedFile& file) { return file.facts->exports.has(kMarkOfNode); });
  if (found == files.end()) return false;
  runtime_ = *found;
  caller_ = found - files.begin();
  return true;
}

bool HostProcess::start_jvm(const std::string& path) {
  const std::string library = jvm_library_of(deployment_.files(), path);
  if (library.empty()) return false;
  if (!start(path)) return true;
  const std::string_view own_folder = parent_path(parent_path(library));
  // musl finds no loaded file by its soname, so the launcher starts itself again with these.
  if (config_.libc == Libc::kMusl) {
    std::string& search_path = config_.environment["LD_LIBRARY_PATH"];
    search_path = fmt::format("{}:{}:{}", parent_path(library), own_folder, search_path);
  }
  LoadResult opened = loader_->open(library, {.global = true});
  if (opened.failure() != nullptr) {
    startup_ = std::move(opened);
    return true;
  }
  runtime_ = {library, deployment_.files().object(library)};
  caller_ = opened.handle;
  open(*loader_, join_path(own_folder, "libjava.so"));
  return true;
}

void HostProcess::start_stand_in(const std::vector<HostedFile>& files) {
  is_assumed_ = true;
  program_ = command_of(host_);
  config_ = deployment_.loader();
  const Strings patterns = known_of(host_, "exports");
  std::set<std::string_view> used;
  for (const HostedFile& each : files) {
    for (const Reference& reference : each.file.facts->references) {
      if (!reference.defined_here) used.insert(reference.name);
    }
  }
  ObjectFacts facts{
      .format = FileFormat::kElf, .architecture = config_.architecture, .executable_stack = false};
  for (const std::string_view name : used) {
    if (std::ranges::any_of(patterns,
                            [&](const std::string& pattern) { return matches_pattern(pattern, name); }))
      facts.exports.add(name, {.hash = symbol_hash(name)});
  }
  facts.exports.index();
  for (const std::string& library : known_of(host_, "links")) facts.dependencies.push_back({library});
  facts.dependencies.push_back({"libc.so.6"});
  // It links only those that the target has.
  for (int round = 0; round < 2; ++round) {
    loader_ = Loader::create(config_, deployment_.files());
    startup_ = loader_->start({program_, std::make_shared<const ObjectFacts>(facts)});
    for (const Fault& fault : startup_.faults) {
      std::erase_if(facts.dependencies, [&](const Dependency& each) {
        return each.name == fault.name && each.name != "libc.so.6";
      });
    }
  }
}

LoadResult HostProcess::open(Loader& loader, const std::string& path) const {
  LoadResult result = loader.open(path, {.lazy = true}, caller_);
  if (!is_assumed_ || result.faults.empty()) return result;
  Target with_runtime;
  with_runtime.supposed_libraries = known_of(host_, "brings");
  suppose_libraries(with_runtime, result);
  return result;
}

}  // namespace hostfit
