/* Runs one kernel, and prints the seconds of its fastest round and a checksum. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { N = 384, PAGE = 4096 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

#pragma omp requires unified_shared_memory

static void multiply_row(const float *a, const float *b, float *c, int i) {
  for (int k = 0; k < N; ++k) {
    const float factor = a[i * N + k];
    for (int j = 0; j < N; ++j)
      c[i * N + j] += factor * b[k * N + j];
  }
}

static double matrix_product(int offload, double *seconds) {
  float *a = malloc(sizeof(float[N][N])), *b = malloc(sizeof(float[N][N]));
  float *c = malloc(sizeof(float[N][N]));
  for (int i = 0; i < N * N; ++i) {
    a[i] = (float)(i % 7);
    b[i] = (float)(i % 5);
    c[i] = 1;
  }
  const double start = now();
  if (offload) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; ++i)
      multiply_row(a, b, c, i);
  } else {
    for (int i = 0; i < N; ++i)
      multiply_row(a, b, c, i);
  }
  *seconds = now() - start;
  double sum = 0;
  for (int i = 0; i < N * N; ++i)
    sum += c[i];
  free(a);
  free(b);
  free(c);
  return sum;
}

/* Reads one byte of each page in a scattered order, so that nearly every access misses. */
static double scatter(size_t pages, size_t accesses, double *seconds) {
  char *memory = malloc(pages * PAGE);
  memset(memory, 1, pages * PAGE);
  long sum = 0;
  const double start = now();
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (size_t i = 0; i < accesses; ++i)
    sum += memory[i * 40503 % pages * PAGE + i % 61 * 64];
  *seconds = now() - start;
  free(memory);
  return (double)sum;
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  double best = 1e9, sum = 0;
  for (long round = strtol(argv[2], NULL, 10); round > 0; --round) {
    double seconds = 0;
    if (strcmp(argv[1], "misses") == 0)
      sum = scatter(256, 1 << 19, &seconds);
    else if (strcmp(argv[1], "gigabyte") == 0)
      sum = scatter(1 << 18, 1 << 18, &seconds);
    else
      sum = matrix_product(strcmp(argv[1], "offloaded") == 0, &seconds);
    best = seconds < best ? seconds : best;
  }
  printf("%.9f %.0f\n", best, sum);
  return 0;
}
