"""The CPU time of one frame of the terminal view at 120 by 40, and of one answer of the wall, as a call grows.

    python -m bench.drawing

Each figure is the least of 100 tries.
"""

import json
import time

from bench.truth.errors import heading, row
from live_monitor.views.terminal.frame import frame
from live_monitor.views.wall import Wall
from testkit.showing import board_of, call_at, screen


def cost_ms(work, *arguments):
    def once():
        began_s = time.process_time()
        work(*arguments)
        return 1000 * (time.process_time() - began_s)

    return f"{min(once() for _ in range(100)):.1f}"


def draw(board):
    console = screen(120, 40, force_terminal=True, color_system="standard")
    console.print(frame(board.tiles(), console, 38))


def main():
    heading("Outputs", "Minutes into the call", "Frame, ms", "Wall, ms")
    for languages in (["de"], ["de", "fr", "ja", "ar"]):
        for minutes in (1, 20, 300):
            board = board_of(budgets=["word_lag_s<3"])
            for now_s in range(max(0, 60 * minutes - 600), 60 * minutes):
                for language in languages:
                    board.update(call_at(now_s, language, output_name=language))
            row(len(languages), minutes, cost_ms(draw, board), cost_ms(lambda w: json.dumps(w.state()), Wall(board)))


if __name__ == "__main__":
    main()
