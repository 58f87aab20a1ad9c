#include "start/exec.h"

#include <cerrno>

#include "base/path.h"
#include "base/search.h"
#include "target/releases.h"

namespace hostfit::start {
namespace {

using Kind = ExecFailure::Kind;

// Linux's own limits.
constexpr size_t kLongestFirstLine = 255;
constexpr int kMostInterpreters = 4;

bool runs_on(const std::string& program, const std::string& machine) {
  return machine.empty() || program == machine || (machine == "x86_64" && program == "i686") ||
         (machine == "aarch64" && program == "armv7l");
}

}  // namespace

bool is_listed(const FileSystem& files, const std::string& path) {
  const Resolved found = files.resolve(path);
  return found.is_unseen() ? contains(files.list(parent_path(found.path)), base_name(found.path))
                           : found.error == 0;
}

bool dash_has_pipefail(const FileSystem& files, const std::string& path, const Target& target) {
  const std::optional<Bytes> program = files.read(path);
  if (program) return has_bytes(program->view(), "pipefail");
  return target.release == nullptr || compare_versions(target.release->libc_version, "2.40") >= 0;
}

// A built-in target lists libraries, and no programs.
bool Kernel::is_unseen(const std::string& path) const {
  const Resolved found = files_.resolve(path);
  return found.is_unseen() || (found.error != 0 && deployment_.target().kind == Target::Kind::kBuiltIn &&
                               !deployment_.is_off_target(path));
}

Strings Kernel::candidates(const shell::Text& name, const shell::Context& context) const {
  if (has_text(name.text, "/")) return {context.absolute(name).text};
  const std::string path =
      context.variables.contains("PATH") ? context.value_of("PATH").text : std::string(shell::kUsualPath);
  Strings paths;
  for (const std::string_view folder : split(path, ":"))
    paths.push_back(context.absolute({join_path(folder.empty() ? "." : folder, name.text)}).text);
  return paths;
}

std::optional<ExecFailure> Kernel::refusal_to_open(const std::string& path) const {
  const Resolved found = files_.resolve(path);
  if (is_unseen(path) && files_.allows(found.entry, Access::kExecute))
    return ExecFailure{.kind = Kind::kUnseen, .file = path};
  if (found.error != 0 && found.error != EACCES) return ExecFailure{.kind = Kind::kAbsent, .file = path};
  if (found.is_folder()) return ExecFailure{.kind = Kind::kFolder, .file = path};
  if (!found.is_file() || !files_.allows(found.entry, Access::kExecute))
    return ExecFailure{
        .kind = Kind::kDenied,
        .file = path,
        .obstacle = found.path,
        .has_x_bit = found.is_file() &&
                     User().may(Access::kExecute, found.entry.permissions.value_or(Permissions()), false)};
  return std::nullopt;
}

std::optional<ExecFailure> Kernel::refusal_of_program(const std::string& path,
                                                      const ObjectFacts& facts) const {
  const Target& target = deployment_.target();
  const std::string machine = target.cpu                           ? target.cpu->architecture
                              : !target.start.architecture.empty() ? target.start.architecture
                              : deployment_.has_loader()           ? deployment_.loader().architecture->name
                                                                   : "";
  if (!runs_on(facts.architecture_name(), machine))
    return ExecFailure{.kind = Kind::kOtherArchitecture, .file = path, .detail = facts.architecture_name()};
  if (facts.program_headers_cut || facts.loads.empty())
    return ExecFailure{.kind = Kind::kBadFormat, .file = path};
  if (facts.interpreter.empty() || deployment_.loader_at(facts.interpreter) != nullptr) return std::nullopt;
  std::optional<ExecFailure> failure = refusal_to_open(facts.interpreter);
  if (failure && failure->kind == Kind::kAbsent)
    return ExecFailure{.kind = Kind::kNoLoader, .file = path, .detail = facts.interpreter};
  return failure;
}

std::variant<Executable, ExecFailure> Kernel::execute_file(const std::string& path, shell::Words command,
                                                           const shell::Context& context, int depth) const {
  if (auto failure = refusal_to_open(path)) return *failure;
  const FactsPointer facts = files_.object(path);
  if (facts && facts->is_elf()) {
    if (auto failure = refusal_of_program(path, *facts)) return *failure;
    return Executable{path, facts, std::move(command)};
  }
  const std::optional<Bytes> bytes = files_.read(path);
  if (!bytes) return ExecFailure{.kind = Kind::kUnseen, .file = path};
  const std::string_view line = cut(bytes->view().substr(0, kLongestFirstLine), "\n").first;
  const std::string_view rest = line.starts_with("#!") ? trim(line.substr(2), " \t") : "";
  if (rest.empty() || depth == kMostInterpreters) {
    if (depth != 0 || line.find('\0') != std::string_view::npos)
      return ExecFailure{.kind = Kind::kBadFormat, .file = path};
    return Executable{path, nullptr, std::move(command)};
  }
  // All that follows the interpreter is one argument.
  const std::string named(rest.substr(0, rest.find_first_of(" \t")));
  const std::string_view argument = trim(rest.substr(named.size()), " \t");
  command[0] = has_text(command[0].text, "/") ? command[0] : command[0].with(path);
  if (!argument.empty()) command.insert(command.begin(), {std::string(argument)});
  command.insert(command.begin(), {named});
  // A venv that is given by its path is taken to be deployed at that path.
  const std::string travelled = join_path(kLocalMount, named);
  const bool is_own = is_within(path, kLocalMount) && is_within(travelled, deployment_.prefix());
  if (is_unseen(named) && !is_own) return Executable{named, nullptr, std::move(command)};
  auto result = execute_file(is_own ? travelled : context.absolute({named}).text, std::move(command), context,
                             depth + 1);
  if (auto* failure = std::get_if<ExecFailure>(&result)) {
    if (failure->kind == Kind::kAbsent)
      *failure = {.kind = Kind::kNoInterpreter, .file = path, .detail = named};
    failure->script = path;
  }
  return result;
}

std::variant<Executable, ExecFailure> Kernel::execute(const shell::Words& command,
                                                      const shell::Context& context,
                                                      const shell::Caller& caller) const {
  const bool is_path = has_text(command[0].text, "/");
  // bash and the engines take the first that may be run. The others try to run each.
  const bool takes_first = caller.dialect == shell::Dialect::kBash || caller.name.empty();
  ExecFailure worst{.kind = Kind::kNotOnPath};
  for (const std::string& path : candidates(command[0], context)) {
    auto result = execute_file(path, command, context, 0);
    const auto* failure = std::get_if<ExecFailure>(&result);
    if (failure == nullptr) return result;
    const bool is_there = !refusal_to_open(path);
    const bool is_decided = is_path || failure->kind == Kind::kUnseen ||
                            (is_there && (takes_first || failure->kind == Kind::kBadFormat ||
                                          failure->kind == Kind::kOtherArchitecture));
    // A folder of PATH that is closed to the user counts only if the program is in it.
    FileSystem as_root = files_.with_same_mounts();
    as_root.set_user({});
    if (is_decided || (worst.kind == Kind::kNotOnPath && as_root.resolve(path).is_file() &&
                       (!takes_first || files_.resolve(path).error == 0)))
      worst = *failure;
    if (worst.kind == Kind::kNotOnPath && worst.file.empty() && !files_.link_at(path).empty())
      worst.file = path;
    if (is_decided) break;
  }
  worst.command = command[0];
  worst.caller = caller;
  worst.user = files_.user();
  return worst;
}

}  // namespace hostfit::start
