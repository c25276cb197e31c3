import math

import pytest

from saea import InputError, Settings


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"population": 1}, "population must be a whole number from 2 to 100000, got 1"),
        ({"true_generations": 2.5}, "a whole number of at least 1"),
        ({"retrain_every": None}, "retrain_every must be a whole number"),
        ({"crossover_eta": True}, "crossover_eta must be a number from 0 to 1000"),
        ({"mse_threshold": math.nan}, "a number of at least 0"),
        ({"mse_threshold": "0.5"}, "a number of at least 0"),
        ({"Populaton": 9}, "no setting 'Populaton'. Did you mean 'population'"),
        ({"zzz": 9}, "The settings are population, initial_designs"),
    ],
)
def test_a_bad_setting_is_named(given, message):
    with pytest.raises(InputError, match=message):
        Settings.of(**given)


def test_settings_take_their_own_types():
    settings = Settings(population=20.0, crossover_eta=5, distance_threshold=math.inf)
    assert (repr(settings.population), repr(settings.crossover_eta)) == ("20", "5.0")
