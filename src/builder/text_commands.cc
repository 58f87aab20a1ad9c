// Commands that write files whose place is known, though seldom their contents: editors, downloads, archives
// and compilers.
#include <fmt/format.h>

#include "base/path.h"
#include "builder/call.h"
#include "builder/copying.h"
#include "builder/run_line.h"

namespace hostfit::builder {
namespace {

// A file that is there keeps its mode.
void write_unknown(Call& call, const std::string& given, uint32_t mode = 0644) {
  const std::string path = call.path(given);
  if (is_within(path, "/dev")) return;
  call.need_to_write(path);
  const Permissions own = call.stage.files().resolve(path).entry.permissions.value_or(
      Permissions{mode, call.user.id, call.user.group});
  call.stage.put_unseen(path, {own.owner, own.group}, own.mode);
  call.stage.note_origin(path);
}

bool drops_carriage_returns(const CommandLine& line, const Strings& scripts) {
  return line.role == "dos2unix" || (scripts.size() == 1 && !line.has("-n") &&
                                     contains(words(R"(s/\r$// s/\r$//g s/\r// s/\r//g)"), scripts[0]));
}

}  // namespace

void print_files(Call& call) {
  call.output.reset();
  std::string text;
  for (const std::string& operand : call.line.operands) {
    if (!call.stage.files().read(call.path(operand))) return;
    text += call.read(call.path(operand));
    if (text.size() > shell::kLongestValue) return;
  }
  if (!call.line.operands.empty()) call.output = std::move(text);
}

void edit_files(Call& call) {
  const CommandLine& line = call.line;
  call.output.reset();
  if (line.role == "sed" && !line.has("-i --in-place")) return;
  Strings scripts = line.all("-e"), files = line.operands;
  if (line.role == "sed" && scripts.empty() && !files.empty()) {
    scripts = {files[0]};
    files.erase(files.begin());
  }
  for (const std::string& file : files) {
    Resolved found = call.stage.files().resolve(call.path(file));
    if (found.is_unseen() || (found.is_file() && !drops_carriage_returns(line, scripts))) {
      write_unknown(call, found.path);
      continue;
    }
    found.entry.file = file_of_bytes(Bytes(replace_all(call.read(call.path(file)), "\r\n", "\n")));
    call.need_to_write(std::string(parent_path(found.path)));
    call.stage.put(found.path, std::move(found.entry));
  }
}

void write_output(Call& call) {
  call.output.reset();
  for (const std::string& file : call.line.role == "tee" ? call.line.operands : call.line.all("-o --output"))
    write_unknown(call, file);
}

void download_file(Call& call) {
  const CommandLine& line = call.line;
  call.output.reset();
  for (const std::string& address : line.operands) {
    const std::string own(base_name(cut(address, "?").first));
    const std::string file = line.role == "curl"
                                 ? line.value("-o --output", line.has("-O") ? own : "-")
                                 : line.value("-O --output-document", join_path(line.value("-P"), own));
    if (file == "-") {
      call.download = address;
    } else {
      write_unknown(call, file);
      call.stage.downloads[call.stage.real_place(call.path(file))] = address;
    }
  }
}

void unpack_files(Call& call) {
  const CommandLine& line = call.line;
  std::string folder = line.value("-C --directory -d");
  if (line.role == "clone" && !line.operands.empty())
    folder = line.operands.size() > 1 ? line.operands[1]
                                      : std::string(cut(base_name(line.operands[0]), ".git").first);
  call.need_to_write(folder = call.path(folder));
  const Resolved archive = call.stage.files().resolve(call.path(line.value("-f --file", "-")));
  if (line.role == "tar" && archive.is_file() && line.operands.empty() &&
      unpack_archive(*archive.entry.file, folder, parse_number(line.value("--strip-components")).value_or(0),
                     call.stage))
    return;
  call.stage.make_folders(folder, call.user);
  call.stage.leave_open(call.stage.files().resolve(folder).path, line.name);
}

void compile_file(Call& call) {
  const std::string output = call.line.value("-o");
  if (output.empty() || output.ends_with('/') || call.stage.files().resolve(call.path(output)).is_folder()) {
    call.stage.leave_open(call.path(output), call.line.name);
  } else {
    write_unknown(call, output, 0755);
  }
  if (!call.line.has("-static") && call.variable("CGO_ENABLED") != "0")
    note_compiling(call.stage, call.path(output));
}

bool run_installer(Call& call, const std::string& address) {
  const Table::Row* row = installer_at(address);
  if (row == nullptr) return false;
  const std::string named = call.variable(std::string((*row)["variable"]));
  const std::string folder =
      named.empty() ? call.variable("HOME") + "/.local/bin" : join_path(named, (*row)["below"]);
  for (const std::string_view program : words((*row)["programs"]))
    write_unknown(call, join_path(folder, program), 0755);
  return true;
}

}  // namespace hostfit::builder
