// The entry point, compiled once for each instruction set under the name PARZEN_MODULE.
#include "bindings/arrays.hpp"

PYBIND11_MODULE(PARZEN_MODULE, module) {
  using namespace parzen::bindings;
  bind_support(module);
  bind_estimate(module);
  bind_batch(module);
  bind_sketch(module);
  bind_selectors(module);
  bind_grid(module);
  bind_bandwidth(module);
  bind_amortized(module);
}
