#!/usr/bin/env bash
# Usage: tests/sanitize.sh PYTHON [address|thread [PYTEST ARGUMENTS]]
# Runs the CPU tests under AddressSanitizer and UndefinedBehaviorSanitizer, and the team's tests
# under ThreadSanitizer, each in its own copy of the tree under build/. It needs GCC, on Linux.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$(realpath --no-symlinks "$(command -v "$1")")

# Builds a copy with these sanitizers, and tests it with this run-time library.
sanitize() (
    copy=$PWD/build/sanitize-$2
    mkdir -p "$copy"
    # Times are kept, so a second run compiles only what has changed.
    sources=(blasfacade benchmarks docs examples tests README.md pyproject.toml setup.py)
    (cd "$copy" && rm -rf "${sources[@]}" report.*)
    tar -c --exclude='*.so' --exclude=__pycache__ "${sources[@]}" | tar -x -C "$copy"
    cd "$copy"

    # setup.py's own flags come after CFLAGS, so a wrapper has the last word. It also undoes
    # Python's -fwrapv, which would hide signed overflow.
    flags="-fsanitize=$1 -fno-sanitize-recover=all -O1 -g1 -fno-omit-frame-pointer -fno-wrapv"
    printf '#!/bin/sh\nexec gcc "$@" %s\n' "$flags" > sanitizing-gcc
    chmod +x sanitizing-gcc
    CC=$copy/sanitizing-gcc "$python" setup.py -q build_ext --inplace

    # Python is not instrumented, so the library must be loaded before it. Without libstdc++ at
    # that moment, the first C++ exception aborts.
    preload="$(gcc -print-file-name="lib$2.so") $(gcc -print-file-name=libstdc++.so)"
    # Reports go to files, because a child's output may never be shown. Faults are left to kill
    # the process, as some tests cause them on purpose.
    options=log_path=$copy/report:handle_segv=0:allocator_may_return_null=1
    status=0
    ASAN_OPTIONS=$options:detect_leaks=0 UBSAN_OPTIONS=$options:print_stacktrace=1 \
        TSAN_OPTIONS=$options:halt_on_error=1:die_after_fork=0 \
        PYTHONMALLOC=malloc PYTHONPATH=$copy LD_PRELOAD=$preload \
        "$python" -m pytest -q -m 'not (gpu or huge or bounds_memory)' "${@:3}" || status=$?
    if grep -s '' report.*; then exit 1; fi
    exit $status
)

only=${2:-}
arguments=("${@:3}")
if [[ $only != thread ]]; then
    ((${#arguments[@]})) || arguments=(-n auto --ignore tests/test_cuda_build.py)
    sanitize address,undefined asan "${arguments[@]}"
fi
arguments=("${@:3}")
if [[ $only != address ]]; then
    # The test of limits counts the process's threads, and the sanitizer has one of its own.
    ((${#arguments[@]})) || arguments=(
        tests/test_team.py tests/test_cpu_loops.py tests/test_process.py tests/test_skinny.py
        tests/nn
        -k '(test_team or threads or at_once or tiles) and not obey_limits'
    )
    BLASFACADE_NUM_THREADS=4 sanitize thread tsan "${arguments[@]}"
fi
