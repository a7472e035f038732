# shellcheck shell=bash
# What a CASE line can call. tests/cases.rs sets the variables. Status 99 says that an outside tool failed.

# No check may take more than a gigabyte.
warpcheck() { (ulimit -d 1048576 && exec "$WARPCHECK" "$@"); }

cuda() {
  clang-22 -x cuda --cuda-device-only --cuda-gpu-arch=sm_75 --cuda-feature=+ptx78 -nocudainc -nocudalib \
    -w -I"$HEADERS" -O2 -S -emit-llvm "$S" -o k.ll "$@" || exit 99
}

hip() {
  clang-22 -x hip --cuda-device-only --offload-arch=gfx950 -nogpuinc -nogpulib \
    -w -I"$HEADERS" -O2 -S -emit-llvm "$S" -o k.ll "$@" || exit 99
}

amd() { llc-22 -mcpu="$1" "${@:2}" -o k.s || exit 99; }
ptx() { llc-22 -mcpu=sm_75 -mattr=+ptx87 "$1" -o k.ptx || exit 99; }
spv() { glslangValidator --quiet -V --target-env vulkan1.1 "$1" -o "$2" || exit 99; }
sass() { ptxas -arch "$1" "${@:2}" -o k.cubin && nvdisasm k.cubin >k.sass || exit 99; }
