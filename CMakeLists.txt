cmake_minimum_required(VERSION 3.26)
project(parzen LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(OpenMP COMPONENTS CXX)

set(PARZEN_XSIMD_DIR "" CACHE PATH "Folder that holds xsimd/xsimd.hpp (default: pythran's)")
set(PARZEN_POCKETFFT_DIR "" CACHE PATH "Folder that holds pocketfft.hpp (default: pythran's)")
if(NOT PARZEN_XSIMD_DIR OR NOT PARZEN_POCKETFFT_DIR)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
      "import importlib.util as u; print(u.find_spec('pythran').submodule_search_locations[0])"
    OUTPUT_VARIABLE pythran OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  if(NOT PARZEN_XSIMD_DIR)
    set(PARZEN_XSIMD_DIR "${pythran}")
  endif()
  if(NOT PARZEN_POCKETFFT_DIR)
    set(PARZEN_POCKETFFT_DIR "${pythran}/pythonic/numpy/fft")
  endif()
endif()

include_directories(cpp)
include_directories(SYSTEM "${PARZEN_XSIMD_DIR}" "${PARZEN_POCKETFFT_DIR}")

if(MSVC)
  add_compile_options(/W3)
  set(flags_avx2 /arch:AVX2)
  set(flags_avx512 /arch:AVX512)
else()
  # Contraction would break the compensated sums; the code asks for each fused multiply-add itself.
  add_compile_options(-Wall -Wextra -Wno-psabi -fno-math-errno -ffp-contract=off)
  set(flags_avx2 -mavx2 -mfma)
  set(flags_avx512 -mfma -mavx512f -mavx512cd -mavx512dq -mavx512bw)
endif()

set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
set(PARZEN_INSTRUCTION_SETS "${instruction_sets}" CACHE STRING "Builds of the core to make")

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/parzen/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(FILTER binding_sources EXCLUDE REGEX "/(module|cpu)\\.cpp$")

add_library(bindings OBJECT ${binding_sources})
target_link_libraries(bindings PRIVATE pybind11::module)

# Each instruction set gets a whole extension module, and Python loads one. So the linker can never
# hand a baseline caller an inline function that was compiled with wider instructions.
foreach(isa IN LISTS PARZEN_INSTRUCTION_SETS)
  add_library(core_${isa} OBJECT ${core_sources})
  target_compile_options(core_${isa} PRIVATE ${flags_${isa}})
  target_link_libraries(core_${isa} PUBLIC $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
  pybind11_add_module(_core_${isa} NO_EXTRAS cpp/bindings/module.cpp)
  target_compile_definitions(_core_${isa} PRIVATE PARZEN_MODULE=_core_${isa})
  target_link_libraries(_core_${isa} PRIVATE core_${isa} bindings)
  install(TARGETS _core_${isa} DESTINATION parzen)
endforeach()

pybind11_add_module(_cpu NO_EXTRAS cpp/bindings/cpu.cpp)
install(TARGETS _cpu DESTINATION parzen)
