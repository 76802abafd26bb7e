"""Many small fits of one model at once, by group or by window.

Only the library runs these fits. The last axis of every array runs across them, and one
place on that axis is a lane. Short fits often need more digits than doubles hold, so
sums and elimination are in pairs of doubles.

Start at `passes`, which asks `sums` for the normal equations and hands them to `solve`.
"""
