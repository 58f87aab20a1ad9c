// Read by the sanitizers' runtimes, in a build that has one. Their usual exit status, 1, is a verdict here.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
extern "C" const char* __asan_default_options() { return "exitcode=70:malloc_context_size=4"; }
extern "C" const char* __ubsan_default_options() { return "exitcode=70:print_stacktrace=1"; }
extern "C" const char* __tsan_default_options() { return "exitcode=70:halt_on_error=1"; }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
