// Empty jobs on StarPU and PoCL, each with one worker, as Davit's queue has.
#include "tests/bench/launch/measure.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <starpu.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace davit::bench {
namespace {

void check(int status, const std::string &what) {
  if (status != 0)
    throw std::runtime_error(what + " failed with status " + std::to_string(status));
}

cl_device_id pocl_device() {
  cl_platform_id platforms[16];
  cl_uint count = 0;
  check(clGetPlatformIDs(std::size(platforms), platforms, &count), "finding OpenCL");
  for (cl_uint index = 0; index < std::min<size_t>(count, std::size(platforms)); ++index) {
    char name[256] = {};
    clGetPlatformInfo(platforms[index], CL_PLATFORM_NAME, sizeof name, name, nullptr);
    cl_device_id device = nullptr;
    if (name == std::string("Portable Computing Language") &&
        clGetDeviceIDs(platforms[index], CL_DEVICE_TYPE_CPU, 1, &device, nullptr) == CL_SUCCESS)
      return device;
  }
  throw std::runtime_error("PoCL has no CPU device; install pocl-opencl-icd");
}

} // namespace

PeerTimes time_starpu() {
  setenv("STARPU_SILENT", "1", 0);
  starpu_conf conf;
  starpu_conf_init(&conf);
  conf.ncpus = 1;
  conf.ncuda = conf.nopencl = 0;
  // Its worker is bound to the first CPU, and it leaves the submitter to the scheduler.
  check(starpu_init(&conf), "starting StarPU");
  starpu_codelet codelet;
  starpu_codelet_init(&codelet);
  codelet.cpu_funcs[0] = [](void **, void *) {};
  auto submit = [&](long count, bool waits) {
    for (long i = 0; i < count; ++i) {
      starpu_task *task = starpu_task_create();
      task->cl = &codelet;
      task->synchronous = waits;
      if (int status = starpu_task_submit(task))
        check(status, "a StarPU task");
    }
    starpu_task_wait_for_all();
  };
  PeerTimes times{time_each(300, [&](long count) { submit(count, true); }),
                  time_each(10'000, [&](long count) { submit(count, false); })};
  starpu_shutdown();
  return times;
}

PeerTimes time_pocl() {
  setenv("POCL_MAX_PTHREAD_COUNT", "1", 0);
  cl_device_id device = pocl_device();
  cl_int status = CL_SUCCESS;
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  check(status, "clCreateContext");
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  check(status, "clCreateCommandQueue");
  const char *source = "kernel void empty() {}";
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, &status);
  check(status | clBuildProgram(program, 1, &device, "", nullptr, nullptr), "building a kernel");
  cl_kernel kernel = clCreateKernel(program, "empty", &status);
  check(status, "clCreateKernel");

  auto submit = [&](long count, bool waits) {
    size_t one = 1;
    for (long i = 0; i < count; ++i) {
      status |= clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, 0, nullptr, nullptr);
      if (waits || i + 1 == count)
        status |= clFinish(queue);
    }
    check(status, "an OpenCL kernel");
  };
  PeerTimes times{time_each(300, [&](long count) { submit(count, true); }),
                  time_each(2'000, [&](long count) { submit(count, false); })};
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return times;
}

} // namespace davit::bench
