#define CATCH_CONFIG_RUNNER
// The simulator takes SIGSEGV for itself, and passes on what is not its own.
#define CATCH_CONFIG_NO_POSIX_SIGNALS
#include "tests/support/catch.hpp"

int main(int argc, char **argv) { return Catch::Session().run(argc, argv); }
