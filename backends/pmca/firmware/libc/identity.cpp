// What tells one thread from another. PE 0 is the thread that launched the job.
#include "backends/pmca/firmware/hal.hpp"
#include "backends/pmca/firmware/libc/host_threads.hpp"

#include <threads.h>

namespace davit::firmware::libc {

// The C library takes a pthread_t for an address, so it faults if it is given one of these.
DAVIT_FIRMWARE(pthread_t, pthread_self, ()) {
  const unsigned pe = hal::pe_number();
  return pe == 0 ? davit_sim_host_thread() : pe;
}
DAVIT_FIRMWARE(pthread_t, thrd_current, ()) { return fw_pthread_self(); }

DAVIT_FIRMWARE(void *, pthread_getspecific, (pthread_key_t key)) {
  return davit_sim_get_specific(hal::pe_number(), key);
}
DAVIT_FIRMWARE(int, pthread_setspecific, (pthread_key_t key, const void *value)) {
  return davit_sim_set_specific(hal::pe_number(), key, value);
}

DAVIT_FIRMWARE(void *, tss_get, (pthread_key_t key)) { return fw_pthread_getspecific(key); }
DAVIT_FIRMWARE(int, tss_set, (pthread_key_t key, const void *value)) {
  return fw_pthread_setspecific(key, value) == 0 ? thrd_success : thrd_error;
}

} // namespace davit::firmware::libc
