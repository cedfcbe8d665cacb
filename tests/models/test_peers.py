"""The `peers` feature, on panels whose sectors are known."""

import numpy as np

from outsample.engine.dataset.peers import peers

RANDOM = np.random.default_rng(0)
SECTOR = np.arange(60) % 3
MOVES = RANDOM.normal(size=(700, 3))
GRID = MOVES[:, SECTOR] + RANDOM.normal(size=(700, 60))


def test_peers_follow_the_symbols_own_sector():
    sector_against_market = (MOVES - MOVES.mean(axis=1, keepdims=True))[:, SECTOR]
    assert np.corrcoef(peers(GRID, None)[252:].ravel(), sector_against_market[252:].ravel())[0, 1] > 0.85


def test_a_symbols_own_value_is_left_out():
    noise = RANDOM.normal(size=(700, 100))
    assert abs(np.corrcoef(peers(noise, None)[252:].ravel(), noise[252:].ravel())[0, 1]) < 0.05


def test_later_dates_symbols_and_membership_change_no_bit():
    grid, member = GRID.copy(), RANDOM.random(GRID.shape) < 0.9
    grid[:400, 7], member[:400, 7] = np.nan, False
    whole, listed = peers(grid, member), np.arange(60) != 7
    np.testing.assert_array_equal(peers(grid[:391, listed], member[:391, listed]), whole[:391, listed])
    assert np.isnan(whole[:400, 7]).all()
    assert (whole[400:504, 7] == 0).all()
    assert whole[504:, 7].all()


def test_a_symbol_that_is_no_member_moves_no_other():
    member, wild = np.tile(np.arange(60) != 0, (700, 1)), GRID.copy()
    wild[:, 0] *= -50
    np.testing.assert_allclose(peers(wild, member)[:, 1:], peers(GRID, member)[:, 1:], atol=1e-12)


def test_values_that_never_differ_imply_nothing():
    assert not peers(np.ones((300, 5)), None).any()
