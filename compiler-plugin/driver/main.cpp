#include "compiler-plugin/driver/driver.hpp"

int main(int argc, char **argv) {
  using namespace davit::driver;
  return drive(Language::DAVIT_DRIVER_LANGUAGE, {argv + 1, argv + argc});
}
