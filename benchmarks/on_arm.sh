#!/bin/sh
# Run the kernels' tests on 64-bit ARM, emulated on an x86-64 Linux machine.
#
#   benchmarks/on_arm.sh FOLDER [pytest's arguments]
#
# FOLDER keeps an ARM Python, the locked wheels and the compiled kernels. It needs micromamba, and
# Debian's qemu-user and libc6-arm64-cross. qemu is called by name, so no system setting changes.
set -eu
mkdir -p "$1"
arm=$(realpath "$1")
shift
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- tests/numerics

[ -d "$arm/conda" ] ||
    micromamba create --yes --quiet --prefix "$arm/conda" --platform linux-aarch64 -c conda-forge python=3.11
.venv/bin/uv pip install --quiet --target "$arm/conda/lib/python3.11/site-packages" \
    --python-platform aarch64-manylinux_2_28 --python-version 3.11 -r requirements/dev.txt .

# As sys.executable, this script also starts the tests' own subprocesses.
cat > "$arm/conda/bin/emulated" <<EOF
#!/bin/sh
exec qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "\$0" "$arm/conda/bin/python3.11" "\$@"
EOF
chmod +x "$arm/conda/bin/emulated"

export PYTHONPATH="$PWD/shared" NUMBA_CACHE_DIR="$arm/kernels" PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
"$arm/conda/bin/emulated" -c 'import llvmlite.binding as b; print("Compiling for", b.get_process_triple())'
exec "$arm/conda/bin/emulated" -m pytest -p no:cacheprovider -p pytest_timeout --timeout=0 "$@"
