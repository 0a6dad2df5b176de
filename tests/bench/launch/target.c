/* Built by stock Clang, with no part of Davit. */

void empty_target(void) {
#pragma omp target
  {
  }
}

/* Without a device, the region above would be a plain call. */
int target_is_offloaded(void) {
  int on_device = 0;
#pragma omp target map(to : on_device)
  on_device = 1;
  return on_device == 0; /* only a device has a copy of its own to change */
}
