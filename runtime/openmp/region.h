/* The OpenMP bridge, libdavit-omp: what it offers to device images and to back ends.
 *
 * libomptarget keeps the data environment, and runs each kernel's entry stub on the thread that met
 * the construct, or on a helper thread for `nowait`. The bridge watches what libomptarget allocates
 * and copies, and hands the kernel to the core. Any thread may call these functions. */
#ifndef DAVIT_RUNTIME_OPENMP_REGION_H
#define DAVIT_RUNTIME_OPENMP_REGION_H

#include <davit/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A target region's entry stub calls this, which returns once the job has run somewhere. */
DAVIT_API void davit_rt_launch_target(davit_kernel *kernel, void *frame);

/* Each device image's constructors call this, once or more, with any address inside the image. */
DAVIT_API void davit_rt_image_loaded(void *address_in_image);

/* What the host knew when it launched a target region. */
typedef struct davit_omp_region {
  int32_t device;             /* omp_get_device_num */
  int32_t device_count;       /* omp_get_num_devices, and omp_get_initial_device */
  int32_t thread_limit;       /* the construct's thread_limit clause; 0 without one */
  int32_t max_teams;          /* nteams-var; 0 when unset */
  int32_t teams_thread_limit; /* teams-thread-limit-var; 0 when unset */
} davit_omp_region;

/* Fills in `region` and returns 1 if `frame` is the `davit_task.frame` of a target region that has
 * not completed; else returns 0. It is native code, and does not block.
 *
 * Back ends do not link the bridge, since programs without OpenMP load them too. They reach this by
 * dlsym on `dlopen(DAVIT_OMP_LIBRARY, RTLD_LAZY | RTLD_NOLOAD)`, which succeeds whenever a task has
 * DAVIT_TASK_TARGET_REGION.
 *
 * On the thread that launched the region, native calls of omp_get_device_num, omp_get_num_devices,
 * omp_get_max_teams and omp_get_teams_thread_limit give the same answers. */
DAVIT_API int davit_omp_describe_region(const void *frame, davit_omp_region *region);
#define DAVIT_OMP_LIBRARY "libdavit-omp.so.0"

#ifdef __cplusplus
}
#endif
#endif
