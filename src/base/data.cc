#include "base/data.h"

#include "base/error.h"
#include "base/text.h"

namespace hostfit {

std::string_view data_file(std::string_view name) {
  for (const DataFile& file : data_files()) {
    if (file.name == name) return file.text;
  }
  fail("data/{} is not compiled in", name);
}

std::string_view Table::Row::operator[](std::string_view column) const {
  std::string_view cells = line_;
  for (std::string_view names = header_; !names.empty();) {
    const auto [name, later_names] = cut(names, "\t");
    const auto [cell, later_cells] = cut(cells, "\t");
    if (name == column) return cell;
    names = later_names;
    cells = later_cells;
  }
  fail("the table has no column {}", column);
}

Table::Table(std::string_view text) {
  Row row;
  for (const std::string_view line : words(text, "\n")) {
    if (line.starts_with('#')) continue;
    if (row.header_.empty()) {
      row.header_ = line;
    } else {
      row.line_ = line;
      rows_.push_back(row);
    }
  }
}

const Table::Row* Table::find(std::string_view column, std::string_view value) const {
  const auto found = std::ranges::find_if(rows_, [&](const Row& row) { return row[column] == value; });
  return found == rows_.end() ? nullptr : &*found;
}

}  // namespace hostfit
