// The files under data/, which are compiled in.
#pragma once

#include <string_view>
#include <vector>

#include "base/search.h"

namespace hostfit {

struct DataFile {
  std::string_view name;  // relative to data/
  std::string_view text;
};

const std::vector<DataFile>& data_files();
std::string_view data_file(std::string_view name);

// Tab-separated text: lines that start with # are comments, and the first other line names the columns.
// The text must outlive the table.
class Table {
 public:
  class Row {
   public:
    // Empty when the line stops short of the column. Throws Error for a column that the table lacks.
    std::string_view operator[](std::string_view column) const;
    // False if no cell does. It is far quicker than finding one.
    bool may_hold(std::string_view text) const { return has_bytes(line_, text); }

   private:
    friend class Table;
    std::string_view header_;
    std::string_view line_;
  };

  explicit Table(std::string_view text);

  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }
  // The first row with `value` in `column`, or null.
  const Row* find(std::string_view column, std::string_view value) const;

 private:
  std::vector<Row> rows_;
};

}  // namespace hostfit
