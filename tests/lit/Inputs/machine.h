/* What the plugin's test programs may ask of the machine in machine.cpp. */
#ifndef DAVIT_TESTS_LIT_MACHINE_H
#define DAVIT_TESTS_LIT_MACHINE_H

#define PORTABLE __attribute__((annotate("davit.portable")))

#ifdef __cplusplus
extern "C" {
#endif

int printf(const char *format, ...);

/* Another address for the same memory, which only a guarded access can use. Any other faults. */
__attribute__((visibility("default"))) void *far(const void *address);

#ifdef __cplusplus
}
#endif
#endif
