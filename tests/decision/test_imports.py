import subprocess
import sys

from tests.support import ROOT

TREE = """
import sys
from tests.decision.specs import decision, run_spec
run_spec(decision({"cost": "c"}, {"c": {"dist": "normal", "mean": 1, "sd": 1}}))
sys.exit("numba" in sys.modules)
"""


def test_a_tree_without_sources_loads_no_compiled_code():
    assert subprocess.run([sys.executable, "-c", TREE], cwd=ROOT, check=False).returncode == 0
