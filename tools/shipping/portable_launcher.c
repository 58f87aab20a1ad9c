// The `hostfit` of the portable build. It is static, and starts the real program with the loader and
// libraries that lie beside it, so that it needs nothing of the host but its kernel.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kCouldNotAnswer = 2 };

// What the host preloads is built for the host's C library. hostfit reads the variable under its new name.
static void hold_back(const char* name, const char* new_name) {
  const char* value = getenv(name);
  if (value != NULL) setenv(new_name, value, 1);
  unsetenv(name);
}

int main(int count, char** words) {
  char folder[PATH_MAX];
  // A bare root may have no /proc.
  if (realpath("/proc/self/exe", folder) == NULL && realpath(words[0], folder) == NULL) {
    fputs("hostfit: cannot find its own folder; start it by its path\n", stderr);
    return kCouldNotAnswer;
  }
  *strrchr(folder, '/') = 0;
  char* libraries = NULL;
  char* loader = NULL;
  char* program = NULL;
  if (asprintf(&libraries, "%s/lib", folder) < 0 || asprintf(&loader, "%s/ld.so", libraries) < 0 ||
      asprintf(&program, "%s/hostfit", libraries) < 0) {
    return kCouldNotAnswer;
  }
  char* const start[] = {loader, "--inhibit-cache", "--library-path", libraries, program};
  const size_t start_count = sizeof start / sizeof *start;
  char* command[start_count + count];
  memcpy(command, start, sizeof start);
  memcpy(command + start_count, words + 1, count * sizeof *words);

  hold_back("LD_PRELOAD", "HOSTFIT_HELD_LD_PRELOAD");
  hold_back("LD_AUDIT", "HOSTFIT_HELD_LD_AUDIT");
  execv(loader, command);
  fprintf(stderr, "hostfit: cannot start %s: %m\n", loader);
  return kCouldNotAnswer;
}
