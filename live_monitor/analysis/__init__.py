"""From the events of a recording to what was observed in it. The live view, replay and score all come through here."""
