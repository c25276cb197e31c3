import doctest

import pytest

from saea import benchmark, ga

PUBLIC = {name: getattr(ga, name) for name in ga.__all__ if name != "Result"}
PUBLIC["compare"] = benchmark.compare


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_in_the_docstring_holds(name):
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {**PUBLIC}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
