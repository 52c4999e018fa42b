"""From frames to arrays and back: times, calendars, keys, panels and the tsibble verbs."""
