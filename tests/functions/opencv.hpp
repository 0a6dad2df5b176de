// OpenCV's answers, behind plain types, so that only one file parses its headers.
#pragma once

#include "runtime/functions/reference/jobs.hpp"

namespace davit::test::opencv {

void run(const functions::Blur &job);
void run(const functions::Integral &job);
// What BFMatcher::knnMatch computes, without its conversion to vectors of DMatch.
void run(const functions::Match &job);
// For one channel, one filter, a stride of 1 and padding that keeps the size.
void run(const functions::Convolve &job);

// Turns an RGB image anticlockwise about its centre, and scales it, onto a square of `side`.
void warp(uint8_t *out, int side, const uint8_t *in, int width, int height, double degrees,
          double scale);

} // namespace davit::test::opencv
