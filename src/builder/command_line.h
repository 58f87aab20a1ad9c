// A command of a RUN line, read by data/dockerfile/commands.tsv.
#pragma once

#include <map>

#include "base/data.h"
#include "base/text.h"

namespace hostfit::builder {

struct CommandLine {
  std::string program;     // as it was named
  std::string name;        // "pip install"
  std::string role;        // empty when it is not known
  bool is_module = false;  // `program` is a Python that runs it with -m
  std::multimap<std::string, std::string> options;
  Strings operands;
  std::string unknown_option;

  bool is_understood() const { return !role.empty() && unknown_option.empty(); }
  // Each takes an option's spellings, with blanks between.
  bool has(std::string_view spellings) const { return !all(spellings).empty(); }
  Strings all(std::string_view spellings) const;
  std::string value(std::string_view spellings, const std::string& otherwise = "") const;
  // For a report. It has no operand, since that may be a secret.
  std::string shown() const { return unknown_option.empty() ? name : name + " " + unknown_option; }
};

CommandLine read_command_line(const Strings& command);
// The row of data/dockerfile/installers.tsv for a script at that address, or null.
const Table::Row* installer_at(const std::string& address);

}  // namespace hostfit::builder
