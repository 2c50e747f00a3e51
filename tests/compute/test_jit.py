import json
import os
import subprocess
import sys

import numpy as np

KERNEL = """
import resource, signal, sys
from factorscope.kernels.jit import kernel

@kernel
def answer():
    return {}

if "full" in sys.argv:  # the cache's index still fits, and its machine code does not
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
print(answer(), len(answer.dispatcher.stats.cache_hits))
"""

FITS = """
import factorscope as fs
from tests.benchmarks.synthetic import generate

data = fs.load(generate(300, 20, 25))
models = [
    fs.ALS(factors=3, epochs=2, reg=0.1),
    fs.ImplicitALS(factors=3, epochs=2, reg=1, alpha=1),
    fs.FunkSVD(factors=3, epochs=2, reg=0.1, lr=0.01),
    fs.Random(),
]
print([model.fit(data).recommend(n=3)["score"].tolist() for model in models])
"""


def run(*arguments, **environment):
    return subprocess.check_output([sys.executable, *arguments], env=os.environ | environment, text=True).strip()


def test_a_full_disk_or_a_damaged_cache_costs_only_a_compilation(tmp_path):
    script, cache = tmp_path / "script.py", {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    script.write_text(KERNEL.format(1))
    assert run(script, **cache) == "1 0"
    script.write_text(KERNEL.format(22))
    assert run(script, "full", **cache) == "22 0"
    assert run(script, **cache) == "22 0"  # and not the machine code of the first version
    next(tmp_path.rglob("*.nbi")).write_bytes(b"damaged")
    assert [run(script, **cache), run(script, **cache)] == ["22 0", "22 1"]


def test_kernels_give_the_same_results_with_the_jit_disabled():
    compiled, interpreted = (json.loads(run("-c", FITS, NUMBA_DISABLE_JIT=flag)) for flag in "01")
    np.testing.assert_allclose(interpreted, compiled, atol=1e-3)


def test_after_precompiling_the_first_lists_compile_nothing(tmp_path):
    cache, is_empty = (
        {"NUMBA_CACHE_DIR": str(tmp_path)},
        "from factorscope.kernels import cache; print(cache.is_empty())",
    )
    assert run("-c", is_empty, **cache) == "True"
    run("-m", "factorscope.experiments.precompile", **cache)
    assert run("-c", is_empty, **cache) == "False"
    script = """
import factorscope as fs
from factorscope.kernels.jit import compiling
split = fs.Split.of(fs.load("demo"))
with compiling(lambda: print("compiling")):
    for model in (fs.FunkSVD(epochs=1), fs.ImplicitALS(factors=4, epochs=1)):
        fs.Training(model, split).run()
"""
    assert run("-c", script, **cache) == ""
