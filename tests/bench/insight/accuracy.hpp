#pragma once

// Prints how far each program's miss curve lies from real LRU runs. Throws if a run fails.
void print_curve_accuracy();
