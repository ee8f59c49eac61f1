"""WebRTC: one media engine over aiortc, and the ways of signalling to it."""
