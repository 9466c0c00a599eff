import pickle
import sys
import threading
from types import ModuleType

import numpy as np
import pytest
from scipy import sparse, stats

import sco
from sco.experiments.fingerprints import fingerprint

TEMPLATES = [
    "f = lambda x: x * VALUE",
    "f = lambda x, a=VALUE: x * a",
    "c = VALUE\nf = lambda x: [c for _ in x]",
    "f = (lambda c: lambda x: x * c)(VALUE)",
    "def g(x): return g(x - VALUE)\nf = lambda x: g(x)",
    "import numpy as np\na = np.zeros(9999)\na[5000] = VALUE\nf = lambda: np.sum(a)",
    "import numpy as np\nr = np.random.default_rng(VALUE)\nf = lambda: r.random()",
    "import functools\nf = functools.partial(pow, VALUE)",
    "import functools\n@functools.cache\ndef f(x): return VALUE",
    "class A:\n  def __call__(self): return VALUE\nf = A()",
    "class A:\n  @property\n  def k(self): return VALUE\nclass B(A): pass\nf = B()",
    "class A:\n  __slots__ = ['k']\n  def m(self): pass\na = A()\na.k = VALUE\nf = a.m",
    "from dataclasses import dataclass\n@dataclass(frozen=True)\nclass A:\n  k: int\nf = A(VALUE)",
    "import pandas as pd\nf = pd.DataFrame({'a': [1.0, VALUE], 'b': ['x', 'y']})",
    "import sco\nf = sco.Empirical(sco.Labeled([[1.0, VALUE]], [1.0]))",
    "import sco\nf = sco.instances.coin(VALUE)",
    "import sco\nf = sco.instances.ridge(lam=VALUE)",
]


def build(template, value, above=""):
    names = {"__name__": "__main__"}
    exec(above + template.replace("VALUE", str(value)), names)
    return names["f"]


@pytest.mark.parametrize("template", TEMPLATES)
def test_code_and_values_count_but_addresses_and_lines_do_not(template):
    first, moved, other = build(template, 2), build(template, 2, "# note\n\n"), build(template, 3)
    assert fingerprint(first) == fingerprint(moved) != fingerprint(other)


def test_a_helper_in_the_users_module_counts(monkeypatch):
    def through_module(value):
        module = ModuleType("helpers")
        exec(f"def help(): return {value}", vars(module))
        monkeypatch.setitem(sys.modules, "helpers", module)
        return fingerprint(build("import helpers\nf = lambda: helpers.help()", 0))

    assert through_module(1) == through_module(1) != through_module(2)


def test_use_leaves_no_mark():
    truth = sco.Empirical(sco.Points(sparse.csr_array(np.eye(3)), weights=[1, 2, 3]))
    before = fingerprint(truth)
    truth.sample(5)
    assert fingerprint(truth) == fingerprint(pickle.loads(pickle.dumps(truth))) == before


def test_a_scipy_distribution_is_known_whatever_numpys_global_state():
    before = fingerprint(stats.norm(0, 2))
    stats.norm.rvs()
    assert before == fingerprint(stats.norm(0, 2)) != fingerprint(stats.norm(0, 3))


def test_equal_options_are_one_setting():
    assert len({fingerprint(sco.Ball(radius)) for radius in (2, 2.0, np.float64(2))}) == 1
    assert fingerprint(sco.Ball()) == fingerprint(sco.Ball(1)) != fingerprint(sco.L1Ball())


def test_what_cannot_be_known_again_is_refused():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="hold a lock"):
        fingerprint(lambda: lock)
