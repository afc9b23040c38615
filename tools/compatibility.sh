#!/usr/bin/env bash
# Install the committed package into empty environments outside the checkout, and test it there:
# from a wheel at its lower bounds, and from a git URL with the newest releases. Needs uv.
set -euo pipefail
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
root=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
git clone --quiet "$root" clone
uv build --quiet --wheel --out-dir . clone
wheel=$(echo "$work"/*.whl)
extras="lossnotes[boosters,plots,data,dask]"
# The same library without its CUDA dependencies.
echo "nvidia-nccl-cu12; python_version < '3'
nvidia-nccl-cu13; python_version < '3'" >overrides.txt
python3 - >lowest.txt <<'PYTHON'
import tomllib

project = tomllib.load(open("clone/pyproject.toml", "rb"))["project"]
extras = [project["optional-dependencies"][name] for name in ("boosters", "plots", "data", "dask")]
for requirement in sum(extras, project["dependencies"]):
    name, bound = requirement.split(">=")
    print(f"{name.split('[')[0]}=={bound}")
PYTHON
mv clone/lossnotes source # so that the tests can import only the installed package

check() { # Python version, then arguments for the installer
  echo "== Python $*"
  uv venv --quiet --clear --python "$1" env
  uv pip install --quiet --python env --override overrides.txt "${@:2}" \
    hypothesis imbalance-xgboost ipython model-diagnostics mpmath onnxmltools onnxruntime polars \
    pyarrow pytest
  uv pip freeze --quiet --python env | grep -E '^(numpy|scipy|scikit-learn|lightgbm|xgboost|pandas)=' | xargs
  (cd clone && ../env/bin/pytest -q --tb=short -o addopts=--import-mode=importlib tests \
    --ignore tests/book --ignore tests/course) || failed=1
}

check 3.11 "$extras @ $wheel" --constraint lowest.txt
check 3.12 "$extras @ git+file://$root"
check 3.13 "$extras @ $wheel"
exit "${failed:-0}"
