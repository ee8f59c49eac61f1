"""Print, as JSON, the labelled intervals that each reader finds in each tier of a TextGrid."""

import json
import sys

import parselmouth
import tgt
from parselmouth.praat import call
from praatio import textgrid


def by_praat(path):
    grid, tiers = parselmouth.read(path), {}
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        queries = "Get start time of interval", "Get end time of interval", "Get label of interval"
        places = range(1, call(grid, "Get number of intervals", tier) + 1)
        intervals = [[call(grid, query, tier, place) for query in queries] for place in places]
        tiers[call(grid, "Get tier name", tier)] = [each for each in intervals if each[2]]
    return tiers


def by_praatio(path):
    grid = textgrid.openTextgrid(path, includeEmptyIntervals=False, reportingMode="error")
    grid.validate("error")
    return {tier.name: tier.entries for tier in grid.tiers}


def by_tgt(path):
    return {
        tier.name: [(each.start_time, each.end_time, each.text) for each in tier] for tier in tgt.read_textgrid(path)
    }


print(json.dumps({read.__name__: read(sys.argv[1]) for read in (by_praat, by_praatio, by_tgt)}))
