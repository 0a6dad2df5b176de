// SGEMM and convolution, as products of tiles in L1.
#include "runtime/functions/device/device.hpp"
#include "runtime/functions/device/workspace.hpp"
#include "runtime/functions/reference/arithmetic.hpp"

#include <algorithm>

namespace davit::functions::device {
namespace {

constexpr size_t side = 32, block = 4;

struct Tiles {
  float a[side][side], b[side][side], sums[side][side];
};

// The part of a matrix that one tile covers.
struct Area {
  size_t row, column, rows, columns;

  Area(size_t index, size_t all_rows, size_t all_columns)
      : row(index / divide_up(all_columns, side) * side),
        column(index % divide_up(all_columns, side) * side), rows(std::min(side, all_rows - row)),
        columns(std::min(side, all_columns - column)) {}
};

davit_dma fetch(float (*tile)[side], const float *from, size_t pitch, size_t rows, size_t columns) {
  davit_dma last = 0;
  for (size_t i = 0; i < rows; ++i)
    last = start_copy(tile[i], from + i * pitch, columns);
  return last;
}

davit_dma put_back(float *to, size_t pitch, const Tiles &tiles, const Area &area) {
  davit_dma last = 0;
  for (size_t i = 0; i < area.rows; ++i)
    last = start_copy(to + (area.row + i) * pitch + area.column, tiles.sums[i], area.columns);
  return last;
}

// Keeps `rows` by `columns` sums in registers, so that each load serves several products.
template <bool may_fuse, size_t rows, size_t columns>
void multiply_block(Tiles &tiles, size_t row, size_t column, size_t depth) {
  float sums[rows][columns];
#pragma unroll
  for (size_t i = 0; i < rows * columns; ++i)
    sums[i / columns][i % columns] = tiles.sums[row + i / columns][column + i % columns];
  for (size_t p = 0; p < depth; ++p) {
#pragma unroll
    for (size_t i = 0; i < rows; ++i)
#pragma unroll
      for (size_t j = 0; j < columns; ++j) {
        const float a = tiles.a[row + i][p], b = tiles.b[p][column + j];
        if constexpr (may_fuse) { // NOLINT(bugprone-branch-clone): the pragma differs
#pragma clang fp contract(on)
          sums[i][j] += a * b;
        } else {
          sums[i][j] += a * b;
        }
      }
  }
#pragma unroll
  for (size_t i = 0; i < rows * columns; ++i)
    tiles.sums[row + i / columns][column + i % columns] = sums[i / columns][i % columns];
}

template <bool may_fuse, size_t rows>
void multiply_rows(Tiles &tiles, size_t row, size_t columns, size_t depth) {
  size_t column = 0;
  for (; column + block <= columns; column += block)
    multiply_block<may_fuse, rows, block>(tiles, row, column, depth);
  for (; column < columns; ++column)
    multiply_block<may_fuse, rows, 1>(tiles, row, column, depth);
}

template <bool may_fuse> void multiply(Tiles &tiles, const Area &area, size_t depth) {
  size_t row = 0;
  for (; row + block <= area.rows; row += block)
    multiply_rows<may_fuse, block>(tiles, row, area.columns, depth);
  for (; row < area.rows; ++row)
    multiply_rows<may_fuse, 1>(tiles, row, area.columns, depth);
}

// Takes `count` values of a row, `stride` apart from `column` on, with 0 for those not in `width`.
// A column before the row has wrapped, and so fails the same test as one after it.
davit_dma gather_row(float *to, size_t count, const float *row, size_t width, size_t column,
                     size_t stride) {
  for (; count && column >= width; --count, column += stride)
    *to++ = 0;
  if (count && stride == 1) {
    const size_t inside = std::min(count, width - column);
    std::fill(to + inside, to + count, 0.0F);
    return start_copy(to, row + column, inside);
  }
  for (; count; --count, column += stride)
    *to++ = column < width ? row[column] : 0;
  return 0;
}

// Fills tile b with what the weights from `term` on meet in the windows of the area's pixels.
// Returns the last transfer that it started, if any.
davit_dma gather(Tiles &tiles, const Convolve &job, const Area &area, size_t term, size_t depth) {
  const size_t width = job.out_width(), first_x = area.column % width,
               first_y = area.column / width;
  size_t j = term % job.size, i = term / job.size % job.size;
  const float *plane = job.in + term / (job.size * job.size) * job.height * job.width;
  davit_dma last = 0;
  for (size_t p = 0; p < depth; ++p) {
    for (size_t pixel = 0, x = first_x, y = first_y; pixel < area.columns; x = 0, ++y) {
      const size_t row = y * job.stride + i - job.padding;
      const size_t count = std::min(area.columns - pixel, width - x);
      if (row >= job.height)
        std::fill_n(&tiles.b[p][pixel], count, 0.0F);
      else if (const davit_dma started =
                   gather_row(&tiles.b[p][pixel], count, plane + row * job.width, job.width,
                              x * job.stride + j - job.padding, job.stride))
        last = started;
      pixel += count;
    }
    if (++j == job.size) {
      j = 0;
      if (++i == job.size) {
        i = 0;
        plane += job.height * job.width;
      }
    }
  }
  return last;
}

} // namespace

void run(Sgemm job) {
  const size_t count = divide_up(job.m, side) * divide_up(job.n, side), share = l1_share();
#pragma omp parallel firstprivate(job)
  {
    const Workspace workspace(sizeof(Tiles), share);
    Tiles &tiles = *workspace.at<Tiles>();
    // Tiles are dealt in turn, so that the PEs work on the same pages at the same time.
#pragma omp for schedule(static, 1) nowait
    for (size_t index = 0; index < count; ++index) {
      const Area area(index, job.m, job.n);
      for (size_t i = 0; i < area.rows; ++i)
        std::fill_n(tiles.sums[i], area.columns, 0.0F);
      for (size_t p = 0; p < job.k; p += side) {
        const size_t depth = std::min(side, job.k - p);
        fetch(tiles.a, job.a + area.row * job.lda + p, job.lda, area.rows, depth);
        davit_dma_wait(
            fetch(tiles.b, job.b + p * job.ldb + area.column, job.ldb, depth, area.columns));
        multiply<true>(tiles, area, depth);
      }
      if (job.beta != 0)
        davit_dma_wait(fetch(tiles.a, job.c + area.row * job.ldc + area.column, job.ldc, area.rows,
                             area.columns));
      for (size_t i = 0; i < area.rows; ++i)
        for (size_t j = 0; j < area.columns; ++j)
          tiles.sums[i][j] = scale_and_add(job, tiles.sums[i][j], tiles.a[i][j]);
      davit_dma_wait(put_back(job.c, job.ldc, tiles, area));
    }
  }
}

void run(Convolve job) {
  const size_t pixels = job.out_width() * job.out_height();
  const size_t terms = job.channels * job.size * job.size;
  const size_t count = divide_up(job.filters, side) * divide_up(pixels, side), share = l1_share();
#pragma omp parallel firstprivate(job)
  {
    const Workspace workspace(sizeof(Tiles), share);
    Tiles &tiles = *workspace.at<Tiles>();
#pragma omp for schedule(static, 1) nowait
    for (size_t index = 0; index < count; ++index) {
      const Area area(index, job.filters, pixels);
      for (size_t i = 0; i < area.rows; ++i) {
        const float bias = job.bias[area.row + i];
        std::fill_n(tiles.sums[i], area.columns, bias);
      }
      for (size_t term = 0; term < terms; term += side) {
        const size_t depth = std::min(side, terms - term);
        const davit_dma weights =
            fetch(tiles.a, job.weights + area.row * terms + term, terms, area.rows, depth);
        davit_dma_wait(gather(tiles, job, area, term, depth));
        davit_dma_wait(weights);
        multiply<false>(tiles, area, depth);
      }
      for (size_t i = 0; i < area.rows; ++i)
        for (size_t j = 0; j < area.columns; ++j)
          tiles.sums[i][j] = activate(tiles.sums[i][j], job.activation);
      davit_dma_wait(put_back(job.out, pixels, tiles, area));
    }
  }
}

} // namespace davit::functions::device
