from hypothesis import given
from hypothesis import strategies as st

from saea.tables.cells import Text, guard, unguard
from saea.tables.columns import match_columns


@given(st.text("=+-@'\";\t\r\n a1", max_size=8))
def test_guarded_text_starts_no_formula_and_reads_back(text):
    guarded = guard(Text(text))
    assert unguard(guarded) == text
    for separator in ";\t\r\n":
        assert not any(
            piece.lstrip(' "').startswith(tuple("=+-@")) for piece in guarded.split(separator)
        )


def test_a_writers_own_apostrophe_stays():
    assert unguard("'tis") == "'tis"


def test_the_closest_spelling_gets_the_column():
    header = ["t", "T", "MASS ", "Wall Thickness (mm)", "mass"]
    assert match_columns(header, ["T", "t", "mass", "wall_thickness"]) == {
        "T": [1],
        "t": [0],
        "mass": [4],
        "wall_thickness": [3],
    }


def test_another_unit_or_index_is_another_column():
    assert match_columns(["mass (g)", "x[3]"], ["mass (kg)", "x[2]"]) == {}
