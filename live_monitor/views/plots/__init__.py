"""Charts as SVG or PDF. A plotting library would add a sixth to the size of the install."""
