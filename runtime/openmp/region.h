/* The OpenMP bridge, libdavit-omp: what it offers to device images.
 *
 * libomptarget keeps the data environment, and runs each kernel's entry stub on the thread that met
 * the construct, or on a helper thread for `nowait`. The bridge watches what libomptarget allocates
 * and copies, and hands the kernel to the core. Any thread may call these functions.
 *
 * Back ends need nothing from here. On the thread that launched a region, the ordinary routines,
 * such as omp_get_device_num and omp_get_max_teams, answer for that region. */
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

#define DAVIT_OMP_LIBRARY "libdavit-omp.so.0"

#ifdef __cplusplus
}
#endif
#endif
