/* Difference of Gaussians, divided as in Min et al.: the CPU turns a colour image grey, the device
 * blurs it twice, and the CPU subtracts the two results, which leaves the edges. */
#include "examples/support/example.h"

#include <davit/functions.h>

/* A chequerboard of 32-pixel squares, with a little noise. */
static uint8_t *make_scene(size_t width, size_t height) {
  uint8_t *rgb = private_memory(3 * width * height);
  uint32_t random = 1;
  for (size_t i = 0; i < 3 * width * height; ++i) {
    const size_t x = i / 3 % width, y = i / 3 / width;
    rgb[i] = (uint8_t)(((x / 32 + y / 32) % 2 ? 200 : 40) + next_byte(&random) / 32);
  }
  return rgb;
}

int main(int argc, char **argv) {
  size_t size[] = {512, 512};
  read_sizes(argc, argv, "dog [WIDTH HEIGHT]    finds the edges in a generated image", size, 2,
             16384);
  const size_t width = size[0], height = size[1], pixels = width * height;
  uint8_t *rgb = make_scene(width, height);

  uint8_t *grey =
      shared(pixels, DAVIT_HINT_CPU_WRITES | DAVIT_HINT_SEQUENTIAL | DAVIT_HINT_IMMEDIATE);
  uint8_t *once = shared(pixels, DAVIT_HINT_DEVICE_ONLY);
  uint8_t *twice = shared(pixels, DAVIT_HINT_CPU_READS);

  for (size_t i = 0; i < pixels; ++i)
    grey[i] = (uint8_t)((77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8);

  check(davit_gaussian_blur(once, grey, width, height, 5, 1.0F));
  /* Hints hold for each job. The CPU reads this buffer only after the second. */
  check(davit_set_hints(once, pixels, DAVIT_HINT_CPU_READS));
  check(davit_gaussian_blur(twice, once, width, height, 5, 1.0F));

  size_t edges = 0, strength = 0;
  for (size_t i = 0; i < pixels; ++i) {
    const size_t difference = (size_t)abs(once[i] - twice[i]);
    edges += difference > 4;
    strength += difference;
  }
  printf("%zux%zu: %zu edge pixels, total difference %zu\n", width, height, edges, strength);

  check(davit_free(twice));
  check(davit_free(once));
  check(davit_free(grey));
  free(rgb);
  return 0;
}
