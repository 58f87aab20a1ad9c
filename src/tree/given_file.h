// The files that are named on the command line. A pipe can be read only once, and an archive should be, so
// the session keeps both.
#pragma once

#include "tree/file_tree.h"

namespace hostfit {

// "-", or a name that leads to a pipe or socket.
bool is_pipe(const std::string& name);
// These throw Error.
Bytes read_given(const std::string& name, Session& session);

// By the first bytes: a tar archive, a squashfs or a SIF.
bool is_packed_tree(std::string_view bytes);
// Of a folder too.
TreePointer open_given_tree(const std::string& name, Session& session);

}  // namespace hostfit
