// Copy, blur, max pooling and the integral image, which stream rows through L1.
#include "runtime/functions/device/device.hpp"
#include "runtime/functions/device/workspace.hpp"
#include "runtime/functions/reference/arithmetic.hpp"

#include <algorithm>

namespace davit::functions::device {
namespace {

// Blurs a strip of columns from top to bottom, with its last `size` input rows in a ring.
class BlurStrip {
public:
  static size_t bytes(size_t columns, size_t size) {
    return (columns + size) * (sizeof(uint16_t) + size) + 2 * columns;
  }

  BlurStrip(const Blur &job, const Taps &taps, const Workspace &workspace, size_t left,
            size_t columns)
      : job_(job), taps_(taps), radius_(taps.radius), left_(left), columns_(columns),
        first_(left - std::min(left, radius_)),
        fetched_(std::min(job.width, left + columns + radius_) - first_),
        sums_(workspace.at<uint16_t>()),
        ring_(workspace.at<uint8_t>((columns + job.size) * sizeof(uint16_t))),
        out_(ring_ + job.size * fetched_) {}

  void run(size_t top, size_t bottom) const {
    const auto radius = static_cast<ptrdiff_t>(radius_);
    davit_dma pending = 0;
    for (ptrdiff_t d = -radius; d <= radius; ++d)
      pending = fetch(top, d);
    for (size_t y = top; y < bottom; ++y) {
      davit_dma_wait(pending);
      down(y);
      // Waiting for this also waits for the row before to leave its half of `out_`.
      pending = y + 1 < bottom ? fetch(y + 1, radius) : 0;
      uint8_t *out = out_ + y % 2 * columns_;
      across(out);
      const davit_dma leaving = start_copy(job_.out + y * job_.width + left_, out, columns_);
      if (y + 1 == bottom)
        davit_dma_wait(leaving);
    }
  }

private:
  uint8_t *slot(size_t y, ptrdiff_t d) const {
    return ring_ + (y + radius_ + d) % job_.size * fetched_;
  }

  davit_dma fetch(size_t y, ptrdiff_t d) const {
    return start_copy(slot(y, d), job_.in + mirror(y, d, job_.height) * job_.width + first_,
                      fetched_);
  }

  void down(size_t y) const {
    uint16_t *__restrict sums = sums_ + (first_ + radius_ - left_);
    const size_t count = fetched_;
    const auto radius = static_cast<ptrdiff_t>(radius_);
    const uint8_t *centre = slot(y, 0);
    for (size_t x = 0, weight = taps_.weight[0]; x < count; ++x)
      sums[x] = weight * centre[x];
    for (ptrdiff_t d = 1; d <= radius; ++d) {
      const uint8_t *above = slot(y, -d), *below = slot(y, d);
      for (size_t x = 0, weight = taps_.weight[d]; x < count; ++x)
        sums[x] += weight * (above[x] + below[x]);
    }
    // Beyond the image, these are mirrored; within it, they are copied onto themselves.
    for (ptrdiff_t d = 1; d <= radius; ++d) {
      sums[static_cast<ptrdiff_t>(left_ - first_) - d] =
          sums[mirror(left_, -d, job_.width) - first_];
      const size_t last = left_ + columns_ - 1;
      sums[last - first_ + d] = sums[mirror(last, d, job_.width) - first_];
    }
  }

  void across(uint8_t *__restrict out) const {
    const auto radius = static_cast<ptrdiff_t>(radius_);
    const uint16_t *weight = taps_.weight.data(), *sums = sums_ + radius;
    for (size_t x = 0, count = columns_; x < count; ++x, ++sums) {
      uint32_t sum = weight[0] * sums[0];
      for (ptrdiff_t d = 1; d <= radius; ++d)
        sum += weight[d] * (sums[-d] + sums[d]);
      out[x] = round_blurred(sum);
    }
  }

  const Blur &job_;
  const Taps &taps_;
  size_t radius_, left_, columns_;
  size_t first_, fetched_; // the input columns that the strip needs
  uint16_t *sums_;
  uint8_t *ring_, *out_;
};

// Adds one row of pixels to a row of the integral image.
void integrate(uint32_t *__restrict sums, const uint8_t *pixels, size_t width) {
  uint32_t left = 0;
  for (size_t x = 0; x < width; ++x)
    sums[x + 1] += left += pixels[x];
}

} // namespace

void run(Copy job) {
  constexpr size_t piece = 8192; // few pages, since a transfer pins their translations
  const size_t pieces = divide_up(job.bytes, piece);
#pragma omp parallel for firstprivate(job) if (pieces > 1)
  for (size_t index = 0; index < pieces; ++index) {
    const size_t at = index * piece;
    davit_dma_wait(start_copy(static_cast<char *>(job.out) + at,
                              static_cast<const char *>(job.in) + at,
                              std::min(piece, job.bytes - at)));
  }
}

void run(Blur job) {
  if (!job.width || !job.height)
    return;
  const Taps taps = gaussian_taps(job.size, job.sigma);
  const size_t share = l1_share();
  size_t columns = job.width;
  while (columns > 64 && BlurStrip::bytes(columns, job.size) > share)
    columns = divide_up(columns, 2);
  const size_t rows = divide_up(job.height, omp_get_max_threads());
#pragma omp parallel for firstprivate(job)
  for (size_t top = 0; top < job.height; top += rows) {
    const Workspace workspace(BlurStrip::bytes(columns, job.size), share);
    for (size_t left = 0; left < job.width; left += columns)
      BlurStrip(job, taps, workspace, left, std::min(columns, job.width - left))
          .run(top, std::min(job.height, top + rows));
  }
}

void run(MaxPool job) {
  const size_t width = job.out_width(), height = job.out_height(), share = l1_share();
  if (!job.channels)
    return;
#pragma omp parallel firstprivate(job)
  {
    const size_t window_floats = job.size * job.width;
    const Workspace workspace((window_floats + width) * sizeof(float), share);
    float *rows = workspace.at<float>(), *out = rows + window_floats;
    davit_dma leaving = 0;
#pragma omp for nowait
    for (size_t row = 0; row < job.channels * height; ++row) {
      const size_t top = row / height * job.height + row % height * job.stride;
      davit_dma_wait(start_copy(rows, job.in + top * job.width, window_floats));
      for (size_t x = 0; x < width; ++x) {
        float greatest = -INFINITY;
        const float *window = rows + x * job.stride;
        for (size_t i = 0; i < window_floats; i += job.width)
          for (size_t j = 0; j < job.size; ++j)
            greatest = greater(window[i + j], greatest);
        out[x] = pooled(greatest);
      }
      leaving = start_copy(job.out + row * width, out, width);
    }
    davit_dma_wait(leaving);
  }
}

// Each PE totals a band of rows. With the totals of the bands above, it then integrates its own.
void run(Integral job) {
  const size_t pitch = job.width + 1, share = l1_share();
  const size_t rows = job.height / omp_get_max_threads() + 1, bands = job.height / rows + 1;
#pragma omp parallel firstprivate(job)
  {
    const Workspace workspace(pitch * sizeof(uint32_t) + job.width, share);
    auto *sums = workspace.at<uint32_t>();
    auto *pixels = workspace.at<uint8_t>(pitch * sizeof(uint32_t));
    const auto add_row = [&](size_t y) {
      davit_dma_wait(start_copy(pixels, job.in + y * job.width, job.width));
      integrate(sums, pixels, job.width);
    };
    const auto put_row = [&](size_t y) {
      davit_dma_wait(start_copy(job.sums + y * pitch, sums, pitch));
    };
#pragma omp for
    for (size_t band = 0; band < bands; ++band) {
      std::fill_n(sums, pitch, 0);
      if (band > 0)
        for (size_t y = (band - 1) * rows; y < band * rows; ++y)
          add_row(y);
      put_row(band * rows);
    }
#pragma omp for
    for (size_t x = 0; x < pitch; ++x) {
      uint32_t above = 0;
      for (size_t band = 1; band < bands; ++band)
        above = job.sums[band * rows * pitch + x] += above;
    }
#pragma omp for nowait
    for (size_t band = 0; band < bands; ++band) {
      davit_dma_wait(start_copy(sums, job.sums + band * rows * pitch, pitch));
      for (size_t y = band * rows; y < std::min(job.height, (band + 1) * rows - 1); ++y) {
        add_row(y);
        put_row(y + 1);
      }
    }
  }
}

} // namespace davit::functions::device
