#include "tests/functions/opencv.hpp"

#include <opencv2/imgproc.hpp>

namespace davit::test::opencv {
namespace {

cv::Mat view(const void *data, size_t rows, size_t columns, int type) {
  return {static_cast<int>(rows), static_cast<int>(columns), type, const_cast<void *>(data)};
}

} // namespace

void run(const functions::Blur &job) {
  const auto size = static_cast<int>(job.size);
  cv::GaussianBlur(view(job.in, job.height, job.width, CV_8U),
                   view(job.out, job.height, job.width, CV_8U), {size, size}, job.sigma);
}

void run(const functions::Integral &job) {
  cv::integral(view(job.in, job.height, job.width, CV_8U),
               view(job.sums, job.height + 1, job.width + 1, CV_32S), CV_32S);
}

void run(const functions::Match &job) {
  cv::Mat distances, indices;
  cv::batchDistance(view(job.queries, job.query_count, job.length, CV_32F),
                    view(job.candidates, job.candidate_count, job.length, CV_32F), distances,
                    CV_32F, indices, cv::NORM_L2SQR, 2);
  for (int i = 0; i < indices.rows; ++i)
    job.out[i] = {static_cast<uint32_t>(indices.at<int>(i, 0)),
                  static_cast<uint32_t>(indices.at<int>(i, 1)), distances.at<float>(i, 0),
                  distances.at<float>(i, 1)};
}

void run(const functions::Convolve &job) {
  cv::filter2D(view(job.in, job.height, job.width, CV_32F),
               view(job.out, job.height, job.width, CV_32F), CV_32F,
               view(job.weights, job.size, job.size, CV_32F), {-1, -1}, job.bias[0],
               cv::BORDER_CONSTANT);
}

void warp(uint8_t *out, int side, const uint8_t *in, int width, int height, double degrees,
          double scale) {
  cv::Mat transform = cv::getRotationMatrix2D(cv::Point2f(width, height) / 2, degrees, scale);
  transform.at<double>(0, 2) += (side - width) / 2.0;
  transform.at<double>(1, 2) += (side - height) / 2.0;
  cv::warpAffine(view(in, height, width, CV_8UC3), view(out, side, side, CV_8UC3), transform,
                 {side, side});
}

} // namespace davit::test::opencv
