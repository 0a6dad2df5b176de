/* The standard functions, in libdavit-functions (link with -ldavit-functions -ldavit).
 *
 * Each call runs on the chosen back end, or else in software, and blocks until it is done. Any
 * thread may call. Buffers stay the caller's, need only their type's alignment, and are not used
 * after the call. A bad argument gives DAVIT_ERROR_INVALID before any buffer is written, and
 * `davit_last_error` then has the cause and the remedy.
 *
 * Each function is also registered under the name beside it, with the same arguments in the same
 * order, so it can be queued or called by name, and a fixed-function device can offer it. In a
 * `davit_value`, `size_t` and `uint32_t` are in `u64` and `float` is in `f32`. The comments give
 * each buffer's direction and its extent in elements. A buffer with no elements may be null. A
 * buffer that is written may overlap no other, except where a function says so.
 *
 * Images and matrices are row-major, and images have no padding between rows. Every back end gives
 * the same bits, except for the rounding of `davit_sgemm`.
 */
#ifndef DAVIT_FUNCTIONS_H
#define DAVIT_FUNCTIONS_H

#include <davit/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Registers the names below. Loading the library does so already; call this if the program uses
 * the functions by name alone, so that the linker keeps the library. */
DAVIT_API davit_status davit_register_standard_functions(void);

/* Copies bytes.
 *   out  out  bytes
 *   in   in   bytes */
#define DAVIT_COPY "davit.copy"
DAVIT_API davit_status davit_copy(void *out, const void *in, size_t bytes);

/* c = alpha * a * b + beta * c, where a is m by k, b is k by n and c is m by n. Rows lie lda, ldb
 * and ldc elements apart, so each may be a block of a larger matrix; what lies between rows is
 * left alone, and may belong to another of the three. If beta is 0, c may hold anything. If alpha
 * is 0, a and b may. No size or pitch may exceed INT32_MAX.
 *   a  in     (m - 1) * lda + k, or 0 if m or k is 0
 *   b  in     (k - 1) * ldb + n, or 0 if k or n is 0
 *   c  inout  (m - 1) * ldc + n, or 0 if m or n is 0 */
#define DAVIT_SGEMM "davit.sgemm"
DAVIT_API davit_status davit_sgemm(size_t m, size_t n, size_t k, float alpha, const float *a,
                                   size_t lda, const float *b, size_t ldb, float beta, float *c,
                                   size_t ldc);

/* Blurs a grey image with a Gaussian of `size` by `size` taps, in fixed point. `size` is odd and
 * at most DAVIT_BLUR_MAX_SIZE, and `sigma` is positive. Edges are mirrored without repeating the
 * edge pixel (cb|abc|ba).
 *   out  out  width * height
 *   in   in   width * height */
#define DAVIT_GAUSSIAN_BLUR "davit.gaussian_blur"
#define DAVIT_BLUR_MAX_SIZE 127
DAVIT_API davit_status davit_gaussian_blur(uint8_t *out, const uint8_t *in, size_t width,
                                           size_t height, size_t size, float sigma);

typedef enum davit_activation { DAVIT_LINEAR = 0, DAVIT_RELU = 1 } davit_activation;

/* One convolution layer: each of `filters` output planes is its bias plus the cross-correlation of
 * the `channels` input planes with `size` by `size` weights, put through `activation`, a
 * davit_activation. The input is surrounded by `padding` zeros, and windows lie `stride` apart.
 * With W = (width + 2 * padding - size) / stride + 1, and H likewise:
 *   out      out  filters * H * W                    as [filter][y][x]
 *   in       in   channels * height * width          as [channel][y][x]
 *   weights  in   filters * channels * size * size   as [filter][channel][y][x]
 *   bias     in   filters */
#define DAVIT_CONVOLVE "davit.convolve"
DAVIT_API davit_status davit_convolve(float *out, const float *in, const float *weights,
                                      const float *bias, size_t width, size_t height,
                                      size_t channels, size_t filters, size_t size, size_t stride,
                                      size_t padding, uint32_t activation);

/* The greatest value of each `size` by `size` window in each plane; windows lie `stride` apart. A
 * NaN counts as minus infinity. With W = (width - size) / stride + 1, and H likewise:
 *   out  out  channels * H * W
 *   in   in   channels * height * width */
#define DAVIT_MAX_POOL "davit.max_pool"
DAVIT_API davit_status davit_max_pool(float *out, const float *in, size_t width, size_t height,
                                      size_t channels, size_t size, size_t stride);

/* The integral image: sums[y * (width + 1) + x] is the sum of the pixels left of x and above y,
 * modulo 2^32. The sum of any box of up to 16,843,009 pixels thus comes out right.
 *   sums  out  (width + 1) * (height + 1)
 *   in    in   width * height */
#define DAVIT_INTEGRAL "davit.integral"
DAVIT_API davit_status davit_integral(uint32_t *sums, const uint8_t *in, size_t width,
                                      size_t height);

typedef struct davit_keypoint {
  float x, y;     /* in pixels; (0, 0) is the centre of the first */
  float scale;    /* the standard deviation of the Gaussian that the box filter stands for */
  float response; /* the determinant of the Hessian, each derivative divided by its filter's area */
  int32_t sign;   /* of the Laplacian: 1 for a dark blob, -1 for a bright one */
} davit_keypoint;

/* Finds SURF interest points whose response exceeds `threshold`, which is not negative, in the
 * result of `davit_integral` for an image of `width` by `height`. `octaves` is from 1 to
 * DAVIT_HESSIAN_MAX_OCTAVES. `*count` becomes the number found, even if that exceeds `capacity`.
 * The first `capacity` are stored, ordered by octave, row and column of the sample that they
 * were found at, and the rest of `points` is left alone.
 *   points  inout  capacity
 *   count   out    1
 *   sums    in     (width + 1) * (height + 1) */
#define DAVIT_FAST_HESSIAN "davit.fast_hessian"
#define DAVIT_HESSIAN_MAX_OCTAVES 5
DAVIT_API davit_status davit_fast_hessian(davit_keypoint *points, size_t capacity, uint64_t *count,
                                          const uint32_t *sums, size_t width, size_t height,
                                          size_t octaves, float threshold);

/* The two nearest candidates. Where there is none, the index is DAVIT_NO_MATCH and the distance is
 * infinite. */
typedef struct davit_neighbours {
  uint32_t best, second;
  float best_distance, second_distance; /* Euclidean, squared */
} davit_neighbours;
#define DAVIT_NO_MATCH UINT32_MAX

/* For each query, finds the two nearest of fewer than DAVIT_NO_MATCH candidates, all of `length`
 * floats. A tie goes to the lower index, and a distance that is not finite never matches.
 *   out         out  query_count
 *   queries     in   query_count * length
 *   candidates  in   candidate_count * length */
#define DAVIT_MATCH "davit.match"
DAVIT_API davit_status davit_match(davit_neighbours *out, const float *queries, size_t query_count,
                                   const float *candidates, size_t candidate_count, size_t length);

typedef enum davit_cipher_direction { DAVIT_ENCRYPT = 0, DAVIT_DECRYPT = 1 } davit_cipher_direction;

/* AES in CBC mode, without padding: `bytes` is a multiple of 16. `key_bytes` is 16, 24 or 32, and
 * `direction` is a davit_cipher_direction. `out` may equal `in`.
 *   out  out  bytes
 *   in   in   bytes
 *   key  in   key_bytes
 *   iv   in   16 */
#define DAVIT_AES_CBC "davit.aes_cbc"
DAVIT_API davit_status davit_aes_cbc(void *out, const void *in, size_t bytes, const void *key,
                                     size_t key_bytes, const void *iv, uint32_t direction);

#ifdef __cplusplus
}
#endif
#endif
