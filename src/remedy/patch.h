// Edits of text files, and the unified diff of them. Nothing here writes a file.
#pragma once

#include "base/text.h"

namespace hostfit {

struct TextFile {
  std::string path;  // on this machine: absolute, or from the working folder
  std::string text;  // its bytes, with any byte order mark
};

// Nothing when it cannot be read, or is not text that a patch can hold, as UTF-16 is not.
std::optional<TextFile> read_for_editing(const std::string& path);

// Replaces `removed` lines from `line` on. With none removed, it inserts before that line, or after the last
// for one past it.
struct LineEdit {
  size_t line = 1;  // from 1, in the old text
  size_t removed = 0;
  Strings added;  // without line ends or a byte order mark: they get the file's own

  bool operator==(const LineEdit&) const = default;
};

struct FileEdit {
  TextFile file;
  std::vector<LineEdit> changes;  // in any order. They may not overlap

  // Throws Error for changes that overlap, or lie past the end.
  std::string new_text() const;
};

using FileEdits = std::vector<FileEdit>;

// Bytes of the old text, and what takes their place. It may hold "\n".
struct SpanEdit {
  size_t at = 0;
  size_t size = 0;
  std::string text;
};

// Spans that share a line become one change. They may not overlap.
FileEdit edit_of_spans(TextFile file, std::vector<SpanEdit> spans);

// For `git apply` or `patch -p1` in the working folder. If a file lies outside that, a first line names the
// folder to use. Edits of one file are joined. Empty when nothing changes. Throws Error as new_text does.
std::string unified_diff(const FileEdits& edits);

}  // namespace hostfit
