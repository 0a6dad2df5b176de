/* Plain types that applications and back ends share. */
#ifndef DAVIT_TYPES_H
#define DAVIT_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* Of these headers. `davit_version` gives the library's. */
#define DAVIT_VERSION_MAJOR 0
#define DAVIT_VERSION_MINOR 1
#define DAVIT_VERSION_PATCH 0

#define DAVIT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* The outcome of a call or a job. Numbers never change, and later releases may add more. */
typedef enum davit_status {
  DAVIT_OK = 0,
  DAVIT_ERROR_INVALID = 1,     /* a null or stale handle, or an argument out of range */
  DAVIT_ERROR_NOT_FOUND = 2,   /* no function, device or back end has that name */
  DAVIT_ERROR_SIGNATURE = 3,   /* a signature is malformed or does not match */
  DAVIT_ERROR_CONFIG = 4,      /* an unknown key or value, or an unreadable file */
  DAVIT_ERROR_UNSUPPORTED = 5, /* this back end cannot run this job */
  DAVIT_ERROR_UNAVAILABLE = 6, /* the device is absent, busy or forbidden */
  DAVIT_ERROR_NO_MEMORY = 7,
  DAVIT_ERROR_FULL = 8, /* the queue has no room */
  DAVIT_ERROR_TIMEOUT = 9,
  DAVIT_ERROR_FAULT = 10,  /* the job touched memory that it may not, deadlocked or ran too long */
  DAVIT_ERROR_DEVICE = 11, /* the device failed or hung */
  DAVIT_ERROR_CANCELLED = 12,
  DAVIT_ERROR_SYSTEM = 13,        /* the operating system refused a request */
  DAVIT_PENDING = 14,             /* not an error: the job has not completed yet */
  DAVIT_STATUS_RANGE = 0x7FFFFFFF /* never returned; it lets the type hold later additions */
} davit_status;

/* One argument or result. Integers are widened to 64 bits; `float` and `double` keep their type. */
typedef union davit_value {
  int64_t i64;
  uint64_t u64;
  float f32;
  double f64;
  void *pointer;
} davit_value;

/* What the device does with a buffer. */
typedef enum davit_direction { DAVIT_IN = 1, DAVIT_OUT = 2, DAVIT_INOUT = 3 } davit_direction;

/* What the CPU does with a buffer around a job. Hints steer the choice of port, never results. */
enum davit_hint {
  DAVIT_HINT_CPU_READS = 1 << 0,    /* the CPU reads it */
  DAVIT_HINT_CPU_WRITES = 1 << 1,   /* the CPU writes it */
  DAVIT_HINT_SEQUENTIAL = 1 << 2,   /* the CPU writes it in address order */
  DAVIT_HINT_IMMEDIATE = 1 << 3,    /* the device reads it right after the CPU wrote it */
  DAVIT_HINT_EVICTED = 1 << 4,      /* other work pushes it out of the cache before the job */
  DAVIT_HINT_MEMORY_BOUND = 1 << 5, /* other memory-bound work runs beside the job */
  DAVIT_HINT_DEVICE_ONLY = 1 << 6   /* it only passes from one job to the next */
};

#ifdef __cplusplus
}
#endif
#endif
