# A nightly campaign in four shards, and a regression folder. Copy it to .github/workflows/, and set the
# repository variable WARPCHECK_REPOSITORY to the owner/name under which warpcheck's source is kept.
name: warpcheck

on:
  pull_request:
  schedule:
    - cron: "0 2 * * *"

permissions:
  contents: read

jobs:
  build:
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

  regressions:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: warpcheck
      - run: |
          chmod +x warpcheck
          ./warpcheck check tests/warpcheck --junit regressions.xml

  shard:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: warpcheck
      # Add --pass 'your-opt {in} -o {out}' to test your own compiler. The report job gives the verdict.
      - run: |
          chmod +x warpcheck
          ./warpcheck fuzz --seed "$GITHUB_RUN_NUMBER" --time 10m --shard ${{ matrix.shard }}/4 --out out || [ $? != 2 ]
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: out

  report:
    needs: shard
    if: ${{ !cancelled() }}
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
