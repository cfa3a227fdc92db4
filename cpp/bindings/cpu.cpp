// A module of its own, so that Python can ask which build of the core to load.
#include <pybind11/pybind11.h>

#include <xsimd/xsimd.hpp>

PYBIND11_MODULE(_cpu, module) {
  const auto cpu = xsimd::available_architectures();
  const bool avx2 = cpu.fma3_avx2, avx512 = avx2 && cpu.avx512cd && cpu.avx512dq && cpu.avx512bw;
  // An index into ("baseline", "avx2", "avx512").
  module.attr("level") = avx2 + avx512;
}
