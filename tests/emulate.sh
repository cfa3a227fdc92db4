#!/usr/bin/env bash
# Runs a cross-section of the tests under qemu-user: `no-avx` on the wheel in dist/, as a processor
# from 2008; `aarch64` on a cross-compiled core, which also needs g++-aarch64-linux-gnu and micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/$1
needs=(numpy scipy mpmath pytest)
install=(pip install --quiet --upgrade --only-binary :all: --target "$work/site")

if [[ $1 == no-avx ]]; then
  "${install[@]}" dist/*.whl "${needs[@]}"
  export OPENBLAS_CORETYPE=Nehalem
  emulated=(qemu-x86_64 -cpu Nehalem "$(command -v python)" -S)
else
  version=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')
  [[ -d $work/python ]] ||
    micromamba create --quiet --yes --prefix "$work/python" --platform linux-aarch64 \
      --channel conda-forge "python=$version"
  "${install[@]}" --platform manylinux_2_28_aarch64 "${needs[@]}"
  cmake -S . -B "$work/core" -GNinja -DCMAKE_BUILD_TYPE=Release -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DPython_EXECUTABLE="$(command -v python)" \
    -DPython_INCLUDE_DIR="$work/python/include/python$version" \
    -Dpybind11_DIR="$(python -m pybind11 --cmakedir)" -DPYTHON_MODULE_EXTENSION=.so \
    -DPYTHON_IS_DEBUG=OFF -DPYTHON_MODULE_DEBUG_POSTFIX=
  cmake --build "$work/core"
  cp -r python/parzen "$work/site"
  cmake --install "$work/core" --prefix "$work/site"
  # On qemu's default processor, OpenBLAS picks SME kernels whose matrix products come out wrong.
  emulated=(qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu
    "$work/python/bin/python$version" -S)
fi

export PYTHONPATH=$work/site
"${emulated[@]}" tests/installed.py
"${emulated[@]}" -m pytest -q -p no:cacheprovider --one-in="${ONE_IN:-37}" \
  tests/test_{estimator,routes,grids,regions}.py
