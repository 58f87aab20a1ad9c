// One command of a RUN line, and the functions that know what each does. They are named for its role in
// data/dockerfile/commands.tsv, and throw NotFollowed or CommandFails.
#pragma once

#include "builder/command_line.h"
#include "builder/supplies.h"
#include "shell/system.h"

namespace hostfit::builder {

struct Call {
  Stage& stage;
  Supplies& supplies;
  const CommandLine& line;
  const shell::Context& context;
  const User& user;
  std::string program;               // where it was found
  std::optional<std::string> input;  // what the command before it printed
  std::optional<std::string> output = "";
  std::string download;  // the address of what it prints

  // Absolute.
  std::string path(const std::string& given) const;
  // Empty when it is not set.
  std::string variable(const std::string& name, const std::string& otherwise = "") const;
  // Whether the option is given, or the variable is set to something that means yes.
  bool is_on(std::string_view spellings, const std::string& name) const;
  // The first on PATH. Empty when there is none.
  std::string find_program(const std::string& name) const;
  void need_root() const;
  bool may_write(const std::string& path) const;
  void need_to_write(const std::string& path) const;
  // Throws for a file that is not there, or cannot be seen.
  std::string read(const std::string& path) const;
};

// file_commands.cc
void make_folders(Call& call);
void touch_files(Call& call);
void remove_files(Call& call);
void link_files(Call& call);
void copy_or_move(Call& call);
void change_modes(Call& call);
void find_files(Call& call);
// text_commands.cc
void print_files(Call& call);
void edit_files(Call& call);
void write_output(Call& call);
void download_file(Call& call);
void unpack_files(Call& call);
void compile_file(Call& call);
// Whether the address is that of a known installer.
bool run_installer(Call& call, const std::string& address);
// account_commands.cc
void add_user(Call& call);
void add_group(Call& call);
void change_user(Call& call);
// system_commands.cc
void update_lists(Call& call);
void change_packages(Call& call);
void run_ldconfig(Call& call);
// pip_commands.cc
void pip_install(Call& call);
void pip_wheel(Call& call);
void pip_uninstall(Call& call);
void pip_config(Call& call);
void make_venv(Call& call);
void build_project(Call& call);
void install_tool(Call& call);
// uv_commands.cc
void uv_sync(Call& call);
void uv_export(Call& call);
void uv_venv(Call& call);
void uv_python(Call& call);
// The interpreter that `uv pip` installs for.
std::string python_of_uv_pip(Call& call);
// poetry_commands.cc
void poetry_install(Call& call);
void poetry_export(Call& call);
void poetry_config(Call& call);

}  // namespace hostfit::builder
