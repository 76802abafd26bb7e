"""Circles and spheres, fitted by the least distance."""
