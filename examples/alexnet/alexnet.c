/* The convolution and pooling layers of AlexNet, with generated weights, divided as in Min et al.:
 * the CPU quantises the image, the device runs the layers, and the CPU dequantises the features.
 * The standard functions take floats, so each quantised value is a whole number held in a float. */
#include "examples/support/example.h"

#include <davit/functions.h>
#include <math.h>

struct layer {
  size_t filters; /* 0 for max pooling */
  size_t size, stride, padding;
};

static const struct layer layers[] = {{96, 11, 4, 0}, {0, 3, 2, 0},   {256, 5, 1, 2}, {0, 3, 2, 0},
                                      {384, 3, 1, 1}, {384, 3, 1, 1}, {256, 3, 1, 1}, {0, 3, 2, 0}};
enum { LAYERS = sizeof layers / sizeof layers[0] };

struct tensor {
  float *values;
  size_t channels, side;
};

static size_t count_of(struct tensor tensor) { return tensor.channels * tensor.side * tensor.side; }

/* Weights are written once and serve every image, so each job sees them as the device's own. */
static float *make_weights(size_t count, size_t inputs, uint32_t *random) {
  float *weights = shared(count * sizeof(float), DAVIT_HINT_DEVICE_ONLY);
  const float step = sqrtf(6.0F / (float)inputs) / 128; /* keeps the activations' size steady */
  for (size_t i = 0; i < count; ++i)
    weights[i] = ((float)next_byte(random) - 127.5F) * step;
  return weights;
}

/* A convolution's, made when the first image reaches it. */
struct parameters {
  float *weights, *bias;
};

static struct tensor run_layer(struct layer layer, struct parameters *parameters, struct tensor in,
                               uint32_t hints, uint32_t *random) {
  struct tensor out = {NULL, layer.filters ? layer.filters : in.channels,
                       (in.side + 2 * layer.padding - layer.size) / layer.stride + 1};
  out.values = shared(count_of(out) * sizeof(float), hints);
  if (layer.filters == 0) {
    check(davit_max_pool(out.values, in.values, in.side, in.side, in.channels, layer.size,
                         layer.stride));
    return out;
  }
  if (!parameters->weights) {
    const size_t inputs = in.channels * layer.size * layer.size;
    parameters->weights = make_weights(layer.filters * inputs, inputs, random);
    parameters->bias = make_weights(layer.filters, inputs, random);
  }
  check(davit_convolve(out.values, in.values, parameters->weights, parameters->bias, in.side,
                       in.side, in.channels, layer.filters, layer.size, layer.stride, layer.padding,
                       DAVIT_RELU));
  return out;
}

static void run_image(struct parameters *parameters, uint32_t *random) {
  const float quantum = 1.0F / 64;

  struct tensor tensor = {NULL, 3, 227};
  tensor.values =
      shared(count_of(tensor) * sizeof(float), DAVIT_HINT_CPU_READS | DAVIT_HINT_CPU_WRITES |
                                                   DAVIT_HINT_SEQUENTIAL | DAVIT_HINT_IMMEDIATE);
  for (size_t i = 0; i < count_of(tensor); ++i)
    tensor.values[i] = (float)next_byte(random) / 255;
  for (size_t i = 0; i < count_of(tensor); ++i)
    tensor.values[i] = roundf((tensor.values[i] - 0.45F) / 0.28F / quantum);

  for (size_t index = 0; index < LAYERS; ++index) {
    const uint32_t hints = index + 1 == LAYERS ? DAVIT_HINT_CPU_READS : DAVIT_HINT_DEVICE_ONLY;
    const struct tensor next = run_layer(layers[index], &parameters[index], tensor, hints, random);
    check(davit_free(tensor.values));
    tensor = next;
  }

  size_t strongest = 0;
  double sum = 0;
  for (size_t i = 0; i < count_of(tensor); ++i) {
    sum += tensor.values[i] * quantum;
    strongest = tensor.values[i] > tensor.values[strongest] ? i : strongest;
  }
  printf("%zu features, mean %.6f, strongest %zu\n", count_of(tensor),
         sum / (double)count_of(tensor), strongest);
  check(davit_free(tensor.values));
}

int main(int argc, char **argv) {
  size_t images = 1;
  read_sizes(argc, argv, "alexnet [IMAGES]    runs the network on one generated image, or IMAGES",
             &images, 1, 1 << 20);
  struct parameters parameters[LAYERS] = {0};
  uint32_t random = 1;
  for (size_t image = 0; image < images; ++image)
    run_image(parameters, &random);
  for (size_t index = 0; index < LAYERS; ++index) {
    check(davit_free(parameters[index].bias));
    check(davit_free(parameters[index].weights));
  }
  return 0;
}
