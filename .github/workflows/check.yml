name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: ./do check

  # The demo, and the tests that need no Redis and no browser.
  platform:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: Linux on ARM, runner: ubuntu-24.04-arm, service: tests/service/test_sign_in.py}
          - {name: macOS on ARM, runner: macos-15, service: tests/service/test_sign_in.py}
          - {name: macOS on Intel, runner: macos-15-intel, service: tests/service/test_sign_in.py}
          - {name: Windows, runner: windows-latest, service: ""}  # its tests use process groups
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python ./do demo
      - run: python ./do test tests/numerics tests/analysis tests/pipeline tests/test_estimators.py ${{ matrix.service }}

  wheels:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - run: ./do wheels

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: echo "TSNEMBLE_TOKEN=$(openssl rand -hex 32)" > .env
      - run: docker compose up --build --wait
      - run: |
          docker compose exec -T api python -c '
          import numpy, tsnemble
          print(tsnemble.Client().embed(numpy.random.rand(100, 5)).result(600))'
