"""From the events of a recording to its figures. The live view, replay and score all come through here."""
