#include <davit/davit.h>

DAVIT_PORTABLE void empty_portable(void) {}
