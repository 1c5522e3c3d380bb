import os
import subprocess
import sys
import textwrap

import pytest

from commons_model import CommonsAgent, agent_types, register
from mesa_learners import load_plugin

pytestmark = pytest.mark.usefixtures("scratch_types")

PLUGIN = """
from commons_model import CommonsAgent, register

@register("saint")
class Saint(CommonsAgent):
    def choose(self, others):
        return 2
"""


def python(code, folder, **environment):
    command = [sys.executable, "-W", "error", "-c", textwrap.dedent(code)]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    "arrival", ["import saints", "import mesa_learners; mesa_learners.load_plugin('saints.py')"]
)
def test_batch_runs_workers_find_a_type_that_only_their_parent_loaded(tmp_path, arrival):
    (tmp_path / "saints.py").write_text(PLUGIN)
    code = f"""
        import mesa, commons_model
        {arrival}
        sweep = {{"agent_type": "saint", "run_seed": range(2)}}
        rows = mesa.batch_run(commons_model.CommonsModel, sweep, 2, max_steps=3)
        print([row["total_reward"] for row in rows])
    """
    assert python(code, tmp_path) == "[70.0, 70.0]"


def test_a_type_arrives_by_entry_point(tmp_path):
    (tmp_path / "saints.py").write_text(PLUGIN)
    (info := tmp_path / "saints-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: saints\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[mesa_learners.plugins]\nsaints = saints\n")
    code = (
        "import commons_model as c; print(c.CommonsModel(agent_type='saint').run(1).altruistic[0])"
    )
    assert python(code, tmp_path) == "10"


def test_an_edited_plugin_replaces_its_types_and_hides_no_module(tmp_path):
    plugin = tmp_path / "random.py"
    plugin.write_text(PLUGIN)
    load_plugin(plugin)
    first = agent_types["saint"]
    load_plugin(plugin)
    assert agent_types["saint"] is first
    for action in (0, 2):
        plugin.write_text(PLUGIN.replace("return 2", f"return {action}"))
        load_plugin(plugin)
        assert agent_types["saint"].choose(None, ()) == action
    assert hasattr(sys.modules["random"], "Random")


def test_mistakes_are_named(tmp_path):
    with pytest.raises(ValueError, match="does not exist"):
        load_plugin(tmp_path / "missing.py")
    with pytest.raises(ValueError, match="already defined by NoFilter"):
        register("nf")(type("Other", (CommonsAgent,), {}))
    for name in ("a:b", "Big", "", CommonsAgent):
        with pytest.raises(ValueError, match="name"):
            register(name)


def test_the_cache_notices_a_changed_rule_in_another_file(tmp_path):
    (package := tmp_path / "toy").mkdir()
    (package / "__init__.py").touch()
    header = "from mesa_learners.jit.compiling import loop, rule\n"
    (package / "outer.py").write_text(
        f"{header}from toy.inner import inner\n@loop\ndef outer():\n    return inner()\n"
    )
    code = "from toy.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    seen = []
    for value in (1, 1, 22):
        (package / "inner.py").write_text(f"{header}@rule\ndef inner():\n    return {value}\n")
        seen.append(python(code, tmp_path))
    assert seen == ["1 0", "1 1", "22 0"]


def test_the_same_numbers_come_without_the_compiler(tmp_path):
    code = """
        from commons_model import CommonsModel
        mix = "gf-int:3,gf-sub:1,gf-sv:2,steward:1,expected-sarsa:1,conditional-cooperator:2"
        print(CommonsModel(agent_type=mix, environment="dynamic", run_seed=3).run(60).to_csv())
    """
    assert python(code, tmp_path, NUMBA_DISABLE_JIT="1") == python(code, tmp_path)
