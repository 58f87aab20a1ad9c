// Prints the loader's line for a file, through the installed headers alone.
#include <hostfit/diff.h>
#include <hostfit/gate.h>
#include <hostfit/hostfit.h>
#include <hostfit/limits.h>
#include <hostfit/profile.h>
#include <hostfit/targets.h>

#include <iostream>

int main(int count, char** words) {
  const hostfit::CheckReport report = hostfit::check({.paths = {words + 1, words + count}});
  for (const hostfit::Result& result : report.results) std::cout << result.loader_message << '\n';
}
