/* A matrix product in blocks, divided as in Min et al.: the CPU crops blocks of 128x128, the device
 * multiplies them, and the CPU adds up the results. */
#include "examples/support/example.h"

#include <davit/functions.h>

enum { BLOCK = 128, BLOCK_BYTES = sizeof(float) * BLOCK * BLOCK };

/* Small whole numbers, so that every sum is exact and the check below needs no tolerance. */
static float *make_matrix(size_t n, uint32_t seed) {
  float *matrix = private_memory(n * n * sizeof(float));
  for (size_t i = 0; i < n * n; ++i)
    matrix[i] = (float)(next_byte(&seed) % 9) - 4;
  return matrix;
}

static void crop(float *block, const float *matrix, size_t n, size_t top, size_t left) {
  for (size_t y = 0; y < BLOCK; ++y)
    for (size_t x = 0; x < BLOCK; ++x)
      block[y * BLOCK + x] = top + y < n && left + x < n ? matrix[(top + y) * n + left + x] : 0;
}

static void accumulate(float *matrix, const float *block, size_t n, size_t top, size_t left) {
  for (size_t y = 0; y < BLOCK && top + y < n; ++y)
    for (size_t x = 0; x < BLOCK && left + x < n; ++x)
      matrix[(top + y) * n + left + x] += block[y * BLOCK + x];
}

/* Freivalds' check: c v = a (b v), for a v with no zero in it. */
static size_t count_wrong_rows(const float *a, const float *b, const float *c, size_t n) {
  double *bv = private_memory(n * sizeof(double));
  for (size_t y = 0; y < n; ++y)
    for (size_t x = 0; x < n; ++x)
      bv[y] += b[y * n + x] * (double)(x + 1);
  size_t wrong = 0;
  for (size_t y = 0; y < n; ++y) {
    double difference = 0;
    for (size_t x = 0; x < n; ++x)
      difference += c[y * n + x] * (double)(x + 1) - a[y * n + x] * bv[x];
    wrong += difference != 0;
  }
  free(bv);
  return wrong;
}

int main(int argc, char **argv) {
  size_t n = 512;
  read_sizes(argc, argv, "sgemm [N]    multiplies two generated matrices of N by N", &n, 1, 8192);
  float *a = make_matrix(n, 1), *b = make_matrix(n, 2), *c = private_memory(n * n * sizeof(float));

  const uint32_t cropped = DAVIT_HINT_CPU_WRITES | DAVIT_HINT_SEQUENTIAL | DAVIT_HINT_IMMEDIATE;
  float *a_block = shared(BLOCK_BYTES, cropped), *b_block = shared(BLOCK_BYTES, cropped);
  float *c_block = shared(BLOCK_BYTES, DAVIT_HINT_CPU_READS);

  for (size_t row = 0; row < n; row += BLOCK) {
    for (size_t column = 0; column < n; column += BLOCK) {
      for (size_t k = 0; k < n; k += BLOCK) {
        crop(a_block, a, n, row, k);
        crop(b_block, b, n, k, column);
        check(
            davit_sgemm(BLOCK, BLOCK, BLOCK, 1, a_block, BLOCK, b_block, BLOCK, 0, c_block, BLOCK));
        accumulate(c, c_block, n, row, column);
      }
    }
  }

  const size_t wrong = count_wrong_rows(a, b, c, n);
  printf("%zux%zu product, %zu rows wrong\n", n, n, wrong);

  check(davit_free(c_block));
  check(davit_free(b_block));
  check(davit_free(a_block));
  free(c);
  free(b);
  free(a);
  return wrong != 0;
}
