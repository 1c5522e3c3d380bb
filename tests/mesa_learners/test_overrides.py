import pytest

from mesa_learners import compiled
from mesa_learners.overrides import is_compiled


def test_compiling_a_parents_method_leaves_the_parent_in_python():
    class Parent:
        def filter(self, others, share=0.5):
            return share * len(others)

    class Child(Parent):
        filter = compiled(Parent.filter)

    assert is_compiled(Child.filter)
    assert not is_compiled(Parent.filter)
    assert Child().filter([1, 2, 3]) == 1.5


def test_only_a_function_can_be_compiled():
    with pytest.raises(TypeError, match="right above a def"):
        compiled(staticmethod(abs))
