"""Tables of many fits, by group or along a window."""
