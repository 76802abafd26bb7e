"""Many small fits of one model at once, by group or by window. Only the library runs this; no generated file has it.

The last axis of every array runs across the fits. Short fits often need more digits than doubles hold, so sums and
elimination are in pairs of doubles.
"""
