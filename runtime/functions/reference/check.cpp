// Validates the arguments of the standard functions, and works out their buffers.
#include "runtime/functions/reference/reference.hpp"

#include <cmath>
#include <initializer_list>
#include <type_traits>

namespace davit::functions {
namespace {

constexpr size_t too_large = PTRDIFF_MAX;

// Sums and products stick at `too_large`, so one test of the outcome covers each step.
size_t sum(size_t a, size_t b) { return a >= too_large || b >= too_large - a ? too_large : a + b; }

size_t product(std::initializer_list<size_t> factors) {
  size_t result = 1;
  for (const size_t factor : factors)
    if (__builtin_mul_overflow(result, factor, &result) || result > too_large)
      result = too_large;
  return result;
}

uintptr_t first(const Buffer &buffer) { return reinterpret_cast<uintptr_t>(buffer.address); }

bool overlap(const Buffer &a, const Buffer &b) {
  return a.bytes && b.bytes && first(a) < first(b) + b.bytes && first(b) < first(a) + a.bytes;
}

// Keeps the first problem, and allocates only then.
class Checker {
public:
  explicit Checker(const char *function) : function_(function) {}

  template <class... Parts> bool require(bool condition, const Parts &...parts) {
    if (!condition && ok()) {
      plan_.problem = std::string(function_) + ": ";
      (append(parts), ...);
    }
    return ok();
  }

  template <class T>
  void buffer(const char *name, uint32_t argument, davit_direction direction, const T *address,
              size_t elements) {
    using Element = std::conditional_t<std::is_void_v<T>, char, T>;
    const size_t bytes = product({elements, sizeof(Element)});
    const Buffer &added = plan_.storage.at(plan_.buffer_count++) =
        Buffer{name, argument, direction, address, bytes, alignof(Element)};
    require(bytes < too_large && first(added) <= UINTPTR_MAX - bytes, "the extent of '", name,
            "' overflows the address space; look for a negative or uninitialised size");
    require(address || !bytes, "'", name, "' is null; pass a buffer of ", bytes, " bytes");
    require(!bytes || first(added) % added.alignment == 0, "'", name,
            "' is misaligned; align it to ", added.alignment, " bytes");
  }

  void require_apart(bool apart, const Buffer &written, const Buffer &other) {
    require(apart, "'", written.name, "' overlaps '", other.name, "'; give '", written.name,
            "' memory of its own");
  }

  void require_outputs_apart() {
    for (const Buffer &written : plan_.buffers())
      for (const Buffer &other : plan_.buffers())
        if (&written != &other && (written.direction & DAVIT_OUT))
          require_apart(!overlap(written, other), written, other);
  }

  bool require_window(size_t size, size_t stride, size_t width, size_t height) {
    require(size > 0, "'size' is 0; a window is at least 1 wide");
    require(stride > 0, "'stride' is 0; pass 1 to visit every position");
    require(width < too_large && height < too_large && stride < too_large,
            "a size overflows the address space; look for a negative or uninitialised one");
    return require(size <= width && size <= height, "a window of ", size, " does not fit in ",
                   width, " by ", height, "; use a smaller 'size'");
  }

  bool ok() const { return plan_.problem.empty(); }
  const Buffer &operator[](size_t index) const { return plan_.storage.at(index); }
  Plan take() { return std::move(plan_); }
  Plan finish() {
    require_outputs_apart();
    return take();
  }

private:
  void append(const char *text) { plan_.problem += text; }
  template <class Number> void append(Number number) { plan_.problem += std::to_string(number); }

  const char *function_;
  Plan plan_;
};

struct Block {
  size_t rows, columns, pitch;

  size_t elements() const { return rows && columns ? sum(product({rows - 1, pitch}), columns) : 0; }
};

// Blocks of one matrix interleave, so their extents may overlap though their rows do not.
bool rows_overlap(const Buffer &a, Block a_block, const Buffer &b, Block b_block) {
  if (!overlap(a, b))
    return false;
  for (size_t i = 0, j = 0; i < a_block.rows && j < b_block.rows;) {
    const uintptr_t a_row = first(a) + i * a_block.pitch * sizeof(float);
    const uintptr_t b_row = first(b) + j * b_block.pitch * sizeof(float);
    if (a_row + a_block.columns * sizeof(float) <= b_row)
      ++i;
    else if (b_row + b_block.columns * sizeof(float) <= a_row)
      ++j;
    else
      return true;
  }
  return false;
}

size_t integral_elements(size_t width, size_t height) {
  return product({sum(width, 1), sum(height, 1)});
}

} // namespace

Plan check(const Copy &job) {
  Checker checker(DAVIT_COPY);
  checker.buffer("out", 0, DAVIT_OUT, job.out, job.bytes);
  checker.buffer("in", 1, DAVIT_IN, job.in, job.bytes);
  return checker.finish();
}

Plan check(const Sgemm &job) {
  Checker checker(DAVIT_SGEMM);
  for (const size_t size : {job.m, job.n, job.k, job.lda, job.ldb, job.ldc})
    checker.require(size <= INT32_MAX, "a size or pitch of ", size,
                    " exceeds INT32_MAX; split the product into blocks");
  const Block a{job.m, job.k, job.lda}, b{job.k, job.n, job.ldb}, c{job.m, job.n, job.ldc};
  const auto require_pitch = [&](const char *name, Block block) {
    checker.require(block.pitch >= block.columns, "'", name, "' is ", block.pitch,
                    ", less than a row; matrices are row-major, so pass at least ", block.columns);
  };
  require_pitch("lda", a);
  require_pitch("ldb", b);
  require_pitch("ldc", c);
  checker.buffer("a", 4, DAVIT_IN, job.a, a.elements());
  checker.buffer("b", 6, DAVIT_IN, job.b, b.elements());
  checker.buffer("c", 9, DAVIT_INOUT, job.c, c.elements());
  if (checker.ok()) {
    checker.require_apart(!rows_overlap(checker[2], c, checker[0], a), checker[2], checker[0]);
    checker.require_apart(!rows_overlap(checker[2], c, checker[1], b), checker[2], checker[1]);
  }
  return checker.take();
}

Plan check(const Blur &job) {
  Checker checker(DAVIT_GAUSSIAN_BLUR);
  checker.require(job.size % 2 == 1 && job.size <= DAVIT_BLUR_MAX_SIZE, "'size' is ", job.size,
                  "; pass an odd number from 1 to ", DAVIT_BLUR_MAX_SIZE);
  checker.require(std::isfinite(job.sigma) && job.sigma > 0, "'sigma' is ", job.sigma,
                  "; pass a positive number, such as a sixth of 'size'");
  checker.buffer("out", 0, DAVIT_OUT, job.out, product({job.width, job.height}));
  checker.buffer("in", 1, DAVIT_IN, job.in, product({job.width, job.height}));
  return checker.finish();
}

Plan check(const Convolve &job) {
  Checker checker(DAVIT_CONVOLVE);
  checker.require(job.activation <= DAVIT_RELU, "'activation' is ", job.activation,
                  "; pass DAVIT_LINEAR or DAVIT_RELU");
  const size_t margin = product({2, job.padding});
  if (!checker.require_window(job.size, job.stride, sum(job.width, margin),
                              sum(job.height, margin)))
    return checker.take();
  checker.buffer("out", 0, DAVIT_OUT, job.out,
                 product({job.filters, job.out_height(), job.out_width()}));
  checker.buffer("in", 1, DAVIT_IN, job.in, product({job.channels, job.height, job.width}));
  checker.buffer("weights", 2, DAVIT_IN, job.weights,
                 product({job.filters, job.channels, job.size, job.size}));
  checker.buffer("bias", 3, DAVIT_IN, job.bias, job.filters);
  return checker.finish();
}

Plan check(const MaxPool &job) {
  Checker checker(DAVIT_MAX_POOL);
  if (!checker.require_window(job.size, job.stride, job.width, job.height))
    return checker.take();
  checker.buffer("out", 0, DAVIT_OUT, job.out,
                 product({job.channels, job.out_height(), job.out_width()}));
  checker.buffer("in", 1, DAVIT_IN, job.in, product({job.channels, job.height, job.width}));
  return checker.finish();
}

Plan check(const Integral &job) {
  Checker checker(DAVIT_INTEGRAL);
  checker.buffer("sums", 0, DAVIT_OUT, job.sums, integral_elements(job.width, job.height));
  checker.buffer("in", 1, DAVIT_IN, job.in, product({job.width, job.height}));
  return checker.finish();
}

Plan check(const FastHessian &job) {
  Checker checker(DAVIT_FAST_HESSIAN);
  checker.require(job.octaves >= 1 && job.octaves <= DAVIT_HESSIAN_MAX_OCTAVES, "'octaves' is ",
                  job.octaves, "; pass from 1 to ", DAVIT_HESSIAN_MAX_OCTAVES);
  checker.require(job.threshold >= 0, "'threshold' is ", job.threshold, "; pass 0 or more");
  checker.buffer("points", 0, DAVIT_INOUT, job.points, job.capacity);
  checker.buffer("count", 2, DAVIT_OUT, job.count, 1);
  checker.buffer("sums", 3, DAVIT_IN, job.sums, integral_elements(job.width, job.height));
  return checker.finish();
}

Plan check(const Match &job) {
  Checker checker(DAVIT_MATCH);
  checker.require(job.candidate_count < DAVIT_NO_MATCH, job.candidate_count,
                  " candidates are too many for 32-bit indices; match them in parts");
  checker.buffer("out", 0, DAVIT_OUT, job.out, job.query_count);
  checker.buffer("queries", 1, DAVIT_IN, job.queries, product({job.query_count, job.length}));
  checker.buffer("candidates", 3, DAVIT_IN, job.candidates,
                 product({job.candidate_count, job.length}));
  return checker.finish();
}

Plan check(const AesCbc &job) {
  Checker checker(DAVIT_AES_CBC);
  checker.require(job.bytes % 16 == 0, "'bytes' is ", job.bytes,
                  "; pad the message to a multiple of 16");
  checker.require(job.key_bytes == 16 || job.key_bytes == 24 || job.key_bytes == 32,
                  "'key_bytes' is ", job.key_bytes, "; pass 16, 24 or 32");
  checker.require(job.direction <= DAVIT_DECRYPT, "'direction' is ", job.direction,
                  "; pass DAVIT_ENCRYPT or DAVIT_DECRYPT");
  checker.buffer("out", 0, DAVIT_OUT, job.out, job.bytes);
  checker.buffer("in", 1, DAVIT_IN, job.in, job.bytes);
  checker.buffer("key", 3, DAVIT_IN, job.key, job.key_bytes);
  checker.buffer("iv", 5, DAVIT_IN, job.iv, 16);
  for (size_t other = job.out == job.in ? 2 : 1; other < 4; ++other)
    checker.require_apart(!overlap(checker[0], checker[other]), checker[0], checker[other]);
  return checker.take();
}

} // namespace davit::functions
