// The effect of a RUN line on the files of a stage.
#pragma once

#include "builder/supplies.h"
#include "target/accounts.h"

namespace hostfit::builder {

// A command that is not followed leaves a remark, and the others still count. Throws CommandFails.
void follow_run_line(const Strings& command, const Account& account, Stage& stage, Supplies& supplies);
// What lies at the path may have been linked against this stage's C library.
void note_compiling(Stage& stage, const std::string& path);

}  // namespace hostfit::builder
