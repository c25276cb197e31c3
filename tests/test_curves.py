import math
import pickle

import numpy as np

from saea.curves import Curve


def test_a_curve_is_a_value_that_numpy_reads_in_place():
    curve = Curve([1, math.nan, 3])
    assert curve == pickle.loads(pickle.dumps(curve)) != Curve(curve, is_column=True)
    assert Curve(np.arange(2.0).tobytes()) == [0, 1]
    view = np.asarray(curve)
    assert np.shares_memory(view, np.asarray(curve)) and not view.flags.writeable
