#pragma once

#include <optional>
#include <string>

#include "cli/manual.h"
#include "hostfit/hostfit.h"
#include "hostfit/limits.h"

namespace hostfit {

struct Arguments {
  std::string command;
  CheckRequest request;  // `inspect` uses its paths and session
  std::vector<std::string> excluded;
  std::string rule;
  std::string policy;
  std::string host;
  bool init = false;
  std::vector<std::string> included;
  bool exit_code = false;
  std::string generated;
  std::string log;
  std::string listed;                // a verdict
  std::vector<std::string> reports;  // FORMAT=FILE
  Limits limits;
  unsigned jobs = 0;
  RenderOptions render;
  std::string output = "-";
  std::string color = "auto";
};

// Gives the exit code instead when there is nothing more to do: after --help, --version or a usage error.
std::optional<int> parse_arguments(int count, const char* const* words, Arguments& arguments);

// The program itself, and then each command.
std::vector<CommandHelp> describe_commands();

}  // namespace hostfit
