"""Whether a move has the size, and the volume, of a split or of a change of unit.

A ratio is what multiplies the later prices to take the move out: 2 for a two-for-one split.
"""

import math

from outsample.engine.prices.moves import SURGE, Move

_SPLITS = (2, 2.5, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 16, 20, 25, 30, 40, 50)
# A rise by half is common news and a rare reverse split, so three-for-two counts in one direction only.
_SPLIT_RATIOS = (1.5, *_SPLITS, *(1 / ratio for ratio in _SPLITS))
_UNITS = (10, 100, 1000, 0.1, 0.01, 0.001)
# A move of this size, as a logarithm, is hardly ever a market's.
VAST = math.log(50)
_WIDEST_FIT = 0.15


def _by_fit(move: Move, ratios: tuple[float, ...]) -> list[float]:
    return sorted(ratios, key=move.distance_to)


def _tolerance(move: Move) -> float:
    return min(max(4 * move.usual, 0.04), 0.04 + 0.09 * abs(move.size), _WIDEST_FIT)


def split_ratio(move: Move, roughly: bool = False) -> float | None:
    """The usual ratio that leaves only an ordinary move over, if there is one."""
    ratio = _by_fit(move, _SPLIT_RATIOS)[0]
    return ratio if move.distance_to(ratio) < (_WIDEST_FIT if roughly else _tolerance(move)) else None


def rival_ratio(move: Move, ratio: float) -> float | None:
    """Another ratio that fits almost as well, as 7 and 8 can on a wild day."""
    rival = _by_fit(move, _SPLIT_RATIOS)[1]
    return rival if move.distance_to(rival) < 1.5 * move.distance_to(ratio) else None


def unit_ratio(move: Move) -> float | None:
    ratio = _by_fit(move, _UNITS)[0]
    tolerance = _tolerance(move) if abs(move.size) < VAST else min(max(5 * move.usual, 0.15), 1)
    return ratio if move.distance_to(ratio) < tolerance else None


def volume_confirms(move: Move, ratio: float) -> bool:
    """After a split, volume settles at the ratio times what it was. After news, it peaks and fades."""
    if not move.later_volume > 0:
        return False
    shift, expected = math.log(move.later_volume), math.log(ratio)
    follows = abs(shift - expected) < min(abs(shift), 1)
    # A rush on the day is ordinary beside a large ratio, and is what sets a crash apart from a small one.
    return follows and move.surge < (2 if 1 < ratio < 3 else 4) * ratio and not move.spread > 4 * move.usual_spread


def is_change_of_unit(move: Move) -> bool:
    if abs(move.size) < VAST:
        return move.usual_spread > 0 and move.surge < SURGE and move.is_calm_after
    is_turbulent = move.later_move > max(5 * move.usual, 0.15) or move.spread > max(5 * move.usual_spread, 0.4)
    return not is_turbulent and not (move.surge > 3 * SURGE and move.later_volume > SURGE)


def could_be_split(move: Move, ratio: float) -> bool:
    if move.has_evidence:
        return not move.spread > max(4 * move.usual_spread, 0.1)
    # With closes alone, a split fits its ratio to within a usual move and leaves the next bars calm. This is
    # about the log of the odds against one, if moves follow Laplace's law and a crash doubles their size.
    unrest = 0 if math.isnan(move.later_move) else 1.4 * move.later_move / move.usual - 1.6
    against = move.distance_to(ratio) / move.usual + math.log(max(move.usual / 0.015, 1)) + unrest
    # Falls by a third are far more often news than splits.
    return against < (0.7 if ratio == 1.5 else 4)
