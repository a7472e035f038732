# Checks a patch to LLVM before it is merged, and fuzzes each night. Copy it to .github/workflows/, and set the
# repository variable WARPCHECK_REPOSITORY to the owner/name under which warpcheck's source is kept.
#
# A project of kernels needs only the first job, and then one step:
#   warpcheck check kernels --baseline known.json --junit report.xml
name: warpcheck

on:
  pull_request:
  schedule:
    - cron: "0 2 * * *"

permissions:
  contents: read

jobs:
  warpcheck:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.WARPCHECK_REPOSITORY }}
      - run: cargo install --locked --path . --root dist
      - uses: actions/upload-artifact@v4
        with:
          name: warpcheck
          path: dist/bin/warpcheck

  # A pull request is held against its base, and the main branch against the last release.
  llvm:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        include:
          - build: patched
            ref: ${{ github.sha }}
          - build: baseline
            ref: ${{ github.event.pull_request.base.sha || 'release/22.x' }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ matrix.ref }}
      - run: |
          cmake -S llvm -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DLLVM_TARGETS_TO_BUILD='AMDGPU;NVPTX'
          ninja -C build opt llc llvm-dis
          mkdir bin && cp build/bin/opt build/bin/llc build/bin/llvm-dis bin
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.build }}
          path: bin

  tests:
    needs: [warpcheck, llvm]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
      - run: |
          chmod +x warpcheck/* patched/* baseline/*
          warpcheck/warpcheck validate --lit llvm/test/CodeGen/AMDGPU llvm/test/Transforms/StructurizeCFG \
            --bin patched --baseline baseline --html report.html --junit report.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: tests
          path: report.*

  shard:
    if: ${{ github.event_name == 'schedule' }}
    needs: [warpcheck, llvm]
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/download-artifact@v4
      # The report job gives the verdict.
      - run: |
          chmod +x warpcheck/* patched/* baseline/*
          warpcheck/warpcheck fuzz --pass 'patched/llc -mcpu=gfx950 {in} -o {out}' --baseline baseline \
            --seed "$GITHUB_RUN_NUMBER" --time 30m --shard ${{ matrix.shard }}/4 --out out || [ $? != 2 ]
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: out

  report:
    needs: shard
    if: ${{ !cancelled() && github.event_name == 'schedule' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
      - run: |
          chmod +x warpcheck/warpcheck
          warpcheck/warpcheck report shard-* --html report.html --junit report.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report.*
