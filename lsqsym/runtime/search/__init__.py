"""The search for parameters inside a model's terms, by variable projection.

At any values of those parameters the coefficients are a linear fit, so S_r depends on
the parameters alone. The search is a loop around that fit. From the outside in:

    fit         reads the arguments, runs the search and fits the coefficients
    result      the errors, digits and notes of what was found
    solutions   other values that give the same curve
    arrangement the rules that choose between them
    samples     on long data, searches a sample of the rows first
    choice      which minimum is the answer, and which are its rivals
    exploration which parameters to draw, and for how long
    terms       builds a sum up one term at a time
    ranking     prefers the minima whose coefficients meet some bounds
    scan        takes S_r at many draws, and descends from the best
    draws       trial values on the data's own scale
    descent     Levenberg-Marquardt steps
    minimum     whether the end of a descent settles the parameters
    point       the linear fit and its slopes at one set of values
    problem     the rows and the ranges
    triangles   the QR factorisation that stands for the rows

Only some models need `waves`, `linearised`, `offsets`, `corners`, `gaps`, `breaks`,
`jumps`, `wavenumbers`, `widths` and `rough`.
"""
